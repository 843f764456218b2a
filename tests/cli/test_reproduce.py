import json

import pytest
from joblib import parallel_config

from mscspark.training import reproduce
from mscspark.training.search import VARIANTS

NOUNS = ["tenant", "clerk", "driver", "judge", "pilot", "nurse"]
RULES = [f"The {noun} must sign the form .\tde" for noun in NOUNS]
GUESSES = [f"That {noun} must have been tired .\tep" for noun in NOUNS]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(reproduce, "VARIANTS", {name: grid[-2:] for name, grid in VARIANTS.items()})
    experiments = [experiment._replace(files=experiment.files[:2]) for experiment in reproduce.EXPERIMENTS]
    monkeypatch.setattr(reproduce, "EXPERIMENTS", experiments)
    parts = {
        "train": RULES[:5] * 2 + GUESSES[:5],
        "test": [RULES[5], GUESSES[5], "No modal here .\tde", GUESSES[5]],
    }
    for part, lines in parts.items():
        (tmp_path / part).mkdir()
        for name in (name for experiment in experiments for name in experiment.files):
            (tmp_path / part / f"must_{name}.txt").write_text("\n".join(lines))
    with parallel_config("sequential"):
        yield tmp_path


def test_each_table_pools_its_folds_and_sets_ours_beside_the_papers(cli, folder):
    tables = json.loads(cli("reproduce", folder, "--modal", "must", "--json").out)
    assert [table["rows"]["must"]["items"] for table in tables] == [8, 8, 4]
    row = tables[0]["rows"]["all"]
    assert row["ours"] == dict.fromkeys([*VARIANTS, "FCA", "default"], 100) | {"MFS": 50, "RS": 50}
    assert row["published"]["ex'"] == pytest.approx(94.3)
    assert row["mcnemar"]["ex'"] == {
        "only_first": 0,
        "only_second": 0,
        "p": 1,
        "against": "SF",
        "better": False,
    }
    lines = [line.split() for line in cli("reproduce", folder, "--modal", "must").out.splitlines()]
    assert (lines[2][:4], lines[3][:3]) == (["must", "8", "paper", "94.3"], ["ours", "50.0", "100.0"])


def test_a_missing_file_is_named(cli, folder):
    result = cli("reproduce", folder)
    assert result.code == 2
    assert "can_unbalance_classifier1_fold1.txt: no such file" in result.err
