"""The corpus-wide counts: word counts, associations, and whether any id repeats.

Arrow sums rows several times faster than a JVM that has just started. So tasks first merge the parts' counts
in lots of bounded size, and Spark SQL does what is left. For a corpus of one lot, that is only the MI.
"""

import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, SparkSession

from mscspark import output, schema, storage
from mscspark.spark import tables
from mscspark.spark.associations import PAIRS, SenseCounts, mutual_information
from mscspark.spark.parts import Part, load, save

LOT_ROWS = 2_500_000

_IDS = pa.schema([("doc_id", pa.string()), ("cut", pa.bool_())])
_REPEATED_IDS = "SELECT 1 FROM {ids} GROUP BY doc_id HAVING count_if(NOT cut) + max(int(cut)) > 1"


@dataclass(frozen=True)
class Counts:
    spark: SparkSession
    folder: str
    lots: int
    ids_repeat: bool

    @classmethod
    def merge(cls, spark: SparkSession, work: str, parts: Sequence[Part]) -> "Counts":
        folder, lots = f"{work}/counts-{uuid.uuid4().hex[:8]}", list(_lots(parts))
        storage.make_folder(folder)
        alone, given = len(lots) == 1, any(part.has_given_ids for part in parts)

        def merge(item: tuple[int, list[Part]]) -> bool:
            number, lot = item
            _merge(work, lot, f"{folder}/{number}", alone)
            return given and alone and _repeats(_gather(work, lot, "texts", _IDS))

        repeat = any(tables.map_in_tasks(spark, merge, enumerate(lots)))
        if given and not alone:
            ids = tables.read_files(spark, [part.file(work, "texts") for part in parts], _IDS)
            repeat = not spark.sql(_REPEATED_IDS, ids=ids).isEmpty()
        return cls(spark, folder, len(lots), repeat)

    def write(self, senses: SenseCounts, words: int) -> dict[str, list[str]]:
        """The files of `word_counts` and of `associations`."""
        word_counts, lemmas = self._files("word_counts"), self._files("lemmas")
        pairs = tables.read_files(self.spark, self._files("pairs"), PAIRS)
        if self.lots > 1:
            counts = tables.read_files(self.spark, word_counts, schema.WORD_COUNTS)
            word_counts = lemmas = self._write(_summed_across_lots(counts), "word_counts")
            pairs = _summed_across_lots(pairs)
        known = tables.read_files(self.spark, lemmas, schema.WORD_COUNTS)
        associations = self._write(mutual_information(pairs, known, senses, words), "associations")
        return {"word_counts": word_counts, "associations": associations}

    def _files(self, table: str) -> list[str]:
        return [f"{self.folder}/{number}.{table}.parquet" for number in range(self.lots)]

    def _write(self, frame: DataFrame, table: str) -> list[str]:
        folder = f"{self.folder}/{table}"
        tables.write(frame, folder)
        return [f"{folder}/{file.base_name}" for file in output.parquet_files(folder)]


def _lots(parts: Sequence[Part]) -> Iterator[list[Part]]:
    lot, held = list[Part](), 0
    for part in parts:
        rows = sum(part.rows[table] for table in ("word_counts", "pairs", "texts"))
        if lot and held + rows > LOT_ROWS:
            yield lot
            lot, held = [], 0
        lot.append(part)
        held += rows
    yield lot


def _gather(work: str, lot: list[Part], table: str, columns: pa.Schema) -> pa.Table:
    found = (load(part.file(work, table), columns.names) for part in lot)
    return pa.concat_tables([columns.empty_table(), *found])


def _summed(counts: pa.Table) -> pa.Table:
    keys = [name for name in counts.column_names if name != "count"]
    sums = counts.group_by(keys, use_threads=False).aggregate([("count", "sum")])
    return sums.rename_columns([*keys, "count"]).select(counts.column_names)


def _summed_across_lots(counts: DataFrame) -> DataFrame:
    keys = [name for name in counts.columns if name != "count"]
    return counts.groupBy(keys).sum("count").withColumnRenamed("sum(count)", "count").select(counts.columns)


def _merge(work: str, lot: list[Part], stem: str, alone: bool) -> None:
    pairs = _summed(_gather(work, lot, "pairs", PAIRS))
    words = _summed(_gather(work, lot, "word_counts", schema.WORD_COUNTS))
    save(pairs, f"{stem}.pairs.parquet")
    save(words, f"{stem}.word_counts.parquet")
    if alone:
        # Most words never stand by a modal, and MI has no use for their counts.
        met = pc.unique(pairs["word"])
        needed = pc.or_(pc.is_in(words["subject_lemma"], met), pc.is_in(words["verb_lemma"], met))
        save(words.filter(needed), f"{stem}.lemmas.parquet")


def _repeats(ids: pa.Table) -> bool:
    """Whether two documents share an id. The pieces of one share theirs by right."""
    pieces = ids["doc_id"].filter(ids["cut"])
    return bool(len(pc.unique(ids["doc_id"])) < len(ids) - len(pieces) + len(pc.unique(pieces)))
