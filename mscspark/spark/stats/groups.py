"""What `--by` asks for: metadata columns, binned or not, as Spark expressions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa
from pyspark.sql import Column
from pyspark.sql import functions as F

from mscspark import schema
from mscspark.errors import UsageError
from mscspark.spark.versions import try_cast
from mscspark.study import CORPUS, Study, spelling

MONTH = "month"


@dataclass(frozen=True)
class Key:
    """One column that documents are grouped by."""

    text: str
    """As the user wrote it."""
    field: pa.Field
    width: float | None = None
    monthly: bool = False

    @property
    def binned(self) -> bool:
        return self.monthly or self.width is not None

    @property
    def dated(self) -> bool:
        """Whether the key's values are dates."""
        return self.monthly or (self.width is None and _is_date(self.field.type))

    @property
    def step(self) -> str:
        """The span of time that a trend's ratio is for."""
        if self.dated:
            return "year"
        width = self.width or 1
        if _is_date(self.field.type) or self.text.endswith(":year") or "year" in self.field.name.lower():
            return {1.0: "year", 10.0: "decade"}.get(width, f"{width:g} years")
        return f"{width:g} of {self.field.name}"

    def given(self, column: Column) -> Column:
        """The column with blank text and NaN as null."""
        kind = self.field.type
        if pa.types.is_floating(kind):
            return F.when(~F.isnan(column), column)
        if pa.types.is_timestamp(kind):
            return F.to_date(F.convert_timezone(None, F.lit("UTC"), column) if kind.tz else column)
        if _is_number(kind) or _is_date(kind) or pa.types.is_boolean(kind):
            return column
        text = F.to_json(column) if pa.types.is_nested(kind) else column.cast("string")
        return F.when(F.trim(text) != "", text)

    def value(self, column: Column) -> Column:
        """The group that a value falls in: the start of its bin, or null if it is no number or date."""
        given = self.given(column)
        text = given.cast("string")
        if self.monthly:
            return F.trunc(try_cast(text, "date"), MONTH)
        if self.width is None:
            return given
        number = F.coalesce(try_cast(text, "double"), F.year(try_cast(text, "date")))
        # Rounding keeps 0.3 out of the bin that starts at 0.2.
        start = F.floor(F.round(F.when(F.abs(number) < 1e15, number) / self.width, 9)) * self.width
        return start.cast("long") if self.width.is_integer() else F.round(start, 12)


def parse_keys(by: Sequence[str], study: Study) -> list[Key]:
    """Each of `by` is COLUMN, COLUMN:WIDTH, COLUMN:year or COLUMN:month."""
    fields = {field.name: field for field in study.document_schema()}
    if study.merged and not spelling(CORPUS, fields):
        fields[CORPUS] = pa.field(CORPUS, pa.string())
    keys = [_parse(text, fields) for text in by]
    names = [key.field.name for key in keys]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise UsageError(f"--by names {repeated[0]} twice")
    return keys


def time_key(keys: Sequence[Key]) -> int | None:
    """Which key trends run along: the first that is binned or a date, or else the first number."""
    timed = [index for index, key in enumerate(keys) if key.binned or key.dated]
    numeric = [index for index, key in enumerate(keys) if _is_number(key.field.type)]
    return next(iter(timed + numeric), None)


def _parse(text: str, fields: dict[str, pa.Field]) -> Key:
    if name := spelling(text, fields):
        return Key(text, fields[name])
    given, _, step = text.rpartition(":")
    if not (name := spelling(given, fields)):
        hint = ": it describes clauses, not documents" if text in schema.OCCURRENCES.names else ""
        raise UsageError(f"cannot group by {given or text}{hint}; the documents have {', '.join(fields)}")
    if step == MONTH:
        return Key(text, fields[name], monthly=True)
    try:
        width = 1.0 if step == "year" else float(step)
    except ValueError:
        width = math.nan
    if not 1e-9 <= width < 1e15:
        raise UsageError(f"--by {text}: after the colon give a positive width, year or month")
    return Key(text, fields[name], width)


def _is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind))


def _is_date(kind: pa.DataType) -> bool:
    return bool(pa.types.is_date(kind) or pa.types.is_timestamp(kind))
