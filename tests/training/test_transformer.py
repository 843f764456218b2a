"""The transformer tier, on a tiny encoder that is made here."""

import json
import os
import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import mscspark
from mscspark.labeller import Labeller
from mscspark.models.bundle import Bundle
from mscspark.settings import Labelling
from mscspark.training.assemble import accurate_bundle
from mscspark.training.items import Examples
from mscspark.training.labelled import read_items

transformers = pytest.importorskip("transformers")

from mscspark.models.transformer import Transformer, marked_texts  # noqa: E402

LABELLED = Path(__file__).parents[2] / "examples" / "labelled.jsonl"
TEXTS = [json.loads(line)["text"] for line in LABELLED.read_text(encoding="utf-8").splitlines()]


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("encoder")
    words = [
        "[PAD]",
        "[UNK]",
        "[CLS]",
        "[SEP]",
        "[MASK]",
        *sorted(set(re.findall(r"\w+|\S", " ".join(TEXTS).lower()))),
    ]
    transformers.set_seed(0)
    transformers.BertTokenizer(vocab={word: number for number, word in enumerate(words)}).save_pretrained(
        folder
    )
    sizes = {"hidden_size": 24, "intermediate_size": 24, "num_hidden_layers": 2, "num_attention_heads": 2}
    transformers.BertModel(transformers.BertConfig(vocab_size=len(words), **sizes)).save_pretrained(folder)
    return folder


def lines(*rows):
    return pa.table(dict(zip(("left", "form", "right"), zip(*rows, strict=True), strict=True)))


def test_the_encoder_reads_tidied_text_with_the_modal_in_place():
    rows = lines(("Well ,\n  I ", "ca", " n't go ."), ("She ", "'d", " ſay"))
    assert marked_texts(rows) == (["Well, I can't go.", "She'd say"], [8, 3])


def test_a_vector_depends_on_its_own_clause_alone(encoder):
    short, long = ("We ", "can", " go."), (", " * 400 + "we ", "must", " ." * 400)
    model = Transformer(str(encoder))
    together = model.encode(lines(long, short))
    np.testing.assert_allclose(together, [model.encode(lines(row))[0] for row in (long, short)], atol=1e-5)
    subwords = model.subwords(*marked_texts(lines(long)))
    assert model.tokeniser.decode(subwords.ids[subwords.marked]) == "must"


@pytest.mark.parametrize(("options", "width"), [([], 24), (["--fine-tune"], 64)])
def test_a_model_trained_on_an_encoder_labels_with_it(cli, encoder, tmp_path, options, width):
    assert cli("train", LABELLED, "-o", tmp_path / "model", "--encoder", encoder, *options).code == 0
    bundle = Bundle.load(tmp_path / "model")
    clauses, _ = Labeller(bundle).clauses_at(pa.array(["We can go."]), np.array([3]))
    assert clauses.context.shape == (1, width)
    assert mscspark.label("We can go.", model=tmp_path / "model")["sense"][0].as_py() in bundle.senses


def test_only_doubtful_cases_are_refined(cli, encoder, tmp_path):
    assert cli("train", LABELLED, "-o", tmp_path / "model", "--encoder", encoder).code == 0
    second = Bundle.load(tmp_path / "model")
    fast, slow = (mscspark.label(TEXTS, model=model) for model in (None, tmp_path / "model"))
    threshold = float(np.median(fast["confidence"]))
    labeller = Labeller(Bundle.load(None), Labelling(refine_below=threshold), second)
    refined = labeller.label(pa.array(TEXTS), pa.array(TEXTS)).occurrences
    expected = np.where(fast["confidence"].to_numpy() < threshold, slow["confidence"], fast["confidence"])
    np.testing.assert_allclose(refined["confidence"], expected, atol=1e-4)


def test_a_folder_that_is_no_encoder_gets_one_line(cli, tmp_path):
    (tmp_path / "empty").mkdir()
    result = cli("train", LABELLED, "-o", tmp_path / "model", "--encoder", tmp_path / "empty")
    assert result.code == 2
    assert "cannot load the encoder" in result.err.splitlines()[-1]


def test_the_accurate_bundle_is_the_fast_one_with_another_context(encoder, tmp_path):
    (tmp_path / "transformer").mkdir()
    for name, content in Transformer(str(encoder)).to_files().items():
        (tmp_path / "transformer" / name).write_bytes(content)
    fast = Bundle.load(None)
    examples = Examples.of(read_items([LABELLED]), Labeller(fast).analyser)
    accurate = accurate_bundle(tmp_path, fast, examples)
    assert (accurate.encoder, accurate.card["name"]) == (fast.encoder, "accurate")
    assert len(accurate.svms.modals["can"].context) == 24


def test_the_shipped_accurate_model_needs_only_its_public_encoder():
    name = json.loads(Bundle.load("accurate").transformer["encoder.json"])["name"]
    if not os.environ.get("MSCSPARK_TEST_DOWNLOADS"):
        pytest.skip(f"downloads {name}: set MSCSPARK_TEST_DOWNLOADS=1")
    texts = ["You must be exhausted after that flight.", "Visitors must sign in.", "She can swim."]
    assert mscspark.label(texts, model="accurate")["sense"].to_pylist() == ["epistemic", "deontic", "dynamic"]
