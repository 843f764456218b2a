"""Trees that come with the input: CoNLL-U files, and annotation columns in Spark NLP's layout."""

from importlib.util import find_spec

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyspark.sql import functions as sql

import mscspark.spark
from mscspark.errors import UsageError
from mscspark.grammar.parsers import load_spacy
from mscspark.output import Output
from mscspark.settings import Labelling
from mscspark.spark import nlp_annotations
from mscspark.spark.identity import difference
from mscspark.spark.job import Request, prepare
from tests.grammar.parses import conllu
from tests.grammar.test_parsers import ODD

ANNOTATIONS = "array<struct<begin: int, end: int, result: string, metadata: map<string, string>>>"


def units(text):
    return len(text.encode("utf-16-le")) // 2


def spans(text):
    """Each word between spaces with its first and last UTF-16 unit."""
    place = 0
    for word in text.split(" "):
        if word:
            yield word, place, place + units(word) - 1
        place += units(word) + 1


def chain(text):
    """A parse in which each word hangs on the one before."""
    found = list(spans(text))
    heads = [-1, *(begin for _, begin, _ in found)]
    return [(begin, end, head, "NN", word) for (word, begin, end), head in zip(found, heads, strict=False)]


def test_the_job_takes_trees_from_conllu_and_lists_what_has_none(spark, cli, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.conllu").write_text(conllu(ODD))
    (tmp_path / "in/notes.txt").write_text("We must go.")
    result = cli("label", tmp_path / "in", "-o", tmp_path / "out", "--parser", "input")
    assert result.code == 3
    assert "notes.txt" in result.err
    rows = Output.open(str(tmp_path / "out")).table("occurrences").select(["subject", "verb"])
    assert rows.to_pylist() == [{"subject": "dog", "verb": "sleep"}]


@pytest.mark.parametrize(
    ("parser", "said"),
    [
        ("input", "needs the trees of CoNLL-U; the input is text"),
        ("spark-nlp", "needs --parser-model" if find_spec("sparknlp") else "spark-nlp is not installed"),
    ],
)
def test_a_parser_that_cannot_run_gets_one_line_and_writes_nothing(cli, tmp_path, parser, said):
    (tmp_path / "a.txt").write_text("We must go.")
    result = cli("label", tmp_path / "a.txt", "-o", tmp_path / "out", "--parser", parser)
    assert (result.code, result.err.count("\n")) == (2, 1)
    assert said in result.err
    assert not (tmp_path / "out").exists()


def test_a_spacy_model_is_known_by_its_weights_not_its_path(tmp_path):
    spacy = pytest.importorskip("spacy")
    (tmp_path / "a.txt").write_text("We must go.")

    def identity(name, seed):
        spacy.util.fix_random_seed(seed)
        model = spacy.blank("en")
        model.add_pipe("tagger").add_label("MD")
        model.add_pipe("parser")
        model.initialize()
        model.to_disk(tmp_path / name)
        load_spacy.cache_clear()
        labelling = Labelling(parser="spacy", parser_model=str(tmp_path / name))
        with prepare(Request([str(tmp_path / "a.txt")], str(tmp_path / "out"), labelling=labelling)) as job:
            return job.folder.identity

    first = identity("model", 0)
    assert difference(first, identity("moved", 0)) is None
    assert difference(first, identity("model", 1)) == "the parser has changed"


def test_annotation_columns_are_the_parse_and_are_not_kept(spark):
    text = "😀😀 Dogs must eat and sleep"
    found = list(spans(text))
    tags, heads = ["NFP", "NNS", "MD", "VB", "CC", "VB"], [5, 5, 5, 5, 3, None]
    pos = [(b, e, tag, {"word": word}) for (word, b, e), tag in zip(found, tags, strict=True)]
    dependency = [
        (b, e, "", {"head.begin": "-1" if head is None else str(found[head][1])})
        for (_, b, e), head in zip(found, heads, strict=True)
    ]
    plain = spark.createDataFrame(
        [(text, 1990, pos, dependency), (None, 1991, [], [])],
        f"text string, year int, pos {ANNOTATIONS}, dependency {ANNOTATIONS}",
    )
    marked = (
        sql.col(kind).alias(f"my.{kind}", metadata={"annotatorType": kind}) for kind in ("pos", "dependency")
    )
    labelled = mscspark.spark.label(plain.select("text", "year", *marked))
    assert labelled.columns[-1] == "year"
    assert [(row.subject_start, row.verb) for row in labelled.collect()] == [(text.index("Dogs"), "sleep")]
    with pytest.raises(UsageError, match="pos and dependency columns"):
        mscspark.spark.label(plain, parser="input")


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.text("aé€😀 ", max_size=12), max_size=4))
def test_utf16_offsets_become_code_points(texts):
    parses = pa.array(map(chain, texts), nlp_annotations.WORDS)
    for text, tree in zip(
        texts, nlp_annotations.trees(pa.array(texts, pa.string()), parses).to_pylist(), strict=True
    ):
        assert [text[word["start"] : word["end"]] for word in tree] == text.split()
        assert [word["head"] for word in tree] == list(range(-1, len(tree) - 1))


def test_annotations_of_a_cleaned_text_are_refused():
    parses = pa.array([chain("We must go")], nlp_annotations.WORDS)
    with pytest.raises(UsageError, match="cleanupMode"):
        nlp_annotations.trees(pa.array(["We   must go"]), parses)
