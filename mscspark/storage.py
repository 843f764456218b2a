"""The one file-system layer: local paths and URLs of object stores, on `pyarrow.fs`."""

import os
import re
import uuid
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from urllib.request import url2pathname

import pyarrow as pa
from pyarrow import fs

from mscspark.errors import UsageError

Location = str | os.PathLike[str]

S3_PREFIX = "fs.s3a."
_S3_VARIABLES = {
    "AWS_ENDPOINT_URL_S3": "endpoint",
    "AWS_ENDPOINT_URL": "endpoint",
    "AWS_REGION": "endpoint.region",
    "AWS_DEFAULT_REGION": "endpoint.region",
}
_s3: dict[str, str] = {}


def configure_s3(properties: Mapping[str, str]) -> None:
    """Reach S3 with these Hadoop properties, named without `S3_PREFIX`, from now on."""
    if properties != _s3:
        _s3.clear()
        _s3.update(properties)
        _bucket.cache_clear()


def s3_properties() -> dict[str, str]:
    """What another process must give `configure_s3` to reach S3 as this one does. It may hold keys."""
    variables = reversed(_S3_VARIABLES.items())
    return {key: os.environ[name] for name, key in variables if os.environ.get(name)} | _s3


def is_remote(path: Location) -> bool:
    """Whether a path is a URL of another machine. One that holds keys is refused before it can be shown."""
    scheme, separator, rest = os.fspath(path).partition("://")
    if re.match(r"[^/:]*:(?!\d+/).*@", rest):
        raise UsageError(f"{scheme}://...: give keys in the environment or Spark's settings, not in a URL")
    return bool(separator) and scheme != "file"


def absolute(path: Location) -> str:
    """A name for a path or URL that means the same from any working folder."""
    return os.fspath(path).rstrip("/") if is_remote(path) else locate(path)[1]


def locate(path: Location) -> tuple[fs.FileSystem, str]:
    """The file system that holds a path or URL, and the path within it."""
    path = os.fspath(path)
    scheme, _, rest = path.partition("://")
    if not is_remote(path):
        local = url2pathname(rest) if path.startswith("file://") else path
        return fs.LocalFileSystem(), Path(local).absolute().as_posix()
    # As in Hadoop, what follows the authority is taken as written: `a b%20` names the key `a b%20`.
    authority, _, key = rest.rstrip("/").partition("/")
    try:
        filesystem = _bucket(scheme, authority)
    except (OSError, pa.ArrowException) as error:
        raise UsageError(f"{path}: {str(error).splitlines()[0]}") from error
    return filesystem, f"/{key}" if scheme in ("hdfs", "viewfs") else f"{authority}/{key}".rstrip("/")


@cache
def _bucket(scheme: str, authority: str) -> fs.FileSystem:
    if scheme in ("s3", "s3a"):
        return _s3_bucket(authority)
    if scheme in ("gs", "gcs"):
        return fs.GcsFileSystem()
    if scheme in ("hdfs", "viewfs"):
        return fs.FileSystem.from_uri(f"{scheme}://{authority or 'default'}/")[0]
    raise UsageError(f"{scheme}:// is not a known file system: use a local path, s3, s3a, gs or hdfs")


def _s3_bucket(name: str) -> fs.FileSystem:
    properties = s3_properties()

    def setting(key: str) -> str | None:
        return properties.get(f"bucket.{name}.{key}") or properties.get(key) or None

    endpoint = setting("endpoint")
    return fs.S3FileSystem(
        access_key=setting("access.key"),
        secret_key=setting("secret.key"),
        session_token=setting("session.token"),
        role_arn=setting("assumed.role.arn"),
        anonymous=(setting("aws.credentials.provider") or "").endswith(".AnonymousAWSCredentialsProvider"),
        region=setting("endpoint.region") or ("us-east-1" if endpoint else fs.resolve_s3_region(name)),
        endpoint_override=endpoint,
        scheme="http" if setting("connection.ssl.enabled") == "false" else "https",
    )


def has_folders(filesystem: fs.FileSystem) -> bool:
    """False for an object store, where folders need no making and an object appears whole or not at all."""
    return filesystem.type_name not in ("s3", "gcs")


def exists(path: Location) -> bool:
    filesystem, inner = locate(path)
    return bool(filesystem.get_file_info(inner).type != fs.FileType.NotFound)


def is_file(path: Location) -> bool:
    filesystem, inner = locate(path)
    return bool(filesystem.get_file_info(inner).is_file)


def entries(folder: Location) -> list[fs.FileInfo]:
    """What a folder holds, by name; nothing if it is absent."""
    filesystem, inner = locate(folder)
    found = filesystem.get_file_info(fs.FileSelector(inner, allow_not_found=True))
    return sorted(found, key=lambda entry: entry.base_name)


def make_folder(folder: Location) -> None:
    filesystem, inner = locate(folder)
    if has_folders(filesystem):
        filesystem.create_dir(inner)


def read_bytes(path: Location) -> bytes:
    filesystem, inner = locate(path)
    with filesystem.open_input_stream(inner, compression=None) as stream:
        return bytes(stream.read())


def write_bytes(path: Location, data: bytes | pa.Buffer) -> None:
    """Write a file in an existing folder, so that a reader finds the old file or all of the new one."""
    filesystem, inner = locate(path)
    # Readers of Parquet folders pass over names that start with a dot.
    draft = f"{inner.rpartition('/')[0]}/.{uuid.uuid4().hex}.draft" if has_folders(filesystem) else inner
    try:
        with filesystem.open_output_stream(draft, compression=None) as stream:
            stream.write(data)
        if draft != inner:
            filesystem.move(draft, inner)
    except OSError:
        if draft != inner:
            with suppress(OSError):
                filesystem.delete_file(draft)
        raise


def remove(path: Location) -> None:
    """Delete a file, or a folder and all it holds, if it is there."""
    filesystem, inner = locate(path)
    with suppress(FileNotFoundError):
        if filesystem.get_file_info(inner).type == fs.FileType.Directory:
            filesystem.delete_dir(inner)
        else:
            filesystem.delete_file(inner)
