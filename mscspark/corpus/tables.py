"""Small tables as people save them: side tables, training files and filled-in samples."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from mscspark import storage
from mscspark.corpus import archives, formats
from mscspark.corpus.items import NOT_DECODED, Skip, key
from mscspark.corpus.source import Source
from mscspark.corpus.streams import Stream, as_skip, count_lines, file_chunks, is_damage, open_file
from mscspark.errors import InputError
from mscspark.settings import Reading

Row = tuple[int, dict[str, Any]]


@dataclass(frozen=True)
class Table:
    columns: list[str]
    rows: list[Row]
    """Each row's line number and cells. Those of CSV, TSV and xlsx are strings, exactly as written."""


def read_table(path: storage.Location, *, expect: Sequence[str] = (), encoding: str | None = None) -> Table:
    """A CSV, TSV, xlsx, JSON or Parquet table, perhaps compressed. Any damage is an `InputError`.

    `expect` names columns that the header may have. They help to find it below a title, and come back
    spelled as given, whatever their case. Nested fields get dotted names; empty rows are left out.
    """
    rows = []
    with _opened(path, encoding) as source:
        for row in _rows(source, expect):
            if isinstance(row, Skip):
                raise InputError(source.name, row.reason, row.record)
            rows.append(row)
    return _respelled(rows, expect)


def read_text(path: storage.Location, *, encoding: str | None = None) -> str:
    """A small text file, decoded as a corpus is, with line feeds for line ends."""
    with _opened(path, encoding) as source:
        data = b"".join(source.chunks())
        try:
            return data.decode()
        except UnicodeDecodeError as error:
            raise InputError(source.name, NOT_DECODED, count_lines(data[: error.start]) + 1) from None


@contextmanager
def _opened(path: storage.Location, encoding: str | None) -> Iterator[Source]:
    name = os.fspath(path)
    source = None
    try:
        with open_file(name) as file:
            source = Source(name, Stream(file_chunks(file)), Reading(encoding=encoding), file)
            if codec := archives.compression(source.head):
                stream = Stream(archives.decompressed(source.stream, codec, archives.Meter(file)))
                source = Source(archives.COMPRESSED_SUFFIX.sub("", name), stream, source.reading)
            yield source
        if source.damage:
            raise source.damage
    except Exception as error:
        if not is_damage(error):
            raise
        skip = as_skip((source and source.damage) or error)
        raise InputError(name, skip.reason, skip.record) from error


def _rows(source: Source, expect: Sequence[str]) -> Iterable[Row | Skip]:
    from mscspark.corpus.readers import delimited, json, parquet, sheets

    kind = formats.identify(source)
    if kind in ("json", "jsonl"):
        return json.rows(source)
    if kind == "parquet":
        return parquet.rows(source)
    if kind in ("csv", "tsv", "text"):
        return delimited.rows(source, expect)
    if kind == "xlsx":
        return sheets.rows(source, expect)
    raise InputError(source.name, "is not a table: give CSV, TSV, xlsx, JSON or Parquet")


def _respelled(rows: list[Row], expect: Sequence[str]) -> Table:
    names = list(dict.fromkeys(name for _, row in rows for name in row))
    wanted = {key(name): name for name in expect}
    spelling = {name: wanted.get(key(name), name.strip()) for name in names}
    if any(name != spelled for name, spelled in spelling.items()):
        rows = [(line, dict(_renamed(row, spelling))) for line, row in rows]
    return Table(list(dict.fromkeys(name for _, row in rows for name in row)), rows)


def _renamed(row: dict[str, Any], spelling: dict[str, str]) -> Iterator[tuple[str, Any]]:
    for name, value in row.items():
        yield name if spelling[name] in row else spelling[name], value
