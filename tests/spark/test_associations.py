from collections import Counter

import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from mscspark import schema
from mscspark.spark.associations import count_pairs, mutual_information
from mscspark.spark.versions import from_arrow
from tests.spark.helpers import keyed, worked_associations

COLUMNS = ("modal", "sense", "subject", "verb")
ODD = 'it\'s "odd" \\ {0} ${env:HOME}'
WORDS = [
    ("dog", 3, "dog", "dog"),
    ("dogs", 1, "dog", "dog"),
    ("left", 2, "left", "leave"),
    ("leave", 6, "leave", "leave"),
    ("the", 10, "the", "the"),
    ("the", 10, "the", "the"),
]


def as_table(occurrences):
    records = [dict(zip(COLUMNS, row, strict=True)) for row in occurrences]
    return pa.Table.from_pylist(records, pa.schema([(name, pa.string()) for name in COLUMNS]))


def test_mi_follows_its_definition(spark):
    occurrences = [
        ("must", "deontic", "dog", "leave"),
        ("must", "deontic", "dog", None),
        ("must", ODD, None, "leave"),
        ("must", ODD, None, None),
        ("shall", None, "dog", "leave"),
    ]
    frame = mutual_information(
        from_arrow(spark, count_pairs(as_table(occurrences))),
        spark.createDataFrame(WORDS, schema.WORD_COUNTS.names),
        Counter(row[:2] for row in occurrences),
        total=32,
    )
    found = keyed([row.asDict() for row in frame.collect()])
    assert frame.columns == schema.ASSOCIATIONS.names
    assert found["must", "deontic", "subject", "dog"] == (2, 2, 4, 32, 3.0)
    assert found["must", None, "verb", "leave"] == (2, 4, 8, 32, 1.0)
    assert found == worked_associations(
        as_table(occurrences).to_pylist(),
        [dict(zip(schema.WORD_COUNTS.names, row, strict=True)) for row in WORDS],
    )


word = st.sampled_from([None, "dog", "leave"])
occurrence = st.tuples(st.sampled_from(["can", "may"]), st.sampled_from([None, "a", "b"]), word, word)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(occurrence, max_size=30))
def test_a_shard_counts_the_same_pairs(occurrences):
    table = as_table(occurrences)
    words = [{"count": 1, "subject_lemma": word, "verb_lemma": word} for word in ("dog", "leave")]
    expected = {key: cell[:1] for key, cell in worked_associations(table.to_pylist(), words).items()}
    assert keyed(count_pairs(table).to_pylist()) == expected
