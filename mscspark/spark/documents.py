"""After the pass, what no shard could know: the ids, one metadata schema, and the words of cut documents."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import SparkSession

from mscspark import corpus, schema
from mscspark.spark import tables
from mscspark.spark.folder import file_name
from mscspark.spark.parts import Part, load, save


@dataclass(frozen=True)
class Documents:
    files: dict[str, str]
    """Where each file of `documents` and `occurrences` lies, by `table/name`."""
    schema: pa.Schema
    count: int


def settle(spark: SparkSession, work: str, parts: Sequence[Part], repeat: bool) -> Documents:
    """Write `documents` from parts in the input's order; if ids `repeat`, `occurrences` again with others."""
    metadata = corpus.unify([part.metadata_schema for part in parts])
    occurrences = "renamed" if repeat else "occurrences"

    def finish(item: tuple[Part, dict[str, int]]) -> int:
        part, whole = item
        texts = load(part.file(work, "texts"))
        if repeat:
            texts = texts.set_column(0, "doc_id", texts["record_id"])
            owners = texts["doc_id"].take(np.repeat(np.arange(len(texts)), texts["modals"]))
            renamed = load(part.file(work, "occurrences")).set_column(0, "doc_id", owners)
            save(renamed, part.file(work, occurrences))
        own = load(part.file(work, "metadata")) if "metadata" in part.rows else texts.select([])
        columns = [*texts.select(schema.DOCUMENTS.names).columns, *corpus.conform(own, metadata).columns]
        documents = pa.table(columns, schema=pa.schema([*schema.DOCUMENTS, *metadata]))
        documents = _join_pieces(documents, texts["cut"], whole) if part.cut else documents
        save(documents, part.file(work, "documents"))
        return len(documents)

    count = sum(tables.map_in_tasks(spark, finish, zip(parts, _whole_words(parts), strict=True)))
    files = {
        f"{table}/{file_name(part.shard, part.number)}": part.file(work, source)
        for part in parts
        for table, source in (("documents", "documents"), ("occurrences", occurrences))
    }
    return Documents(files, pa.schema([*schema.DOCUMENTS, *metadata]), count)


def _whole_words(parts: Sequence[Part]) -> Iterable[dict[str, int]]:
    """For each part, the total words of the cut documents that begin in it."""
    totals: Counter[str] = Counter()
    for part in parts:
        totals.update(part.cut)
    for part in parts:
        yield {doc_id: totals.pop(doc_id) for doc_id in part.cut if doc_id in totals}


def _join_pieces(documents: pa.Table, cut: pa.ChunkedArray, whole: dict[str, int]) -> pa.Table:
    """Keep the row of a cut document's first piece, with the words of all its pieces."""
    keep, words, unseen = pc.invert(cut).to_numpy().copy(), documents["words"].to_numpy().copy(), dict(whole)
    for row in np.flatnonzero(~keep):
        if (doc_id := documents["doc_id"][row].as_py()) in unseen:
            keep[row], words[row] = True, unseen.pop(doc_id)
    return documents.set_column(2, "words", pa.array(words)).filter(keep)
