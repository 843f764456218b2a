"""A few concordance lines for each group, modal and sense: the same on any partitioning."""

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from mscspark.spark.stats.corpus import DOCUMENT, Corpus
from mscspark.spark.stats.counts import Counts, cell_sizes

LINES = 8
_COLUMNS = ("start", "left", "form", "right", "confidence", "subject_start", "verb_start")


def examples(corpus: Corpus, counts: Counts) -> DataFrame:
    cell = ["group_id", "modal", "sense"]
    # Only about 4 x LINES of a large cell's lines are sorted. The chance that these are too few is 1e-7.
    large = cell_sizes(corpus, counts, 4 * LINES)
    lines = (
        corpus.occurrences(*_COLUMNS)
        .withColumn("luck", F.pmod(F.xxhash64("doc_id", "start"), F.lit(1 << 52)) / (1 << 52))
        .join(corpus.documents, list(DOCUMENT), "inner")
        .join(large, cell, "left")
        .where(f"size IS NULL OR luck * size < {4 * LINES}")
        .withColumn("rank", F.row_number().over(Window.partitionBy(cell).orderBy("luck", *DOCUMENT)))
    )
    return lines.where(F.col("rank") <= LINES).select(*cell, *DOCUMENT, *_COLUMNS, "luck")
