"""A Universal Dependencies treebank as raw paragraphs with gold tokens and trees."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from io import TextIOWrapper
from pathlib import Path

import pyarrow as pa

from mscspark.grammar.trees import Tree


@dataclass
class Paragraph:
    """Tokens have code point spans in `text`; heads index the paragraph's tokens."""

    text: str = ""
    spans: list[tuple[int, int]] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    upos: list[str] = field(default_factory=list)
    heads: list[int] = field(default_factory=list)
    relations: list[str] = field(default_factory=list)

    def tree(self) -> Tree:
        return Tree(self.upos, self.heads, self.relations)

    def add_sentence(self, text: str, rows: list[list[str]]) -> None:
        place, first = len(self.text) + bool(self.text), len(self.spans)
        self.text = f"{self.text} {text}" if self.text else text
        for _, form, _, upos, tag, _, head, relation, *_ in rows:
            # A contraction's parts are not always spelt as in the text; those get the next character.
            start = self.text.find(form, place, place + len(form) + 3)
            start, place = (start, start + len(form)) if start >= 0 else (place, place + 1)
            self.spans.append((start, place))
            self.tags.append(tag)
            self.upos.append(upos)
            self.heads.append(first + int(head) - 1 if head != "0" else -1)
            self.relations.append(relation)


def read_paragraphs(path: Path, *, by_sentence: bool = False) -> Iterator[Paragraph]:
    paragraph = Paragraph()
    with TextIOWrapper(pa.input_stream(path), encoding="utf-8") as file:
        blocks = file.read().strip().split("\n\n")
    for block in blocks:
        lines = block.split("\n")
        if paragraph.text and (
            by_sentence or any(line.startswith(("# newpar", "# newdoc")) for line in lines)
        ):
            yield paragraph
            paragraph = Paragraph()
        text = next(line.removeprefix("# text = ") for line in lines if line.startswith("# text = "))
        paragraph.add_sentence(text, [row for line in lines if (row := line.split("\t"))[0].isdigit()])
    yield paragraph
