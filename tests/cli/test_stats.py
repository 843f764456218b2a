import csv
import json
import shutil

import pyarrow.parquet as pq
import pytest

from mscspark.spark.stats import corpus
from tests.labelled_folder import speeches, studied, write_output


@pytest.fixture
def out(tmp_path):
    return write_output(tmp_path / "out", speeches())


@pytest.mark.parametrize(
    ("by", "message"),
    [
        (["author"], "cannot group by author; the documents have doc_id, path, words, genre, year"),
        (["negated"], "it describes clauses, not documents"),
        (["year:0"], "give a positive width"),
        (["year:nan"], "give a positive width"),
        (["year:10", "YEAR"], "names year twice"),
        (["genre:10"], "cannot bin genre: it holds no numbers or dates"),
    ],
)
def test_bad_groupings(spark, cli, out, by, message):
    result = cli("stats", out, *(f"--by={text}" for text in by))
    assert result.code == 2 and message in result.err and result.err.count("\n") == 1


def test_a_failed_run_leaves_the_earlier_statistics(spark, cli, tmp_path, tmp_path_factory, monkeypatch):
    out = shutil.copytree(studied(tmp_path_factory), tmp_path / "speeches [1]")
    before = sorted(out.rglob("*"))
    monkeypatch.setattr(corpus, "MAX_GROUPS", 10)
    assert "over 10 groups" in cli("stats", out, "--by", "doc_id").err
    assert sorted(out.rglob("*")) == before
    assert cli("export", out, "--table", "trends", "-o", tmp_path / "trends.csv").code == 0


def test_outputs_that_do_not_add_are_refused(spark, cli, out, tmp_path):
    assert "give it once" in cli("stats", out, shutil.copytree(out, tmp_path / "copy")).err
    assert "differ in model" in cli("stats", out, write_output(tmp_path / "other", [], fingerprint="x")).err
    assert (
        "would count twice" in cli("stats", out, write_output(tmp_path / "again" / "out", speeches()[:1])).err
    )


def test_a_checked_sheet_corrects_the_shares_and_the_old_tables_go(spark, cli, tmp_path, tmp_path_factory):
    out, sheet = shutil.copytree(studied(tmp_path_factory), tmp_path / "out"), tmp_path / "sheet.csv"
    (out / "stats" / "keyness" / "notes.txt").write_text("mine")
    cli("sample", out, "-n", 60, "--modal", "must", "-o", sheet)
    with sheet.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    with sheet.open("w", encoding="cp1252", newline="") as file:
        writer = csv.DictWriter(file, rows[0], delimiter=";")
        writer.writeheader()
        writer.writerows([row | {"reader_sense": "Obligation "} for row in rows[:50]] + rows[50:])

    result = cli("stats", out, "--checked", sheet, "--no-document-counts")

    assert result.code == 0 and "corrected share" in result.out
    deontic, epistemic = pq.read_table(out / "stats" / "corrected_shares").to_pylist()
    assert (deontic["checked"], deontic["share"], epistemic["share"]) == (50, pytest.approx(1), 0)
    assert deontic["model_share"] < 0.8 < deontic["share_low"] < 1
    kept = {*json.loads((out / "stats" / "stats.json").read_text())["tables"], "stats.json", "keyness"}
    assert {path.name for path in (out / "stats").iterdir()} == kept and "trends" not in kept
    assert [path.name for path in (out / "stats" / "keyness").iterdir()] == ["notes.txt"]
    assert cli("report", out).code == 0 and '"corrected":{"columns":["modal"' in (
        out / "report.html"
    ).read_text("utf-8")
