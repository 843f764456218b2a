"""Clauses spelled out in a test, with no encoder."""

import numpy as np
import pyarrow as pa

from mscspark.clauses import CENTRE, MODALS, TAGS, TRAITS, WIDTH, Clauses
from mscspark.vocabulary import word_keys


def spell(*sentences, context=None):
    """Each sentence is tokens parted by spaces: `*` marks the modal, `<` the subject and `>` the verb."""
    words, windows, tags, marked = [""], [], [], []
    for sentence in sentences:
        tokens = sentence.split()
        marks = {token[0]: (at, token[1:]) for at, token in enumerate(tokens) if token[0] in "*<>"}
        shift = CENTRE - marks["*"][0]
        window, tag = np.zeros(WIDTH, np.int32), np.zeros(WIDTH, np.uint8)
        for at, token in enumerate(tokens):
            window[at + shift] = len(words)
            words.append(token.lstrip("*<>"))
            tag[at + shift] = TAGS.index({".": ".", "*": "MD", ">": "VB"}.get(token[0], "NN"))
        windows.append(window)
        tags.append(tag)
        marked.append({mark: (at + shift, word) for mark, (at, word) in marks.items()})
    subjects, verbs = ([marks.get(mark, (CENTRE, "")) for marks in marked] for mark in "<>")
    lemmas = pa.table({"subject": [word for _, word in subjects], "verb": [word for _, word in verbs]})
    return Clauses(
        words=pa.array(words),
        keys=word_keys(pa.array(words)),
        columns=lemmas,
        document=np.arange(len(sentences)),
        modal=np.array([MODALS.index(marks["*"][1]) for marks in marked], np.uint8),
        window=np.array(windows),
        tags=np.array(tags),
        subject_at=np.array([at for at, _ in subjects]),
        verb_at=np.array([at for at, _ in verbs]),
        subject_key=word_keys(lemmas["subject"].combine_chunks()),
        verb_key=word_keys(lemmas["verb"].combine_chunks()),
        traits=np.zeros((len(sentences), len(TRAITS)), np.uint8),
        context=np.zeros((len(sentences), 4), np.float32) if context is None else np.float32(context),
    )
