"""JSON: an object on each line, an array of objects, or objects one after another."""

import itertools
import json
import re
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from mscspark.corpus import metadata
from mscspark.corpus.items import (
    MAX_FIELDS,
    Document,
    Item,
    Records,
    Skip,
    Work,
    find_column,
    no_text_column,
    text_columns,
)
from mscspark.corpus.readers.json_lines import BlockParser
from mscspark.corpus.readers.json_values import TOO_DEEP, Streamed, Value, in_lines, is_encodable
from mscspark.corpus.source import Source
from mscspark.corpus.streams import HEAD_BYTES, MB

MAX_DEPTH = 100
_LONG_BYTES = 8 * MB
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"')
_UP_TO_SPACE = re.compile(rb"(?s).{1,1000000}[^ ]*")
_STAND_IN = "\0long text"

Fields = dict[str, Any]


def is_lines(source: Source) -> bool:
    """Whether records keep to a line each, going by the first few lines, of which some may be damaged."""
    opening = source.utf8.peek(HEAD_BYTES).lstrip()
    lines = [line.rstrip() for line in opening[: 1 << 16].splitlines()[:50]]
    if re.match(rb"\[\s*(?:[{\]]|\Z)", opening) or lines[:1] == [b"{"]:
        return False
    if any(line.startswith(b"{") and line.endswith(b"}") for line in lines):
        return True
    # The first line runs past the sample, or else records are spread over lines.
    return len(lines) < 2 or not lines[1].startswith((b" ", b"\t", b'"'))


def read(source: Source) -> Iterator[Work]:
    if is_lines(source):
        parser = BlockParser(source)
        for block in source.blocks():
            yield block if isinstance(block, Skip) else partial(_block, parser, source, *block)
        return
    for number, item in enumerate(_documents(Streamed(source), source), 1):
        if isinstance(item, Document):
            item.number = number
        yield item


def rows(source: Source) -> Iterator[tuple[int, Fields] | Skip]:
    if not is_lines(source):
        yield from map(_fields, Streamed(source))
        return
    for block in source.blocks():
        yield from [block] if isinstance(block, Skip) else map(_fields, in_lines(*block))


def _block(parser: BlockParser, source: Source, first: int, block: bytes) -> Iterator[Item]:
    if (end := block.find(b"\n") + 1) > _LONG_BYTES and (
        long := _long_record(first, memoryview(block)[:end], source)
    ):
        yield long
        first, block = first + 1, block[end:]
    if records := parser.records(first, block):
        yield records
        return
    for line, group in itertools.groupby(
        _documents(in_lines(first, block), source), lambda item: item.record
    ):
        found = list(group)
        for place, item in enumerate(found, 1):
            if isinstance(item, Document) and len(found) > 1:
                item.number = f"{line}.{place}"
            yield item


def _long_record(line: int, data: memoryview, source: Source) -> Records | None:
    """A very long record, if its text is its longest string. Parsed whole, it takes ten times its size."""
    start, end = max(
        (m.span() for m in _STRING.finditer(data)), key=lambda span: span[1] - span[0], default=(0, 0)
    )
    rest = b"".join([data[:start], json.dumps(_STAND_IN).encode(), data[end:]])
    found = list(_documents(in_lines(line, rest), source))
    if len(found) != 1 or not isinstance(document := found[0], Document) or document.text != _STAND_IN:
        return None
    text = bytearray()
    try:
        # A space is never within an escape or a character.
        for part in _UP_TO_SPACE.finditer(data, start + 1, end - 1):
            text += _whole(json.loads(f'"{part[0].decode()}"', strict=False)).encode()
    except ValueError:
        return None
    edges = pa.py_buffer(np.array([0, len(text)], np.int32))
    texts = pa.chunked_array([pa.Array.from_buffers(pa.string(), 1, [None, edges, pa.py_buffer(text)])])
    return Records(texts, metadata.from_rows([document.metadata]), np.array([line]), np.array([line]))


def _flat(value: Fields, prefix: str = "", depth: int = 1) -> Iterator[tuple[str, Any]]:
    if depth > MAX_DEPTH:
        raise RecursionError
    for name, inner in value.items():
        if isinstance(inner, dict):
            yield from _flat(inner, f"{prefix}{name}.", depth + 1)
        else:
            yield prefix + name, inner


def _fields(value: Value) -> tuple[int, Fields] | Skip:
    if isinstance(value, Skip):
        return value
    line, record = value
    if not isinstance(record, dict):
        return Skip("is not a JSON object", line)
    try:
        fields = dict(_flat(record))
    except RecursionError:
        return Skip(TOO_DEEP, line)
    # So many keys are data, such as word counts, and stay together as JSON text.
    fields = fields if len(fields) <= MAX_FIELDS else record
    return (line, fields) if len(fields) <= MAX_FIELDS else Skip(f"has more than {MAX_FIELDS} fields", line)


def _documents(values: Iterable[Value], source: Source) -> Iterator[Document | Skip]:
    wanted = text_columns(source.reading)
    for row in map(_fields, values):
        if isinstance(row, Skip):
            yield row
            continue
        line, fields = row
        names = list(fields)
        if (at := find_column(names, wanted)) is not None:
            source.text_column = names[at]
            yield _document(fields.pop(names[at]), line, fields, names[at])
        elif records := _wrapped(fields, wanted):
            yield from _documents(((line, record) for record in records), source)
        else:
            yield no_text_column(names, source.reading, line)


def _wrapped(fields: Fields, wanted: Iterable[str]) -> list[Any]:
    """The records of an object such as `{"data": [...]}`. They inherit its other fields."""
    shared = {name: value for name, value in fields.items() if not isinstance(value, list)}
    records = []
    for name, inner in fields.items():
        if not isinstance(inner, list) or not inner or isinstance(first := _fields((0, inner[0])), Skip):
            continue
        if find_column(list(first[1]), wanted) is not None:
            records += [shared | record if isinstance(record, dict) else record for record in inner]
        elif find_column([f"{name}.{field}" for field in first[1]], wanted) is not None:
            records += [shared | {name: record} for record in inner]
    return records


def _document(text: Any, line: int, fields: Fields, column: str) -> Document | Skip:
    if isinstance(text, list) and all(isinstance(paragraph, str) for paragraph in text):
        text = "\n\n".join(text)
    if not isinstance(text, str):
        return Skip(f"has no text in {column!r}", line)
    return Document(_whole(text), line, {_whole(name): _cell(value) for name, value in fields.items()})


def _cell(value: Any) -> Any:
    value = metadata.as_json(value) if isinstance(value, list | dict) else value
    return _whole(value) if isinstance(value, str) else value


def _whole(text: str) -> str:
    """The text with U+FFFD for any half of a surrogate pair, as is left where an emoji was cut in two."""
    return text if is_encodable(text) else re.sub("[\ud800-\udfff]", "\ufffd", text)
