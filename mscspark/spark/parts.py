"""What a task leaves in the work folder: sets of files of bounded size, then a marker that lists them.

Each attempt at a shard writes under names of its own, and only files in a marker are ever read. So a retry,
a speculative twin or a task that outlives its driver can neither double nor mix rows.
"""

import base64
import json
import uuid
from collections import defaultdict
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from mscspark import corpus, schema, storage
from mscspark.corpus.annotations import SOURCES
from mscspark.spark.associations import count_pairs
from mscspark.spark.folder import DONE, in_threads
from mscspark.spark.tables import write_file

if TYPE_CHECKING:
    from mscspark.labeller import Labelled, Labeller

TEXTS = pa.schema(
    [
        *schema.DOCUMENTS,
        ("record_id", pa.string()),
        ("modals", pa.int64()),
        *((name, pa.bool_()) for name in ("cut", *SOURCES)),
    ]
)
"""A row for each text, in the order of its occurrences. `record_id` is the id made from path and record."""

PART_BYTES = 48 << 20
"""Results that a task holds before it writes them."""

# Dictionaries and statistics cost time, and gain nothing on text that does not repeat.
_UNIQUE = (
    *("start", "end", "subject_start", "verb_start", "left", "right"),
    *("record_id", "word", "subject_lemma", "verb_lemma"),
)


@dataclass
class Part:
    """One set of a shard's files, and its totals."""

    shard: int
    number: int
    attempt: str
    rows: dict[str, int]
    """Of each file."""
    words: int
    senses: list[tuple[str, str | None, int]]
    """Occurrences by modal and sense."""
    has_given_ids: bool
    cut: dict[str, int]
    """The words here of each document that was read in pieces."""
    metadata: str
    """The metadata's schema, in base 64."""

    def file(self, work: str, table: str) -> str:
        return f"{work}/{self.shard:05}-{self.number:03}-{self.attempt}.{table}.parquet"

    @property
    def metadata_schema(self) -> pa.Schema:
        return pa.ipc.read_schema(pa.py_buffer(base64.b64decode(self.metadata)))


def save(table: pa.Table, path: str) -> None:
    plain = [
        field.name for field in table.schema if field.name in _UNIQUE or pa.types.is_floating(field.type)
    ]
    repeating = [name for name in table.column_names if name not in plain]
    write_file(table, path, use_dictionary=repeating, write_statistics=["modal", "sense"])


def load(path: str, columns: list[str] | None = None) -> pa.Table:
    filesystem, inner = storage.locate(path)
    with pq.ParquetFile(inner, filesystem=filesystem, pre_buffer=True) as file:
        return file.read(columns, use_threads=False)


class PartWriter:
    """Gathers one shard's results."""

    def __init__(self, work: str, shard: int, labeller: "Labeller") -> None:
        self._work, self._shard, self._labeller = work, shard, labeller
        self._attempt = uuid.uuid4().hex[:8]
        self._parts: list[Part] = []
        self._held: dict[str, list[pa.Table]] = defaultdict(list)
        self._bytes = 0

    def add_skipped(self, skipped: pa.Table) -> None:
        if len(skipped):
            self._hold(skipped=skipped)

    def add(self, batch: corpus.Batch, doc_ids: pa.Array, labelled: "Labelled") -> None:
        modals = np.bincount(labelled.document, minlength=len(doc_ids))
        marks = batch.places.select(["cut", *SOURCES]).columns
        texts = [doc_ids, batch.places["path"], labelled.words, batch.doc_ids, modals, *marks]
        self._hold(
            texts=pa.table(texts, schema=TEXTS),
            metadata=batch.metadata,
            occurrences=labelled.occurrences,
            word_counts=labelled.word_counts,
        )

    def finish(self) -> list[Part]:
        if self._held:
            self._flush()
        marker = json.dumps([asdict(part) for part in self._parts]).encode()
        storage.write_bytes(f"{self._work}/{DONE}/{self._shard:05}.json", marker)
        return self._parts

    def _hold(self, **tables: pa.Table) -> None:
        for name, table in tables.items():
            self._held[name].append(table)
            self._bytes += table.get_total_buffer_size()
        if self._bytes > PART_BYTES:
            self._flush()

    def _flush(self) -> None:
        held, self._held, self._bytes = self._held, defaultdict(list), 0
        texts = pa.concat_tables(held["texts"] or [TEXTS.empty_table()])
        occurrences = pa.concat_tables(held["occurrences"] or [self._labeller.schema.empty_table()])
        metadata = corpus.stack(held["metadata"])
        tables = {"skipped": pa.concat_tables(held["skipped"])} if held["skipped"] else {}
        if len(texts):
            tables |= {
                "texts": texts,
                "occurrences": occurrences,
                "pairs": count_pairs(occurrences),
                "word_counts": self._labeller.total_word_counts(held["word_counts"]),
            }
        if metadata.num_columns:
            tables["metadata"] = metadata
        senses = occurrences.group_by(["modal", "sense"], use_threads=False).aggregate([([], "count_all")])
        cut = texts.filter(texts["cut"]).group_by("doc_id", use_threads=False).aggregate([("words", "sum")])
        part = Part(
            shard=self._shard,
            number=len(self._parts),
            attempt=self._attempt,
            rows={name: len(table) for name, table in tables.items()},
            words=pc.sum(texts["words"], min_count=0).as_py(),
            senses=[(row["modal"], row["sense"], row["count_all"]) for row in senses.to_pylist()],
            has_given_ids=not texts["doc_id"].equals(texts["record_id"]),
            cut={row["doc_id"]: row["words_sum"] for row in cut.to_pylist()},
            metadata=base64.b64encode(metadata.schema.serialize()).decode(),
        )
        for name, table in tables.items():
            save(table, part.file(self._work, name))
        self._parts.append(part)


def finished(work: str) -> dict[int, list[Part]]:
    """The parts of each shard that an earlier run finished. The files of other attempts are deleted."""
    markers = [entry.base_name for entry in storage.entries(f"{work}/{DONE}") if entry.extension == "json"]
    contents = in_threads(storage.read_bytes, [f"{work}/{DONE}/{name}" for name in markers])
    sizes = {f"{work}/{entry.base_name}": entry.size for entry in storage.entries(work) if entry.is_file}
    shards, live = {}, set()
    for name, content in zip(markers, contents, strict=True):
        parts = [Part(**part) for part in json.loads(content or "[]")]
        files = [part.file(work, table) for part in parts for table in part.rows]
        # After a power cut, a marker or a file may be there but empty.
        if content and all(map(sizes.get, files)):
            shards[int(name.removesuffix(".json"))] = parts
            live.update(files)
    in_threads(storage.remove, sizes.keys() - live)
    return shards
