"""Spark NLP's real jar, with a model that has learnt a few sentences by heart."""

import gzip
import json
import shutil

import pytest

import mscspark.spark
from mscspark.cli import main
from mscspark.errors import InputError, UsageError
from mscspark.output import Output
from mscspark.settings import Labelling
from mscspark.spark import nlp, nlp_training
from mscspark.spark.identity import difference
from mscspark.spark.job import Request, prepare
from tests.grammar.parses import conllu

pytest.importorskip("sparknlp")

# The first is wrong on purpose, so that its answer cannot be the encoder's.
TREEBANK = (
    "Dogs/NNS/5 must/MD/5 eat/VB/5 and/CC/3 sleep/VB/0 ././5",
    "We/PRP/3 'll/MD/3 pay/VB/0 ././3",
    "They/PRP/4 ca/MD/4 n't/RB/4 swim/VB/0 ././4",
)
TEXTS = [
    "😀😀\n\nDogs must eat and sleep. We'll pay.",
    "Nothing here.",
    "It rained. Dogs must eat and sleep.",
]
EXPECTED = [
    ("0", "must", "dog", "sleep"),
    ("0", "will", "we", "pay"),
    ("2", "must", "dog", "sleep"),
]


@pytest.fixture(scope="module")
def pipeline(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("nlp")
    multiword = conllu(*TREEBANK * 25).replace("2\tca\t", "2-3\tcan't" + "\t_" * 8 + "\n2\tca\t")
    (folder / "tiny.conllu.gz").write_bytes(gzip.compress(multiword.encode()))
    with pytest.raises(SystemExit, match="0"):
        main(["train-parser", str(folder / "tiny.conllu.gz"), "-o", str(folder / "pipeline")])
    return str(folder / "pipeline")


@pytest.fixture(scope="module")
def frame(spark):
    return spark.createDataFrame([*enumerate(TEXTS), (3, None)], "id int, text string").coalesce(1)


def clauses(rows):
    rows = sorted(rows, key=lambda row: (row["doc_id"], row["start"]))
    for row in rows:
        assert TEXTS[int(row["doc_id"])][row["verb_start"] :].startswith(row["verb"])
    return [(row["doc_id"], row["modal"], row["subject"], row["verb"]) for row in rows]


def test_the_job_parses_in_its_own_tasks(cli, pipeline, tmp_path):
    (tmp_path / "in").mkdir()
    for number, text in enumerate(TEXTS):
        (tmp_path / f"in/{number}.jsonl").write_text(json.dumps({"id": number, "text": text}) + "\n")
    options = ["--parser", "spark-nlp", "--parser-model", pipeline, "--shard-mb", "0.0001"]
    assert cli("label", tmp_path / "in", "-o", tmp_path / "out", *options).code == 0
    output = Output.open(str(tmp_path / "out"))
    assert clauses(output.table("occurrences").to_pylist()) == EXPECTED
    assert output.run["totals"]["documents"] == 3
    assert output.run["totals"]["shards"] > 1


def test_a_pipeline_is_known_by_its_fitting_not_its_path(pipeline, tmp_path):
    (tmp_path / "a.conllu").write_text(conllu(*TREEBANK))
    with pytest.raises(SystemExit, match="0"):
        main(["train-parser", str(tmp_path / "a.conllu"), "-o", str(tmp_path / "other"), "--iterations", "1"])

    def identity(path):
        labelling = Labelling(parser="spark-nlp", parser_model=str(path))
        with prepare(
            Request([str(tmp_path / "a.conllu")], str(tmp_path / "out"), labelling=labelling)
        ) as job:
            return job.folder.identity

    first = identity(pipeline)
    assert difference(first, identity(shutil.copytree(pipeline, tmp_path / "moved"))) is None
    assert difference(first, identity(tmp_path / "other")) == "the parser has changed"


def test_a_dataframe_is_parsed_by_a_named_pipeline(frame, pipeline):
    assert (
        clauses(mscspark.spark.label(frame, parser="spark-nlp", parser_model=pipeline).collect()) == EXPECTED
    )


def test_a_dataframe_that_the_user_annotated_is_not_parsed_again(frame, pipeline):
    from pyspark.ml import PipelineModel

    labelled = mscspark.spark.label(PipelineModel.load(pipeline).transform(frame))
    assert labelled.columns[-1] == "id"
    assert clauses(labelled.collect()) == EXPECTED


def test_a_pipeline_that_is_missing_or_has_no_parser_is_refused(spark, tmp_path):
    from pyspark.ml import PipelineModel
    from sparknlp.base import DocumentAssembler

    with pytest.raises(UsageError, match="cannot be loaded"):
        nlp.load(spark, str(tmp_path / "bare"))
    PipelineModel([DocumentAssembler().setInputCol("text")]).save(str(tmp_path / "bare"))
    with pytest.raises(UsageError, match="to a DependencyParserModel"):
        nlp.load(spark, str(tmp_path / "bare"))


def test_training_names_a_bad_line_and_replaces_nothing(cli, tmp_path):
    (tmp_path / "bad.conllu").write_text(conllu("We/PRP/2 go/_/0"))
    with pytest.raises(InputError, match="line 2"):
        nlp_training.read_treebank(str(tmp_path / "bad.conllu"))
    result = cli("train-parser", tmp_path / "bad.conllu", "-o", tmp_path)
    assert (result.code, result.err) == (2, f"mscspark: {tmp_path} exists; choose another name\n")
