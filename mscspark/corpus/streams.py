"""Bytes on their way to a reader: opening, buffering and decoding."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator
from functools import partial
from typing import IO, Any

import chardet
import numpy as np
from pyarrow import fs

from mscspark import storage
from mscspark.corpus.items import Skip
from mscspark.errors import InputError, MscsparkError

MB = 1 << 20
BLOCK_BYTES = 4 * MB
HEAD_BYTES = MB
"""How much of a file shows its encoding and format."""

_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
# Printable ASCII says nothing of the encoding, and chardet would spend most of its time guessing a language
# from it. Page breaks, DOS's end mark and escapes are text too, though it would take them for binary data.
_NEUTRAL = bytes([*range(0x09, 0x0E), *range(0x1A, 0x80)])
_AS_SPACES = bytes.maketrans(_NEUTRAL, b" " * len(_NEUTRAL))
_MOJIBAKE = re.compile(rb"\xe2\x80|\xc3[\xa0-\xbf]")

# A lone surrogate makes invalid UTF-8, so each reader reports undecodable bytes as it does those of UTF-8.
codecs.register_error("mscspark.mark", lambda error: ("\udcff", error.end))  # type: ignore[attr-defined]


def encoding_of(head: bytes) -> str | None:
    """The encoding of a file that starts with these bytes, or None if it is not text."""
    found = chardet.detect(head.translate(_AS_SPACES), include_encodings=_ENCODINGS, max_bytes=HEAD_BYTES)
    # One bad byte turns chardet from UTF-8. It should cost its record, not every apostrophe in the file.
    return "utf-8" if found["encoding"] == "Windows-1252" and _MOJIBAKE.search(head) else found["encoding"]


def is_utf8(encoding: str) -> bool:
    return codecs.lookup(encoding).name in ("ascii", "utf-8", "utf-8-sig")


def transcoded(chunks: Iterable[bytes], encoding: str) -> Iterator[bytes]:
    for text in codecs.iterdecode(chunks, encoding, "mscspark.mark"):
        yield text.encode("utf-8", "surrogatepass")


def is_damage(error: Exception) -> bool:
    """Whether the file is to blame. Format libraries raise errors of every type on damaged input."""
    return isinstance(error, InputError) or not isinstance(error, MscsparkError | MemoryError | ImportError)


def cause(error: Exception) -> str:
    if isinstance(error, InputError):
        return error.reason
    message = getattr(error, "strerror", None) or str(error).strip() or type(error).__name__
    return f"cannot be read: {message.splitlines()[0][:200]}"


def as_skip(error: Exception) -> Skip:
    """The row of `skipped` for an error. One for which the file is not to blame is raised again."""
    if not is_damage(error):
        raise error
    return Skip(cause(error), error.record if isinstance(error, InputError) else None)


class Stream:
    """Chunks of bytes as a file. Damage ends it early, so that what came before is still read."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks = iter(chunks)
        self._buffer, self._at = b"", 0
        self._passed = 0
        self.damage: Exception | None = None

    def peek(self, size: int) -> bytes:
        if len(self._buffer) - self._at < size:
            self._fill(size)
        return self._buffer[self._at : self._at + size]

    def read(self, size: int) -> bytes:
        """Exactly `size` bytes, or fewer at the end."""
        data = self.peek(size)
        self._at += len(data)
        self._passed += len(data)
        return data

    def tell(self) -> int:
        return self._passed

    def chunks(self, most: int = BLOCK_BYTES) -> Iterator[bytes]:
        return iter(partial(self.read, min(most, BLOCK_BYTES)), b"")

    def _fill(self, size: int) -> None:
        held = len(self._buffer) - self._at
        parts = [self._buffer[self._at :]] if held else []
        try:
            for chunk in self._chunks:
                parts.append(chunk)
                held += len(chunk)
                if held >= size:
                    break
        except Exception as error:
            if not is_damage(error):
                raise
            self.damage, self._chunks = error, iter(())
        self._buffer, self._at = b"".join(parts), 0


class _Remote(io.RawIOBase):
    """A file on a server. A failed transfer says nothing of the file, so it fails the task, to be retried."""

    def __init__(self, file: Any, location: str) -> None:
        self._file, self._location = file, location

    def read(self, size: int = -1) -> bytes:
        try:
            return bytes(self._file.read(None if size < 0 else size))
        except OSError as error:
            raise MscsparkError(f"{self._location}: {cause(error)}") from error

    def seek(self, offset: int, whence: int = 0) -> int:
        return int(self._file.seek(offset, whence))

    def tell(self) -> int:
        return int(self._file.tell())

    def seekable(self) -> bool:
        return True


def open_file(location: str) -> IO[bytes]:
    filesystem, path = storage.locate(location)
    if isinstance(filesystem, fs.LocalFileSystem):
        # Unlike Arrow, Python opens names that are not UTF-8.
        return open(path, "rb")  # noqa: PTH123
    try:
        return _Remote(filesystem.open_input_file(path), location)  # type: ignore[return-value]
    except OSError as error:
        if isinstance(error, FileNotFoundError | PermissionError) or "ACCESS_DENIED" in str(error):
            raise
        raise MscsparkError(f"{location}: {cause(error)}") from error


def file_chunks(
    file: IO[bytes], start: int = 0, end: int | None = None, most: int = BLOCK_BYTES
) -> Iterator[bytes]:
    file.seek(start)
    # Asking for much costs an allocation as large, which would dominate the reading of tiny files.
    size = 1 << 16
    while data := file.read(size if end is None else min(size, end - start)):
        yield data
        if len(data) < size:
            return
        start += len(data)
        size = min(most, BLOCK_BYTES - start % BLOCK_BYTES)


def count_lines(data: bytes) -> int:
    # NumPy takes a tenth of the time of `bytes.count`, once its own start is paid.
    if len(data) < 4096:
        return data.count(b"\n")
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))


def unix_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """The chunks with every kind of line end as a line feed."""
    after_return = False
    for chunk in chunks:
        if after_return:
            chunk = chunk.removeprefix(b"\n")
        after_return = chunk.endswith(b"\r")
        yield chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in chunk else chunk
