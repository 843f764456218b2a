"""JSON: an object on each line, an array of objects, or objects one after another."""

import codecs
import io
import itertools
import json
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json as arrow_json
from numpy.typing import NDArray

from mscspark.corpus import metadata
from mscspark.corpus.items import (
    NOT_DECODED,
    Document,
    Item,
    Records,
    Skip,
    Work,
    find_column,
    no_text_column,
    text_columns,
    too_large,
)  # fmt: skip
from mscspark.corpus.source import Source
from mscspark.corpus.streams import BLOCK_BYTES, HEAD_BYTES

MAX_DEPTH = 100
MAX_FIELDS = 500
_ARROW_BYTES = 1 << 15
"""Below this, starting Arrow's reader costs more than it saves."""
_DECODER = json.JSONDecoder(strict=False)
_BETWEEN = re.compile(r"[\s,\[\]\ufeff\x1a\x1e]*")

Value = tuple[int, Any] | Skip


def is_lines(source: Source) -> bool:
    """Whether records keep to a line each, going by the first few lines, of which some may be damaged."""
    opening = source.utf8.peek(HEAD_BYTES).lstrip()
    lines = [line.rstrip() for line in opening[: 1 << 16].splitlines()[:50]]
    if opening.startswith(b"[") or (lines and lines[0] == b"{"):
        return False
    # A lone line that runs past the sample could be one large record, or a whole corpus in a wrapper.
    whole = any(line.startswith(b"{") and line.endswith(b"}") for line in lines)
    return (
        whole
        or not source.name.lower().endswith(".json")
        or re.search(rb"\}[ \t]*[\r\n]+\{", opening) is not None
    )


def read(source: Source) -> Iterator[Work]:
    if not source.span and not source.utf8.peek(HEAD_BYTES).strip():
        yield Skip("is empty")
    elif is_lines(source):
        parser = _BlockParser(source)
        for block in source.blocks():
            yield block if isinstance(block, Skip) else partial(parser.items, *block)
    else:
        number = 0
        for value in _streamed(source):
            for number, item in enumerate(_documents(value, source), number + 1):  # noqa: B020
                if isinstance(item, Document):
                    item.number = number
                yield item


def rows(source: Source) -> Iterator[tuple[int, dict[str, Any]] | Skip]:
    for value in _values(source):
        yield value if isinstance(value, Skip) else _fields(*value)


def _values(source: Source) -> Iterator[Value]:
    if not is_lines(source):
        yield from _streamed(source)
        return
    for block in source.blocks():
        yield from [block] if isinstance(block, Skip) else _line_values(*block)


