"""The concordance lines behind the report's bars and rows."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from mscspark.report.lowest import Lowest
from mscspark.study import CORPUS

Row = dict[str, Any]

LINES = 8
COLUMNS = ("doc_id", "start", "left", "form", "right", "sense", "confidence", "subject_start", "verb_start")
_CONTEXT = 200
_WORD = re.compile(r"\w+(?:[-.&]\w+)*|\S\w*")


class Requests:
    """Rows of the report that want a random sample of the occurrences with certain values."""

    def __init__(self) -> None:
        self._rows: dict[tuple[str, ...], dict[tuple[Any, ...], list[Row]]] = defaultdict(dict)

    def add(self, row: Row, **values: Any) -> None:
        """A value of None stands for any."""
        given = {name: value for name, value in values.items() if value is not None}
        self._rows[tuple(given)].setdefault(tuple(given.values()), []).append(row)

    def draw(
        self, batches: Iterable[tuple[pa.Table, NDArray[np.float64]]]
    ) -> Iterator[tuple[Row, list[Row]]]:
        """Each row with its occurrences, from batches that come with their luck."""
        draws = {
            columns: Lowest(columns, dict.fromkeys(kinds, LINES)) for columns, kinds in self._rows.items()
        }
        for batch, luck in batches:
            for draw in draws.values():
                draw.offer(batch, luck)
        for columns, draw in draws.items():
            for kind, found in draw.by_kind().items():
                yield from ((row, found) for row in self._rows[columns][kind])


def fit(drawn: list[tuple[Row, list[Row]]], budget: int) -> list[list[Any]]:
    """The distinct lines that fit in so many bytes of JSON. Each row gets their numbers as `lines`.

    Every row has its first line before any has a second.
    """
    lines: list[list[Any]] = []
    numbers: dict[tuple[Any, ...], int] = {}
    for round_ in zip_longest(*(found for _, found in drawn)):
        for (row, _), occurrence in zip(drawn, round_, strict=True):
            if occurrence is None:
                continue
            key = occurrence.get(CORPUS), occurrence["doc_id"], occurrence["start"]
            line = None if key in numbers else _line(occurrence)
            budget -= len(f"{len(lines)},") + (len(to_json(line).encode()) + 1 if line else 0)
            if budget < 0:
                return lines
            if line:
                numbers[key] = len(lines)
                lines.append(line)
            row["lines"].append(numbers[key])
    return lines


def to_json(value: Any) -> str:
    """JSON that cannot end the script element it stands in."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
    return text.replace("<", "\\u003c")


def clip(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def _line(occurrence: Row) -> list[Any]:
    """The left context, form, right context, sense, confidence and document."""
    left, form, right = occurrence["left"][-_CONTEXT:], occurrence["form"], occurrence["right"][:_CONTEXT]
    start, confidence = occurrence["start"], occurrence["confidence"]
    marks = {occurrence[f"{role}_start"]: role for role in ("subject", "verb")}
    return [
        _marked(left, start - len(left), marks),
        form,
        _marked(right, start + len(form), marks),
        occurrence["sense"],
        confidence and round(confidence, 2),
        occurrence["doc_id"][-80:],
    ]


def _marked(text: str, start: int, marks: dict[int | None, str]) -> list[str]:
    """Plain text, then in turn a role's initial followed by its word, and plain text again."""
    parts, done = [], 0
    for offset in sorted(offset for offset in marks if offset is not None):
        if offset - start >= done and (word := _WORD.match(text, offset - start)):
            parts += [text[done : word.start()], marks[offset][0] + word.group()]
            done = word.end()
    return [re.sub(r"\s+", " ", part) for part in (*parts, text[done:])]
