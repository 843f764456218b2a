"""Metadata as flat columns of a few plain types, with names that clash with nothing, in any letter case."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mscspark import schema
from mscspark.corpus.items import find_column, key

MAX_COLUMNS, _KEPT_COLUMNS = 1000, 100
OVERFLOW = "meta_overflow"
"""Holds the rarer fields as a JSON object, when there are too many for a column each."""
_OURS = {*schema.OCCURRENCES.names, *schema.DOCUMENTS.names}

Column = tuple[str, Any]


def columns(table: pa.Table) -> list[Column]:
    return list(zip(table.column_names, table.columns, strict=True))


def flatten(table: pa.Table) -> pa.Table:
    """The table with each nested field as a column, named with dots."""
    while any(pa.types.is_struct(kind) for kind in table.schema.types):
        table = table.flatten()
    return table


def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def _table(named: Mapping[str, Any], size: int) -> pa.Table:
    # A table keeps its length when it loses its last column, but cannot be made with none.
    return pa.table(dict(named)) if named else pa.table({"": pa.nulls(size)}).select([])


def _commonest(groups: Sequence[Collection[str]]) -> set[str] | None:
    """The names to keep as columns, or None for all. There are too many when keys are data, as user names."""
    widest = max(map(len, groups), default=0)
    if len(set[str]().union(*groups)) <= max(MAX_COLUMNS, 2 * widest):
        return None
    votes: dict[str, float] = defaultdict(float)
    for group in groups:
        for name in group:
            # So the few fields of a plain record outweigh the many of one that caused the trouble.
            votes[name] += 1 / len(group)
    return set(sorted(votes, key=lambda name: -votes[name])[: max(_KEPT_COLUMNS, widest)]) - {OVERFLOW}


def _folded(row: Mapping[str, Any], kept: set[str]) -> dict[str, Any]:
    rest = {name: value for name, value in row.items() if name not in kept}
    return {name: value for name, value in row.items() if name in kept} | {OVERFLOW: _overflow(rest)}


def _overflow(fields: dict[str, Any]) -> str | None:
    merged = json.loads(fields.pop(OVERFLOW, "{}")) | fields
    return as_json(merged) if merged else None


def from_rows(rows: Sequence[Mapping[str, Any]]) -> pa.Table:
    if kept := _commonest(rows):
        rows = [_folded(row, kept) for row in rows]
    names = dict.fromkeys(name for row in rows for name in row)
    return tidy([(name, _array([row.get(name) for row in rows])) for name in names], len(rows))


def _array(values: list[Any]) -> pa.Array:
    kinds = set(map(type, values)) - {type(None)}
    if len(kinds) <= 1 or kinds == {int, float}:
        try:
            return pa.array(values)
        except (OverflowError, pa.ArrowInvalid):
            pass
    return pa.array([spelled(value) for value in values], pa.string())


def spelled(value: Any) -> str | None:
    """A value as it is spelled when a whole column becomes text."""
    if value is None or type(value) in (str, int):
        return None if value is None else str(value)
    return _cast(pa.array([value]), pa.string())[0].as_py()  # type: ignore[no-any-return]


def _cast(column: Any, kind: pa.DataType) -> Any:
    if column.type != pa.float64() or kind != pa.string():
        return column.cast(kind, safe=False)
    # pandas makes floats of the ids beside a missing one, and Arrow would spell a long one with an exponent.
    whole = pc.and_(pc.equal(column, pc.floor(column)), pc.less(pc.abs(column), 2.0**63))
    digits = pc.if_else(whole, column, None).cast(pa.int64(), safe=False).cast(kind)
    return pc.coalesce(digits, pc.if_else(pc.is_nan(column), None, column).cast(kind))


def _plain(column: Any) -> Any:
    """The column as one of the types that Spark, Parquet and CSV all hold, or None for binary data."""
    kind = column.type
    if kind in (pa.int64(), pa.float64(), pa.bool_(), pa.null()):
        return column
    if "binary" in str(kind):
        return None
    if pa.types.is_integer(kind) and kind != pa.uint64():
        return column.cast(pa.int64())
    if pa.types.is_floating(kind):
        return column.cast(pa.float64())
    if pa.types.is_timestamp(kind):
        return column.cast(pa.timestamp("us", kind.tz and "UTC"), safe=False)
    if pa.types.is_date(kind):
        return column.cast(pa.date32())
    if pa.types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType):
        spell = as_json if pa.types.is_nested(getattr(kind, "storage_type", kind)) else str
        return pa.array([None if cell is None else spell(cell) for cell in column.to_pylist()], pa.string())
    return column.cast(pa.string())


def _common(kinds: Iterable[pa.DataType]) -> pa.DataType:
    distinct = set(kinds) - {pa.null()}
    if distinct == {pa.int64(), pa.float64()}:
        return pa.float64()
    return pa.string() if len(distinct) > 1 else next(iter(distinct), pa.null())


def tidy(named: Iterable[Column], size: int) -> pa.Table:
    """Columns whose names differ only in case become one; where they disagree, the later is `name_2`."""
    kept: dict[str, Column] = {}
    for place, (given, column) in enumerate(named, 1):
        if (column := _plain(column)) is None:
            continue
        base = name = given.strip() or f"column_{place}"
        copy = 1
        while key(name) in kept and column.null_count < size:
            spelling, first = kept[key(name)]
            kind = _common([first.type, column.type])
            first, column = _cast(first, kind), _cast(column, kind)
            kept[key(name)] = spelling, pc.coalesce(first, column)
            column = pc.if_else(pc.not_equal(first, column), column, None)
            copy += 1
            name = f"{base}_{copy}"
        if column.null_count < size or (copy == 1 and given.strip()):
            kept.setdefault(key(name), (name, column))
    return _table(dict(kept.values()), size)


def stack(tables: Sequence[pa.Table]) -> pa.Table:
    """The rows of tidy tables, one after another."""
    if len(tables) == 1:
        return tables[0]
    common = _unify(table.schema for table in tables)
    if not common.names:
        return _table({}, sum(map(len, tables)))
    return pa.concat_tables([conform(table, common) for table in tables])


def _trimmed(column: Any) -> Any:
    column = pc.utf8_trim_whitespace(column)
    return pc.if_else(pc.equal(column, ""), None, column)


def ids(table: pa.Table, wanted: Sequence[str], size: int) -> pa.ChunkedArray:
    """Each row's own id as it is written, from the first wanted column that has one."""
    found = pa.chunked_array([pa.nulls(size, pa.string())])
    for name in wanted:
        if (at := find_column(table.column_names, [name])) is not None:
            column = _cast(table.column(at), pa.string())
            found = pc.coalesce(found, pc.if_else(pc.is_null(_trimmed(column)), None, column))
    return found


