"""The conditions that choose which rows to export."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc

from mscspark.clauses import MODALS
from mscspark.errors import UsageError
from mscspark.report.cells import as_text
from mscspark.study import Study, spelling

Test = Callable[[pa.Table], pa.ChunkedArray]

_CONDITION = re.compile(r"\s*(.+?)\s*(<=|>=|!=|==?|<|>)\s*(.*?)\s*", re.DOTALL)
_ORDERS = {"<": pc.less, "<=": pc.less_equal, ">": pc.greater, ">=": pc.greater_equal}
_NUMBER = r"-?\d+(?:\.\d+)?"
_ISO_DATE = r"\d{4}(-\d\d(-\d\d([ T][\d:.]+)?)?)?"
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_YEAR_LAST = rf"(?i)^\s*(\d\d?[/.-]\d\d?[/.-]\d\d|\d\d?/\d{{4}}|(\d+\w*[ .-]+)?{_MONTH}[ .,-]+\d)"


def choose(names: Sequence[str], known: Collection[str], what: str) -> list[str]:
    """The known names that the user means, whatever their case."""
    found = []
    for name in names:
        if not (spelt := spelling(name, known)):
            raise UsageError(f"no {what} is called {name!r}; there are {', '.join(known)}")
        found.append(spelt)
    return found


def choose_modals(names: Sequence[str], study: Study) -> list[str]:
    chosen = choose(names, MODALS, "modal")
    if absent := [modal for modal in chosen if modal not in study.modals]:
        raise UsageError(f"{absent[0]!r} was not looked for: label the corpus with --semi-modals")
    return chosen


def parse(
    schema: pa.Schema, *, modals: Sequence[str], senses: Sequence[str], where: Sequence[str]
) -> Callable[[pa.Table], pa.Table]:
    """A filter that keeps the rows that meet every condition. Several `=` on one column are alternatives."""
    alternatives: dict[str, list[Test]] = defaultdict(list)
    for text in [*where, *(f"modal={modal}" for modal in modals)]:
        if not (match := _CONDITION.fullmatch(text)):
            raise UsageError(f"--where {text}: write COLUMN=VALUE, or use one of != < <= > >=")
        name, operator, value = match.groups()
        (column,) = choose([name], schema.names, "column")
        alternatives[column if operator in ("=", "==") else text].append(
            _test(schema, column, operator, value)
        )
    for sense in senses:
        columns = choose(["sense", *{"fine_sense"}.intersection(schema.names)], schema.names, "column")
        alternatives["sense"] += [_test(schema, column, "=", sense) for column in columns]

    def keep(rows: pa.Table) -> pa.Table:
        for tests in alternatives.values():
            rows = rows.filter(reduce(pc.or_kleene, [test(rows) for test in tests]))
        return rows

    return keep


def _test(schema: pa.Schema, column: str, operator: str, value: str) -> Test:
    if operator == "!=":
        equal = _test(schema, column, "=", value)
        return lambda rows: pc.invert(equal(rows).fill_null(False))
    compare, kind = _ORDERS.get(operator, pc.equal), schema.field(column).type
    if not value:
        if operator in _ORDERS:
            raise UsageError(f"--where {column}{operator}: nothing to compare with")
        return lambda rows: pc.equal(as_text(rows[column]).fill_null(""), "")
    types = pa.types
    if any(test(kind) for test in (types.is_integer, types.is_floating, types.is_decimal, types.is_boolean)):
        try:
            typed = pa.scalar(value).cast(kind)
        except pa.ArrowInvalid as error:
            raise UsageError(f"{column} holds values of type {kind}, and {value!r} is not one") from error
        return lambda rows: compare(rows[column], typed)
    if types.is_date(kind) or types.is_timestamp(kind):
        if not re.fullmatch(_ISO_DATE, value):
            raise UsageError(f"{column} holds dates, and {value!r} is not one: write it as 1789-01-20")
        # A year, a month or a day stands for every moment in it.
        start = value.replace("T", " ")
        return lambda rows: compare(pc.utf8_slice_codeunits(as_text(rows[column]), 0, len(start)), start)
    if operator not in _ORDERS:
        return lambda rows: compare(as_text(rows[column]), value)
    if re.fullmatch(_NUMBER, value):
        return lambda rows: compare(_leading_number(_orderable(rows[column], column)), float(value))
    _orderable(pa.chunked_array([[value]]), column)
    return lambda rows: compare(_orderable(rows[column], column), value)


def _orderable(values: pa.ChunkedArray, column: str) -> pa.ChunkedArray:
    """The values as text, unless one is a date that would be ordered by its day or month."""
    texts = as_text(values)
    if len(dates := texts.filter(pc.match_substring_regex(texts, _YEAR_LAST))):
        raise UsageError(f"cannot order {column} by {dates[0].as_py()[:40]!r}: write dates as 1789-01-20")
    return texts


def _leading_number(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    """So that "987" comes before "1900", and "2020-03-01" counts as 2020."""
    return pc.struct_field(pc.extract_regex(texts, rf"^\s*(?P<number>{_NUMBER})"), "number").cast(
        pa.float64()
    )
