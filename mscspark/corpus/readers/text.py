"""Plain text: a file is one document, read in pieces if it is long."""

import codecs
import re
from collections.abc import Iterator

import pyarrow as pa

from mscspark.corpus import language
from mscspark.corpus.items import NOT_DECODED, Document, Skip, Work
from mscspark.corpus.source import Source
from mscspark.corpus.streams import BLOCK_BYTES, HEAD_BYTES, Stream, file_chunks, unix_lines
from mscspark.schema import MARGIN_BYTES

_JUDGED_BYTES = 32 * HEAD_BYTES
_WRAPPER_BYTES = 1 << 16
"""Project Gutenberg's header and licence are each well within this."""
_START = re.compile(
    rb"(?m)^[ \t]*(?:\*{3} ?START OF (?:THE|THIS) (?:COPYRIGHTED )?PROJECT GUTENBERG[^*]{0,300}\*+"
    rb"|\*END\*? ?THE SMALL PRINT).*\n"
    rb"(?:\s*(?:Produced by|E-?text prepared by|This e-?(?:text|book) was produced by) "
    rb".*\n(?:.+\n){0,5}(?=\n))?"
)
_END = re.compile(
    rb"(?mi)^[ \t]*(?:\*{3} ?END OF (?:THE|THIS) (?:COPYRIGHTED )?|End of (?:the |this )?)PROJECT GUTENBERG"
)


def wrapper_length(source: Source) -> int:
    """The bytes of Project Gutenberg's header, or 0 if the text has none."""
    opening = source.utf8.peek(_WRAPPER_BYTES)
    if b"GUTENBERG" not in opening and b"SMALL PRINT" not in opening:
        return 0
    match = _START.search(b"".join(unix_lines([opening])))
    return match.end() if match else 0


def read(source: Source) -> Iterator[Work]:
    header = wrapper_length(source)
    if not header and not source.span and len(source.head) < HEAD_BYTES:
        data = b"".join(source.chunks())
        text, damage = _decoded(data, 0)
        yield Document(text)
        yield from damage
        return
    if not source.reading.any_language and _is_foreign(source):
        if not source.span or (source.span.start < source.span.end and not source.span.before):
            yield Skip(language.NOT_ENGLISH)
        return
    yield from _pieces(source, header)


def _is_foreign(source: Source) -> bool:
    """Whether no stretch of the text's opening is English. Every shard that shares the file must agree."""
    for size in (HEAD_BYTES, _JUDGED_BYTES):
        opening = source.utf8.peek(size)
        stretches = (opening[at : at + HEAD_BYTES] for at in range(0, len(opening), HEAD_BYTES))
        if not all(language.foreign(pa.array([data.decode(errors="ignore")]))[0] for data in stretches):
            return False
    return bool(opening)


def _pieces(source: Source, header: int) -> Iterator[Work]:
    before, after = _surroundings(source)
    stream = Stream(source.chunks())
    offset = len(stream.read(header).decode(errors="replace")) + ((source.span and source.span.before) or 0)
    cut = source.span is not None
    while True:
        data = stream.peek(BLOCK_BYTES + _WRAPPER_BYTES)
        last = len(data) < BLOCK_BYTES + _WRAPPER_BYTES
        end = len(data) if last else _character_start(data, BLOCK_BYTES)
        if last and header and (footer := _END.search(data, max(0, end - _WRAPPER_BYTES))):
            end = footer.start()
        cut = cut or not last
        own, damage = _decoded(stream.read(end), offset)
        following = after if last else _margin(data[end : end + 2 * MARGIN_BYTES])
        own_from = len(before.encode())
        piece = offset - len(before), own_from, own_from + (len(own.encode()) if damage else end)
        yield Document(before + own + following, piece=piece, cut=cut)
        yield from damage
        if last:
            if stream.damage:
                raise stream.damage
            return
        offset += len(own)
        before = own[-MARGIN_BYTES:]


def _character_start(data: bytes, at: int) -> int:
    return next((place for place in range(at, at + 4) if data[place] & 0xC0 != 0x80), at + 4)


def _decoded(data: bytes, offset: int) -> tuple[str, list[Skip]]:
    try:
        return data.decode(), []
    except UnicodeDecodeError as error:
        first = offset + len(data[: error.start].decode())
        reason = f"from character {first:,} on, {NOT_DECODED} (the text round them was read)"
        return data.decode(errors="replace"), [Skip(reason)]


def _margin(data: bytes) -> str:
    """The text of bytes that start with a character and may stop within one."""
    return codecs.utf_8_decode(data, "replace", False)[0]


def _surroundings(source: Source) -> tuple[str, str]:
    """The margins that lie outside a span."""
    span, file = source.span, source.file
    if span is None or file is None:
        return "", ""
    reach = 3 * MARGIN_BYTES
    before = b"".join(unix_lines(file_chunks(file, max(0, span.start - reach), span.start)))
    after = b"".join(unix_lines(file_chunks(file, span.end, span.end + reach)))
    kept = min(span.before or 0, MARGIN_BYTES)
    text = before.lstrip(bytes(range(0x80, 0xC0))).decode(errors="replace")
    return text[max(0, len(text) - kept) :], _margin(after)
