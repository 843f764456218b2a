"""Excel workbooks: a document in each row of each sheet that has the text column."""

import itertools
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from datetime import datetime, time
from typing import Any

from mscspark.corpus import archives
from mscspark.corpus.items import Document, Skip, Work, find_column, no_text_column, text_columns
from mscspark.corpus.readers.headers import HEADER_ROWS, distinct, find_header
from mscspark.corpus.source import Source
from mscspark.errors import InputError

Rows = Iterator[tuple[int, dict[str, Any]]]


def read(source: Source) -> Iterator[Work]:
    wanted = text_columns(source.reading)
    sheets = list(_sheets(source, wanted))
    several = sum(find_column(names, wanted) is not None for _, names, _ in sheets) > 1
    numbers = itertools.count(1)
    for title, names, found in sheets:
        if (at := find_column(names, wanted)) is None:
            skip = no_text_column(names, source.reading)
            yield Skip(f"its sheet {title!r} {skip.reason}", columns=names)
            continue
        source.text_column = names[at]
        for line, row in found:
            text = row.pop(names[at], "")
            yield Document(text, line, {"sheet": title} | row if several else row, number=next(numbers))


def rows(source: Source, expect: Sequence[str]) -> Rows:
    """The rows of the first sheet that has the most expected columns."""
    sheets = list(_sheets(source, expect))
    if sheets:
        _, _, found = max(sheets, key=lambda s: sum(find_column(s[1], [name]) is not None for name in expect))
        yield from found


def _sheets(source: Source, wanted: Sequence[str]) -> Iterator[tuple[str, list[str], Rows]]:
    """The title, column names and rows of each sheet that is not empty."""
    import openpyxl

    file = source.seekable()
    if not zipfile.is_zipfile(file):
        raise InputError(source.name, "is not an xlsx workbook, or is cut off or encrypted")
    for member in zipfile.ZipFile(file).infolist():
        archives.check_expansion(member)
    with warnings.catch_warnings(action="ignore"):  # They are about styles and other things that we ignore.
        book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # Many programs record them wrongly.
        numbered = enumerate(sheet.iter_rows(values_only=True), 1)
        filled = (
            (line, cells) for line, row in numbered if any(map(str.strip, cells := list(map(_text, row))))
        )
        if top := list(itertools.islice(filled, HEADER_ROWS)):
            at, _ = find_header([cells for _, cells in top], wanted)
            header, below = top[at][1], itertools.chain(top[at + 1 :], filled)
            yield sheet.title, distinct(header), _named(header, below)


def _named(header: list[str], found: Iterator[tuple[int, list[str]]]) -> Rows:
    names = distinct(header)
    for line, cells in found:
        if len(cells) > len(names):
            header = header + [""] * (len(cells) - len(header))
            names = distinct(header)
        triples = itertools.zip_longest(names, header, cells, fillvalue="")
        yield line, {name: cell for name, given, cell in triples if cell or given.strip()}


def _text(value: Any) -> str:
    """A cell as CSV would hold it."""
    if isinstance(value, str):
        # Excel escapes a carriage return in this way, and openpyxl leaves it.
        return value.replace("_x000D_", "\r")
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
