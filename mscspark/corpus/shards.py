"""Cutting the input into shards: small files packed together, large ones shared out."""

import codecs
import math
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import IO, Any

from mscspark.corpus import archives, formats
from mscspark.corpus.files import File
from mscspark.corpus.source import Source, Span
from mscspark.corpus.streams import (
    MB,
    Stream,
    count_lines,
    file_chunks,
    is_damage,
    is_utf8,
    open_file,
    unix_lines,
)
from mscspark.settings import Reading

_FILE_BYTES = 1000
"""Opening a file takes about as long as labelling this much text."""
_PACKING = 3
_MAX_TURNS = 4
"""Shards that share a stream each unpack all of it, so more would waste more than they gain."""


@dataclass(frozen=True, slots=True)
class Part:
    """A file, or one shard's share of it: either a span, or every `turns`-th stretch of its records."""

    location: str
    problem: str | None = None
    turn: int = 0
    turns: int = 1
    span: Span | None = None
    by_line: bool = False


@dataclass(frozen=True)
class Shard:
    index: int
    parts: tuple[Part, ...]
    size: int
    """An estimate of the work, in bytes of text."""
    root: int
    """How many leading characters of a location to leave out of a document's id."""
    side_table: str | None = None


def cut(files: Sequence[File], reading: Reading) -> Iterator[tuple[tuple[Part, ...], int]]:
    """The parts and size of each shard."""
    sizes = [_work(file) for file in files]
    total = sum(sizes)
    # Enough shards for an even finish on a laptop, and few enough output files from a cluster.
    target = reading.shard_mb * MB if reading.shard_mb else min(max(total / 32, 2 * MB), 64 * MB)
    packed: list[Part] = []
    held = 0
    for file, size in zip(files, sizes, strict=True):
        parts = [Part(file.location, file.problem)]
        if size > 1.5 * target and not file.problem:
            wanted = math.ceil(size / target)
            turns = min(wanted, _MAX_TURNS if reading.shard_mb else math.ceil(_MAX_TURNS * size / total))
            parts = _divide(file, wanted, turns, reading)
        if packed and (len(parts) > 1 or held + size > target):
            yield tuple(packed), held
            packed, held = [], 0
        if len(parts) > 1:
            yield from (((part,), size // len(parts)) for part in parts)
        else:
            packed += parts
            held += size
    if packed:
        yield tuple(packed), held


_PACKED = re.compile(r"\.(?:gz|gzip|bz2|xz|zstd?|zip|tgz|tbz2?|txz|parquet|pq|xlsx)$", re.IGNORECASE)


def _work(file: File) -> int:
    return _FILE_BYTES + file.size * (_PACKING if _PACKED.search(file.location[-8:]) else 1)


def _divide(file: File, wanted: int, turns: int, reading: Reading) -> list[Part]:
    """About `wanted` parts if they can be read independently, and otherwise at most `turns`."""
    try:
        with open_file(file.location) as opened:
            source = Source(file.location, Stream(file_chunks(opened)), reading, opened)
            name = _plain_format(source)
            if _has_spans(source, name):
                edges = [file.size * index // wanted for index in range(wanted + 1)]
                return [
                    Part(file.location, span=span, by_line=name != "text")
                    for span in map(Span, edges, edges[1:])
                ]
            turns = max(
                min(turns, 2 if _is_slow(source, name) else turns), min(wanted, _stretches(source, name))
            )
    except Exception as error:
        if not is_damage(error):
            raise
        return [Part(file.location)]  # Reading will report it.
    return [Part(file.location, turn=turn, turns=turns) for turn in range(turns)]


def _plain_format(source: Source) -> str | None:
    """The format of a file that is not packed."""
    packed = archives.compression(source.head) or archives.is_tar(source.head) or archives.is_zip(source)
    return None if packed else formats.identify(source)


def _has_spans(source: Source, name: str | None) -> bool:
    from mscspark.corpus.readers import json, text

    if name == "text":
        return is_utf8(source.encoding) and not text.wrapper_length(source)
    return name in ("json", "jsonl") and is_utf8(source.encoding) and json.is_lines(source)


def _is_slow(source: Source, name: str | None) -> bool:
    name = name or formats.by_suffix(archives.COMPRESSED_SUFFIX.sub("", source.name))
    return name in formats.SLOW or archives.compression(source.head) in ("bz2", "lzma")


def _stretches(source: Source, name: str | None) -> int:
    """How many parts of a file can be reached without reading the others."""
    from mscspark.corpus.readers import parquet

    if archives.is_zip(source):
        return len(zipfile.ZipFile(source.seekable()).infolist())
    return parquet.row_groups(source) if name == "parquet" else 1


def position(shards: Sequence[Shard], mapper: Callable[..., Iterable[Any]] = map) -> list[Shard]:
    """The shards, ready to read: each span of a file learns how many lines or characters precede it.

    `mapper(function, items)` gives the function's results in order, and may spread the work.
    """
    spanned = [shard for shard in shards if shard.parts[0].span]
    measured = mapper(_measure, [shard.parts[0] for shard in spanned]) if spanned else []
    placed = {}
    before: dict[str, int] = {}
    for shard, (start, end, count) in zip(spanned, measured, strict=True):
        part = shard.parts[0]
        span = Span(start, end, before.setdefault(part.location, 0))
        before[part.location] += count
        placed[shard.index] = replace(shard, parts=(replace(part, span=span),))
    return [placed.get(shard.index, shard) for shard in shards]


def _measure(part: Part) -> tuple[int, int, int]:
    """Where a span really starts and ends, and how many lines or characters it holds."""
    assert part.span
    with open_file(part.location) as file:
        start = _boundary(file, part.span.start, part.by_line, give_up=part.span.end)
        end = _boundary(file, part.span.end, part.by_line) if start < part.span.end else start
        chunks = unix_lines(file_chunks(file, start, end))
        if part.by_line:
            return start, end, sum(map(count_lines, chunks))
        return start, end, sum(map(len, codecs.iterdecode(chunks, "utf-8", "replace")))


def _boundary(file: IO[bytes], at: int, by_line: bool, give_up: float = math.inf) -> int:
    """The first place from `at` on that starts a line, or else a character, and is past a byte-order mark."""
    if at <= len(codecs.BOM_UTF8):
        file.seek(0)
        return len(codecs.BOM_UTF8) if file.read(3) == codecs.BOM_UTF8 else 0
    pattern = re.compile(rb"[\r\n][^\n]" if by_line else rb"(?s).[^\n\x80-\xbf]")
    while at < give_up:
        file.seek(at - 1)
        data = file.read(1 << 18)
        if len(data) < 2:
            return at - 1 + len(data)
        if (not by_line or b"\n" in data or b"\r" in data) and (found := pattern.search(data)):
            return at + found.start()
        at += len(data) - 1
    return at
