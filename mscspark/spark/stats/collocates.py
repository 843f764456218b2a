"""The company that modals keep. Measures and the names of the 2x2 cells follow Evert (2008)."""

from collections import Counter

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from mscspark.spark.associations import ROLES, SenseCounts, mutual_information
from mscspark.spark.stats.corpus import DOCUMENT, Corpus
from mscspark.spark.stats.counts import Counts, cell_sizes
from mscspark.spark.versions import from_arrow
from mscspark.study import NO_SENSE

_PAIR = ["modal", "sense", "role", "word"]
_MARGINS = pa.schema(
    {"modal": pa.string(), "sense": pa.string(), "of_sense": pa.int64(), "of_modal": pa.int64()}
)
_CELLS = ["o11", "o12", "o21", "o22"]
_MEASURES = ["log_likelihood", "log_dice", "t_score"]
_EXPECTED = {
    f"o{row}{column}": f"(double(o{row}1 + o{row}2) * (o1{column} + o2{column}) / (o11 + o12 + o21 + o22))"
    for row in (1, 2)
    for column in (1, 2)
}
_TERMS = " + ".join(f"if({cell} = 0, 0, {cell} * ln({cell} / {_EXPECTED[cell]}))" for cell in _CELLS)
# Signed, so that sorting puts the words that a modal attracts first and those it repels last.
_LOG_LIKELIHOOD = f"if(o11 < {_EXPECTED['o11']}, -2, 2) * greatest({_TERMS}, 0)"


def count_words(corpus: Corpus) -> DataFrame:
    """group_id, modal, role, word, and `count_n` and `documents_n` for each of `_senses`.

    Senses are columns, as rows for each sense and for all would double the costliest aggregation.
    """
    keys, senses = ["group_id", "modal", "role", "word"], list(enumerate(_senses(corpus)))
    words = corpus.clauses.unpivot([*DOCUMENT, "group_id", "modal", "sense"], list(ROLES), "role", "word")
    hits = [(F.count_if(F.col("sense") == s) if s else F.count("*")).alias(f"count_{n}") for n, s in senses]
    by_document = words.where("word IS NOT NULL").groupBy(*DOCUMENT, *keys).agg(*hits)
    return by_document.groupBy(keys).agg(
        *(F.expr(f"sum(count_{n}) AS count_{n}") for n, _ in senses),
        *(F.expr(f"count_if(count_{n} > 0) AS documents_{n}") for n, _ in senses),
    )


def corpus_pairs(corpus: Corpus, words: DataFrame, floor: int) -> DataFrame:
    """The frequent words of each modal and sense in all groups together."""
    sums = [F.sum(name).alias(name) for name in words.columns[4:]]
    return _by_sense(corpus, words.groupBy("modal", "role", "word").agg(*sums), floor)


def associations(corpus: Corpus, pairs: DataFrame) -> DataFrame:
    """Against each word's frequency in the whole corpus."""
    pairs = pairs.where(~F.col("sense").eqNullSafe(NO_SENSE))
    total = sum(corpus.groups["words"].to_pylist())
    sizes: SenseCounts = dict(corpus.pairs.items())
    measured = mutual_information(pairs.select(*_PAIR, "count"), corpus.word_counts(), sizes, total)
    documents = pairs.select(F.struct(*_PAIR).alias("pair"), "documents")
    joined = measured.withColumn("pair", F.struct(*_PAIR)).join(documents, "pair", "inner")
    table = _measure(_cells(joined, "modal_count", "word_count", "total"))
    columns = ["count", "documents", "modal_count", "word_count", "total", "mi", *_MEASURES, *_CELLS]
    return table.select(*_PAIR, *columns)


def group_associations(corpus: Corpus, counts: Counts, words: DataFrame, floor: int) -> DataFrame:
    """Against each word's frequency in the group's modal clauses, as in collostructional analysis."""
    word, cell = ["group_id", "role", "word"], F.struct("group_id", "modal", "sense").alias("cell")
    of_word = words.groupBy(word).agg(F.sum("count_0").alias("word_clauses"))
    of_cell = cell_sizes(corpus, counts, floor).select(cell, F.col("size").alias("modal_clauses"), "clauses")
    frequent = _by_sense(corpus, words, floor).join(
        of_word.where(F.col("word_clauses") >= floor), word, "inner"
    )
    joined = frequent.select("*", cell).join(of_cell, "cell", "inner")
    table = _measure(_cells(joined, "modal_clauses", "word_clauses", "clauses"))
    table = table.withColumn("clause_mi", F.expr(f"log2(o11 / {_EXPECTED['o11']})"))
    columns = ["count", "documents", "modal_clauses", "word_clauses", "clauses", "clause_mi"]
    return table.select("group_id", *_PAIR, *columns, *_MEASURES, *_CELLS)


