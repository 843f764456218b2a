"""Compressed files and archives, known by their first bytes and opened within limits."""

import re
import sys
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import IO, Any

from mscspark.corpus import formats
from mscspark.corpus.source import Source
from mscspark.corpus.streams import MB, Stream, count_lines, is_damage
from mscspark.errors import InputError

MAX_NESTING = 4
"""Layers of archive and compression round a file: a `.tar.gz` is two."""
MAX_EXPANSION = 500
EXPANSION_FLOOR = 64 * MB
_EXPANDS = f"expands to more than {MAX_EXPANSION} times its size; unpack it to read it"
_CUT_OFF = "is cut off or damaged: any files after the last that was read are lost"

_COMPRESSION = re.compile(
    rb"(?P<gzip>\x1f\x8b\x08)|(?P<bz2>BZh[1-9](?:1AY&SY|\x17rE8P))|(?P<lzma>\xfd7zXZ\x00)"
    rb"|(?P<zstd>\x28\xb5\x2f\xfd|\x50\x2a\x4d\x18)"
)
COMPRESSED_SUFFIX = re.compile(r"\.(?:gz|gzip|bz2|xz|zst|zstd)$", re.IGNORECASE)
ARCHIVE_SUFFIX = re.compile(r"\.(?:zip|tar|tgz|tbz2?|txz|tar\.\w+)$", re.IGNORECASE)
# Damage can cost the whole of the step in which it is met.
_STEP, _INPUT_STEP = 1 << 16, 1 << 15


@dataclass
class Member:
    name: str
    size: int | None
    chunks: Callable[[], Iterable[bytes]]
    """To be called, if at all, before the next member is asked for."""


class Meter:
    """Stops a file whose layers together unpack to far more than has been read of it."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._unpacked = file, 0

    def watch(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            self._unpacked += len(chunk)
            if self._unpacked > EXPANSION_FLOOR and self._unpacked > MAX_EXPANSION * self._file.tell():
                raise InputError("", _EXPANDS)
            yield chunk


def compression(head: bytes) -> str | None:
    match = _COMPRESSION.match(head)
    return match and match.lastgroup


def decompressed(stream: Stream, codec: str, meter: Meter) -> Iterator[bytes]:
    line = 1
    try:
        for chunk in meter.watch(_within_expansion(_inflated(stream, codec), stream)):
            line += count_lines(chunk)
            yield chunk
    except Exception as error:
        if isinstance(error, InputError) or not is_damage(error):
            raise
        reason = "is cut off here" if isinstance(error, EOFError) else f"is damaged about here: {error}"
        raise InputError("", reason, line) from error


def _decompressor(codec: str) -> Any:
    if codec == "gzip":
        from isal import igzip_lib

        return igzip_lib.IgzipDecompressor(igzip_lib.DECOMP_GZIP)
    zstd = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
    module, name = {"bz2": ("bz2", "BZ2"), "lzma": ("lzma", "LZMA"), "zstd": (zstd, "Zstd")}[codec]
    return getattr(import_module(module), f"{name}Decompressor")()


def _inflated(stream: Stream, codec: str) -> Iterator[bytes]:
    """Every part of a compressed stream. The libraries' file objects would drop what precedes a cut."""
    data = b""
    while data or (data := stream.read(_INPUT_STEP)):
        if not (data := data.lstrip(b"\0")):  # Tapes and tar pad with zeros.
            continue
        decompressor = _decompressor(codec)
        while not decompressor.eof:
            chunk = decompressor.decompress(data, _STEP)
            yield chunk
            wants = decompressor.needs_input and not decompressor.eof
            data = stream.read(_INPUT_STEP) if wants else b""
            if wants and not data and not chunk:
                raise EOFError
        data = decompressor.unused_data


