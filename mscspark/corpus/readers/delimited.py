"""CSV and TSV. A pattern finds where each sound record ends, so that damage stays local; Arrow parses."""

import itertools
import re
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv
from numpy.typing import NDArray

from mscspark.corpus.items import (
    NOT_DECODED,
    Item,
    Records,
    Skip,
    Work,
    find_column,
    no_text_column,
    text_columns,
    too_large,
)
from mscspark.corpus.readers.headers import HEADER_ROWS, distinct, find_header
from mscspark.corpus.source import Source
from mscspark.corpus.streams import BLOCK_BYTES
from mscspark.errors import InputError

_DELIMITERS = "\t,;|"
_QUOTED = rb'"[^"]*+(?:""[^"]*+)*+"'
_END = rb"(?:\r*\n|\r)"
_LINE = re.compile(rb"([^\r\n]*+)" + _END)


@dataclass
class _Layout:
    delimiter: str
    names: list[str]
    needed: int
    """A row may leave out empty cells at its end, but must have this many."""


@dataclass
class _Block:
    """Records of exactly the header's width."""

    records: list[bytes]
    lines: NDArray[np.int64]
    first_number: int


def read(source: Source) -> Iterator[Work]:
    wanted = text_columns(source.reading)
    layout, line = _read_header(source, wanted)
    if (at := find_column(layout.names, wanted)) is None:
        yield no_text_column(layout.names, source.reading)
        return
    source.text_column = layout.names[at]
    layout.needed = max(layout.needed, at + 1)
    for block in _Scanner(source, layout, line).blocks():
        yield block if isinstance(block, Skip) else partial(_records, block, layout, at)


def rows(source: Source, expect: Sequence[str]) -> Iterator[tuple[int, dict[str, Any]] | Skip]:
    layout, line = _read_header(source, expect)
    for block in _Scanner(source, layout, line).blocks():
        if isinstance(block, Skip):
            yield block
        else:
            for line, row in zip(block.lines.tolist(), _parse(block, layout).to_pylist(), strict=True):
                yield line, {n: cell for n, cell in row.items() if cell or not n.startswith("column_")}


def _records(block: _Block, layout: _Layout, at: int) -> list[Item]:
    table = _parse(block, layout)
    others = table.remove_column(at)
    unnamed = [n for n in others.column_names if n.startswith("column_") and pc.max(table[n]).as_py() == ""]
    numbers = np.arange(len(table)) + block.first_number
    return [Records(table.column(at), others.drop_columns(unnamed), block.lines, numbers)]


def _parse(block: _Block, layout: _Layout) -> pa.Table:
    data = b"".join(block.records)
    return arrow_csv.read_csv(
        pa.BufferReader(data),
        arrow_csv.ReadOptions(column_names=layout.names, use_threads=False, block_size=len(data) + 1),
        arrow_csv.ParseOptions(delimiter=layout.delimiter, newlines_in_values=True),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(layout.names, pa.string()), check_utf8=False),
    )


def _cells(data: bytes, at: int, delimiter: str) -> tuple[list[bytes], int] | None:
    """The cells of the record that starts here, and its end. Spaces round a quoted cell are forgiven."""
    mark = re.escape(delimiter.encode())
    pattern = re.compile(rb'(?: *(%b) *|(?! *")([^%b\r\n]*+))(%b|%b)' % (_QUOTED, mark, mark, _END))
    cells = []
    while match := pattern.match(data, at):
        cells.append(match[1][1:-1].replace(b'""', b'"') if match[1] else match[2])
        at = match.end()
        if match[3] != delimiter.encode():
            return cells, at
    return None


def _read_header(source: Source, wanted: Sequence[str]) -> tuple[_Layout, int]:
    """The layout and the number of the first line below the header, which is consumed."""
    data = source.utf8.peek(1 << 17) + b"\n"
    if not data.strip():
        raise InputError(source.name, "is empty")
    candidates = []
    for delimiter in _DELIMITERS:
        found: list[list[str]] = []
        ends = [0]
        while len(found) < HEADER_ROWS and (line := _LINE.match(data, ends[-1])):
            cells, end = _cells(data, ends[-1], delimiter) or ([line[1]], line.end())
            found.append([cell.decode(errors="replace") for cell in cells])
            ends.append(end)
        at, fitness = find_header(found, wanted)
        candidates.append((fitness, delimiter, found[at], ends[at + 1]))
    _, delimiter, names, end = max(candidates, key=lambda candidate: candidate[0])
    line_count = len(re.findall(_END, source.utf8.read(end)))
    return _Layout(delimiter, distinct(names), min(2, len(names))), line_count + 1


