"""What a bundle knows of single words: the encoder's row, two lemmas, and animacy."""

from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from mscspark.vocabulary import Keys, Vocabulary, string_buffers, word_keys

Role = Literal["subject", "verb"]

SUFFIX_ROWS = 2048
"""The encoder's row 0 is padding. Each of the next rows stands for the unknown words with some endings."""
FIRST_WORD_ROW = 1 + SUFFIX_ROWS

SCHEMA = pa.schema(
    [
        ("word", pa.string()),
        ("row", pa.int32()),  # 0 if the encoder does not know the word
        ("subject", pa.string()),  # lemmas are null where they equal the word
        ("verb", pa.string()),
        ("animate", pa.uint8()),  # an index into TRAITS["animate"]
    ]
)


def suffix_rows(words: pa.Array) -> NDArray[np.int32]:
    """The encoder's row for each word's last three bytes."""
    data, edges = string_buffers(words)
    data = np.append(data, np.uint8(0))
    ending: NDArray[np.integer] = np.zeros(len(words), np.uint32)
    for back in (3, 2, 1):
        ending = ending << 8 | data[np.where(edges[1:] - back >= edges[:-1], edges[1:] - back, -1)]
    rows = 1 + (ending * np.uint32(2654435761) >> 16) % SUFFIX_ROWS
    return np.where(ending > 0, rows, 0).astype(np.int32)


class Lexicon:
    def __init__(self, parquet: bytes) -> None:
        table = pq.ParquetFile(pa.BufferReader(parquet)).read(use_threads=False).combine_chunks()
        self.words = table["word"].chunk(0)
        self.vocabulary = Vocabulary(word_keys(self.words))
        self._lemmas = {role: table[role].chunk(0) for role in ("subject", "verb")}
        # A last entry answers for row -1, the words that are absent.
        self._rows = np.append(table["row"].to_numpy(), np.int32(0))
        self._animate = np.append(table["animate"].to_numpy(), np.uint8(0))

    def rows(self, words: pa.Array, keys: Keys) -> NDArray[np.int32]:
        """The encoder's row for each word."""
        rows = self._rows[self.vocabulary.find(keys)]
        return np.where(rows > 0, rows, suffix_rows(words))

    def lemmas(self, words: pa.Array, role: Role, keys: Keys | None = None) -> pa.Array:
        """Each lower-cased word's lemma in a role. A word that the lexicon lacks is its own lemma."""
        found = self.vocabulary.find(word_keys(words) if keys is None else keys)
        return pc.coalesce(self._lemmas[role].take(pa.array(found, mask=found < 0)), words)

    def animacy(self, keys: Keys) -> NDArray[np.uint8]:
        return self._animate[self.vocabulary.find(keys)]
