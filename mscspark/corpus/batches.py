"""Gathering what readers yield into the Arrow batches that the labeller takes."""

import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mscspark import schema
from mscspark.corpus import language, metadata
from mscspark.corpus.annotations import Annotator
from mscspark.corpus.items import Document, Item, Records, Skip, id_columns
from mscspark.corpus.streams import BLOCK_BYTES
from mscspark.settings import Reading

_ITEM_BYTES = 200
"""What an item counts for besides its text, so that a batch of empty or skipped records is bounded too."""
_ROWS = pa.schema(
    [
        ("text", pa.string()),
        ("origin", pa.int64()),
        ("record", pa.int64()),
        ("number", pa.string()),
        ("cut", pa.bool_()),
    ]
)


@dataclass(frozen=True)
class Batch:
    """Texts with a row for each in every field but `skipped`. There may be none."""

    texts: pa.Array
    doc_ids: pa.Array
    """Made from path and record, and so unique."""
    given_ids: pa.Array
    """The input's own ids as strings, null where it has none."""
    places: pa.Table
    """`path`; `record`, null for a whole file; `cut`, whether the text is one piece of several; and for each
    of `annotations.SOURCES`, whether that has nothing for it."""
    metadata: pa.Table
    pieces: pa.Table | None
    trees: pa.Array | None
    skipped: pa.Table


@dataclass(slots=True)
class Origin:
    """A file, perhaps in an archive."""

    path: str
    name: str
    """The path from the folder that holds the whole input."""
    format: str | None = None
    text_column: str | None = None


class Batcher:
    def __init__(self, reading: Reading, side_table: str | None, trees: bool) -> None:
        self._reading, self._trees = reading, trees
        self._annotator = Annotator(reading, side_table)
        self._clear()

    def _clear(self) -> None:
        self._origins: list[Origin] = []
        self._runs: list[tuple[int, Records] | list[tuple[int, Document]]] = []
        self._skipped: list[dict[str, Any]] = []
        self._size = 0

    @property
    def is_full(self) -> bool:
        return self._size >= BLOCK_BYTES * 3 // 4

    @property
    def is_empty(self) -> bool:
        return not self._size

    def add(self, origin: Origin, item: Item) -> None:
        self._size += _ITEM_BYTES
        if isinstance(item, Skip):
            reason = item.reason.encode(errors="backslashreplace").decode()
            self._skipped.append({"path": origin.path, "record": item.record, "reason": reason})
            return
        if not self._origins or self._origins[-1] is not origin:
            self._origins.append(origin)
        if isinstance(item, Records):
            self._size += item.texts.nbytes + item.metadata.nbytes
            self._runs.append((len(self._origins) - 1, item))
            return
        self._size += len(item.text) + sum(map(sys.getsizeof, item.metadata.values()))
        if not self._runs or not isinstance(run := self._runs[-1], list):
            self._runs.append(run := [])
        run.append((len(self._origins) - 1, item))

    def flush(self) -> Batch:
        rows, found, documents = self._gather()
        origins, skipped = self._origins, pa.Table.from_pylist(self._skipped, schema.SKIPPED)
        self._clear()
        paths = pa.array([origin.path for origin in origins], pa.string()).take(rows["origin"])
        names = pa.array([origin.name for origin in origins], pa.string()).take(rows["origin"])
        numbered = pc.binary_join_element_wise(names, rows["number"], "#")
        doc_ids, given_ids = (
            pc.coalesce(numbered, names),
            metadata.ids(found, id_columns(self._reading), len(rows)),
        )
        added, unmatched = self._annotator.columns(origins, rows["origin"], given_ids, doc_ids)
        fields = {
            "texts": _whole(rows["text"]),
            "doc_ids": _whole(doc_ids),
            "given_ids": _whole(given_ids),
            "places": pa.table({"path": paths, "record": rows["record"], "cut": rows["cut"], **unmatched}),
            "metadata": metadata.finish(
                [*metadata.columns(found), *added], id_columns(self._reading), len(rows)
            ),
        }
        fields["pieces"] = _pieces(documents, fields["texts"])
        fields["trees"] = _trees(documents, len(rows)) if self._trees else None
        if not self._reading.any_language:
            # The reader of a document in pieces has judged it as a whole.
            foreign = language.foreign(fields["texts"]) & ~rows["cut"].to_numpy()
            if foreign.any():
                places = fields["places"].filter(foreign).select(["path", "record"])
                reasons = pa.repeat(language.NOT_ENGLISH, len(places))
                skipped = pa.concat_tables([skipped, places.append_column("reason", reasons)])
                fields = {name: None if f is None else f.filter(~foreign) for name, f in fields.items()}
        return Batch(skipped=skipped, **fields)

    def _gather(self) -> tuple[pa.Table, pa.Table, dict[int, Document]]:
        """`_ROWS`, the metadata, and by row the documents that have a piece or a tree."""
        tables, found = [_ROWS.empty_table()], []
        special: dict[int, Document] = {}
        row = 0
        for run in self._runs:
            if isinstance(run, list):
                values = [(d.text, origin, d.record, _number(d), d.cut) for origin, d in run]
                columns: list[Any] = list(zip(*values, strict=True))
                found.append(metadata.from_rows([d.metadata for _, d in run]))
                special |= {row + at: d for at, (_, d) in enumerate(run) if d.piece or d.tree is not None}
            else:
                origin, records = run
                size, numbers = len(records.texts), pa.array(records.numbers).cast(pa.string())
                columns = [
                    records.texts,
                    np.full(size, origin),
                    records.records,
                    numbers,
                    np.zeros(size, bool),
                ]
                found.append(metadata.tidy(metadata.columns(records.metadata), size))
            tables.append(pa.table(columns, schema=_ROWS))
            row += len(tables[-1])
        return pa.concat_tables(tables), metadata.stack(found), special


def _number(document: Document) -> str | None:
    number = document.number or document.record
    return None if number is None else str(number)


def _whole(column: pa.ChunkedArray) -> pa.Array:
    chunks = [chunk for chunk in column.chunks if len(chunk)]
    return chunks[0] if len(chunks) == 1 else column.combine_chunks()


def _pieces(documents: dict[int, Document], texts: pa.Array) -> pa.Table | None:
    pieces = {row: document.piece for row, document in documents.items() if document.piece}
    if not pieces:
        return None
    table = np.zeros((len(texts), 3), np.int64)
    table[:, 2] = pc.binary_length(texts)
    table[list(pieces)] = list(pieces.values())
    return pa.table(list(table.T), schema=schema.PIECES)


def _trees(documents: dict[int, Document], size: int) -> pa.Array:
    trees = {row: document.tree for row, document in documents.items() if document.tree is not None}
    lengths = np.zeros(size + 1, np.int32)
    lengths[[row + 1 for row in trees]] = [len(tree) for tree in trees.values()]
    tokens = pa.concat_arrays([pa.array([], schema.TREE.value_type), *trees.values()])
    return pa.ListArray.from_arrays(lengths.cumsum(dtype=np.int32), tokens, schema.TREE)
