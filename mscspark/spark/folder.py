"""The output folder while a run writes it: what may be replaced, what can be resumed, and the last step.

A run works in `_unfinished/ID/`, and no table changes until `commit.json` records that it is whole. From then
on, publishing is a list of moves that any later run can finish.
"""

import json
import re
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from mscspark import output, storage
from mscspark.errors import UsageError
from mscspark.output import RUN_FILE, TABLES, WORK_FOLDER
from mscspark.spark import lock
from mscspark.spark.identity import Identity, difference

T = TypeVar("T")

DONE = "done"
"""The folder of a run's markers, one for each finished shard."""

_OUR_FILE = re.compile(r"part-\d+-\d+\.parquet")
_OUR_WORK = re.compile(r"[0-9a-f]{12}|\.[0-9a-f]+\.draft")
_LITTER = (".DS_Store", "Thumbs.db", "lost+found")
_LOCK, _PLAN, _COMMIT = (f"{WORK_FOLDER}/{name}" for name in ("lock", "plan.json", "commit.json"))


def file_name(shard: int, part: int) -> str:
    return f"part-{shard:05}-{part:03}.parquet"


def in_threads(function: Callable[[Any], T], items: Iterable[Any]) -> list[T]:
    """For many small requests to an object store."""
    with ThreadPoolExecutor(32) as pool:
        return list(pool.map(function, items))


@dataclass(frozen=True)
class Folder:
    name: str
    """As the user wrote it."""
    identity: Identity
    overwrite: bool

    def path(self, name: str) -> str:
        return f"{storage.absolute(self.name)}/{name}"

    def work(self, run_id: str) -> str:
        return self.path(f"{WORK_FOLDER}/{run_id}")

    def check(self) -> str | None:
        """Refuse a folder that this run may not write, changing nothing. Gives the id of a run to resume."""
        above = () if storage.is_remote(self.name) else Path(storage.locate(self.name)[1]).parents
        for place in (self.name, *map(str, above)):
            if storage.is_file(place):
                raise UsageError(f"{place} is a file; the output needs a new or empty folder")
        names = {entry.base_name for entry in storage.entries(self.name)} - {WORK_FOLDER, *_LITTER}
        plan = self._load(_PLAN)
        change = plan and difference(plan["identity"], self.identity)
        resumed = plan["id"] if plan and not change else None
        if not (self.overwrite or (resumed and self.committed)):
            if plan and change and storage.entries(f"{self.work(plan['id'])}/{DONE}"):
                raise UsageError(f"{self.name}: cannot resume, as {change}; add --overwrite to start again")
            if RUN_FILE in names:
                raise UsageError(f"{self.name} already holds a finished run; add --overwrite to replace it")
            if names and not resumed:
                raise UsageError(f"{self.name} is not empty; add --overwrite to write beside what is there")
        if RUN_FILE in names:
            output.read_run(self.name)
        for table in names.intersection(TABLES):
            self._check_ours(table)
        return resumed

    def _check_ours(self, table: str) -> None:
        if storage.is_file(self.path(table)):
            raise UsageError(f"{self.name}/{table} is a file, where the output needs a folder")
        for file in output.parquet_files(self.path(table)):
            if not _OUR_FILE.fullmatch(file.base_name):
                raise UsageError(f"{self.name}/{table}/{file.base_name} is not from `label`; move it away")

    @contextmanager
    def claim(self) -> Iterator[tuple[str, lock.Check]]:
        """Hold the folder. Yields the id of a new or resumed run, and a check that it is still held."""
        storage.make_folder(self.path(WORK_FOLDER))
        try:
            with lock.hold(self.path(_LOCK), self.name) as check_held:
                run_id = self.check() or self._begin()
                storage.make_folder(f"{self.work(run_id)}/{DONE}")
                yield run_id, check_held
        finally:
            with suppress(OSError):
                if not storage.entries(self.path(WORK_FOLDER)):
                    storage.remove(self.path(WORK_FOLDER))

    def _begin(self) -> str:
        if self.committed:
            self.publish()
        self._discard()
        run_id = uuid.uuid4().hex[:12]
        storage.write_bytes(self.path(_PLAN), json.dumps({"id": run_id, "identity": self.identity}).encode())
        return run_id

    @property
    def plan_file(self) -> str:
        return self.path(_PLAN)

    @property
    def committed(self) -> bool:
        return storage.exists(self.path(_COMMIT))

    def commit(self, run: dict[str, Any], files: Mapping[str, str]) -> None:
        """Record that a run is whole: its `run.json`, and where each `table/name` now lies."""
        moves = {target: source.removeprefix(self.path("")) for target, source in files.items()}
        storage.write_bytes(self.path(_COMMIT), json.dumps({"run": run, "moves": moves}).encode())

    def publish(self) -> dict[str, Any]:
        """Put the committed run in place of the old tables, and return its `run.json`."""
        commit = json.loads(storage.read_bytes(self.path(_COMMIT)))
        filesystem, root = storage.locate(self.name)
        moves: dict[str, str] = commit["moves"]

        def move(target: str) -> None:
            # It is gone if an interrupted run moved it.
            if storage.exists(self.path(moves[target])):
                filesystem.move(f"{root}/{moves[target]}", f"{root}/{target}")

        storage.remove(self.path(RUN_FILE))
        for table in TABLES:
            storage.make_folder(self.path(table))
            names = (file.base_name for file in storage.entries(self.path(table)))
            old = {f"{table}/{name}" for name in names if _OUR_FILE.fullmatch(name)} - moves.keys()
            in_threads(storage.remove, map(self.path, old))
        in_threads(move, moves)
        storage.write_bytes(self.path(RUN_FILE), json.dumps(commit["run"], indent=2).encode() + b"\n")
        self._discard()
        return dict(commit["run"])

    def _discard(self) -> None:
        # The commit goes first, so that it never names files that are lost.
        storage.remove(self.path(_COMMIT))
        storage.remove(self.path(_PLAN))
        for entry in storage.entries(self.path(WORK_FOLDER)):
            if _OUR_WORK.fullmatch(entry.base_name):
                # A task of an earlier run may still be writing there, and nothing will read it.
                with suppress(OSError):
                    storage.remove(self.work(entry.base_name))

    def _load(self, name: str) -> dict[str, Any] | None:
        try:
            return dict(json.loads(storage.read_bytes(self.path(name))))
        except FileNotFoundError:
            return None
