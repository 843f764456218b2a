"""One file, unpacked, as a format's reader sees it."""

import codecs
import io
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import IO

from mscspark.corpus import streams
from mscspark.corpus.items import Skip, too_large
from mscspark.corpus.streams import HEAD_BYTES, MB, Stream, count_lines, unix_lines
from mscspark.errors import InputError
from mscspark.settings import Reading


@dataclass(frozen=True, slots=True)
class Span:
    """A range of an uncompressed UTF-8 file's bytes."""

    start: int
    end: int
    before: int | None = None
    """The lines, or for plain text the code points, that precede it. None until `position` has run."""


@dataclass
class Source:
    name: str
    """The file's name, less any suffix of compression."""
    stream: Stream
    reading: Reading
    file: IO[bytes] | None = None
    """The same bytes with random access, unless they were unpacked."""
    span: Span | None = None
    turns: int = 1
    """The number of shards that share the file."""
    trees: bool = False
    text_column: str | None = None
    """The column in which the reader has found the text."""
    head: bytes = field(init=False)

    def __post_init__(self) -> None:
        self.head = self.stream.peek(HEAD_BYTES)

    @property
    def limit(self) -> int:
        return self.reading.max_record_mb * MB

    @cached_property
    def encoding(self) -> str:
        if encoding := self.reading.encoding or streams.encoding_of(self.head):
            return encoding
        raise InputError(self.name, "is a binary file, not text")

    @cached_property
    def utf8(self) -> Stream:
        """The whole file's text as UTF-8, with no byte-order mark. Readers check that it is valid."""
        stream = self.stream
        if not streams.is_utf8(self.encoding):
            stream = Stream(streams.transcoded(stream.chunks(), self.encoding))
        if stream.peek(3) == codecs.BOM_UTF8:
            stream.read(3)
        return stream

    @property
    def damage(self) -> Exception | None:
        """What ended the bytes or the text early, if anything did."""
        return self.stream.damage or (self.utf8.damage if "utf8" in vars(self) else None)

    def opening(self, size: int) -> str:
        """The start of the text, for telling what it is. Call it before reading."""
        return b"".join(unix_lines([self.utf8.peek(size)])).decode(errors="ignore")

    def seekable(self) -> IO[bytes]:
        if self.file is not None:
            return self.file
        data = self.stream.read(self.limit + 1)
        if len(data) > self.limit:
            raise InputError(self.name, too_large(self.reading).reason + ", or unpack it")
        return io.BytesIO(data)

    def chunks(self) -> Iterator[bytes]:
        """The UTF-8 text of the span, or of the file, with line feeds for line ends."""
        if self.span is None or self.file is None:
            return unix_lines(self.utf8.chunks(self.limit))
        return unix_lines(streams.file_chunks(self.file, self.span.start, self.span.end, self.limit))

    def blocks(self) -> Iterator[tuple[int, bytes] | Skip]:
        """Runs of whole lines, each with the number of its first line."""
        line = 1 + ((self.span and self.span.before) or 0)
        held: list[bytes | memoryview] = []
        size = 0
        for chunk in self.chunks():
            first, cut = chunk.find(b"\n") + 1, chunk.rfind(b"\n") + 1
            size += first or len(chunk)
            if not cut:
                held = [*held, chunk] if size <= self.limit else []
                continue
            if size > self.limit:
                yield too_large(self.reading, line)
                line, block = line + 1, chunk[first:cut]
            else:
                block = b"".join([*held, memoryview(chunk)[:cut]])
            held, size = [chunk[cut:]], len(chunk) - cut
            yield line, block
            line += count_lines(block)
        if size > self.limit:
            yield too_large(self.reading, line)
        elif size:
            block, held = b"".join([*held, b"\n"]), []
            yield line, block
