import csv
import datetime
import json
import re
import shutil
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mscspark.report import writers
from mscspark.report.cells import guard
from tests.labelled_folder import clause, document, speeches, write_output

FORMULAS = ["=1+1", "+x", "-- and", "@SUM(A1)", "\t=A1", " -5", "'=A1"]


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return write_output(tmp_path_factory.mktemp("export") / "out", speeches(), files=3)


@pytest.fixture
def awkward(tmp_path):
    lines = [clause("we", "will", "go", None, left=text, form="'ll", right='"é",\n😀') for text in FORMULAS]
    metadata = {
        "=title": "=A1",
        "tweet": 2**60 + 1,
        "day": datetime.date(1789, 4, 30),
        "tags": ["a"],
        "score": -1.5,
    }
    return write_output(tmp_path / "out", [document("007", lines, **metadata)])


@pytest.fixture
def export(cli, tmp_path):
    def run(*arguments):
        file = tmp_path / "rows.jsonl"
        result = cli("export", *arguments, "-o", file, "--overwrite")
        assert result.code == 0, result.err
        return [json.loads(line) for line in file.read_text("utf-8").splitlines()]

    return run


def test_the_concordance_has_each_occurrence_with_its_metadata(export, out):
    rows, documents = export(out), {entry["doc_id"]: entry for entry in speeches()}
    assert len(rows) == sum(len(entry["clauses"]) for entry in documents.values())
    assert list(rows[0])[:5] == ["left", "form", "right", "modal", "sense"]
    assert all(documents[row["doc_id"]]["metadata"].items() <= row.items() for row in rows)
    assert {row["confidence"] for row in rows} == {0.5, 0.9, 0.99}


@pytest.mark.parametrize(
    ("options", "wanted"),
    [
        ("--modal MUST --sense deontic", lambda r: (r["modal"], r["sense"]) == ("must", "deontic")),
        ("--sense ability --sense epistemic", lambda r: r["sense"] != "deontic"),
        ("--min-confidence 0.9", lambda r: r["confidence"] >= 0.9),
        ("--where Year>=1950 --where year<1980", lambda r: 1950 <= (r["year"] or 0) < 1980),
        ("--where genre=law --where genre=news", lambda r: r["genre"] in ("law", "news")),
        ("--where genre!=law --where negated=true", lambda r: r["genre"] != "law" and r["negated"]),
        ("--where year=", lambda r: r["year"] is None),
    ],
)
def test_filters(export, out, options, wanted):
    everything, found = export(out), export(out, *options.split())
    assert found == [row for row in everything if wanted(row)] and 0 < len(found) < len(everything)


@pytest.fixture
def dated(tmp_path):
    columns = {
        "year": ["987", "1900", "n.d."],
        "day": [datetime.date(year, 3, 1) for year in (1999, 2020, 2021)],
        "at": [datetime.datetime(2020, 3, 1, hour) for hour in (9, 11, 8)],
        "price": [Decimal("1.25"), Decimal("1.50"), None],
        "typed": ["1789-01-20", "20/01/1789", None],
        "spelt": [None, "January 20, 1789", "n.d."],
    }
    rows = zip("abc", pa.table(columns).to_pylist(), strict=True)
    line = clause("we", "can", "go", "dynamic")
    return write_output(tmp_path / "out", [document(name, [line], **row) for name, row in rows])


def test_text_dates_and_decimals_compare_by_what_they_mean(export, dated):
    for condition in ("year>1000", "day=2020-03", "day=2020", "at>=2020-03-01T10:00", "price=1.5"):
        assert [row["doc_id"] for row in export(dated, "--where", condition)] == ["b"]


@pytest.mark.parametrize("condition", ["typed>=1900", "typed<1900-01-01", "spelt>1900-01", "day>=1.3.2020"])
def test_dates_are_never_ordered_by_their_day(cli, dated, tmp_path, condition):
    result = cli("export", dated, "--where", condition, "-o", tmp_path / "rows.csv")
    assert result.code == 2 and "as 1789-01-20" in result.err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--modal musst", "no modal is called 'musst'"),
        ("--sense root", "no sense is called 'root'"),
        ("--where author=me", "no column is called 'author'"),
        ("--where year>soon", "'soon' is not one"),
        ("--where year", "write COLUMN=VALUE"),
        ("--table count", "no table is called 'count'"),
        ("--table counts", "first run `mscspark stats`"),
        ("--table documents --sense deontic", "no column is called 'sense'"),
        ("--table documents --sense obligation", "no sense is called 'obligation'"),
        ("--where genre=lwa", "no row meets the conditions"),
        ("--where genre>=01/01/1900", "cannot order genre by '01/01/1900'"),
    ],
)
def test_bad_options_write_nothing(cli, out, tmp_path, options, message):
    result = cli("export", out, "-o", tmp_path / "rows.csv", *options.split())
    assert result.code == 2 and message in result.err and not list(tmp_path.iterdir())


