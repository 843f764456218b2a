"""The few lowest rows of each kind in a stream of any length: a ranking, or by luck a random sample."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from mscspark.study import CORPUS
from mscspark.vocabulary import scramble, word_keys


class Lowest:
    """A kind is a tuple of values of `columns`; `quotas` says how many rows to keep of each."""

    def __init__(self, columns: Sequence[str], quotas: Mapping[tuple[Any, ...], int]) -> None:
        self._columns, self._kinds = columns, list(quotas)
        self._names = _names([pa.array([kind[i] for kind in quotas]) for i in range(len(columns))])
        self._quotas = np.array(list(quotas.values()), np.int64)
        # The last bar is that of rows of no wanted kind.
        self._bars = np.append(np.full(len(quotas), np.inf), -np.inf)
        self._rows = pa.table({})
        self._kind, self._score = np.empty(0, np.int64), np.empty(0)

    def offer(self, rows: pa.Table, scores: NDArray[np.float64]) -> None:
        """Of rows that tie, the earlier is kept; one whose score is NaN is not."""
        kind = np.asarray(pc.index_in(_names(rows.select(self._columns).columns), self._names).fill_null(-1))
        fresh = np.flatnonzero(scores < self._bars[kind])
        if not len(fresh):
            return
        rows = pa.concat_tables([self._rows, rows.take(fresh)]) if len(self._rows) else rows.take(fresh)
        kind, scores = np.append(self._kind, kind[fresh]), np.append(self._score, scores[fresh])
        order = np.lexsort((scores, kind))
        places_left = self._quotas[kind[order]] - (
            np.arange(len(order)) - np.searchsorted(kind[order], kind[order])
        )
        kept, last = order[places_left > 0], order[places_left == 1]
        self._bars[kind[last]] = scores[last]
        self._rows, self._kind, self._score = rows.take(kept), kind[kept], scores[kept]

    def table(self) -> pa.Table:
        """The rows kept, by kind and then by score."""
        return self._rows

    def by_kind(self) -> dict[tuple[Any, ...], list[dict[str, Any]]]:
        found: dict[tuple[Any, ...], list[dict[str, Any]]] = {kind: [] for kind in self._kinds}
        for kind, row in zip(self._kind, self._rows.to_pylist(), strict=True):
            found[self._kinds[kind]].append(row)
        return found


def luck(rows: pa.Table, seed: int, corpora: Sequence[str]) -> NDArray[np.float64]:
    """A uniform number for each occurrence, that depends on the seed and not on how the rows were filed."""
    documents = rows["doc_id"].combine_chunks().dictionary_encode()
    keys = word_keys(documents.dictionary)[documents.indices.to_numpy()]
    corpus = pc.index_in(rows[CORPUS], pa.array(corpora))
    for part in (rows["start"].to_numpy(), corpus.to_numpy(), np.array([seed % 2**64], np.uint64)):
        keys = scramble(scramble(keys + part.astype(np.uint64) + np.uint64(1)))
    return keys / 2.0**64


def _names(columns: Sequence[pa.Array]) -> pa.Array:
    texts = [column.cast(pa.string()) for column in columns]
    return pc.binary_join_element_wise(*texts, "\x1f", null_handling="replace")
