"""A table of word vectors, small enough to broadcast: one byte a number and one scale a word."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from mscspark.vocabulary import Keys, Vocabulary, word_keys

_BLOCK = 4096


@dataclass(frozen=True, eq=False)
class Vectors:
    """Row i is `codes[i] * scales[i]`. The last row is zero, so that row -1 serves every unknown word."""

    keys: Keys
    codes: NDArray[np.int8]
    scales: NDArray[np.float32]

    @classmethod
    def of(cls, words: Sequence[str], matrix: NDArray[np.floating]) -> "Vectors":
        """Words are lower-cased, as tokens are; of two that then agree, the first is kept."""
        keys = word_keys(pc.utf8_lower(pa.array(words, pa.string())))
        rows = np.sort(np.unique(keys, return_index=True)[1])
        rows = rows[keys[rows] != 0]
        matrix = np.vstack([matrix[rows], np.zeros(matrix.shape[1])], dtype=np.float32)
        scales = np.abs(matrix).max(axis=1) / 127
        matrix /= np.where(scales > 0, scales, 1)[:, None]
        return cls(keys[rows], matrix.round().astype(np.int8), scales)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Vectors":
        return cls(**np.load(io.BytesIO(data), allow_pickle=False))

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        np.savez(buffer, keys=self.keys, codes=self.codes, scales=self.scales)
        return buffer.getvalue()

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def width(self) -> int:
        return self.codes.shape[1]

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.keys)

    def take(self, rows: NDArray[np.intp]) -> NDArray[np.float32]:
        return self.codes[rows] * self.scales[rows][..., None]

    def lookup(self, words: Sequence[str]) -> NDArray[np.float32]:
        """The vector of each lower-case word, zero for an unknown one."""
        return self.take(self.vocabulary.find(word_keys(pa.array(words, pa.string()))))

    def project(self, weights: NDArray[np.float32]) -> NDArray[np.float32]:
        """Every row times `weights`, without ever holding the table as floats."""
        blocks = [self.codes[at : at + _BLOCK] @ weights for at in range(0, len(self.codes), _BLOCK)]
        return np.concatenate(blocks) * self.scales[:, None]
