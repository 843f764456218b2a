import json
import sys
from pathlib import Path

import numpy as np

from mscspark.models.bundle import Bundle
from mscspark.models.svm import Inventory
from mscspark.training import assemble
from mscspark.training.calibration import share_shift

EXAMPLES = Path(__file__).parents[2] / "examples/labelled.jsonl"


def test_the_shift_brings_a_rare_senses_count_near_its_share():
    rare = np.random.default_rng(0).beta(0.3, 2, 5000)
    chances = np.column_stack([1 - rare, rare])
    shift = share_shift(Inventory({"a": "a", "b": "b"}), chances, chances)
    before, after = ((chances * odds).argmax(axis=1).mean() for odds in (1, np.exp(shift)))
    assert before < after < rare.mean()
    assert rare.mean() - after < (rare.mean() - before) * 0.7


def test_the_recipe_calibrates_on_the_teacher(tmp_path, monkeypatch):
    shipped, rows = Bundle.load(), [json.loads(line) for line in EXAMPLES.read_text().splitlines()]
    (tmp_path / "encoder.onnx").write_bytes(shipped.encoder)
    (tmp_path / "lexicon.parquet").write_bytes(shipped.lexicon)
    (tmp_path / "vectors.bin").write_text("the 1 0\nbe 0 1\n")
    senses = sorted({row["fine_sense"] for row in rows})
    doubtful = {"probabilities": dict.fromkeys(senses, 1)}
    for name, extra in (("train", {}), ("dev", {"stratum": "random"}), ("teacher", doubtful)):
        (tmp_path / f"{name}.jsonl").write_text("".join(json.dumps(row | extra) + "\n" for row in rows))

    def build(*options):
        monkeypatch.setattr(
            sys, "argv", ["assemble", *map(str, [tmp_path, tmp_path, "-o", tmp_path, *options])]
        )
        assemble.main()
        return Bundle.load(tmp_path / "fast")

    fast, taught = build(), build("--teacher", tmp_path / "teacher.jsonl")
    sure, unsure = (np.abs(bundle.svms.modals["can"].context).sum() for bundle in (fast, taught))
    assert unsure < sure / 3
