"""Labelled items, and their clauses once each item's modal has been found in its text."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from mscspark.clauses import Clauses
from mscspark.errors import InputError, UsageError
from mscspark.grammar.analyser import Analyser

NOT_A_MODAL = "none"
"""The sense of a look-alike. The encoder rejects those, so no SVM learns it."""

ClausesAt = Callable[[pa.Array, NDArray[np.int64]], tuple[Clauses, NDArray[np.bool_]]]


@dataclass(frozen=True, eq=False)
class Item:
    """One row of a labelled file."""

    path: str
    line: int
    text: str
    sense: str
    fine_sense: str | None = None
    span: tuple[int, int] | None = None
    """The code points within which the modal starts."""
    modal: str | None = None
    """Where there is no span: the modal to look for, if it is known."""
    turn: int | None = 0
    """Where there is no span: how many earlier lines have the same text. None if repeats mean nothing."""
    public: bool = False
    """Labelled in the scheme of Ruppenhofer and Rehbein (2012), which has no dynamic `may`."""
    weight: float | None = None
    """On a sample sheet: how many occurrences of the corpus the row stands for."""
    columns: Mapping[str, Any] = field(default_factory=dict)
    """The whole row, under lower-case names."""

    def value(self, column: str) -> str | None:
        """Another column as text, as a corpus's metadata would have it: trimmed, and 1990.0 as 1990."""
        if (value := self.columns.get(column.lower())) is None:
            return None
        text = str(value).lower() if isinstance(value, bool) else str(value).strip()
        return text[:-2] if re.fullmatch(r"-?\d+\.0", text) else text

    def error(self, reason: str) -> InputError:
        return InputError(self.path, reason, self.line)


@dataclass(frozen=True)
class Examples:
    """The items whose modal was found, with one clause each, and a message for each of the others."""

    items: list[Item]
    clauses: Clauses
    missed: list[tuple[Item, InputError]]

    @classmethod
    def of(cls, items: Sequence[Item], analyser: Analyser, clauses_at: ClausesAt | None = None) -> "Examples":
        """`clauses_at` replaces `analyser.at`, as when a transformer gives the context vector."""
        texts = pa.array([item.text for item in items], pa.large_string())
        candidates: list[list[tuple[int, str]]] = [[] for _ in items]
        table = analyser.candidates(texts, semi_modals=True).to_pydict()
        for at, start, modal in zip(table["document"], table["start"], table["modal"], strict=True):
            candidates[at].append((start, modal))
        starts, missed = {}, []
        for at, item in enumerate(items):
            try:
                starts[at] = _start(item, candidates[at])
            except InputError as error:
                missed.append((item, error))
        if not starts:
            raise missed[0][1] if missed else UsageError("there are no labelled modals")
        clauses, _ = (clauses_at or analyser.at)(texts.take(list(starts)), np.array(list(starts.values())))
        return cls([items[at] for at in starts], clauses, missed)

    def take(self, rows: NDArray[np.intp]) -> "Examples":
        return Examples([self.items[row] for row in rows], self.clauses.take(rows), self.missed)

    @property
    def modals(self) -> list[str]:
        return self.clauses.columns["modal"].to_pylist()

    def metadata(self, names: Sequence[str]) -> pa.Table | None:
        """These columns of the labelled files, null where one is absent; or None for no names."""
        columns = {name: pa.array([item.value(name) for item in self.items], pa.string()) for name in names}
        return pa.table(columns) if names else None


def require_columns(items: Sequence[Item], names: Iterable[str]) -> None:
    for name in names:
        if not any(name.lower() in item.columns for item in items):
            raise UsageError(f"the labelled data has no column {name!r}")


def weights(items: Sequence[Item]) -> NDArray[np.float64]:
    """What each item counts for. Rows of sheets average 1, so that they do not drown the others."""
    mean = np.mean([item.weight for item in items if item.weight] or 1)
    return np.array([item.weight / mean if item.weight else 1 for item in items], float)


def groups(items: Sequence[Item]) -> NDArray[np.intp]:
    """A number for each item's document or, failing that, its text. No fold or resample parts a group."""
    numbers: dict[str, int] = {}
    keys = (item.value("doc_id") or item.text for item in items)
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.intp)


def _start(item: Item, candidates: list[tuple[int, str]]) -> int:
    if item.span:
        first, last = item.span
        # People select the "ll" of "I'll" as often as the "'ll".
        first -= first > 0 and item.text[first - 1] in "'’"
        within = [(start, modal) for start, modal in candidates if first <= start < last]
        if not within:
            marked = item.text[slice(*item.span)]
            raise item.error(f"{marked[:40]!r} is not a modal here; offsets count characters from 0")
        return next((start for start, modal in within if modal == item.modal), within[0][0])
    several = item.error("the text has several modals; mark one as [[must]]")
    if item.modal is None and len({modal for _, modal in candidates}) > 1:
        raise several
    starts = [start for start, modal in candidates if item.modal in (None, modal)]
    # The month is no target, unless there is nothing else.
    starts = [start for start in starts if not (start and item.text.startswith("May", start))] or starts
    if not starts:
        raise item.error(f"the text has no {item.modal or 'modal'}")
    if item.turn is None and len(starts) > 1:
        raise several
    return starts[(item.turn or 0) % len(starts)]
