"""The `stats` job: which tables there are, and their group columns."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from mscspark.output import STATS_FOLDER
from mscspark.spark.stats import collocates, summaries
from mscspark.spark.stats.corpus import Corpus, cached, open_corpus
from mscspark.spark.stats.correction import Checked, corrected_shares
from mscspark.spark.stats.counts import Counts, count, count_documents, document_counts
from mscspark.spark.stats.examples import examples
from mscspark.spark.stats.groups import Key, time_key
from mscspark.spark.stats.store import Draft, drafting
from mscspark.study import CORPUS, Statistics, Study, free_names


def compute(
    spark: SparkSession,
    study: Study,
    keys: Sequence[Key],
    *,
    min_count: int,
    checked: Checked | None = None,
    per_document: bool = True,
    folder: str = STATS_FOLDER,
) -> Statistics:
    """Write every table into a folder under the study's first output folder."""
    with drafting(study.first.path(folder)) as draft, open_corpus(spark, study, keys) as corpus:
        if checked:
            draft.write("corrected_shares", corrected_shares(checked))
        with cached(count_documents(corpus)) as by_document:
            counts = count(corpus, by_document)
            for name, table in _small_tables(corpus, counts):
                draft.write(name, table)
            _write_large_tables(draft, corpus, counts, min_count, by_document if per_document else None)
        return draft.publish(_about(corpus) | {"min_count": min_count, "checked": checked and checked.path})


def _small_tables(corpus: Corpus, counts: Counts) -> Iterator[tuple[str, pa.Table]]:
    groups, keys = corpus.groups, corpus.keys
    yield "groups", _with_keys(groups.select(["group_id", "documents", "words"]), corpus)
    yield "totals", summaries.totals(counts)
    yield "counts", _with_keys(summaries.by_group(counts), corpus)
    if len(groups) > 1:
        yield "keyness", _with_keys(summaries.keyness_table(counts), corpus)
    if (time := time_key(keys)) is not None and len(groups[time].drop_null().unique()) > 1:
        trends = summaries.trend_table(counts, groups.select(range(len(keys))), time, keys[time].width or 1)
        yield "trends", _with_keys(trends, corpus).remove_column(time).drop_columns("group_id")


def _write_large_tables(
    draft: Draft, corpus: Corpus, counts: Counts, floor: int, by_document: DataFrame | None
) -> None:
    def ranked(frame: DataFrame) -> DataFrame:
        return collocates.ranked(_frame_with_keys(frame, corpus))

    with (
        cached(collocates.count_words(corpus)) as words,
        cached(collocates.corpus_pairs(corpus, words, floor)) as pairs,
    ):
        plans: dict[str, Callable[[], DataFrame]] = {
            "associations": lambda: ranked(collocates.associations(corpus, pairs)),
            "examples": lambda: _frame_with_keys(examples(corpus, counts), corpus),
            "subject_verbs": lambda: ranked(collocates.subject_verbs(corpus, floor)),
            "group_associations": lambda: ranked(collocates.group_associations(corpus, counts, words, floor)),
            "distinctive": lambda: ranked(collocates.distinctive(corpus, pairs)),
        }
        if by_document:
            plans["document_counts"] = lambda: _frame_with_keys(document_counts(corpus, by_document), corpus)
        # Spark plans a query on one core, so it plans one while another runs.
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(lambda name: draft.write(name, plans[name]()), plans))


def _with_keys(table: pa.Table, corpus: Corpus) -> pa.Table:
    """The keys of each row's group, then the table's columns with `group_id` last."""
    own = [*(name for name in table.column_names if name != "group_id"), "group_id"]
    names = free_names([key.field.name for key in corpus.keys], own)
    keys = corpus.groups.take(table["group_id"]).columns[: len(names)]
    return pa.table([*keys, *table.select(own).columns], [*names, *own])


def _frame_with_keys(frame: DataFrame, corpus: Corpus) -> DataFrame:
    if not corpus.study.merged:
        frame = frame.drop(CORPUS)
    if "group_id" not in frame.columns:
        return frame
    own = [*(name for name in frame.columns if name != "group_id"), "group_id"]
    names = free_names([key.field.name for key in corpus.keys], own)
    joined = frame.join(corpus.group_keys, "group_id", "inner")
    return joined.select(*(f"key_{index}" for index in range(len(names))), *own).toDF(*names, *own)


def _about(corpus: Corpus) -> dict[str, Any]:
    time = time_key(corpus.keys)
    return {
        "runs": corpus.study.runs,
        "by": [key.text for key in corpus.keys],
        "time": None if time is None else {"key": time, "step": corpus.keys[time].step},
        "unread_documents": sum(corpus.groups["unread"].to_pylist()),
    }