def _within_expansion(chunks: Iterable[bytes], packed: Stream) -> Iterator[bytes]:
    """The chunks, held back while they may be the start of a bomb, so that none of one is labelled."""
    held: list[bytes] = []
    size = 0
    try:
        for chunk in chunks:
            size += len(chunk)
            if size > max(EXPANSION_FLOOR, MAX_EXPANSION * packed.tell()):
                held.clear()
                raise InputError("", _EXPANDS)
            held.append(chunk)
            if size > EXPANSION_FLOOR or size <= MAX_EXPANSION * (packed.tell() - _INPUT_STEP):
                yield from held
                held.clear()
    except Exception:
        yield from held
        raise
    yield from held


def members(source: Source, meter: Meter) -> Iterator[Member] | None:
    """The files of an archive, or None if the source is not one."""
    if is_tar(source.head):
        return _tar_members(source.stream)
    return _zip_members(source.seekable(), meter) if is_zip(source) else None


def is_tar(head: bytes) -> bool:
    return head[257:262] == b"ustar" and b"\0" in head[:257]


def is_zip(source: Source) -> bool:
    """Whether this is a zip archive of files, and not a workbook or other document that is stored as one."""
    if not source.head.startswith((b"PK\3\4", b"PK\5\6")):
        return False
    named = formats.by_suffix(source.name) in ("xlsx", "binary") or source.reading.format == "xlsx"
    return source.name.lower().endswith(".zip") or not named


def _steps(file: Any) -> Iterator[bytes]:
    return iter(partial(file.read1, _STEP), b"")


def _refuse(reason: str) -> Iterator[bytes]:
    yield from ()
    raise InputError("", reason)


def _tar_members(stream: Stream) -> Iterator[Member]:
    import tarfile

    with suppress(tarfile.ReadError), tarfile.open(fileobj=stream, mode="r|") as archive:  # type: ignore[call-overload]
        while member := archive.next():
            # The archive would otherwise keep a header for each of perhaps millions of files.
            archive.members.clear()
            if member.isfile() and not member.issparse():
                yield Member(member.name, member.size, partial(_tar_chunks, archive, member))
            elif not member.isdir():
                yield Member(member.name, 0, partial(_refuse, "is a link or special file in an archive"))
        # tarfile takes a missing or damaged header for the end; a real end is whole blocks of zeros.
        rest = iter(partial(archive.fileobj.read, _STEP), b"")
        if archive.fileobj.tell() >= archive.offset + tarfile.BLOCKSIZE and not any(
            c.strip(b"\0") for c in rest
        ):
            return
    raise InputError("", _CUT_OFF)


def _tar_chunks(archive: Any, member: Any) -> Iterator[bytes]:
    # `extractfile` would drop the readable part of a file that is cut off.
    left = member.size
    while left and (chunk := archive.fileobj.read(min(left, _STEP))):
        left -= len(chunk)
        yield chunk
    if left:
        raise InputError("", f"is cut off {left:,} bytes before its end")


def check_expansion(member: zipfile.ZipInfo) -> None:
    if member.file_size > max(EXPANSION_FLOOR, MAX_EXPANSION * member.compress_size):
        raise InputError("", _EXPANDS)


def _zip_members(file: IO[bytes], meter: Meter) -> Iterator[Member]:
    try:
        archive = zipfile.ZipFile(file)
    except zipfile.BadZipFile:
        yield from _salvaged_members(file, meter)
        raise InputError("", _CUT_OFF) from None

    def chunks(member: zipfile.ZipInfo) -> Iterator[bytes]:
        if member.flag_bits & 1:
            raise InputError("", "is encrypted")
        check_expansion(member)
        with archive.open(member) as opened:
            yield from meter.watch(_steps(opened))

    for member in archive.infolist():
        if not member.is_dir():
            yield Member(member.filename, member.file_size, partial(chunks, member))


def _salvaged_members(file: IO[bytes], meter: Meter) -> Iterator[Member]:
    """The files of a zip archive that has lost its directory, which comes last."""
    from stream_unzip import UnzipError, stream_unzip

    file.seek(0)
    with suppress(UnzipError):
        for name, size, chunks in stream_unzip(iter(partial(file.read, _STEP), b"")):
            if not name.endswith(b"/"):
                yield Member(name.decode(errors="surrogateescape"), size, partial(meter.watch, chunks))
            for _ in meter.watch(chunks):
                pass
