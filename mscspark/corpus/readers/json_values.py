"""JSON values with their line numbers, read one by one so that damage stays local."""

import codecs
import io
import itertools
import json
import re
from collections.abc import Iterator
from typing import Any

from mscspark.corpus.items import NOT_DECODED, Skip, too_large
from mscspark.corpus.source import Source
from mscspark.corpus.streams import BLOCK_BYTES

TOO_DEEP = "is nested too deeply"
_DECODER = json.JSONDecoder(strict=False)
# Joined files leave byte-order marks within, and RFC 7464 puts a record separator before each value.
_IN_LINE = re.compile(r"[\s,\ufeff\x1a\x1e]*")
_IN_ARRAY = re.compile(r"[\s,\ufeff\x1a\x1e\[\]]*")

Value = tuple[int, Any] | Skip


def in_lines(first: int, block: bytes) -> Iterator[Value]:
    for line, data in enumerate(io.BytesIO(block), first):
        try:
            text = data.decode()
            at = _past(_IN_LINE, text, 0)
            while at < len(text):
                value, end = _DECODER.raw_decode(text, at)
                yield line, value
                at = _past(_IN_LINE, text, end)
        except (ValueError, RecursionError) as error:
            yield _malformed(error, line)


def _past(gap: re.Pattern[str], text: str, at: int) -> int:
    match = gap.match(text, at)
    return match.end() if match else at


def _malformed(error: Exception, line: int) -> Skip:
    if isinstance(error, UnicodeDecodeError):
        return Skip(NOT_DECODED, line)
    if isinstance(error, RecursionError):
        return Skip(TOO_DEEP, line)
    return Skip(f"is not valid JSON: {getattr(error, 'msg', str(error)[:60]).removesuffix(' at')}", line)


def is_encodable(text: str) -> bool:
    try:
        return text.isascii() or bool(text.encode())
    except UnicodeEncodeError:
        return False


class Streamed:
    """The values of an array, or of a sequence, however they lie on lines."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._chunks = codecs.iterdecode(source.chunks(), "utf-8", "surrogateescape")
        self._text, self._at, self._line = "", 0, 1

    def __iter__(self) -> Iterator[Value]:
        open_arrays = 0
        while True:
            gap = self._advance(_past(_IN_ARRAY, self._text, self._at))
            open_arrays += gap.count("[") - gap.count("]")
            if self._at == len(self._text):
                if self._extend():
                    continue
                if open_arrays > 0:
                    yield Skip("is cut off: its array does not end", self._line)
                return
            value = self._value()
            if isinstance(value, Skip) and value.reason != NOT_DECODED and not self._resume():
                yield Skip(f"{value.reason}; nothing after it could be read", value.record)
                return
            yield value

    def _advance(self, to: int) -> str:
        passed, self._at = self._text[self._at : to], to
        self._line += passed.count("\n")
        return passed

    def _extend(self) -> bool:
        """Read on, doubling what is held so that a long record is not parsed again and again."""
        more = "".join(itertools.islice(self._chunks, 1 + (len(self._text) - self._at) // BLOCK_BYTES))
        kept = max(0, self._at - 100)  # The indent before a record.
        self._text, self._at = self._text[kept:] + more, self._at - kept
        return bool(more)

    def _value(self) -> Value:
        line, limit = self._line, self._source.limit
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
            except (ValueError, RecursionError) as error:
                if not self._ran_out(error):
                    return _malformed(error, line)
                if len(self._text) - self._at > limit:
                    return too_large(self._source.reading, line)
                if not self._extend():
                    return _malformed(error, line)
            else:
                if end - self._at > limit:
                    return too_large(self._source.reading, line)
                return (line, value) if is_encodable(self._advance(end)) else Skip(NOT_DECODED, line)

    def _ran_out(self, error: Exception) -> bool:
        """Whether the parser may only have met the end of what has been read so far."""
        if not isinstance(error, json.JSONDecodeError):
            return False
        return error.msg.startswith("Unterminated") or error.pos > len(self._text) - 16

    def _resume(self) -> bool:
        """Move to the next record that opens as the damaged one did, with its indent or its first key."""
        text, at = self._text, self._at
        indent = re.search(r"(?:\A|\n)([ \t]*)\Z", text[max(0, at - 100) : at])
        first_key = re.compile(r'\{\s*"[^"\\]{1,60}"|\{').match(text, at)
        if indent:
            opener = re.compile(rf"\n{indent[1]}(?=\{{)")
        else:
            opener = re.compile(rf"\}}\s*,\s*(?={re.escape(first_key[0] if first_key else '{')})")
        while not (found := opener.search(self._text, self._at)):
            self._advance(max(self._at, len(self._text) - 200))
            if not self._extend():
                return False
        self._advance(found.end())
        return True