def _typed(column: Any) -> Any:
    """Text as numbers if that loses nothing, so that a year is a number whichever format it came from."""
    column = _trimmed(column)
    if column.null_count == len(column):
        return pa.nulls(len(column))
    if pc.any(pc.ends_with(column, ".0")).as_py():  # As pandas writes whole numbers beside a missing one.
        column = pc.replace_substring_regex(column, r"^(-?[0-9]+)\.0$", r"\1")
    if not pc.all(pc.match_substring_regex(column, r"^-?[0-9][0-9.]{0,14}$")).as_py():
        return column
    kind = pa.float64() if pc.any(pc.match_substring(column, ".")).as_py() else pa.int64()
    try:
        numbers = column.cast(kind)
    except pa.ArrowInvalid:
        return column
    return numbers if pc.all(pc.equal(numbers.cast(pa.string()), column)).as_py() else column


def finish(named: Iterable[Column], id_names: Sequence[str], size: int) -> pa.Table:
    """A batch's metadata: tidy, typed, and clear of the names in our own tables."""
    id_keys = {key(name) for name in id_names}
    finished = []
    for name, column in named:
        if key(name) in id_keys:
            column = _cast(column, pa.string())
        elif column.type == pa.string():
            column = _typed(column)
        finished.append((schema.CLASH_PREFIX + name if key(name) in _OURS else name, column))
    return tidy(finished, size)


def _unify(schemas: Iterable[pa.Schema]) -> pa.Schema:
    fields: dict[str, tuple[str, set[pa.DataType]]] = {}
    groups = []
    for each in schemas:
        groups.append([key(name) for name in each.names])
        for field in each:
            fields.setdefault(key(field.name), (field.name, set()))[1].add(field.type)
    if kept := _commonest(groups):
        fields = {name: found for name, found in fields.items() if name in kept}
        fields[OVERFLOW] = OVERFLOW, {pa.string()}
    return pa.schema([(name, _common(kinds)) for name, kinds in fields.values()])


def unify(schemas: Iterable[pa.Schema]) -> pa.Schema:
    """One schema for the metadata of all batches: each name as first spelled, and text where types differ."""
    return pa.schema([f.with_type(pa.string()) if f.type == pa.null() else f for f in _unify(schemas)])


def conform(table: pa.Table, unified: pa.Schema) -> pa.Table:
    """A batch's metadata with exactly the columns and types that `unify` gave."""
    present = {key(name): column for name, column in columns(table)}
    if unwanted := present.keys() - set(map(key, unified.names)):
        present[OVERFLOW] = _as_overflow(
            [c for c in columns(table) if key(c[0]) in unwanted or c[0] == OVERFLOW]
        )
    nulls = cache(partial(pa.nulls, len(table)))
    return _table(
        {
            f.name: _cast(present[key(f.name)], f.type) if key(f.name) in present else nulls(f.type)
            for f in unified
        },
        len(table),
    )


def _as_overflow(named: Sequence[Column]) -> pa.Array:
    rows: list[dict[str, Any]] = [{} for _ in range(len(named[0][1]))]
    for name, column in named:
        for row, value in zip(np.flatnonzero(column.is_valid()), column.drop_null().to_pylist(), strict=True):
            rows[row][name] = value
    return pa.array(map(_overflow, rows), pa.string())
