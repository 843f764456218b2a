import pyarrow as pa

from mscspark.schema import PIECES
from mscspark.spark.vectors import lines_of
from mscspark.vocabulary import Vocabulary

NO_WORDS = Vocabulary.of([])


def test_each_text_is_a_line_of_lower_case_tokens():
    lines, counts = lines_of(pa.array(["I won’t.\nCafé \0 ¨", None, "", "i"]), None, NO_WORDS)
    assert lines.decode() == "i wo n't . café\n\n\ni\n"
    assert sum(row["count"] for row in counts.to_pylist() if row["word"] == "i") == 2


def test_the_margins_of_pieces_are_left_out():
    pieces = pa.table([[0, 3], [0, 4], [8, 15]], schema=PIECES)
    lines, counts = lines_of(pa.array(["né, two three", "two three four"]), pieces, NO_WORDS)
    assert lines.decode() == "né , two\nthree four\n"
    assert sum(counts["count"].to_pylist()) == 5
