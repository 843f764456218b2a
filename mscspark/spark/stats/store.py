"""Writing a folder of statistics, so that the earlier ones stay until the new ones are whole."""

import json
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame

from mscspark import output, storage
from mscspark.errors import MscsparkError
from mscspark.spark import lock, tables
from mscspark.study import STATS_FILE, STATS_TABLES, STATS_VERSION, Statistics


@contextmanager
def drafting(location: str) -> Iterator["Draft"]:
    folder = f"{location}/_draft"
    try:
        storage.make_folder(location)
        with lock.hold(f"{location}/_lock", location) as check:
            storage.remove(folder)
            try:
                yield Draft(location, folder, check)
            finally:
                with suppress(OSError):
                    storage.remove(folder)
    except OSError as error:
        raise MscsparkError(f"{location}: {error.strerror or error}") from error


class Draft:
    def __init__(self, location: str, folder: str, check: lock.Check) -> None:
        self._location, self._folder, self._check = location, folder, check
        self._files: dict[str, list[str]] = {}

    def write(self, name: str, table: pa.Table | DataFrame) -> None:
        folder = f"{self._folder}/{name}"
        if isinstance(table, DataFrame):
            tables.write(table, folder)
        else:
            storage.make_folder(folder)
            tables.write_file(table, f"{folder}/part-00000-{uuid.uuid4().hex}.parquet")
        self._files[name] = [file.base_name for file in output.parquet_files(folder)]

    def publish(self, about: dict[str, Any]) -> Statistics:
        """Put the tables in place of the old ones, and `stats.json` last."""
        self._check()
        storage.remove(f"{self._location}/{STATS_FILE}")
        for name in STATS_TABLES:
            self._replace(name)
        files = {name: self._files[name] for name in STATS_TABLES if name in self._files}
        about = {"format_version": STATS_VERSION, **about, "tables": files}
        storage.write_bytes(f"{self._location}/{STATS_FILE}", json.dumps(about, indent=1).encode())
        return Statistics(self._location, about)

    def _replace(self, name: str) -> None:
        """Any file that the user has put in the table's folder stays."""
        folder = f"{self._location}/{name}"
        filesystem, inner = storage.locate(folder)
        for entry in storage.entries(folder):
            if entry.base_name.startswith("part-") and entry.extension == "parquet":
                filesystem.delete_file(entry.path)
        if name in self._files:
            storage.make_folder(folder)
            for entry in output.parquet_files(f"{self._folder}/{name}"):
                filesystem.move(entry.path, f"{inner}/{entry.base_name}")
        elif not storage.entries(folder):
            storage.remove(folder)
