"""What a format's reader yields."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from mscspark.settings import Reading

TEXT_COLUMNS = ("text", "texts", "content", "contents", "body", "full_text", "raw_content", "sentence")
ID_COLUMNS = ("id", "doc_id")
MAX_FIELDS = 500
"""In one JSON record."""
SYSTEM_FILE = "is a file that the system or an editor keeps for itself, not part of the corpus"
NO_TREES = "has no dependency trees, which --parser input needs"
NOT_DECODED = "holds bytes that are not in the file's encoding; name the right one with --encoding"


@dataclass(slots=True)
class Document:
    """One text. `record` is None if it is the whole file."""

    text: str
    record: int | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    piece: tuple[int, int, int] | None = None
    """A row of `schema.PIECES`."""
    cut: bool = False
    tree: pa.Array | None = None
    number: int | str | None = None
    """What tells it from the file's other documents, where `record` does not."""


@dataclass(slots=True)
class Records:
    """Many texts, with a row of metadata for each. The fields are those of `Document`."""

    texts: pa.ChunkedArray
    metadata: pa.Table
    records: NDArray[np.int64]
    numbers: NDArray[np.int64]


@dataclass(slots=True)
class Skip:
    reason: str
    record: int | None = None
    columns: Sequence[str] | None = None
    """The columns that there are, when the reason is that none holds the text."""


Item = Document | Records | Skip
Work = Item | Callable[[], Iterable[Item]]
"""A function stands for items that are costly to make. Of the shards that share a file, only one calls it."""


def key(name: str) -> str:
    """A column's name, as names are compared."""
    return name.strip().lower()


def find_column(names: Sequence[str], wanted: Iterable[str]) -> int | None:
    """The place of the first wanted column that is present. An exact name beats one in another case."""
    keys = [key(name) for name in names]
    for name in wanted:
        if name in names:
            return names.index(name)
        if key(name) in keys:
            return keys.index(key(name))
    return None


def text_columns(reading: Reading) -> Sequence[str]:
    return (reading.text_column,) if reading.text_column else TEXT_COLUMNS


def id_columns(reading: Reading) -> Sequence[str]:
    return (reading.id_column,) if reading.id_column else ID_COLUMNS


def listed(names: Sequence[str]) -> str:
    """Column names, short enough for a one-line message."""
    shown = ", ".join(" ".join(name.split())[:40] for name in names[:20] if name.strip())
    return shown + ", ..." * (len(names) > 20) or "none"


def no_text_column(names: Sequence[str], reading: Reading, record: int | None = None) -> Skip:
    wanted = reading.text_column or "text"
    reason = f"has no column {wanted!r} (its columns: {listed(names)}); name one with --text-column"
    return Skip(reason if record else f"{reason}, or give a side table to --metadata", record, names)


def too_large(reading: Reading, record: int | None = None) -> Skip:
    return Skip(f"is larger than {reading.max_record_mb} MB; raise --max-record-mb to read it", record)
