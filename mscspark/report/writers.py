"""Streams of rows written as CSV, xlsx or JSON Lines."""

import codecs
import json
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any

import pyarrow as pa
from pyarrow import csv, fs

from mscspark import storage
from mscspark.errors import MscsparkError, UsageError
from mscspark.report.cells import guard, plain

SHEET_ROWS = 1_048_576
_EXACT_IN_EXCEL = 10**15
_TOO_LONG = "{} has text longer than an Excel cell holds; export to .csv or .jsonl"
_WIDTHS = {"left": 70, "right": 70, "fca_rule": 40, "doc_id": 24}

Writer = Callable[[Path, pa.Schema, Iterable[pa.Table]], None]


def writer_for(path: str, extensions: Sequence[str] = ()) -> Writer:
    if (extension := PurePosixPath(path).suffix.lower()) not in (extensions or _WRITERS):
        raise UsageError(f"{path}: the name must end in {' or '.join(extensions or _WRITERS)}")
    return _WRITERS[extension]


def write(path: str, schema: pa.Schema, tables: Iterable[pa.Table]) -> int:
    """Write a file in an existing folder, whole or not at all, and return its number of rows."""
    writer, rows = writer_for(path), 0

    def counted() -> Iterator[pa.Table]:
        nonlocal rows
        for table in tables:
            rows += len(table)
            yield table

    try:
        with _draft(path) as draft:
            writer(draft, schema, counted())
    except OSError as error:
        raise MscsparkError(f"{path} was not written: {error.strerror or error}") from error
    return rows


@contextmanager
def _draft(path: str) -> Iterator[Path]:
    filesystem, inner = storage.locate(path)
    parent = None if storage.is_remote(path) else Path(inner).parent
    with tempfile.TemporaryDirectory(prefix=".mscspark-", dir=parent) as folder:
        draft = Path(folder, "draft")
        yield draft
        if parent:
            draft.replace(inner)
        else:
            fs.copy_files(str(draft), inner, destination_filesystem=filesystem)


def _csv(path: Path, schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    names = guard(pa.array(schema.names)).to_pylist()

    def cells(table: pa.Table) -> pa.Table:
        columns = map(plain, table.columns)
        return pa.table([guard(c) if pa.types.is_string(c.type) else c for c in columns], names)

    with path.open("wb") as file:
        # Without the mark, Excel reads UTF-8 in the computer's own code page.
        file.write(codecs.BOM_UTF8)
        with csv.CSVWriter(file, cells(schema.empty_table()).schema) as writer:
            for table in tables:
                writer.write_table(cells(table))


def _jsonl(path: Path, schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    encode = json.JSONEncoder(ensure_ascii=False, default=str, check_circular=False).encode
    with path.open("w", encoding="utf-8", newline="\n") as file:
        for table in tables:
            columns = [c if pa.types.is_nested(c.type) else plain(c) for c in table.columns]
            for batch in pa.table(columns, schema.names).to_batches(4096):
                file.writelines(f"{encode(row)}\n" for row in batch.to_pylist())


def _xlsx(path: Path, schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    """Rows past a sheet's last go on further sheets."""
    import xlsxwriter

    options = {"constant_memory": True, "tmpdir": str(path.parent), "use_zip64": True}
    with xlsxwriter.Workbook(str(path), options) as book:
        sheet, number = _add_sheet(book, schema), 0
        for table in tables:
            for values in _excel_rows(table):
                if (number := number + 1) == SHEET_ROWS:
                    sheet, number = _add_sheet(book, schema), 1
                for place, value in enumerate(values):
                    if isinstance(value, str):
                        # Its status is the only sign that XlsxWriter has cut the text.
                        if sheet.write_string(number, place, value):
                            raise UsageError(_TOO_LONG.format(schema.names[place]))
                    elif isinstance(value, bool):
                        sheet.write_boolean(number, place, value)
                    elif value is not None:
                        sheet.write_number(number, place, value)


def _add_sheet(book: Any, schema: pa.Schema) -> Any:
    sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
    styles = {"left": {"align": "right"}, "form": {"align": "center", "bold": True}}
    for place, name in enumerate(schema.names):
        sheet.set_column(
            place, place, _WIDTHS.get(name, max(12, len(name) + 2)), book.add_format(styles.get(name))
        )
        sheet.write_string(0, place, name, bold)
    sheet.freeze_panes(1, 0)
    return sheet


def _excel_rows(table: pa.Table) -> Iterator[tuple[Any, ...]]:
    columns = list(map(plain, table.columns))
    for batch in pa.table(columns, table.column_names).to_batches(4096):
        yield from zip(*map(_excel_values, batch.columns), strict=True)


def _excel_values(column: pa.Array) -> list[Any]:
    values = list(column.to_pylist())
    if not pa.types.is_integer(column.type):
        return values
    return [str(value) if value and abs(value) >= _EXACT_IN_EXCEL else value for value in values]


_WRITERS: dict[str, Writer] = {".csv": _csv, ".xlsx": _xlsx, ".jsonl": _jsonl}
