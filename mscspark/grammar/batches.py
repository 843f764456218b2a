"""Regroup texts of any size into batches that fit the processor's cache and a worker's memory."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from mscspark.grammar.characters import Indices
from mscspark.schema import MARGIN_BYTES
from mscspark.vocabulary import string_buffers

BATCH_BYTES = 4 << 20
BATCH_TEXTS = 100_000


class Batch(NamedTuple):
    """Texts, or one piece of a long one, with the columns of `schema.PIECES`."""

    texts: pa.Array
    rows: Indices
    offset: Indices
    own_from: Indices
    own_to: Indices


def batches(texts: pa.Array, pieces: pa.Table | None = None, size: int = BATCH_BYTES) -> Iterator[Batch]:
    data, edges = string_buffers(texts)
    if pieces is None:
        offset, own_from, own_to = (
            np.zeros(len(texts), np.intp),
            np.zeros(len(texts), np.intp),
            np.diff(edges),
        )
    else:
        offset, own_from, own_to = (pieces[name].to_numpy() for name in ("offset", "own_from", "own_to"))
    first = 0
    while first < len(texts):
        stop = min(int(np.searchsorted(edges, edges[first] + size, "right")) - 1, first + BATCH_TEXTS)
        if stop > first:
            rows = np.arange(first, stop)
            yield Batch(texts[first:stop], rows, offset[rows], own_from[rows], own_to[rows])
        elif texts[first : first + 1].null_count == 0:
            text = data[edges[first] : edges[first + 1]]
            yield from _cut(text, first, int(offset[first]), int(own_from[first]), int(own_to[first]), size)
        first = max(stop, first + 1)


def _cut(text: np.ndarray, row: int, offset: int, own_from: int, own_to: int, size: int) -> Iterator[Batch]:
    def character_start(place: int) -> int:
        place = min(max(place, 0), len(text))
        while place < len(text) and text[place] & 0xC0 == 0x80:
            place -= 1
        return place

    counted = 0
    for cut in range(own_from, own_to, size):
        end = min(cut + size, own_to)
        start, stop = character_start(cut - MARGIN_BYTES), character_start(end + MARGIN_BYTES)
        offset += int(np.count_nonzero(text[counted:start] & 0xC0 != 0x80))
        counted = start
        piece = pa.array([text[start:stop].tobytes()], pa.string())
        yield Batch(piece, *(np.array([value]) for value in (row, offset, cut - start, end - start)))
