"""Words as stable 64-bit keys, so that looking up and combining them is integer arithmetic."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Keys = NDArray[np.uint64]

# Stored bundles depend on these constants and on `word_keys`.
_POWERS = np.cumprod(np.full(512, 0x9E3779B97F4A7C15, np.uint64))
_SCRAMBLE = np.uint64(0xBF58476D1CE4E5B9)


def string_buffers(strings: pa.Array) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    """The UTF-8 bytes of a string array, not copied, and the offsets that part them, from zero."""
    if not len(strings):
        return np.empty(0, np.uint8), np.zeros(1, np.int64)
    _, offsets, data = strings.buffers()
    width = np.int64 if pa.types.is_large_string(strings.type) else np.int32
    edges = np.frombuffer(offsets, width, strings.offset + len(strings) + 1)[strings.offset :]
    return np.frombuffer(data or b"", np.uint8)[edges[0] : edges[-1]], edges.astype(np.int64) - edges[0]


def scramble(keys: Keys) -> Keys:
    """Spread every bit of each key over all 64. Zero stays zero."""
    keys = (keys ^ (keys >> np.uint64(31))) * _SCRAMBLE
    return keys ^ (keys >> np.uint64(29))


def word_keys(words: pa.Array) -> Keys:
    """A key for each string, equal on every machine. The empty string has key 0."""
    data, edges = string_buffers(words)
    place = np.arange(len(data)) - np.repeat(edges[:-1], np.diff(edges))
    sums = np.zeros(len(data) + 1, np.uint64)
    np.cumsum(_POWERS.take(place, mode="wrap") * (data + np.uint64(1)), out=sums[1:])
    return scramble(np.diff(sums[edges]))


class Vocabulary:
    """Finds the rows of a fixed list of distinct keys."""

    def __init__(self, keys: Keys) -> None:
        self._order = np.argsort(keys)
        self._sorted = keys[self._order]
        # Keys are uniform, so their top bits nearly give their rank: far quicker than a binary search.
        self._shift = np.uint64(62 - len(keys).bit_length())
        buckets = np.bincount(
            (self._sorted >> self._shift).astype(np.intp), minlength=4 << len(keys).bit_length()
        )
        self._first = np.minimum(np.cumsum(buckets) - buckets, len(keys) - 1).astype(np.int32)

    @classmethod
    def of(cls, words: pa.Array | list[str] | tuple[str, ...]) -> "Vocabulary":
        return cls(word_keys(words if isinstance(words, pa.Array) else pa.array(words, pa.string())))

    def __len__(self) -> int:
        return len(self._order)

    def find(self, keys: Keys) -> NDArray[np.intp]:
        """The row of each key, or -1 where it is absent, in the shape of `keys`."""
        if not len(self):
            return np.full(keys.shape, -1, np.intp)
        flat = keys.ravel()
        rank = self._first[(flat >> self._shift).view(np.int64)]
        crowded = np.flatnonzero(self._sorted[rank] < flat)
        rank[crowded] = np.minimum(np.searchsorted(self._sorted, flat[crowded]), len(self) - 1)
        return np.where(self._sorted[rank] == flat, self._order[rank], -1).reshape(keys.shape)
