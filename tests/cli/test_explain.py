import re
import subprocess
import sys

import pyarrow as pa
import pytest

import mscspark
from mscspark.models.bundle import Bundle
from mscspark.training.fca import fit_diagrams
from tests.features.described import describe


def test_explain_shows_what_label_gives(cli):
    text = "You must be tired. She can't\nswim in May."
    result = cli("explain", text, "--top", 3)
    blocks = result.out.split("\n\n")
    assert result.code == 0
    for block, row in zip(blocks, mscspark.label([text]).to_pylist(), strict=True):
        words = " ".join(block.split())
        assert f'modal "{row["modal"]}", subject "{row["subject"]}", verb "{row["verb"]}"' in words
        assert f"Sense {row['sense']} ({row['fine_sense']}) Probability {row['confidence']:.2f}" in words
        assert f"FCA sense {row['fca_sense']} FCA rule {row['fca_rule']} FCA pattern" in words
        assert len(re.findall(r"^ +[+-]\d+\.\d\d  \S", block, re.MULTILINE)) == 3
    assert "You [[must]] be tired." in blocks[0]
    assert "negated" in blocks[1]


def test_semi_modals_are_explained_on_request(cli):
    assert cli("explain", "We have to leave now.").out.startswith("No modal found. For have to")
    assert 'modal "have to"' in cli("explain", "We have to leave now.", "--semi-modals").out


@pytest.mark.parametrize("text", ["", "\x1b[2J You must go.", "must"])
def test_odd_text_is_printed_safely(cli, text):
    result = cli("explain", text)
    assert result.code == 0
    assert result.out.replace("\n", "").isprintable()


def test_metadata_reaches_the_diagrams(cli, tmp_path):
    genres = ["law", "chat"] * 10
    diagrams = fit_diagrams(describe(*[{}] * 20), genres, metadata=pa.table({"genre": genres}))
    Bundle.load(None).replace(diagrams=diagrams).save(tmp_path / "model")
    arguments = ("explain", "You must go. I can stay.", "--model", tmp_path / "model", "--attribute")
    out = cli(*arguments, "genre=law").out
    assert 'genre "law" -> law, 10 of 10' in out
    assert "FCA sense    no sense" in out
    assert "its columns are genre" in cli(*arguments, "year=1990").err


def test_explain_loads_neither_spark_nor_a_training_library():
    command = [sys.executable, "-X", "importtime", "-m", "mscspark", "explain", "-"]
    run = subprocess.run(command, input="You must go.", capture_output=True, text=True, check=True)
    assert "[[must]]" in run.stdout
    imported = {line.split()[-1] for line in run.stderr.splitlines()}
    assert "onnxruntime" in imported
    assert not imported & {"pyspark", "pandas.core", "sklearn", "scipy", "gensim", "torch"}
