"""A few concordance lines for each group, modal and sense: the same on any partitioning."""

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from mscspark.spark.stats.corpus import DOCUMENT, Corpus
from mscspark.spark.stats.counts import Counts

LINES = 8
_COLUMNS = ("start", "left", "form", "right", "confidence", "subject_start", "verb_start")


def examples(corpus: Corpus, counts: Counts) -> DataFrame:
    cell = ["group_id", "modal", "sense"]
    sizes = counts.rates.y.ravel()
    groups = np.repeat(np.arange(len(corpus.groups), dtype=np.int32), len(counts.cells))
    cells = pa.table({"group_id": groups, **counts.labels(len(corpus.groups)), "size": sizes})
    # Only about 6 x LINES of a large cell's lines are sorted. The chance that these are too few is 1e-12.
    large = corpus.spark.createDataFrame(cells.filter(sizes > 6 * LINES).drop_null())
    lines = (
        corpus.occurrences(*_COLUMNS)
        .withColumn("luck", F.pmod(F.xxhash64("doc_id", "start"), F.lit(1 << 52)) / (1 << 52))
        .join(corpus.documents, list(DOCUMENT), "inner")
        .join(F.broadcast(large), cell, "left")
        .where(f"size IS NULL OR luck * size < {6 * LINES}")
        .withColumn("rank", F.row_number().over(Window.partitionBy(cell).orderBy("luck", *DOCUMENT)))
    )
    return lines.where(F.col("rank") <= LINES).select(*cell, *DOCUMENT, *_COLUMNS, "luck")
