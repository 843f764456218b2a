"""The check that a command makes before it spends time on a file that it is to write."""

from mscspark import storage
from mscspark.errors import UsageError


def prepare_file(path: str, *, overwrite: bool) -> None:
    """Refuse to replace anything unasked, and make the file's folder."""
    if storage.exists(path) and not storage.is_file(path):
        raise UsageError(f"{path} is a folder")
    if storage.exists(path) and not overwrite:
        raise UsageError(f"{path} exists; choose another name or add --overwrite")
    storage.make_folder(storage.absolute(path).rpartition("/")[0] or "/")
