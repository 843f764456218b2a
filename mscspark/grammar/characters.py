"""A batch of texts as one run of UTF-8 bytes, with the kind of each byte and its code point offset."""

import unicodedata
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from mscspark.vocabulary import string_buffers

Indices = NDArray[np.intp]

# TAIL is a later byte of a punctuation mark. MARK (an accent, a soft hyphen) only continues a word.
SPACE, TAIL, LETTER, MARK, PUNCTUATION, APOSTROPHE = range(6)

APOSTROPHES = "'`´‘’ʼʹ′＇‛\x92"
# `_` and `*` mark emphasis in plain text, so they part words without being tokens.
SPACES = (
    "".join(map(chr, [*range(33), *range(0x2000, 0x2010), *range(0x2028, 0x2030)]))
    + "_*\x7f\x85\xa0\u1680\u205f\u2060\u3000\ufe0e\ufe0f\ufeff"
)
# Ends every text, so that a look a few bytes ahead or behind never reaches another.
_SEPARATOR = "    "


@cache
def _kind(code_point: int) -> int:
    character = chr(code_point)
    if character in SPACES:
        return SPACE
    if character in APOSTROPHES:
        return APOSTROPHE
    if character.isalnum():
        return LETTER
    return MARK if character == "\xad" or unicodedata.category(character)[0] == "M" else PUNCTUATION


_BYTE_KINDS = bytes(_kind(byte) if byte < 128 else TAIL for byte in range(256))
_LATER_BYTE_KINDS = np.array([SPACE, TAIL, LETTER, MARK, TAIL, TAIL], np.uint8)


class Characters:
    """`data` holds the texts end to end; text i starts at byte `edges[i]`."""

    def __init__(self, texts: pa.Array) -> None:
        texts = texts.cast(pa.string())
        joined = pc.binary_join_element_wise(texts, "", _SEPARATOR, null_handling="replace")
        self.data, self.edges = string_buffers(joined)
        self.kinds = np.frombuffer(bytearray(self.data.data).translate(_BYTE_KINDS), np.uint8)
        self._leads = np.flatnonzero(self.data >= 0xC0)
        later = self._classify_non_ascii() if len(self._leads) else self._leads
        self._surplus = np.concatenate([[0], np.cumsum(later)])

    def _classify_non_ascii(self) -> Indices:
        """Set the kinds of multi-byte characters, and return how many bytes follow each one's first."""
        leads = self._leads
        first = self.data[leads].astype(np.intp)
        later = 1 + (first >= 0xE0) + (first >= 0xF0).astype(np.intp)
        code_points = first & (0x3F >> later)
        for step in (1, 2, 3):
            code_points = np.where(
                later >= step, code_points << 6 | self.data[leads + step] & 0x3F, code_points
            )
        distinct, inverse = np.unique(code_points, return_inverse=True)
        kinds = np.array([_kind(code_point) for code_point in distinct.tolist()], np.uint8)[inverse]
        self.kinds[leads] = kinds
        for step in (1, 2, 3):
            self.kinds[leads[later >= step] + step] = _LATER_BYTE_KINDS[kinds[later >= step]]
        return later

    def code_points(self, places: Indices) -> Indices:
        """How many code points of the batch come before each byte."""
        return places - self._surplus[np.searchsorted(self._leads, places)]

    def places(self, code_points: Indices) -> Indices:
        """The inverse of `code_points`."""
        return code_points + self._surplus[np.searchsorted(self._leads - self._surplus[:-1], code_points)]

    def slices(self, starts: Indices, stops: Indices) -> pa.Array:
        """The strings between pairs of bytes."""
        sizes = stops - starts
        ends = np.zeros(len(sizes) + 1, np.int32)
        np.cumsum(sizes, out=ends[1:])
        places = np.repeat(starts - ends[:-1], sizes)
        places += np.arange(len(places))
        return pa.StringArray.from_buffers(len(sizes), pa.py_buffer(ends), pa.py_buffer(self.data[places]))
