"""The one file-system layer: local paths and URLs of object stores, on `pyarrow.fs`."""

import os
from pathlib import Path

from pyarrow import fs


def locate(path: str | os.PathLike[str]) -> tuple[fs.FileSystem, str]:
    """The file system that holds a path or URL, and the path within it."""
    path = os.fspath(path)
    if "://" not in path:
        return fs.LocalFileSystem(), str(Path(path).absolute())
    return fs.FileSystem.from_uri(path)