def distinctive(corpus: Corpus, pairs: DataFrame) -> DataFrame:
    """One sense against the modal's others: distinctive collexeme analysis (Gries and Stefanowitsch 2004)."""
    modals = Counter[str]()
    for (modal, _), size in corpus.pairs.items():
        modals[modal] += size
    rows = [(*pair, size, modals[pair[0]]) for pair, size in corpus.pairs.items() if size < modals[pair[0]]]
    margins = pa.table([[row[index] for row in rows] for index in range(len(_MARGINS))], schema=_MARGINS)
    frequent = pairs.join(F.broadcast(from_arrow(corpus.spark, margins)), ["modal", "sense"], "inner")
    return _cells(frequent, "of_sense", "of_word", "of_modal").selectExpr(
        *_PAIR,
        "count",
        "documents",
        "count / of_word AS share",
        f"{_LOG_LIKELIHOOD} AS log_likelihood",
        "ln((o11 + .5d) * (o22 + .5d) / ((o12 + .5d) * (o21 + .5d))) AS log_odds_ratio",
        *_CELLS,
    )


def subject_verbs(corpus: Corpus, floor: int) -> DataFrame:
    """Who must, may or can do what."""
    clauses = corpus.clauses.where("subject IS NOT NULL AND verb IS NOT NULL")
    keys = ["modal", "sense", "subject", "negated", "voice", "verb"]
    by_document = clauses.groupBy(*DOCUMENT, *keys).count()
    counted = by_document.groupBy(keys).agg(F.sum("count").alias("count"), F.count("*").alias("documents"))
    return counted.where(F.col("count") >= floor)


def ranked(table: DataFrame) -> DataFrame:
    """Any of these tables with the strongest rows of each modal and sense first."""
    strength = "log_likelihood" if "log_likelihood" in table.columns else "count"
    order = ("group_id", "modal", "sense", "role", strength, "word", "subject", "verb", "negated", "voice")
    columns = [F.desc(name) if name == strength else F.asc(name) for name in order if name in table.columns]
    # These tables grow only as the vocabulary does, and `orderBy` would compute each one twice.
    return table.repartition(1).sortWithinPartitions(*columns)


def _senses(corpus: Corpus) -> list[str | None]:
    """All senses together, then each."""
    return [None, *sorted({sense for _, sense in corpus.pairs})]


def _by_sense(corpus: Corpus, words: DataFrame, floor: int) -> DataFrame:
    """A row for each sense that is frequent enough. `of_word` counts the word with any sense of the modal."""
    rows = [
        F.struct(
            F.lit(sense).cast("string").alias("sense"),
            F.expr(f"count_{n} AS count"),
            F.expr(f"documents_{n} AS documents"),
        )
        for n, sense in enumerate(_senses(corpus))
    ]
    keys = [name for name in words.columns if name in ("group_id", *_PAIR)]
    frequent = words.where(F.col("count_0") >= floor)
    spread = frequent.select(*keys, F.expr("count_0 AS of_word"), F.inline(F.array(*rows)))
    return spread.where(F.col("count") >= floor)


def _cells(pairs: DataFrame, row: str, column: str, total: str) -> DataFrame:
    # In "he must go and must stay" one subject serves two modals, so a pair can outnumber its word.
    return pairs.selectExpr(
        "*",
        "count AS o11",
        f"{row} - count AS o12",
        f"greatest({column} - count, 0) AS o21",
        f"greatest({total} - {row} - greatest({column} - count, 0), 0) AS o22",
    )


def _measure(cells: DataFrame) -> DataFrame:
    return cells.selectExpr(
        "*",
        f"{_LOG_LIKELIHOOD} AS log_likelihood",
        "14 + log2(2 * o11 / (2 * o11 + o12 + o21)) AS log_dice",
        f"(o11 - {_EXPECTED['o11']}) / sqrt(o11) AS t_score",
    )
