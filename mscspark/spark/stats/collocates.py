"""The company that modals keep. Measures and the names of the 2x2 cells follow Evert (2008)."""

from collections.abc import Sequence

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from mscspark.spark.associations import ROLES, mutual_information
from mscspark.spark.stats.corpus import DOCUMENT, Corpus
from mscspark.spark.stats.counts import Counts, with_totals
from mscspark.study import NO_SENSE

_PAIR = ["modal", "sense", "role", "word"]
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
    """group_id, modal, sense, role, word, count, documents. A null word counts the clauses that lack one."""
    words = corpus.clauses.unpivot([*DOCUMENT, "group_id", "modal", "sense"], list(ROLES), "role", "word")
    return _count(with_totals(words, "sense"), ["group_id", *_PAIR])


def associations(corpus: Corpus, counts: Counts, words: DataFrame, floor: int) -> DataFrame:
    """Against each word's frequency in the whole corpus."""
    pairs = words.groupBy(_PAIR).agg(F.sum("count").alias("count"), F.sum("documents").alias("documents"))
    pairs = pairs.where(F.col("count") >= floor).where(~F.col("sense").eqNullSafe(NO_SENSE))
    total = sum(corpus.groups["words"].to_pylist())
    measured = mutual_information(pairs.drop("documents"), corpus.word_counts(), counts.sizes(), total)
    documents = pairs.select(F.struct(*_PAIR).alias("pair"), "documents")
    joined = measured.withColumn("pair", F.struct(*_PAIR)).join(documents, "pair", "inner")
    table = _measure(_cells(joined, "modal_count", "word_count", "total"))
    columns = ["count", "documents", "modal_count", "word_count", "total", "mi", *_MEASURES, *_CELLS]
    return table.select(*_PAIR, *columns)


def group_associations(words: DataFrame, floor: int) -> DataFrame:
    """Against each word's frequency in the group's modal clauses, as in collostructional analysis."""
    margins = (
        words.where("role = 'verb'").groupBy("group_id", "modal", "sense").agg(F.sum("count").alias("n"))
    )
    margins = margins.select(
        F.struct("group_id", "modal", "sense").alias("cell"),
        F.col("n").alias("modal_clauses"),
        _of_all_senses("n", ["group_id"]).alias("clauses"),
    )
    frequent = (
        words.where("word IS NOT NULL")
        .withColumn("word_clauses", _of_all_senses("count", ["group_id", "role", "word"]))
        .where(F.col("count") >= floor)
        .withColumn("cell", F.struct("group_id", "modal", "sense"))
    )
    table = _measure(
        _cells(frequent.join(margins, "cell", "inner"), "modal_clauses", "word_clauses", "clauses")
    )
    table = table.withColumn("clause_mi", F.expr(f"log2(o11 / {_EXPECTED['o11']})"))
    columns = ["count", "documents", "modal_clauses", "word_clauses", "clauses", "clause_mi"]
    return table.select("group_id", *_PAIR, *columns, *_MEASURES, *_CELLS)


def distinctive(words: DataFrame, floor: int) -> DataFrame:
    """One sense against the modal's others: distinctive collexeme analysis (Gries and Stefanowitsch 2004)."""
    senses = words.where("sense IS NOT NULL")
    margins = senses.where("role = 'verb'").groupBy("modal", "sense").agg(F.sum("count").alias("of_sense"))
    margins = margins.withColumn("of_modal", F.sum("of_sense").over(Window.partitionBy("modal")))
    frequent = (
        senses.where("word IS NOT NULL")
        .groupBy(_PAIR)
        .agg(F.sum("count").alias("count"), F.sum("documents").alias("documents"))
        .withColumn("of_word", F.sum("count").over(Window.partitionBy("modal", "role", "word")))
        .where(F.col("count") >= floor)
        .join(F.broadcast(margins.where("of_sense < of_modal")), ["modal", "sense"], "inner")
    )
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
    counted = _count(clauses, ["modal", "sense", "subject", "negated", "voice", "verb"])
    return counted.where(F.col("count") >= floor)


def ranked(table: DataFrame) -> DataFrame:
    """Any of these tables with the strongest rows of each modal and sense first."""
    strength = "log_likelihood" if "log_likelihood" in table.columns else "count"
    order = ("group_id", "modal", "sense", "role", strength, "word", "subject", "verb", "negated", "voice")
    return table.orderBy(
        [F.desc(name) if name == strength else name for name in order if name in table.columns]
    )


def _count(clauses: DataFrame, keys: list[str]) -> DataFrame:
    by_document = clauses.groupBy(*DOCUMENT, *keys).count()
    return by_document.groupBy(keys).agg(F.sum("count").alias("count"), F.count("*").alias("documents"))


def _of_all_senses(column: str, keys: Sequence[str]) -> Column:
    return F.sum(F.when(F.col("sense").isNull(), F.col(column))).over(Window.partitionBy(*keys))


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
