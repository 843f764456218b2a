"""What the grammar knows about a batch of modals: the one input of every feature and model."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from mscspark.vocabulary import Keys

CENTRAL_MODALS = ("can", "could", "may", "might", "must", "shall", "should", "will", "would", "ought")
SEMI_MODALS = (
    "have to", "have got to", "need to", "be going to", "be able to", "had better", "be supposed to",
)  # fmt: skip
MODALS = CENTRAL_MODALS + SEMI_MODALS

LEFT, RIGHT = 18, 13
"""Tokens on each side of the modal in a window."""
CENTRE, WIDTH = LEFT, LEFT + 1 + RIGHT

TAGS = (
    "", "CC", "CD", "DT", "EX", "FW", "IN", "JJ", "JJR", "JJS", "LS", "MD", "NN", "NNS", "NNP", "NNPS",
    "PDT", "POS", "PRP", "PRP$", "RB", "RBR", "RBS", "RP", "SYM", "TO", "UH", "VB", "VBD", "VBG", "VBN",
    "VBP", "VBZ", "WDT", "WP", "WP$", "WRB", ".", ",", ":", "``", "''", "-LRB-", "-RRB-", "HYPH", "XX",
)  # fmt: skip
"""Penn Treebank tags. The first pads a window; the last stands for any other."""

TRAITS: dict[str, tuple[Any, ...]] = {
    "negated": (False, True),
    "voice": (None, "active", "passive"),
    "aspect": (None, "simple", "perfect", "progressive", "perfect progressive"),
    "time": ("present", "past", "future"),
    "mood": ("declarative", "interrogative", "exclamatory", "imperative"),
    "person": (None, 1, 2, 3),
    "animate": (None, False, True),
}
"""The clause columns and their values, in the order that `Clauses.traits` codes them."""


@dataclass(frozen=True)
class Clauses:
    """One row for each of n modals, with a window of `WIDTH` tokens whose column `CENTRE` is the modal."""

    words: pa.Array
    """The batch's lower-cased tokens, not all distinct. The first is "", which pads windows."""
    keys: Keys
    """`word_keys(words)`."""
    columns: pa.Table
    """The grammar's columns of `occurrences`: `start` to `modal`, and `subject` to `right`."""
    document: NDArray[np.int64]
    """[n] The index of the text in the batch."""
    modal: NDArray[np.uint8]
    """[n] Indices into `MODALS`."""
    window: NDArray[np.int32]
    """[n, WIDTH] Indices into `words`."""
    tags: NDArray[np.uint8]
    """[n, WIDTH] Indices into `TAGS`."""
    subject_at: NDArray[np.intp]
    """[n] The window column of the subject's head, or `CENTRE` if the window has none."""
    verb_at: NDArray[np.intp]
    """[n] Likewise for the verb."""
    subject_key: Keys
    """[n] The key of the subject's lemma, or 0."""
    verb_key: Keys
    """[n] The key of the verb's lemma, or 0."""
    traits: NDArray[np.uint8]
    """[n, len(TRAITS)] Indices into each trait's values."""
    context: NDArray[np.float32]
    """[n, d] The encoder's context vector."""

    def __len__(self) -> int:
        return len(self.modal)

    def take(self, rows: NDArray[np.intp]) -> "Clauses":
        taken = {name: getattr(self, name)[rows] for name in _ARRAYS}
        return replace(self, columns=self.columns.take(rows), **taken)

    @staticmethod
    def concat(parts: Sequence["Clauses"]) -> "Clauses":
        """The rows of one or more batches in order. `document` is kept as it is."""
        keys, first, renumbered = np.unique(
            np.concatenate([part.keys for part in parts]), return_index=True, return_inverse=True
        )
        starts = np.cumsum([0, *(len(part.keys) for part in parts)])
        arrays = {name: np.concatenate([getattr(part, name) for part in parts]) for name in _ARRAYS}
        arrays["window"] = np.concatenate(
            [renumbered[start + part.window] for start, part in zip(starts, parts, strict=False)]
        ).astype(np.int32)
        words = pa.concat_arrays([part.words for part in parts]).take(first)
        return Clauses(words, keys, pa.concat_tables([part.columns for part in parts]), **arrays)


_ARRAYS = [field.name for field in fields(Clauses) if field.name not in ("words", "keys", "columns")]