def test_a_file_is_replaced_only_when_asked(cli, out, tmp_path):
    (file := tmp_path / "mine.csv").write_text("mine")
    assert "add --overwrite" in cli("export", out, "-o", file).err and file.read_text() == "mine"
    assert "must end in .csv or .xlsx or .jsonl" in cli("export", out, "-o", tmp_path / "rows.xls").err
    assert cli("export", out, "-o", file, "--overwrite", "--table", "skipped").out.startswith("Wrote 0 rows")
    assert file.read_text("utf-8-sig").startswith('"path","record"')


def test_a_modal_that_was_not_looked_for_or_a_damaged_table_is_named(cli, out, tmp_path):
    assert "--semi-modals" in cli("export", out, "--modal", "have to", "-o", tmp_path / "a.csv").err
    copy = shutil.copytree(out, tmp_path / "copy")
    for name in ("occurrences/part-00002.parquet", "documents/part-00000.parquet"):
        (copy / name).write_bytes((copy / name).read_bytes()[:100])
        result = cli("export", copy, "-o", tmp_path / "a.csv")
        assert result.code == 2 and name in result.err and list(tmp_path.iterdir()) == [copy]


def test_csv_opens_as_text(cli, awkward, tmp_path):
    cli("export", awkward, "-o", file := tmp_path / "new" / "rows.csv")
    assert file.read_bytes().startswith(b"\xef\xbb\xbf")
    with file.open(encoding="utf-8-sig", newline="") as opened:
        rows = list(csv.DictReader(opened))
    assert [row["left"] for row in rows] == [f"'{text}" for text in FORMULAS]
    expected = {
        "form": "'ll",
        "right": '"é",\n😀',
        "'=title": "'=A1",
        "score": "-1.5",
        "tags": '["a"]',
        "sense": "",
    }
    assert expected.items() <= rows[0].items()


@settings(derandomize=True)
@given(st.text("=+-@' \t\nab", max_size=5))
def test_the_guard_leaves_no_formula_and_comes_off_exactly(text):
    (guarded,) = guard(pa.array([text])).to_pylist()
    assert not guarded.lstrip().startswith(tuple("=+-@"))
    assert re.sub(r"^'(?=['\s]*[=+\-@])", "", guarded) == text


def test_xlsx_keeps_text_and_long_numbers_and_spills_to_further_sheets(cli, awkward, tmp_path, monkeypatch):
    monkeypatch.setattr(writers, "SHEET_ROWS", 5)
    cli("export", awkward, "-o", file := tmp_path / "rows.xlsx")
    sheets = [list(sheet.rows) for sheet in openpyxl.load_workbook(file)]
    assert [len(sheet) for sheet in sheets] == [5, 4]
    assert not any(cell.data_type == "f" for sheet in sheets for row in sheet for cell in row)
    rows = [
        {name.value: cell.value for name, cell in zip(s[0], row, strict=True)}
        for s in sheets
        for row in s[1:]
    ]
    assert [row["left"] for row in rows] == FORMULAS
    expected = {
        "doc_id": "007",
        "tweet": str(2**60 + 1),
        "day": "1789-04-30",
        "confidence": 0.9,
        "negated": False,
    }
    assert expected.items() <= rows[0].items()


def test_xlsx_refuses_to_cut_a_cell(cli, tmp_path):
    out = write_output(
        tmp_path / "out", [document("a", [clause("we", "can", "go", "dynamic")], note="😀" * 20_000)]
    )
    assert "note has text longer than an Excel cell" in cli("export", out, "-o", tmp_path / "rows.xlsx").err
    assert list(tmp_path.iterdir()) == [out]


def test_a_document_cut_across_files_finds_its_metadata(export, out, tmp_path):
    cut = shutil.copytree(out, tmp_path / "out")
    first, _, last = sorted((cut / "occurrences").iterdir())
    rows = pq.read_table(first)
    pq.write_table(rows[:-1], first)
    pq.write_table(pa.concat_tables([rows[-1:], pq.read_table(last)]), last)
    assert sorted(map(str, export(cut))) == sorted(map(str, export(out)))


def test_outputs_with_different_metadata_export_together(export, tmp_path):
    line = [clause("we", "can", "go", "dynamic")]
    old = write_output(tmp_path / "old", [document("1", line, year=1900, corpus="x")])
    new = write_output(tmp_path / "new", [document("1", line, Year="n.d.", genre="law")])
    found = [(row["corpus"], row["doc_corpus"], row["year"], row["genre"]) for row in export(old, new)]
    assert found == [("old", "x", "1900", None), ("new", None, "n.d.", "law")]
