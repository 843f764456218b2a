"""The labelled corpus as DataFrames, with each document placed in a numbered group."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_type

from mscspark import schema
from mscspark.errors import UsageError
from mscspark.spark import tables
from mscspark.spark.stats.groups import Key, time_key
from mscspark.spark.versions import from_arrow, to_arrow
from mscspark.study import CORPUS, NO_SENSE, Study, spelling

MAX_GROUPS = 50_000
"""The driver holds a row for each group, modal and sense."""

DOCUMENT = (CORPUS, "doc_id")
"""Ids are unique only within one output folder."""


@dataclass(frozen=True)
class Corpus:
    """Keys are named `key_0`, `key_1`... here, so that no metadata column can clash with one of ours."""

    spark: SparkSession
    study: Study
    keys: Sequence[Key]
    pairs: dict[tuple[str, str], int]
    """The occurrences of each modal in each sense that it has, in order."""
    documents: DataFrame
    """`DOCUMENT`, words, group_id."""
    group_keys: DataFrame
    """group_id, and the keys."""
    groups: pa.Table
    """Row n is group n: its keys, documents, words, squared_words, unread (documents), group_id."""
    clauses: DataFrame
    """`DOCUMENT`, words, group_id, modal, sense, subject, verb, negated, voice; partitioned by document."""

    def occurrences(self, *columns: str) -> DataFrame:
        return _occurrences(self.spark, self.study, columns)

    def word_counts(self) -> DataFrame:
        return read(self.spark, self.study, "word_counts", schema.WORD_COUNTS)


@contextmanager
def open_corpus(spark: SparkSession, study: Study, keys: Sequence[Key]) -> Iterator[Corpus]:
    if study.merged:
        _refuse_overlap(read(spark, study, "documents", schema.DOCUMENTS))
    names = [f"key_{index}" for index in range(len(keys))]
    keyed = _keyed_documents(spark, study, keys)
    groups = _groups(keyed, keys, names)
    groups = groups.append_column("group_id", pa.array(range(len(groups)), pa.int32()))
    group_keys = F.broadcast(from_arrow(spark, groups.select([*names, "group_id"])))
    same = [keyed[name].eqNullSafe(group_keys[name]) for name in names]
    documents = keyed.join(group_keys, same or F.lit(True), "inner").select(*DOCUMENT, "words", "group_id")
    clauses = _occurrences(spark, study, ("subject", "verb", "negated", "voice")).repartition(*DOCUMENT)
    pairs = dict(sorted(study.sense_counts().items()))
    with cached(clauses.join(documents.hint("shuffle_hash"), list(DOCUMENT), "inner")) as clauses:
        yield Corpus(spark, study, keys, pairs, documents, group_keys, groups, clauses)


@contextmanager
def cached(frame: DataFrame) -> Iterator[DataFrame]:
    try:
        yield frame.persist()
    finally:
        frame.unpersist()


def read(spark: SparkSession, study: Study, table: str, columns: pa.Schema) -> DataFrame:
    """One table of all the output folders, and `CORPUS`."""
    parts = [
        tables.read(spark, output.path(table), columns).withColumn(CORPUS, F.lit(name))
        for name, output in study.outputs.items()
    ]
    return reduce(DataFrame.union, parts)


def _occurrences(spark: SparkSession, study: Study, columns: Sequence[str]) -> DataFrame:
    wanted = pa.schema(schema.OCCURRENCES.field(name) for name in ("doc_id", "modal", "sense", *columns))
    return read(spark, study, "occurrences", wanted).fillna({"sense": NO_SENSE})


def _keyed_documents(spark: SparkSession, study: Study, keys: Sequence[Key]) -> DataFrame:
    parts = []
    for name, output in study.outputs.items():
        stored = output.dataset("documents").schema
        own = [spelling(key.field.name, stored.names) for key in keys]
        wanted = {"doc_id", "words", *own}
        frame = tables.read(spark, output.path("documents"), pa.schema(f for f in stored if f.name in wanted))
        values, unread = [], F.lit(False)
        for index, (key, spelt) in enumerate(zip(keys, own, strict=True)):
            if spelt:
                column = F.col("`{}`".format(spelt.replace("`", "``")))
            else:
                column = F.lit(name if key.field.name == CORPUS else None)
            if not spelt or stored.field(spelt).type != key.field.type:
                column = column.cast(from_arrow_type(key.field.type))
            values.append(key.value(column).alias(f"key_{index}"))
            unread |= key.given(column).isNotNull() & key.value(column).isNull()
        parts.append(
            frame.select(F.lit(name).alias(CORPUS), "doc_id", "words", unread.alias("unread"), *values)
        )
    return reduce(DataFrame.union, parts)


def _groups(keyed: DataFrame, keys: Sequence[Key], names: list[str]) -> pa.Table:
    """In the order of their keys, time last, so that each series of a trend is a run of rows."""
    summed = keyed.groupBy(*names).agg(
        F.count("*").alias("documents"),
        F.expr("coalesce(sum(words), 0) AS words"),
        F.expr("coalesce(sum(pow(words, 2)), 0) AS squared_words"),
        F.expr("count_if(unread) AS unread"),
    )
    groups = to_arrow(summed.limit(MAX_GROUPS + 1))
    if len(groups) > MAX_GROUPS:
        raise UsageError(
            f"--by makes over {MAX_GROUPS:,} groups: bin the column, as in year:10, or use document_counts"
        )
    for key, name in zip(keys, names, strict=True):
        if key.binned and len(groups) and groups[name].null_count == len(groups):
            kinds = "dates" if key.monthly else "numbers or dates"
            raise UsageError(f"cannot bin {key.field.name}: it holds no {kinds}; write dates as 1789-01-20")
    order = sorted(range(len(keys)), key=lambda index: index == time_key(keys))
    return groups.sort_by([(names[index], "ascending") for index in order]) if keys else groups


def _refuse_overlap(documents: DataFrame) -> None:
    shared = documents.groupBy(*schema.DOCUMENTS.names).agg(F.collect_list(CORPUS).alias("folders"))
    if found := shared.where(F.size("folders") > 1).head():
        folders = " and ".join(sorted(found.folders))
        raise UsageError(f"{folders} both hold document {found.doc_id} of {found.path}: it would count twice")
