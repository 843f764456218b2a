"""A finished output folder, opened without Spark."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.dataset as ds
from pyarrow import fs

from mscspark import storage
from mscspark.errors import UsageError
from mscspark.schema import FORMAT_VERSION

TABLES = ("occurrences", "documents", "word_counts", "associations", "skipped")
RUN_FILE = "run.json"
WORK_FOLDER = "_unfinished"
"""Holds a run until it is whole."""
STATS_FOLDER = "stats"
REPORT_STATS_FOLDER = "report_stats"
"""What `report` computed for itself, so that it never replaces what `stats` wrote."""
REPORT_FILE = "report.html"
NAMES = (*TABLES, RUN_FILE, WORK_FOLDER, STATS_FOLDER, REPORT_STATS_FOLDER, REPORT_FILE)
"""All that any command writes in an output folder. None of it is input, even inside an input folder."""


def parquet_files(folder: str) -> list[fs.FileInfo]:
    """The live files of a table's folder, by name."""
    files = storage.entries(folder)
    return [
        file for file in files if file.extension == "parquet" and not file.base_name.startswith((".", "_"))
    ]


def dataset(folder: str) -> ds.Dataset:
    """The table in a folder of Parquet files."""
    files = [file.path for file in parquet_files(folder)]
    with reading(folder):
        return ds.dataset(files, format="parquet", filesystem=storage.locate(folder)[0])


@contextmanager
def reading(path: str) -> Iterator[None]:
    """Name a Parquet file that is cut short or overwritten, as by a copy that was interrupted."""
    try:
        yield
    except pa.ArrowInvalid as error:
        raise UsageError(f"{path}: damaged: {str(error).splitlines()[0]}") from error


def read_run(location: str) -> dict[str, Any]:
    """The `run.json` in a folder, of any format version."""
    try:
        run = json.loads(storage.read_bytes(f"{location}/{RUN_FILE}"))
    except ValueError:
        run = None
    if not isinstance(run, dict) or not {"format_version", "id", "files"} <= run.keys():
        raise UsageError(f"{location}/{RUN_FILE}: damaged, or not written by `mscspark label`")
    return run


@dataclass(frozen=True)
class Output:
    """What one run of `label` wrote."""

    location: str
    """An absolute path or a URL."""
    run: dict[str, Any]
    """Its `run.json`. Whatever is derived from the tables is out of date once `run["id"]` changes."""

    @classmethod
    def open(cls, path: storage.Location) -> "Output":
        """Raises `UsageError` unless the folder holds the whole of a run that this release can read."""
        location = storage.absolute(path)
        if not storage.exists(f"{location}/{RUN_FILE}"):
            if storage.exists(f"{location}/{WORK_FOLDER}"):
                raise UsageError(f"{path}: the run is unfinished; repeat its `label` command to resume it")
            cause = f"not an output of `label`: no {RUN_FILE}" if storage.exists(path) else "no such folder"
            raise UsageError(f"{path}: {cause}")
        run = read_run(location)
        if run["format_version"] != FORMAT_VERSION:
            raise UsageError(f"{path}: format {run['format_version']} needs a later release of mscspark")
        for table, written in run["files"].items():
            if (found := len(parquet_files(f"{location}/{table}"))) != written:
                raise UsageError(f"{path}: {table} holds {found} files, but `label` wrote {written}")
        return cls(location, run)

    def path(self, name: str) -> str:
        """The path or URL of a table's folder, or of any other name under the output folder."""
        return f"{self.location}/{name}"

    def dataset(self, table: str) -> ds.Dataset:
        return dataset(self.path(table))

    def table(self, table: str) -> pa.Table:
        """A whole table in memory. Scan `dataset` for one that grows with the corpus."""
        return self.dataset(table).to_table()
