"""From the parts that the pass left to the five tables and the run's totals."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from pyspark.sql import SparkSession

from mscspark import schema
from mscspark.spark import documents, tables
from mscspark.spark.counting import Counts
from mscspark.spark.folder import file_name
from mscspark.spark.parts import Part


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
    labelled = [part for part in parts if "texts" in part.rows]
    counts = Counts.merge(spark, work, labelled)
    # Much of a Spark job is the driver planning on one core, so the two lines of work overlap well.
    with ThreadPoolExecutor(1) as pool:
        settling = pool.submit(documents.settle, spark, work, labelled, counts.ids_repeat)
        counted = counts.write(senses, words)
        settled = settling.result()
    files = dict(settled.files)
    for table, paths in counted.items():
        files |= {f"{table}/{file_name(number, 0)}": path for number, path in enumerate(paths)}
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
        "unmatched": settled.unmatched,
    }
    return Result(files, totals, counts.ids_repeat)


def _by_modal(senses: Counter[tuple[str, str | None]]) -> dict[str, dict[str, int]]:
    nested: dict[str, dict[str, int]] = defaultdict(dict)
    for (modal, sense), count in sorted(senses.items(), key=lambda item: (item[0][0], item[0][1] or "")):
        nested[modal][sense or ""] = count
    return dict(nested)
