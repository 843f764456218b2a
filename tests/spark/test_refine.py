# ruff: noqa: F811
import pyarrow.compute as pc
import pytest

import mscspark
from mscspark.models.bundle import Bundle
from tests.spark.helpers import rows, write_jsonl
from tests.training.test_transformer import LABELLED, TEXTS, encoder  # noqa: F401


def test_workers_refine_doubtful_cases_with_the_drivers_second_model(
    cli, spark, encoder, tmp_path, monkeypatch
):
    assert cli("train", LABELLED, "-o", tmp_path / "model", "--encoder", encoder).code == 0
    fast, slow = (mscspark.label(TEXTS, model=model)["confidence"] for model in (None, tmp_path / "model"))
    load = Bundle.load
    monkeypatch.setattr(Bundle, "load", lambda name: load(tmp_path / "model" if name == "accurate" else name))
    file = write_jsonl(
        tmp_path / "a.jsonl", [{"id": f"{n:03}", "text": text} for n, text in enumerate(TEXTS)]
    )
    threshold = pc.mean(fast).as_py()
    assert cli("label", file, "-o", tmp_path / "out", "--refine-below", threshold).code == 0
    expected = pc.if_else(pc.less(fast, threshold), slow, fast).to_pylist()
    assert rows(tmp_path / "out")["occurrences"]["confidence"].to_pylist() == pytest.approx(
        expected, abs=1e-4
    )


def test_a_model_with_its_own_senses_is_refused_before_anything_is_written(cli, tmp_path):
    assert cli("train", LABELLED.with_name("root-train.csv"), "-o", tmp_path / "model").code == 0
    result = cli(
        "label", LABELLED, "-o", tmp_path / "out", "--model", tmp_path / "model", "--refine-below", 0.8
    )
    assert (result.code, "yours has its own" in result.err, (tmp_path / "out").exists()) == (2, True, False)