class _Scanner:
    def __init__(self, source: Source, layout: _Layout, line: int) -> None:
        self._source, self._layout, self._line, self._number = source, layout, line, 1
        mark = re.escape(layout.delimiter.encode())
        cell = rb'(?:%b|(?! *")[^%b\r\n]*+)' % (_QUOTED, mark)
        self._blank = re.compile(rb'(?:[ %b\x1a]|""(?!"))*+%b' % (mark, _END))
        sound = rb"%b(?:%b%b){%d}%b" % (cell, mark, cell, len(layout.names) - 1, _END)
        self._sound = re.compile(rb"(?!%b)%b" % (self._blank.pattern, sound))
        self._tabs = len(layout.names) - 1 if layout.delimiter == "\t" else 0
        self._lost = False
        """True after damage, when a short line is more likely a scrap of the damaged record than a row."""

    def blocks(self) -> Iterator[_Block | Skip]:
        stream, limit = self._source.utf8, self._source.limit
        size = min(BLOCK_BYTES, limit)
        while data := stream.peek(size):
            last = len(data) < size
            if not data.endswith(b"\n"):
                data = data + b"\n" if last else data.removesuffix(b"\r")
            if size > limit and not _LINE.match(data):
                yield too_large(self._source.reading, self._line)
                while (data := stream.peek(BLOCK_BYTES)) and not (line := _LINE.match(data)):
                    stream.read(len(data))
                at, self._line = line.end() if data and line else 0, self._line + 1
            else:
                at = yield from self._scan(data, last, patient=size <= limit)
            stream.read(at)
            size = min(BLOCK_BYTES, limit) if at else min(size * 2, limit + 1)

    def _scan(self, data: bytes, last: bool, patient: bool) -> Generator[_Block | Skip, None, int]:
        """Yield what is complete in the data, and return how much of it that was.

        Unless `patient`, a record that fills the data and is still unfinished counts as damaged.
        """
        records, starts = [], []
        faults: list[tuple[int, str]] = []
        record: bytes | str
        sound, at = self._sound.match, 0
        stop = min(len(data), BLOCK_BYTES)
        while at < stop:
            if (match := sound(data, at)) and not (self._tabs and self._is_unquoted(match[0])):
                record, end = match[0], match.end()
            elif match := self._blank.match(data, at):
                at = match.end()
                continue
            elif not last and (at or patient) and self._is_unfinished(data, at):
                break
            else:
                record, end = self._mended(data, at, last)
            self._lost = isinstance(record, str)
            if isinstance(record, str):
                faults.append((at, record))
            else:
                records.append(record)
                starts.append(at)
            at = end
        breaks = _line_breaks(data, at)
        yield from (
            Skip(reason, self._line + int(np.searchsorted(breaks, start))) for start, reason in faults
        )
        yield from self._valid(records, self._line + np.searchsorted(breaks, starts), memoryview(data)[:at])
        self._line += len(breaks)
        return at

    def _valid(
        self, records: list[bytes], lines: NDArray[np.int64], data: memoryview
    ) -> Iterator[_Block | Skip]:
        if not _is_utf8(data):
            valid = np.array([_is_utf8(record) for record in records], bool)
            yield from (Skip(NOT_DECODED, line) for line in lines[~valid].tolist())
            records, lines = list(itertools.compress(records, valid)), lines[valid]
        if records:
            yield _Block(records, lines, self._number)
            self._number += len(records)

    def _is_unquoted(self, record: bytes) -> bool:
        """Whether these are whole tab-separated rows, of which one opens a quotation and one ends it."""
        if record.count(b"\t") == self._tabs:
            return False
        lines = [line for line in record.splitlines() if line]
        return len(lines) > 1 and all(line.count(b"\t") == self._tabs for line in lines)

    def _is_unfinished(self, data: bytes, at: int) -> bool:
        mark = re.escape(self._layout.delimiter.encode())
        cell = rb'(?: *%b *|(?! *")[^%b\r\n]*+)' % (_QUOTED, mark)
        pattern = rb'(?:%b%b)*+(?:%b| *"[^"]*+(?:""[^"]*+)*+)\Z' % (cell, mark, cell)
        return re.compile(pattern).match(data, at) is not None or not _LINE.match(data, at)

    def _mended(self, data: bytes, at: int, last: bool) -> tuple[bytes | str, int]:
        """An irregular record rewritten as a sound one, or else why it cannot be; and its end."""
        layout, line = self._layout, _LINE.match(data, at)
        width, mark = len(layout.names), layout.delimiter.encode()
        assert line
        cells, end = _cells(data, at, layout.delimiter) or ([], line.end())
        # Many programs write tab-separated text with no quoting, so that a quote is only a character.
        unquoted = len(cells) != width or self._is_unquoted(data[at:end])
        if mark == b"\t" and unquoted and line[1].count(mark) == width - 1:
            cells, end = line[1].split(mark), line.end()
        if not cells:
            if not last and self._is_unfinished(data, at):
                return "has a quote that is not closed, or " + too_large(self._source.reading).reason, end
            return "has a quote that is not closed, or a stray one within a quoted cell", end
        needed = width if self._lost else layout.needed
        if len(cells) < needed or any(cell.strip() for cell in cells[width:]):
            count = "1 cell" if len(cells) == 1 else f"{len(cells)} cells"
            return f"has {count}, but the header has {width}", line.end()
        cells = (cells + [b""] * width)[:width]
        return mark.join(b'"%b"' % cell.replace(b'"', b'""') for cell in cells) + b"\n", end


def _is_utf8(data: bytes | memoryview) -> bool:
    try:
        pa.Array.from_buffers(
            pa.large_string(), 1, [None, pa.py_buffer(np.array([0, len(data)])), pa.py_buffer(data)]
        ).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def _line_breaks(data: bytes, end: int) -> NDArray[np.intp]:
    codes = np.frombuffer(data, np.uint8, end)
    breaks = np.flatnonzero(codes == ord("\n"))
    return breaks if len(breaks) else np.flatnonzero(codes == ord("\r"))
