"""After the pass, what no shard could know: the ids, one metadata schema, and the words of cut documents."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import SparkSession

from mscspark import corpus, schema
from mscspark.corpus.annotations import SOURCES
from mscspark.spark import tables
from mscspark.spark.folder import file_name
from mscspark.spark.parts import Part, load, save


@dataclass(frozen=True)
class Documents:
    files: dict[str, str]
    """Where each file of `documents` and `occurrences` lies, by `table/name`."""
    schema: pa.Schema
    count: int
    unmatched: dict[str, dict[str, Any]]
    """For each source of metadata that has nothing for some documents, their number and the first's id."""


def settle(spark: SparkSession, work: str, parts: Sequence[Part], repeat: bool) -> Documents:
    """Write `documents` from parts in the input's order; if ids `repeat`, `occurrences` again with others."""
    metadata = corpus.unify([part.metadata_schema for part in parts])
    described = pa.schema([*schema.DOCUMENTS, *metadata])
    occurrences = "renamed" if repeat else "occurrences"

    def finish(item: tuple[Part, dict[str, int]]) -> tuple[int, dict[str, tuple[int, str]]]:
        part, whole = item
        texts = load(part.file(work, "texts"))
        if repeat:
            texts = texts.set_column(0, "doc_id", texts["record_id"])
            owners = texts["doc_id"].take(np.repeat(np.arange(len(texts)), texts["modals"]))
            renamed = load(part.file(work, "occurrences")).set_column(0, "doc_id", owners)
            save(renamed, part.file(work, occurrences))
        own = load(part.file(work, "metadata")) if "metadata" in part.rows else texts.select([])
        own = corpus.conform(own, metadata)
        if part.cut:
            texts, keep = _join_pieces(texts, whole)
            texts, own = texts.filter(keep), own.filter(keep)
        columns = [*texts.select(schema.DOCUMENTS.names).columns, *own.columns]
        save(pa.table(columns, schema=described), part.file(work, "documents"))
        lacking = {name: texts["doc_id"].filter(texts[name]) for name in SOURCES}
        return len(texts), {name: (len(ids), ids[0].as_py()) for name, ids in lacking.items() if len(ids)}

    finished = tables.map_in_tasks(spark, finish, zip(parts, _whole_words(parts), strict=True))
    unmatched: dict[str, dict[str, Any]] = {}
    for name, (count, first) in (item for _, lacking in finished for item in lacking.items()):
        unmatched.setdefault(name, {"documents": 0, "first": first})["documents"] += count
    files = {
        f"{table}/{file_name(part.shard, part.number)}": part.file(work, source)
        for part in parts
        for table, source in (("documents", "documents"), ("occurrences", occurrences))
    }
    return Documents(files, described, sum(count for count, _ in finished), unmatched)


def _whole_words(parts: Sequence[Part]) -> Iterable[dict[str, int]]:
    """For each part, the total words of the cut documents that begin in it."""
    totals: Counter[str] = Counter()
    for part in parts:
        totals.update(part.cut)
    for part in parts:
        yield {doc_id: totals.pop(doc_id) for doc_id in part.cut if doc_id in totals}


def _join_pieces(texts: pa.Table, whole: dict[str, int]) -> tuple[pa.Table, pa.Array]:
    """The texts with all of a cut document's words in its first piece, and which rows to keep."""
    keep, words, unseen = ~texts["cut"].to_numpy(), texts["words"].to_numpy().copy(), dict(whole)
    for row in np.flatnonzero(~keep):
        if (doc_id := texts["doc_id"][row].as_py()) in unseen:
            keep[row], words[row] = True, unseen.pop(doc_id)
    return texts.set_column(2, "words", pa.array(words)), pa.array(keep)
