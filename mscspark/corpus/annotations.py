"""Metadata from outside a document: its folder, its file's name, and a side table."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from mscspark.corpus import files, metadata
from mscspark.corpus.archives import COMPRESSED_SUFFIX
from mscspark.corpus.items import find_column, id_columns, listed
from mscspark.corpus.tables import read_table
from mscspark.errors import InputError, UsageError
from mscspark.settings import Reading

if TYPE_CHECKING:
    from mscspark.corpus.batches import Origin

SOURCES = ("name_pattern", "metadata")
"""The settings that bring metadata from outside."""
_FILE_COLUMNS = ("file", "filename", "file_name", "file name", "path", "textid", "text_id", "name")


class NamePattern:
    """A pattern such as `{genre}/w_{year}_*.txt`, matched against the end of a path."""

    def __init__(self, pattern: str) -> None:
        parts = re.split(r"(\{[^{}/]+\}|\*)", pattern)
        self.names = [part[1:-1] for part in parts[1::2] if part != "*"]
        if not self.names or len(parts) > 25 or any(set(part) & set("{}") for part in parts[::2]):
            raise UsageError(
                f"--name-pattern {pattern}: give up to 12 fields, as in w_{{genre}}_{{year}}.txt"
            )
        parts[::2] = map(re.escape, parts[::2])
        parts[1::2] = ["[^/]*" if part == "*" else "([^/]+?)" for part in parts[1::2]]
        # A pattern that names no suffix matches any.
        suffix = "" if "." in pattern.rpartition("}")[2] else r"(?:\.[a-z]\w*)*"
        self._regex = re.compile("".join(parts) + suffix, re.IGNORECASE)
        self._depth = pattern.count("/") + 1

    def values(self, path: str) -> dict[str, str]:
        tail = "/".join(path.split("/")[-self._depth :])
        match = self._regex.fullmatch(COMPRESSED_SUFFIX.sub("", tail)) or self._regex.fullmatch(tail)
        return dict(zip(self.names, match.groups(), strict=True)) if match else {}


class SideTable:
    """Rows of metadata, each for a document id or for a file."""

    def __init__(self, location: str, reading: Reading) -> None:
        wanted = [reading.metadata_key] if reading.metadata_key else [*id_columns(reading), *_FILE_COLUMNS]
        table = read_table(location, expect=wanted)
        at = find_column(table.columns, wanted)
        if not table.rows:
            raise InputError(location, "has no rows of metadata")
        if at is None and reading.metadata_key:
            raise InputError(location, f"has no column {wanted[0]!r} (its columns: {listed(table.columns)})")
        self.key = table.columns[at or 0]
        rows: dict[str, dict[str, object]] = {}
        for line, row in table.rows:
            name = _normal(metadata.spelled(row.get(self.key)) or "")
            values = {column: value for column, value in row.items() if column != self.key}
            if not name:
                raise InputError(location, f"has nothing in its key column {self.key!r}", line)
            if rows.setdefault(name, values) != values:
                reason = f"repeats {name!r} in its key column {self.key!r}"
                raise InputError(
                    location, f"{reason}; give --metadata-key a column of file names or ids", line
                )
        self._rows = {name: row for row, name in enumerate(rows)}
        self.table = metadata.from_rows(list(rows.values()))

    def row_of_file(self, path: str) -> int | None:
        return next((self._rows[name] for name in _spellings(_normal(path)) if name in self._rows), None)

    def rows_of_ids(self, ids: pa.ChunkedArray) -> pa.Array:
        return pa.array([name and self._rows.get(_normal(name)) for name in ids.to_pylist()], pa.int64())


def _normal(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip()).replace("\\", "/").removeprefix("./")


def _spellings(path: str) -> Iterator[str]:
    """The ways to name a file, fullest first: with fewer and fewer folders, with and without suffixes."""
    bare = COMPRESSED_SUFFIX.sub("", path)
    forms = [form.split("/") for form in (path, bare, re.sub(r"\.\w+$", "", bare))]
    return ("/".join(form[start:]) for start in range(len(forms[0])) for form in forms)


def side_table(location: str, reading: Reading) -> SideTable:
    return _side_table(files.describe(location), reading)


@lru_cache(maxsize=1)
def _side_table(file: files.File, reading: Reading) -> SideTable:
    return SideTable(file.location, reading)


class Annotator:
    def __init__(self, reading: Reading, location: str | None) -> None:
        self._pattern = NamePattern(reading.name_pattern) if reading.name_pattern else None
        self._side = side_table(location, reading) if location else None

    def columns(
        self, origins: Sequence["Origin"], origin: pa.ChunkedArray, *ids: pa.ChunkedArray
    ) -> tuple[list[metadata.Column], dict[str, pa.Array]]:
        """The columns to add for documents that come from `origins[origin]` and are known by `ids`.

        With them, for each of `SOURCES`, the documents for which it was given and has nothing.
        """
        values = [self._pattern.values(each.path) if self._pattern else {} for each in origins]
        named = metadata.from_rows(
            [_folder(each) | found for each, found in zip(origins, values, strict=True)]
        )
        tables, unmatched = [(named, origin)], dict.fromkeys(SOURCES, pa.repeat(False, len(origin)))
        if self._pattern:
            unmatched["name_pattern"] = pa.array([not found for found in values], pa.bool_()).take(origin)
        if side := self._side:
            by_file = pa.array([side.row_of_file(each.path) for each in origins], pa.int64()).take(origin)
            rows = pc.coalesce(*map(side.rows_of_ids, ids), by_file)
            tables.append((side.table, rows))
            unmatched["metadata"] = rows.is_null()
        added = [
            (name, cells.take(rows)) for table, rows in tables for name, cells in metadata.columns(table)
        ]
        return added, unmatched


def _folder(origin: "Origin") -> dict[str, str]:
    folder = origin.name.rpartition("/")[0]
    return {"folder": folder} if folder else {}
