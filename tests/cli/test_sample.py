import csv
from collections import Counter

import numpy as np
import openpyxl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from mscspark.report.lowest import Lowest, luck
from mscspark.report.sheet import allocate
from mscspark.training.labelled import read_sheet
from tests.labelled_folder import clause, document, speeches, write_output


@pytest.fixture
def draw(cli, tmp_path):
    def run(out, *options):
        result = cli("sample", out, "-o", tmp_path / "sheet.csv", "--overwrite", *options)
        assert result.code == 0, result.err
        with (tmp_path / "sheet.csv").open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    return run


def test_a_sheet_depends_on_the_seed_alone(draw, tmp_path):
    out = write_output(tmp_path / "a", speeches())
    refiled = write_output(tmp_path / "b", speeches()[::-1], files=5)
    assert draw(out, "-n", 40) == draw(refiled, "-n", 40) != draw(out, "-n", 40, "--seed", 1)


def test_a_sheet_is_stratified_shuffled_and_blank(draw, tmp_path):
    rows = draw(write_output(tmp_path / "out", speeches()), "-n", 40)
    sizes = Counter(f"{c['modal']}/{c['sense']}" for entry in speeches() for c in entry["clauses"])
    assert len({(row["doc_id"], row["start"]) for row in rows}) == 40
    assert {row["stratum"]: int(row["stratum_size"]) for row in rows} == sizes
    assert len({row["stratum"] for row in rows[:8]}) > 2 and {row["reader_sense"] for row in rows} == {""}


def test_a_small_corpus_is_drawn_whole_but_for_modals_with_no_sense(cli, draw, tmp_path):
    lines = [clause("we", "can", "go", "dynamic"), clause("we", "ought", "go", None)]
    out = write_output(tmp_path / "out", [document("a", lines)])
    assert [row["modal"] for row in draw(out)] == ["can"]
    assert (
        "there is no ought with a sense"
        in cli("sample", out, "--modal", "ought", "-o", tmp_path / "o.csv").err
    )
    assert "add --overwrite" in cli("sample", out, "-o", tmp_path / "sheet.csv").err


def test_an_xlsx_sheet_is_read_back_once_filled_in(cli, tmp_path):
    cli("sample", write_output(tmp_path / "out", speeches()), "-n", 9, "-o", file := tmp_path / "sheet.xlsx")
    book = openpyxl.load_workbook(file)
    book.active["D3"] = "deontic"
    book.save(file)
    (row,) = read_sheet(str(file)).to_pylist()
    assert (row["reader_sense"], row["stratum_size"]) == ("deontic", book.active["J3"].value)


@settings(derandomize=True)
@given(st.lists(st.integers(1, 10_000), min_size=1, max_size=8), st.integers(1, 300))
def test_allocation(sizes, lines):
    quotas = list(allocate(dict(enumerate(sizes)), lines).values())
    assert sum(quotas) == min(lines, sum(sizes))
    least = 2 if lines >= 2 * len(sizes) else 0
    assert all(min(least, size) <= quota <= size for quota, size in zip(quotas, sizes, strict=True))


def test_allocation_follows_the_square_root():
    assert allocate({"a": 90_000, "b": 10_000}, 100) == {"a": 75, "b": 25}


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.tuples(st.sampled_from(["a", "b", "c", None]), st.integers(0, 9))), st.integers(1, 6))
def test_the_lowest_rows_do_not_depend_on_batches(rows, size):
    quotas = {("a",): 3, (None,): 1, ("b",): 0}
    lowest = Lowest(["kind"], quotas)
    table = pa.table({"kind": pa.array([kind for kind, _ in rows], pa.string()), "place": range(len(rows))})
    for start in range(0, len(rows), size):
        lowest.offer(
            table.slice(start, size), np.array([score for _, score in rows[start : start + size]], float)
        )
    for kind, found in lowest.by_kind().items():
        places = sorted((i for i, row in enumerate(rows) if row[:1] == kind), key=lambda i: rows[i][1])
        assert [row["place"] for row in found] == places[: quotas[kind]]


def test_luck_is_uniform_and_fresh_for_each_seed_on_regular_ids():
    count = np.arange(20_000)
    rows = pa.table(
        {"doc_id": (count // 100).astype(str), "start": count % 100, "corpus": ["a"] * len(count)}
    )
    one, other = luck(rows, 0, ["a"]), luck(rows, 1, ["a"])
    assert len(np.unique(np.append(one, other))) == 2 * len(count)
    assert stats.kstest(one, "uniform").pvalue > 0.01
    assert (
        max(abs(np.corrcoef(one, shifted)[0, 1]) for shifted in (other, np.roll(one, 1), np.roll(one, 100)))
        < 0.03
    )
