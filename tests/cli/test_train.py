import csv
import json
from pathlib import Path

import pytest

import mscspark
from mscspark.models.bundle import Bundle

EXAMPLES = Path(__file__).parents[2] / "examples/labelled.jsonl"
OWN = """\
The pump [[must]] stop.\tHard rule
The valve [[must]] close.\tHard rule
You [[must]] be tired.\tguess
He [[must]] have left.\tguess
The log [[may]] be kept.\toption
We came in [[May]].\tnone
"""


@pytest.fixture
def own(tmp_path):
    (tmp_path / "own.txt").write_text(OWN)
    return tmp_path / "own.txt"


def evaluated(cli, *arguments):
    result = cli("evaluate", *arguments, "--json")
    assert result.code == 0, result.err
    return json.loads(result.out)


def write_sheet(path, rows):
    """Each row is (left, form, right, reader_sense, model_sense, stratum_size)."""
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["left", "form", "right", "reader_sense", "model_sense", "stratum_size", "modal"])
        writer.writerows([*row, row[1]] for row in rows)
    return path


def test_a_few_items_with_own_senses_train_a_model_that_labels(cli, own, tmp_path):
    result = cli("train", own, "-o", tmp_path / "model")
    assert result.code == 0
    assert "Senses: Hard rule (2), guess (2), option (1)." in result.out
    assert "may (option)" in result.out
    assert "null sense: can, could, might" in result.out
    assert "left out: 1" in result.out
    texts = ["The pump must stop.", "You must be tired.", "It may rain.", "She can swim."]
    labelled = mscspark.label(texts, model=str(tmp_path / "model"))
    assert labelled["sense"].to_pylist() == ["Hard rule", "guess", "option", None]
    assert labelled["fine_sense"].null_count == 4
    own.write_text("She can swim.\toption\nWe must.\tguess")
    result = cli("train", own, "--model", tmp_path / "model", "-o", tmp_path / "adapted")
    assert "line 1: the model to adapt was not trained on 'can'" in result.err


def test_training_is_repeatable_and_keeps_fine_senses_and_metadata(cli, tmp_path):
    for name in "ab":
        result = cli("train", EXAMPLES, "-o", tmp_path / name, "--attribute", "genre", "--validate-fca", "3")
        assert "FCA validation" in result.out
    first, second = Bundle.load(tmp_path / "a"), Bundle.load(tmp_path / "b")
    assert first.fingerprint == second.fingerprint
    assert first.card["coarse_of"]["permission"] == "deontic"
    assert first.card["training"] == [{"data": "labelled.jsonl", "items": 83}]
    assert first.diagrams.metadata_columns == ("genre",)
    assert evaluated(cli, EXAMPLES, "--model", tmp_path / "a")["fine"]["accuracy"] > 0.9


@pytest.mark.parametrize(("embedding", "width"), [("none", 0), ("li", 2)])
def test_paper_features_use_the_given_vectors_and_nothing_of_the_encoder(
    cli, own, tmp_path, embedding, width
):
    (tmp_path / "v.txt").write_text("stop 1 0\nclose 1 0\nbe 0 1\nhave 0 1\n")
    options = "--features", "paper", "--embedding", embedding, "--no-modal-weighting", "--vectors"
    assert cli("train", own, "-o", tmp_path / "model", *options, tmp_path / "v.txt").code == 0
    svm = Bundle.load(tmp_path / "model").svms.modals["must"]
    assert (len(svm.embedding), len(svm.context), svm.features.encoder, len(svm.vectors)) == (
        width,
        0,
        False,
        4,
    )
    assert evaluated(cli, own, "--model", tmp_path / "model")["accuracy"] == 1


def test_a_row_without_its_modal_is_named_and_the_rest_is_used(cli, own, tmp_path):
    own.write_text(OWN + "We must [[go]].\tguess\n")
    result = cli("train", own, "-o", tmp_path / "model")
    assert result.code == 3
    assert "own.txt, line 7: 'go' is not a modal" in result.err
    result = cli("evaluate", own, "--model", tmp_path / "model", "--json")
    assert (result.code, json.loads(result.out)["accuracy"]) == (3, pytest.approx(5 / 6))


