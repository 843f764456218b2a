"""Arrow columns as the values that spreadsheets and JSON can hold."""

import json

import pyarrow as pa
import pyarrow.compute as pc

_FORMULA = r"^(['\s]*[=+\-@])"


def as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Dates in ISO form, lists and records as JSON."""
    if not pa.types.is_nested(column.type) and not pa.types.is_binary(column.type):
        return column.cast(pa.string())
    values = column.to_pylist()
    texts = [
        None if value is None else json.dumps(value, ensure_ascii=False, default=str) for value in values
    ]
    return pa.chunked_array([texts], pa.string())


def plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A column of whole numbers, finite doubles, booleans or text."""
    kind = column.type
    if pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        return column
    if not pa.types.is_floating(kind) and not pa.types.is_decimal(kind):
        return as_text(column)
    # By way of text, the single-precision 0.9 stays 0.9.
    doubles = column if kind == pa.float64() else as_text(column).cast(pa.float64())
    return pc.if_else(pc.is_finite(doubles), doubles, None)


def guard(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    """Put an apostrophe before text that a spreadsheet would take for a formula.

    Text that already has apostrophes there gets one more, so that the guard can be taken off exactly.
    """
    return pc.replace_substring_regex(texts, _FORMULA, r"'\1", max_replacements=1)
