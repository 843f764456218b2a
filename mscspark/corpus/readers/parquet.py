"""Parquet: a document in each row."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from mscspark.corpus import metadata
from mscspark.corpus.items import (
    NOT_DECODED,
    Item,
    Records,
    Skip,
    Work,
    find_column,
    no_text_column,
    text_columns,
    too_large,
)
from mscspark.corpus.source import Source
from mscspark.corpus.streams import BLOCK_BYTES, MB, cause
from mscspark.errors import InputError

_MAX_STEP_ROWS = 512
"""Stored sizes say little of repeated texts, which are stored once, so rows are decoded a few at a time."""


def _open(source: Source) -> pq.ParquetFile:
    return pq.ParquetFile(source.seekable(), buffer_size=MB, pre_buffer=False)


def row_groups(source: Source) -> int:
    return int(_open(source).num_row_groups)


def rows(source: Source) -> Iterator[tuple[int, dict[str, Any]]]:
    return enumerate(metadata.flatten(_open(source).read(use_threads=False)).to_pylist(), 1)


def read(source: Source) -> Iterator[Work]:
    file = _open(source)
    names = metadata.flatten(file.schema_arrow.empty_table()).column_names
    if (at := find_column(names, text_columns(source.reading))) is None:
        yield no_text_column(names, source.reading)
        return
    source.text_column = names[at]
    first = 1
    for group in range(file.num_row_groups):
        if count := file.metadata.row_group(group).num_rows:
            work = partial(_group, file, group, first, at, source)
            yield from [work] if file.num_row_groups >= source.turns else work()
            first += count


def _group(file: pq.ParquetFile, group: int, first: int, at: int, source: Source) -> Iterator[Item]:
    described = file.metadata.row_group(group)
    end = first + described.num_rows
    step = min(max(MB * described.num_rows // max(described.total_byte_size, 1), 1), _MAX_STEP_ROWS)
    held: list[pa.RecordBatch] = []
    size = count = 0
    try:
        for batch in file.iter_batches(step, [group], use_threads=False):
            held.append(batch)
            size, count = size + batch.get_total_buffer_size(), count + len(batch)
            if size >= BLOCK_BYTES * 3 // 4 or first + count == end:
                yield from _records(held, first, at, source)
                first, held, size, count = first + count, [], 0, 0
        if first < end:
            raise OSError("the row group ends early")
    except (pa.ArrowException, OSError) as error:
        yield Skip(f"rows {first:,} to {end - 1:,} {cause(error)}", first)


def _records(batches: Sequence[pa.RecordBatch], first: int, at: int, source: Source) -> Iterator[Item]:
    table = metadata.flatten(pa.Table.from_batches(batches))
    table = pa.table(list(map(_decoded, table.columns)), table.column_names)
    texts, numbers = _texts(table.column(at), source), np.arange(first, first + len(table))
    others = table.remove_column(at)
    faults: dict[Any, Skip] = {
        row: Skip(f"has no text in {source.text_column!r}") for row in np.flatnonzero(texts.is_null())
    }
    sizes = pc.binary_length(texts).fill_null(0).to_numpy()
    faults |= {row: too_large(source.reading) for row in np.flatnonzero(sizes > source.limit)}
    for column in (texts, *others.columns):
        faults |= {row: Skip(NOT_DECODED.partition(";")[0]) for row in _invalid(column)}
    yield from (Skip(fault.reason, int(numbers[row])) for row, fault in sorted(faults.items()))
    if faults:
        kept = ~np.isin(np.arange(len(table)), list(faults))
        texts, others, numbers = texts.filter(kept), others.filter(kept), numbers[kept]
    yield Records(texts, others, numbers, numbers)


def _decoded(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column


def _texts(column: pa.ChunkedArray, source: Source) -> pa.ChunkedArray:
    if pa.types.is_list(column.type) or pa.types.is_large_list(column.type):
        column = pc.binary_join(column.cast(pa.list_(pa.string())), "\n\n")
    if not any(kind in str(column.type) for kind in ("string", "binary", "null")):
        raise InputError(source.name, f"holds {column.type}, not text, in {source.text_column!r}")
    return column.cast(options=pc.CastOptions(pa.string(), allow_invalid_utf8=True))


def _invalid(column: pa.ChunkedArray) -> list[int]:
    """The rows that are not UTF-8, which Parquet's readers leave unchecked."""
    if _is_valid(column):
        return []
    values = column.combine_chunks()
    return [row for row in range(len(values)) if not _is_valid(values.take([row]))]


def _is_valid(column: pa.Array | pa.ChunkedArray) -> bool:
    try:
        column.validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True
