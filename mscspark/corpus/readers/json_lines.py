"""Blocks of JSON lines through Arrow's parser."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json as arrow_json
from numpy.typing import NDArray

from mscspark.corpus import metadata
from mscspark.corpus.items import MAX_FIELDS, Records, find_column, text_columns
from mscspark.corpus.source import Source

_ARROW_BYTES = 1 << 15
"""Below this, starting Arrow's reader costs more than it saves."""


class BlockParser:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._known = pa.schema([])

    def records(self, first: int, block: bytes) -> Records | None:
        """None unless every line is a sound record that Arrow reads just as Python would."""
        if len(block) < _ARROW_BYTES or _is_wide(block):
            return None
        try:
            table = self._parse(block)
            table.validate(full=True)
            names = table.column_names
        except (pa.ArrowException, UnicodeDecodeError):
            return None
        lines = first + _filled_lines(block)
        at = find_column(names, text_columns(self._source.reading))
        if at is None or len(lines) != len(table) or len(names) > MAX_FIELDS:
            return None
        texts = table.column(at)
        if texts.type != pa.string() or texts.null_count or not all(map(_is_faithful, table.columns)):
            return None
        self._source.text_column = names[at]
        return Records(texts, table.remove_column(at), lines, lines)

    def _parse(self, block: bytes) -> pa.Table:
        table = arrow_json.read_json(
            pa.BufferReader(block),
            arrow_json.ReadOptions(use_threads=False, block_size=len(block) + 1),
            arrow_json.ParseOptions(explicit_schema=self._known),
        )
        flat = metadata.flatten(table)
        if not any(map(pa.types.is_timestamp, flat.schema.types)):
            return flat
        # Arrow takes strings for dates, which would change their spelling in some blocks and not in others.
        self._known = pa.schema(_dates_as_text(field) for field in table.schema if field.type != pa.null())
        return self._parse(block)


def _is_wide(block: bytes) -> bool:
    """Whether keys seem to be data, as in word counts. Arrow would make a full column of each."""
    first, last = (set(re.findall(rb'"[^"]{1,100}":', end)) for end in (block[: 1 << 14], block[-1 << 14 :]))
    return len(first) > 200 or len(last - first) > 20


def _dates_as_text(field: pa.Field) -> pa.Field:
    if pa.types.is_struct(field.type):
        return field.with_type(pa.struct([_dates_as_text(f) for f in field.type if f.type != pa.null()]))
    return field.with_type(pa.string()) if pa.types.is_timestamp(field.type) else field


def _is_faithful(column: pa.ChunkedArray) -> bool:
    """False for integers that Arrow has rounded, and lists whose items it has retyped or padded."""
    if pa.types.is_list(column.type):
        return column.type.value_type in (pa.string(), pa.int64(), pa.null())
    return column.type != pa.float64() or (pc.max(pc.abs(column)).as_py() or 0) < 2**53


def _filled_lines(block: bytes) -> NDArray[np.int64]:
    """The index of each line that is not empty."""
    ends = np.flatnonzero(np.frombuffer(block, np.uint8) == ord("\n"))
    return np.flatnonzero(np.diff(ends, prepend=-1) > 1)
