"""Parses spelled out in one line: each word is `form/tag/head` or `form/tag/head/relation`, heads from 1."""

import pyarrow as pa

from mscspark.schema import TREE


def words(parse):
    """Each word's form, tag, head (-1 for the root) and relation."""
    cells = [[*word.split("/"), "_"] for word in parse.split()]
    return [(form, tag, int(head) - 1, relation) for form, tag, head, relation, *_ in cells]


def trees(text, *parses):
    """One tree for a text, from the parses of its sentences in order."""
    tree, place = [], 0
    for parse in parses:
        first = len(tree)
        for form, tag, head, relation in words(parse):
            start = text.index(form, place)
            place = start + len(form)
            tree.append((start, place, "_", tag, head if head < 0 else head + first, relation))
    return pa.array([tree], TREE)


def conllu(*parses):
    lines = []
    for parse in parses:
        for number, (form, tag, head, relation) in enumerate(words(parse), 1):
            lines.append(f"{number}\t{form}\t_\t_\t{tag}\t_\t{head + 1}\t{relation}\t_\t_")
        lines.append("")
    return "\n".join(lines) + "\n"
