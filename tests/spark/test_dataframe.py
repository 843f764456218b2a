import pytest

import mscspark
from mscspark import schema
from mscspark.errors import UsageError
from tests.spark.helpers import assert_equal, ordered


def table(frame, like):
    return ordered(type(like).from_pylist([row.asDict() for row in frame.collect()], like.schema))


def test_it_gives_the_rows_of_the_job(spark, corpus, clean):
    labelled = mscspark.spark.label(spark.read.json(str(corpus)).repartition(3))
    assert labelled.columns == [*clean["occurrences"].column_names, "id", "year"]
    assert_equal(table(labelled, clean["occurrences"]), clean["occurrences"])


def test_other_columns_are_kept_whatever_their_name_or_type(spark):
    columns = "`a.b` string, Start int, meta_start map<string,int>, tags array<string>, doc_id long"
    frame = spark.createDataFrame(
        [(None, 1, {}, [], 6), ("We can and must go.", 2, {"k": 3}, ["x"], 7)], columns
    )
    found = mscspark.spark.label(frame, "a.b").collect()
    assert [(row.doc_id, row.start, row.modal) for row in found] == [("7", 3, "can"), ("7", 11, "must")]
    assert list(found[1].asDict().items())[-3:] == [
        ("meta_meta_Start", 2),
        ("meta_start", {"k": 3}),
        ("tags", ["x"]),
    ]


def test_without_an_id_column_ids_do_not_depend_on_partitioning(spark):
    frame = spark.createDataFrame([(n, "You must go.") for n in range(5)], ["n", "text"])
    one, many = (
        {row.n: row.doc_id for row in mscspark.spark.label(frame.repartition(k)).collect()} for k in (1, 3)
    )
    assert one == many
    assert len(set(one.values())) == 5


def test_bytes_that_are_not_utf8_count_as_collect_shows_them(spark):
    frame = spark.sql("SELECT concat('Caf', string(X'E9'), ' staff must go.') AS text")
    (row,) = mscspark.spark.label(frame).collect()
    assert frame.first().text[row.start : row.end] == row.form == "must"


def test_an_empty_frame_gives_the_columns(spark):
    labelled = mscspark.spark.label(spark.createDataFrame([], "text string"))
    assert labelled.collect() == []
    assert labelled.columns[: len(schema.OCCURRENCES)] == schema.OCCURRENCES.names


@pytest.mark.parametrize(
    ("column", "message"), [("body", "no column called body; it has id"), ("id", "holds bigint")]
)
def test_a_wrong_column_is_named(spark, column, message):
    with pytest.raises(UsageError, match=message):
        mscspark.spark.label(spark.range(1), column)