def test_a_fine_sense_under_two_senses_is_refused(cli, tmp_path):
    (tmp_path / "a.csv").write_text("text,sense,fine_sense\nWe must.,a,x\nYou must.,b,x\n")
    result = cli("train", tmp_path / "a.csv", "-o", tmp_path / "model")
    assert result.code == 2
    assert "line 3: 'x' is a kind of 'b' here, but of 'a'" in result.err
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--fine-tune"], "needs --encoder"),
        (["--embedding", "av"], "need --features paper"),
        (["--validate-fca", "1"], "not '1'"),
        (["--attribute", "speaker"], "no column 'speaker'"),
        (["--model", "fast", "--features", "paper"], "add --fresh"),
        (["--model", "fast"], "line 1: 'Hard rule' is not a sense of the model"),
    ],
)
def test_bad_usage_gets_one_line(cli, own, tmp_path, options, message):
    result = cli("train", own, "-o", tmp_path / "model", *options)
    assert (result.code, result.err.count("\n")) == (2, 1)
    assert message in result.err


def test_a_sheet_adapts_the_shipped_model(cli, tmp_path):
    parties = ["Supplier", "Contractor", "Vendor", "Tenant", "Lender", "Agent"]
    duties = [" arrive tomorrow.", " be late.", " grow next year.", " probably lose money."]
    rows = [
        (f"The {party} ", "will", duty, "Deontic", "epistemic", 500) for party in parties for duty in duties
    ]
    rows += [
        (f"{what} ", "will", " rise.", "prediction", "epistemic", 500)
        for what in ("Prices", "Seas", "It") * 4
    ]
    assert cli("train", write_sheet(tmp_path / "sheet.csv", rows), "-o", tmp_path / "model").code == 0
    texts = ["The Buyer will arrive tomorrow.", "Costs will rise.", "She can swim."]
    before, after = (
        mscspark.label(texts, model=model)["sense"].to_pylist() for model in (None, str(tmp_path / "model"))
    )
    assert (before, after) == (["epistemic", "epistemic", "dynamic"], ["deontic", "epistemic", "dynamic"])
    assert Bundle.load(tmp_path / "model").card["adapted_from"]["fingerprint"] == Bundle.load().fingerprint


def test_a_sheet_is_scored_with_its_weights_and_a_look_alike_is_a_mistake(cli, tmp_path):
    rows = [
        ("You ", "must", " sign the form.", "obligation", "deontic", 90),
        ("It is a ", "must", " for all.", "none", "epistemic", 10),
        ("We ", "must", " go.", "", "deontic", 90),
    ]
    summary = evaluated(cli, write_sheet(tmp_path / "sheet.csv", rows))
    assert [summary[n] for n in ("items", "accuracy", "unweighted_accuracy")] == pytest.approx([2, 0.9, 0.5])


@pytest.mark.parametrize("drawn", ["deontic", "dynamic"])
def test_a_sheet_from_another_model_is_pointed_out(cli, tmp_path, drawn):
    sheet = write_sheet(tmp_path / "sheet.csv", [("You ", "must", " sign the form.", "deontic", drawn, 9)])
    assert ("name it with --model" in cli("evaluate", sheet).err) == (drawn == "dynamic")


def test_evaluate_prints_tables_and_compares_two_models(cli, tmp_path):
    cli("train", EXAMPLES, "-o", tmp_path / "model")
    text = cli("evaluate", EXAMPLES, "--against", tmp_path / "model").out
    for part in ("majority", "macro-F1", "fine sense", "genre", "Confusions", "FCA", "McNemar"):
        assert part in text
    summary = evaluated(
        cli, EXAMPLES, "--against", tmp_path / "model", "--where", "modal=can", "--by", "sense"
    )
    test, gain = summary["against"]["mcnemar"], summary["against"]["accuracy"] - summary["accuracy"]
    assert test["only_second"] - test["only_first"] == pytest.approx(gain * 25)
    assert sum(scores["items"] for scores in summary["by"]["sense"].values()) == summary["items"] == 25


def test_labels_of_another_inventory_are_refused(cli, own):
    result = cli("evaluate", own)
    assert result.code == 2
    assert "not the model's senses: deontic, dynamic, epistemic" in result.err


def test_only_the_public_scheme_counts_feasible_may_as_epistemic(cli, tmp_path):
    rows = "It may be written so.,dynamic,feasibility\nIt may rain.,epistemic,speculation\n"
    (tmp_path / "train.csv").write_text(
        "text,sense,fine_sense\n" + rows + "It can be done.,dynamic,feasibility\n"
    )
    cli("train", tmp_path / "train.csv", "-o", tmp_path / "model")
    (tmp_path / "public.txt").write_text("It may be written so.\tep\nIt can be done.\tdy\n")
    (tmp_path / "ours.txt").write_text("It may be written so.\tdynamic\n")
    summary = evaluated(cli, tmp_path / "public.txt", tmp_path / "ours.txt", "--model", tmp_path / "model")
    assert summary["accuracy"] == 1