class _BlockParser:
    """Parses a block of lines with Arrow, or line by line if it holds anything that Arrow would get wrong."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._dates = pa.schema([])

    def items(self, first: int, block: bytes) -> Iterator[Item]:
        if _ARROW_BYTES <= len(block) <= 4 * BLOCK_BYTES and (records := self._records(first, block)):
            yield records
            return
        for line, group in _by_line(_line_values(first, block)):
            found = [item for value in group for item in _documents(value, self._source)]
            for place, item in enumerate(found, 1):
                if isinstance(item, Document) and len(found) > 1:
                    item.number = f"{line}.{place}"
                yield item

    def _records(self, first: int, block: bytes) -> Records | None:
        try:
            table = self._parse(block)
            table.validate(full=True)
        except (pa.ArrowException, UnicodeDecodeError):
            return None
        lines = first + _filled_lines(block)
        at = find_column(table.column_names, text_columns(self._source.reading))
        if at is None or len(lines) != len(table) or table.num_columns > MAX_FIELDS:
            return None
        texts = table.column(at)
        if texts.type != pa.string() or texts.null_count or not all(map(_is_faithful, table.columns)):
            return None
        self._source.text_column = table.column_names[at]
        return Records(texts, table.remove_column(at), lines, lines)

    def _parse(self, block: bytes) -> pa.Table:
        table = arrow_json.read_json(
            pa.BufferReader(block),
            arrow_json.ReadOptions(use_threads=False, block_size=len(block) + 1),
            arrow_json.ParseOptions(explicit_schema=self._dates),
        )
        flat = metadata.flatten(table)
        if not any(map(pa.types.is_timestamp, flat.schema.types)):
            return flat
        # Arrow takes strings for dates, which would change their spelling in some blocks and not in others.
        self._dates = pa.schema(_dates_as_text(field) for field in table.schema if field.type != pa.null())
        return self._parse(block)


def _dates_as_text(field: pa.Field) -> pa.Field:
    if pa.types.is_struct(field.type):
        return field.with_type(pa.struct([_dates_as_text(f) for f in field.type if f.type != pa.null()]))
    return field.with_type(pa.string()) if pa.types.is_timestamp(field.type) else field


def _is_faithful(column: pa.ChunkedArray) -> bool:
    """False for integers that Arrow has rounded, and lists whose items it has retyped or padded."""
    if pa.types.is_list(column.type):
        return column.type.value_type in (pa.string(), pa.int64(), pa.null())
    return column.type != pa.float64() or (pc.max(pc.abs(column)).as_py() or 0) < 2**53


def _filled_lines(block: bytes) -> NDArray[np.int64]:
    """The index of each line that is not empty."""
    ends = np.flatnonzero(np.frombuffer(block, np.uint8) == ord("\n"))
    return np.flatnonzero(np.diff(ends, prepend=-1) > 1)


def _by_line(values: Iterator[Value]) -> Iterator[tuple[int | None, Iterator[Value]]]:
    return itertools.groupby(values, lambda value: value.record if isinstance(value, Skip) else value[0])


def _line_values(first: int, block: bytes) -> Iterator[Value]:
    for line, data in enumerate(io.BytesIO(block), first):
        try:
            text = data.decode()
            del data
            at = _after_gap(text, 0)
            while at < len(text):
                value, end = _DECODER.raw_decode(text, at)
                yield line, value
                at = _after_gap(text, end)
        except (ValueError, RecursionError) as error:
            yield _malformed(error, line)


def _after_gap(text: str, at: int) -> int:
    return _BETWEEN.match(text, at).end()  # type: ignore[union-attr]


def _malformed(error: Exception, line: int) -> Skip:
    if isinstance(error, UnicodeDecodeError):
        return Skip(NOT_DECODED, line)
    if isinstance(error, RecursionError):
        return Skip(f"is nested more than {MAX_DEPTH} deep", line)
    return Skip(f"is not valid JSON: {getattr(error, 'msg', str(error)[:60]).removesuffix(' at')}", line)


def _streamed(source: Source) -> Iterator[Value]:
    """Each value of an array or a sequence. After damage, it resumes at a line that opens as records do."""
    chunks = codecs.iterdecode(source.chunks(), "utf-8", "surrogateescape")
    text, at, line, counted, ended = "", 0, 1, 0, False
    while True:
        at = _after_gap(text, at)
        line, counted = line + text.count("\n", counted, at), at
        try:
            value, end = _DECODER.raw_decode(text, at)
            undecoded = not (text.isascii() or _is_encodable(text[at:end]))
            yield Skip(NOT_DECODED, line) if undecoded else (line, value)
            at = end
        except (ValueError, RecursionError) as error:
            if ended and at == len(text):
                return
            if not ended and len(text) - at <= source.limit and _may_continue(text, error):
                more = "".join(itertools.islice(chunks, 1 + (len(text) - at) // BLOCK_BYTES))
                text, at, counted, ended = text[at:] + more, 0, 0, not more
                continue
            yield (
                _malformed(error, line) if len(text) - at <= source.limit else too_large(source.reading, line)
            )
            opener = _opener(text, at)
            while not (found := opener.search(text, at + 1)):
                if not (more := next(chunks, "")):
                    if len(text) - at > 1 and not ended:
                        yield Skip("no later record could be told from the damage", line)
                    return
                kept = max(at, len(text) - 200)
                line, text, at, counted = line + text.count("\n", counted, kept), text[kept:] + more, 0, 0
            at = found.end() - len(found[1])


def _is_encodable(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True


def _may_continue(text: str, error: Exception) -> bool:
    """Whether the parser may only have met the end of what has been read so far."""
    if not isinstance(error, json.JSONDecodeError):
        return False
    return error.msg.startswith("Unterminated") or error.pos > len(text) - 16


def _opener(text: str, at: int) -> re.Pattern[str]:
    """What starts a record like the one at `at`: its indent if it starts a line, or else its first key."""
    indent = text[text.rfind("\n", 0, at) + 1 : at]
    first_key = re.compile(r'\{\s*"[^"\\]{1,60}"').match(text, at)
    if (indent and indent.isspace()) or not first_key:
        return re.compile(rf"\n{indent if indent.isspace() else ''}(\{{)")
    return re.compile(rf"(?:\}}\s*,\s*|\n)({re.escape(first_key[0])})")


def _flat(value: dict[str, Any], prefix: str = "", depth: int = 1) -> Iterator[tuple[str, Any]]:
    if depth > MAX_DEPTH:
        raise RecursionError
    for name, inner in value.items():
        if isinstance(inner, dict):
            yield from _flat(inner, f"{prefix}{name}.", depth + 1)
        else:
            yield prefix + name, inner


def _fields(line: int, value: Any) -> tuple[int, dict[str, Any]] | Skip:
    if not isinstance(value, dict):
        return Skip("is not a JSON object", line)
    try:
        fields = dict(_flat(value))
    except RecursionError as error:
        return _malformed(error, line)
    return (line, fields) if len(fields) <= MAX_FIELDS else Skip(f"has more than {MAX_FIELDS} fields", line)


def _documents(value: Value, source: Source) -> Iterator[Item]:
    row = value if isinstance(value, Skip) else _fields(*value)
    if isinstance(row, Skip):
        yield row
        return
    line, fields = row
    names = list(fields)
    if (at := find_column(names, text_columns(source.reading))) is None:
        yield from _unwrapped(line, fields, source)
        return
    source.text_column = names[at]
    text = fields.pop(names[at])
    if isinstance(text, list) and all(isinstance(paragraph, str) for paragraph in text):
        text = "\n\n".join(text)
    if not isinstance(text, str):
        yield Skip(f"has no text in {names[at]!r}", line)
        return
    plain = {_whole(name): _cell(inner) for name, inner in fields.items()}
    yield Document(_whole(text), line, plain)


def _unwrapped(line: int, fields: dict[str, Any], source: Source) -> Iterator[Item]:
    """The records of an object such as `{"data": [...]}`, which has no text of its own."""
    for name, inner in fields.items():
        if isinstance(inner, list) and inner and isinstance(inner[0], dict):
            named = [{name: record} if source.reading.text_column else record for record in inner[:1]]
            for wrap in (False, True):
                first = _fields(line, named[0] if wrap else inner[0])
                if (
                    not isinstance(first, Skip)
                    and find_column(list(first[1]), text_columns(source.reading)) is not None
                ):
                    shared = {key: value for key, value in fields.items() if not isinstance(value, list)}
                    for record in inner:
                        record = {name: record} if wrap else record
                        yield from _documents(
                            (line, shared | record if isinstance(record, dict) else record), source
                        )
                    return
    yield no_text_column(list(fields), source.reading, line)


def _cell(value: Any) -> Any:
    value = metadata.as_json(value) if isinstance(value, list) else value
    return _whole(value) if isinstance(value, str) else value


def _whole(text: str) -> str:
    """The text with U+FFFD for any half of a surrogate pair, as is left where an emoji was cut in two."""
    return text if text.isascii() or _is_encodable(text) else re.sub("[\ud800-\udfff]", "\ufffd", text)
