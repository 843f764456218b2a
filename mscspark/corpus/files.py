"""Listing the input: every file once, in an order that depends on names alone."""

import fnmatch
import glob
import os
import posixpath
import stat
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from pyarrow import fs

from mscspark import storage
from mscspark.corpus.streams import cause
from mscspark.errors import UsageError

_NOT_CORPUS_FOLDERS = (".git", ".hg", ".svn", ".ipynb_checkpoints")


@dataclass(frozen=True, slots=True)
class File:
    location: str
    size: int = 0
    modified: int = 0
    problem: str | None = None
    """Why it cannot be read, if listing shows that."""


def list_files(
    inputs: Sequence[storage.Location], exclude: Iterable[storage.Location]
) -> tuple[list[File], int]:
    """The files, and the length of the folder name that all their locations start with."""
    lister = _Lister(exclude)
    files: list[File] = []
    folders = []
    for given in inputs:
        for location, is_folder in _expand(given):
            folders.append(location.rstrip("/") + "/" if is_folder else location.rpartition("/")[0] + "/")
            files += lister.remote(location) if storage.is_remote(location) else lister.local(location)
    locations = {file.location for file in files}
    files = sorted(
        (file for file in files if not _is_hadoop_marker(file, locations)), key=lambda f: f.location
    )
    if not files:
        raise UsageError(f"{', '.join(map(str, inputs)) or 'the input'}: holds no files to read")
    return files, os.path.commonprefix(folders).rfind("/") + 1  # noqa: RUF071


def describe(location: storage.Location) -> File:
    filesystem, path = storage.locate(location)
    info = filesystem.get_file_info(path)
    return File(storage.absolute(location), info.size or 0, info.mtime_ns or 0)


def _is_hadoop_marker(file: File, locations: set[str]) -> bool:
    """Whether this is the empty marker or a checksum that Spark writes beside a table's files."""
    folder, _, name = file.location.rpartition("/")
    if name.startswith(".") and name.endswith(".crc"):
        return f"{folder}/{name[1:-4]}" in locations
    return name == "_SUCCESS" and not file.size


def _expand(given: storage.Location) -> list[tuple[str, bool]]:
    """What an input names, and whether each is a folder. It is a pattern only if nothing has that name."""
    if not os.fspath(given):
        raise UsageError("an input path is empty")
    location = storage.absolute(given)
    if storage.is_remote(location):
        found = _expand_remote(location)
    else:
        paths = [location] if os.path.lexists(location) else sorted(glob.glob(location, recursive=True))  # noqa: PTH207
        found = [(_tidy(path), os.path.isdir(path)) for path in paths]  # noqa: PTH112
    if not found:
        raise UsageError(f"{os.fspath(given)}: no such file or folder")
    return found


def _tidy(path: str) -> str:
    """The path without `..`, which after a symbolic link does not simply undo the step before it."""
    before, dots, after = (path + "/").rpartition("/../")
    return posixpath.normpath(posixpath.join(os.path.realpath(before + dots), after) if dots else path)


def _expand_remote(location: str) -> list[tuple[str, bool]]:
    filesystem, path = storage.locate(location)
    try:
        infos = [filesystem.get_file_info(path)]
        if infos[0].type == fs.FileType.NotFound and (wild := glob.magic_check.search(path)):  # type: ignore[attr-defined]
            folder = path[: wild.start()].rpartition("/")[0]
            selector = fs.FileSelector(folder, allow_not_found=True, recursive="/" in path[wild.start() :])
            infos = [
                i for i in filesystem.get_file_info(selector) if _matches(i.path.split("/"), path.split("/"))
            ]
    except OSError as error:
        raise UsageError(f"{location}: {cause(error)}") from error
    prefix = location.removesuffix(path)
    return [(prefix + info.path, not info.is_file) for info in infos if info.type != fs.FileType.NotFound]


def _matches(names: list[str], pattern: list[str]) -> bool:
    """As `glob` does on a disk: `*` stays within a name, and `**` is any number of folders, or none."""
    if not names or not pattern:
        return not names and not pattern
    if pattern[0] == "**":
        return any(_matches(names[at:], pattern[1:]) for at in range(len(names) + 1))
    return fnmatch.fnmatchcase(names[0], pattern[0]) and _matches(names[1:], pattern[1:])


class _Lister:
    def __init__(self, exclude: Iterable[storage.Location]) -> None:
        excluded = map(storage.absolute, exclude)
        self._seen = {path if storage.is_remote(path) else os.path.realpath(path) for path in excluded}
        self._excluded = tuple(f"{path}/" for path in self._seen)

    def _is_new(self, real: str) -> bool:
        new = real not in self._seen and not real.startswith(self._excluded)
        self._seen.add(real)
        return new

    def remote(self, location: str) -> Iterator[File]:
        filesystem, path = storage.locate(location)
        try:
            infos = [filesystem.get_file_info(path)]
            if not infos[0].is_file:
                infos = filesystem.get_file_info(fs.FileSelector(path, recursive=True))
        except OSError as error:
            raise UsageError(f"{location}: {cause(error)}") from error
        prefix = location.removesuffix(path)
        for info in infos:
            if info.is_file and self._is_new(prefix + info.path):
                yield File(prefix + info.path, info.size, info.mtime_ns or 0)

    def local(self, location: str, real: str | None = None) -> Iterator[File]:
        """Arrow's listing is no use here: it drops broken links, and one closed folder fails all of it."""
        real = real or os.path.realpath(location)
        if not self._is_new(real):
            return
        try:
            status = os.stat(location)  # noqa: PTH116
            if stat.S_ISREG(status.st_mode):
                yield File(location, status.st_size, status.st_mtime_ns)
            elif not stat.S_ISDIR(status.st_mode):
                yield File(location, problem="is a pipe or device, not a file")
            elif location.rpartition("/")[2] in _NOT_CORPUS_FOLDERS:
                yield File(location, problem="is a folder of another program's records")
            else:
                # Links come last, so that a file keeps its own name when a link leads to it too.
                for entry in sorted(os.scandir(location), key=lambda e: (e.is_symlink(), e.name)):
                    yield from self.local(entry.path, None if entry.is_symlink() else f"{real}/{entry.name}")
        except OSError as error:
            yield File(location, problem=cause(error))
