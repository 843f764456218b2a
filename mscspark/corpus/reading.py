"""Reading a shard: each file through its layers of packing, to its format's reader, into batches."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import IO

from mscspark.corpus import archives, formats
from mscspark.corpus.batches import Batch, Batcher, Origin
from mscspark.corpus.items import NO_TREES, Item, Skip, Work
from mscspark.corpus.shards import Part, Shard
from mscspark.corpus.source import Source, Span
from mscspark.corpus.streams import BLOCK_BYTES, Stream, as_skip, cause, file_chunks, open_file
from mscspark.errors import InputError
from mscspark.settings import Reading

Found = Iterator[tuple[Origin, Item]]


def read(shard: Shard, reading: Reading, *, trees: bool = False) -> Iterator[Batch]:
    """The shard's documents, about 4 MB of text at a time. `trees` asks for the parses of CoNLL-U."""
    batcher = Batcher(reading, shard.side_table, trees)
    for part in shard.parts:
        for origin, item in items(part, shard.root, reading, trees):
            batcher.add(origin, item)
            if batcher.is_full:
                yield batcher.flush()
    if not batcher.is_empty:
        yield batcher.flush()


def items(part: Part, root: int, reading: Reading, trees: bool = False) -> Found:
    if part.span and part.span.before is None:
        raise ValueError("a shard that holds a span must go through `position` before it is read")
    origin = Origin(_printable(part.location), _printable(part.location[root:]))
    if part.problem:
        yield replace(origin, name=origin.name or origin.path), Skip(part.problem)
        return
    try:
        with open_file(part.location) as file:
            turns = itertools.cycle([turn == part.turn for turn in range(part.turns)])
            walk = _Walk(reading, archives.Meter(file), trees, turns, part.turns)
            yield from walk.file(origin, origin.path, file_chunks(file), 0, file, part.span)
    except OSError as error:
        if not part.turn:
            yield origin, Skip(cause(error))


def _printable(name: str) -> str:
    """A name with any bytes that are not UTF-8 spelled out."""
    return name if name.isascii() else name.encode(errors="surrogateescape").decode(errors="backslashreplace")


@dataclass
class _Walk:
    """A pass over one file. Shards that share it meet the same work in the same order, and take turns."""

    reading: Reading
    meter: archives.Meter
    trees: bool
    mine: Iterator[bool]
    turns: int

    def file(
        self,
        origin: Origin,
        name: str,
        chunks: Iterable[bytes],
        depth: int,
        file: IO[bytes] | None = None,
        span: Span | None = None,
    ) -> Found:
        stream = Stream(chunks)
        failure = None
        try:
            source = Source(name, stream, self.reading, file, span, self.turns, self.trees)
            if source.head or not stream.damage:
                yield from self._contents(origin, source, depth)
        except Exception as error:
            failure = as_skip(error)
        # When the bytes gave out, that is the cause of whatever the reader made of them.
        failure = as_skip(stream.damage) if stream.damage else failure
        if failure and next(self.mine):
            yield origin, failure

    def _contents(self, origin: Origin, source: Source, depth: int) -> Found:
        codec = archives.compression(source.head)
        members = None if codec else archives.members(source, self.meter)
        if (codec or members) and depth >= archives.MAX_NESTING:
            raise InputError("", f"is packed more than {archives.MAX_NESTING} layers deep; unpack it")
        if codec:
            name = archives.COMPRESSED_SUFFIX.sub("", source.name)
            yield from self.file(
                origin, name, archives.decompressed(source.stream, codec, self.meter), depth + 1
            )
        elif members:
            yield from self._members(origin, members, depth + 1)
        else:
            yield from self._documents(origin, source)

    def _documents(self, origin: Origin, source: Source) -> Found:
        origin.format = formats.identify(source)
        if self.trees and origin.format != "conllu":
            raise InputError("", NO_TREES)
        work = None
        for work in formats.reader(origin.format)(source):
            for item in _done(work) if next(self.mine) else ():
                origin.text_column = origin.text_column or source.text_column
                yield origin, item
        if source.damage:
            raise source.damage
        if work is None and not source.span:
            raise InputError("", "holds no documents")

    def _members(self, archive: Origin, members: Iterable[archives.Member], depth: int) -> Found:
        alone = replace(self, mine=itertools.repeat(True), turns=1)
        seen: Counter[str] = Counter()
        for member in members:
            name = _printable(member.name).removeprefix("./")
            seen[name] += 1
            copy = f" (copy {seen[name]})" if seen[name] > 1 else ""
            origin = Origin(f"{archive.path}/{name}", f"{archive.name}/{name}{copy}")
            if member.size is None or member.size > 2 * BLOCK_BYTES:
                yield from self.file(origin, name, member.chunks(), depth)
            elif next(self.mine):
                yield from alone.file(origin, name, member.chunks(), depth)
        if not seen:
            raise InputError("", "is an archive with no files")


def _done(work: Work) -> Iterator[Item]:
    try:
        yield from work() if callable(work) else [work]
    except Exception as error:
        yield as_skip(error)
