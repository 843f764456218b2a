"""The sentences that hold modals, cut out and tidied for a parser. No other text need be parsed."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mscspark.grammar.characters import APOSTROPHES, Indices
from mscspark.grammar.tokens import SHAPES, Tokens

_LEFT, _RIGHT = 60, 40
"""A longer sentence is cut this many tokens from its modal."""
_ABBREVIATION_BYTES = 3
_TIDYING = ((f"[{APOSTROPHES}]", "'"), ("[“”]", '"'), ("ſ", "s"), (r"\x{ad}|-\s+", ""))


class Sentences:
    """`texts[of_anchor[i]]` is the sentence of anchor i, on one line. It depends on nearby tokens alone."""

    def __init__(self, tokens: Tokens, anchors: Indices) -> None:
        windows, cuts = tokens.windows(anchors, _LEFT, _RIGHT), _cuts(tokens)
        after = np.searchsorted(cuts, anchors, "right")
        spans = np.array(
            [np.maximum(windows.first, cuts[after - 1]), np.minimum(windows.last + 1, cuts[after])]
        )
        (first, stop), self.of_anchor = np.unique(spans, axis=1, return_inverse=True)
        self._edges = np.concatenate([[0], np.cumsum(stop - first)])
        self._tokens = at = np.repeat(first - self._edges[:-1], stop - first) + np.arange(self._edges[-1])

        forms = tokens.characters.slices(tokens.starts[at], tokens.stops(at))
        for pattern, replacement in _TIDYING:
            forms = pc.replace_substring_regex(forms, pattern, replacement)
        spaced = tokens.stops(at) < tokens.starts.take(at + 1, mode="clip")
        spaced[self._edges[1:] - 1] = False
        forms = pc.binary_join_element_wise(forms, pc.if_else(spaced, " ", ""), "")
        self._offsets = np.concatenate([[0], np.cumsum(pc.utf8_length(forms))])
        self.texts = pc.binary_join(pa.ListArray.from_arrays(self._edges.astype(np.int32), forms), "")

    def tokens_at(self, sentences: Indices, offsets: Indices) -> Indices:
        """The token at code point `offsets[i]` of text `sentences[i]`."""
        places = self._offsets[self._edges[sentences]] + offsets
        return self._tokens[np.searchsorted(self._offsets, places, "right") - 1]


def _cuts(tokens: Tokens) -> Indices:
    """The tokens that plainly start a sentence, then the number of tokens. A missed cut costs only time."""
    types, ids = tokens.types, tokens.ids
    is_mark = np.asarray(pc.match_substring_regex(types.words, r"^[.!?]+$"))
    marks = np.flatnonzero(is_mark.take(ids[:-1]))
    before, after = ids[marks - 1], ids[marks + 1]
    capital = np.isin(types.shapes, [SHAPES.index("title"), SHAPES.index("upper")])
    abbreviated = (types.sizes[before] == 1) | (
        capital[before] & (types.sizes[before] <= _ABBREVIATION_BYTES)
    )
    ends = capital[after] & ~abbreviated & (tokens.stops(marks) < tokens.starts[marks + 1])
    return np.concatenate([[0], marks[ends] + 1, [len(ids)]])
