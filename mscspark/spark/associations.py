"""Corpus-wide mutual information between each modal, or sense of one, and its subjects and verbs."""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

ROLES = ("subject", "verb")

PAIRS = pa.schema(
    [
        ("modal", pa.string()),
        ("sense", pa.string()),
        ("role", pa.string()),
        ("word", pa.string()),
        ("count", pa.int64()),
    ]
)
"""Addable counts of a modal with a word. A null sense stands for all senses."""

SenseCounts = Mapping[tuple[str, str | None], int]
"""Occurrences of each modal in each sense. A null sense is one that the model could not name."""

_LEMMAS = "stack(2, 'subject', subject_lemma, 'verb', verb_lemma) AS (role, word)"
_MI = "log2(double(count) * total / (double(modal_count) * word_count)) AS mi"


def count_pairs(occurrences: pa.Table) -> pa.Table:
    """The `PAIRS` of some occurrences. Each shard counts its own, so that Spark SQL reads few rows."""
    tables = []
    for role in ROLES:
        ones = occurrences.select(["modal", "sense", role]).rename_columns(["modal", "sense", "word"])
        by_sense = ones.group_by(ones.column_names, use_threads=False).aggregate([([], "count_all")])
        overall = by_sense.group_by(["modal", "word"], use_threads=False).aggregate([("count_all", "sum")])
        for counted in (by_sense.drop_null(), overall.drop_null()):
            senses = counted["sense"] if "sense" in counted.column_names else pa.nulls(len(counted))
            columns = [counted["modal"], senses, pa.repeat(role, len(counted)), counted["word"], counted[-1]]
            tables.append(pa.table(columns, schema=PAIRS))
    return pa.concat_tables(tables)


def mutual_information(
    pairs: DataFrame, word_counts: DataFrame, senses: SenseCounts, total: int
) -> DataFrame:
    """The `associations` table from `PAIRS` that are summed, in a corpus of `total` words."""
    modal_counts: dict[str, Counter[str]] = defaultdict(Counter)
    for (modal, sense), count in senses.items():
        for key in {sense or "", ""}:
            modal_counts[modal][key] += count
    # Senses are the user's text, so they go in as a value and never into the query.
    by_modal = sql.from_json(sql.lit(json.dumps(modal_counts)), "map<string, map<string, bigint>>")
    modal_count = by_modal[sql.col("modal")][sql.expr("nvl(sense, '')")]
    lemmas = word_counts.selectExpr(_LEMMAS, "count").groupBy("role", "word")
    return (
        pairs.where("word IS NOT NULL")
        .join(lemmas.agg(sql.sum("count").alias("word_count")), ["role", "word"], "left")
        .withColumns({"modal_count": modal_count, "total": sql.lit(total).cast("bigint")})
        .selectExpr(*PAIRS.names, "modal_count", "word_count", "total", _MI)
    )
