"""From the parts that the pass left to the five tables and the run's totals."""

import uuid
from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from mscspark import output, schema
from mscspark.spark import documents, tables
from mscspark.spark.associations import PAIRS, SenseCounts, mutual_information
from mscspark.spark.folder import file_name
from mscspark.spark.parts import Part

_WORD_COUNTS = """
SELECT word, sum(count) AS count, subject_lemma, verb_lemma
FROM {counts} GROUP BY word, subject_lemma, verb_lemma
"""


@dataclass(frozen=True)
class Result:
    files: dict[str, str]
    """Where each file of each table lies, by `table/name`."""
    totals: dict[str, Any]
    ids_repeat: bool


def combine(spark: SparkSession, work: str, parts: Sequence[Part], occurrences: pa.Schema) -> Result:
    parts = sorted(parts, key=lambda part: (part.shard, part.number))
    words, senses = sum(part.words for part in parts), Counter[tuple[str, str | None]]()
    for part in parts:
        senses.update({(modal, sense): count for modal, sense, count in part.senses})
    # Much of a Spark job is the driver planning on one core, so the two lines of work overlap well.
    with ThreadPoolExecutor(1) as pool:
        settling = pool.submit(documents.settle, spark, work, parts)
        files = _count(spark, work, parts, senses, words)
        settled = settling.result()
    files |= settled.files
    for part in parts:
        if "skipped" in part.rows:
            files[f"skipped/{file_name(part.shard, part.number)}"] = part.file(work, "skipped")
    schemas = {"occurrences": occurrences, "documents": settled.schema, "skipped": schema.SKIPPED}
    for table in schemas.keys() - {name.partition("/")[0] for name in files}:
        files[f"{table}/{file_name(0, 0)}"] = empty = f"{work}/empty.{table}.parquet"
        tables.write_file(schemas[table].empty_table(), empty)
    totals = {
        "documents": settled.count,
        "words": words,
        "modals": senses.total(),
        "skipped": sum(part.rows.get("skipped", 0) for part in parts),
        "senses": _by_modal(senses),
    }
    return Result(files, totals, settled.ids_repeat)


def _count(
    spark: SparkSession, work: str, parts: Sequence[Part], senses: SenseCounts, words: int
) -> dict[str, str]:
    """Write `word_counts` and `associations`."""
    folder, files = f"{work}/counts-{uuid.uuid4().hex[:8]}", {}

    def read(table: str, columns: pa.Schema) -> DataFrame:
        return tables.read_files(spark, [p.file(work, table) for p in parts if table in p.rows], columns)

    def write(table: str, frame: DataFrame) -> None:
        tables.write(frame, f"{folder}/{table}")
        for number, file in enumerate(output.parquet_files(f"{folder}/{table}")):
            files[f"{table}/{file_name(number, 0)}"] = f"{folder}/{table}/{file.base_name}"

    write("word_counts", spark.sql(_WORD_COUNTS, counts=read("word_counts", schema.WORD_COUNTS)))
    word_counts = tables.read(spark, f"{folder}/word_counts", schema.WORD_COUNTS)
    write("associations", mutual_information(read("pairs", PAIRS), word_counts, senses, words))
    return files


def _by_modal(senses: Counter[tuple[str, str | None]]) -> dict[str, dict[str, int]]:
    nested: dict[str, dict[str, int]] = defaultdict(dict)
    for (modal, sense), count in sorted(senses.items(), key=lambda item: (item[0][0], item[0][1] or "")):
        nested[modal][sense or ""] = count
    return dict(nested)
