"""Parquet and xlsx as corpora, and small tables of any format."""

import gzip
from datetime import UTC, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from mscspark.corpus import read_table, read_text
from mscspark.errors import InputError, UsageError
from tests.corpus.helpers import jsonl, read, workbook, write, zipped


@pytest.mark.parametrize("group", [7, 1000])
def test_parquet_is_the_same_however_it_is_shared(tmp_path, group):
    texts = [None if n == 9 else f"You may {n}." for n in range(100)]
    path = tmp_path / "a.parquet"
    pq.write_table(pa.table({"doc": [{"text": text, "n": n} for n, text in enumerate(texts)]}), path, group)
    whole, shared = (read(path, text_column="doc.text", shard_mb=size) for size in (None, 0.001))
    assert shared.shards > 1
    assert (whole["text"], whole.lines) == ([text for text in texts if text], [10])
    assert (shared.by_id(), shared.lines) == (whole.by_id(), whole.lines)


def test_parquet_types_become_plain_ones(tmp_path):
    when = datetime(2020, 1, 2, tzinfo=UTC)
    columns = {
        "text": pa.array([b"You may.", b"\xff"], pa.large_binary()),
        "genre": pa.array(["news", "law"]).dictionary_encode(),
        "small": pa.array([1, 2], pa.uint8()),
        "price": [Decimal("1.50"), None],
        "when": pa.array([when, when], pa.timestamp("ns", "Europe/Paris")),
        "tags": [["a"], []],
        "picture": [b"\0", b"\1"],
    }
    pq.write_table(pa.table(columns), tmp_path / "a.parquet")
    write(tmp_path, "b.zip", zipped({"part-0": (tmp_path / "a.parquet").read_bytes()}))
    assert read(tmp_path / "b.zip")["text"] == ["You may."]
    result = read(tmp_path / "a.parquet")
    assert result["metadata"] == [
        {"genre": "news", "small": 1, "price": "1.50", "when": when, "tags": '["a"]'}
    ]
    assert result.lines == [2]


@pytest.mark.parametrize(
    ("ids", "spelled"),
    [
        (pa.array([12345678901.0, float("nan"), 1.5]), ["12345678901", None, "1.5"]),
        (pa.array([bytes(16)], pa.uuid()), ["00000000-0000-0000-0000-000000000000"]),
    ],
)
def test_ids_of_other_types_are_spelled_as_people_write_them(tmp_path, ids, spelled):
    pq.write_table(pa.table({"id": ids, "text": ["a"] * len(ids)}), tmp_path / "a.parquet")
    assert read(tmp_path)["given_id"] == spelled


@pytest.mark.parametrize(
    "recast",
    [
        lambda cells: cells.cast(pa.large_string()),
        lambda cells: cells.dictionary_encode(),
        lambda cells: pa.ListArray.from_arrays([0, 1, 2], cells),
    ],
)
def test_metadata_that_is_not_utf8_costs_only_its_row(tmp_path, recast):
    cells = pa.array([b"\xff", b"x"]).view(pa.string())
    pq.write_table(pa.table({"text": ["a", "b"], "note": recast(cells)}), tmp_path / "a.parquet")
    result = read(tmp_path)
    assert (result["text"], result.lines) == (["b"], [1])


def test_a_damaged_row_group_costs_only_its_rows(tmp_path):
    path = tmp_path / "a.parquet"
    pq.write_table(pa.table({"text": [f"You may {n}." for n in range(30)]}), path, 10, use_dictionary=False)
    start = pq.read_metadata(path).row_group(1).column(0).data_page_offset
    data = path.read_bytes()
    path.write_bytes(data[:start] + b"\xff" * 30 + data[start + 30 :])
    result = read(path)
    assert result["record"] == [*range(1, 11), *range(21, 31)]
    assert result.faults[0][1].startswith("rows 11 to 20")


def test_a_column_of_numbers_is_not_text(tmp_path):
    pq.write_table(pa.table({"text": [1]}), tmp_path / "a.parquet")
    assert "holds int64, not text" in read(tmp_path).faults[0][1]


def test_every_sheet_of_a_workbook_is_read_or_reported(tmp_path):
    first = [
        ["Speeches"],
        [],
        ["ID", "Text", "On"],
        [1.0, "You may.", datetime(2020, 1, 2)],
        [],
        [2, "We must."],
    ]
    result = read(
        workbook(tmp_path / "a.xlsx", A=first, B=[["id", "text"], [3, "Go."]], Notes=[["x"]], Empty=[])
    )
    assert (result["text"], result["record"]) == (["You may.", "We must.", "Go."], [4, 6, 2])
    assert result["metadata"][0] == {"sheet": "A", "ID": "1", "On": "2020-01-02"}
    assert [reason.split(" has")[0] for _, reason in result.faults] == ["its sheet 'Notes'"]


def test_a_small_table_keeps_its_cells_and_lines(tmp_path):
    text = " You\r\nmay. "
    row = {"text": text, "sense": "007"}
    for path, line in [
        (
            write(
                tmp_path, "a.csv", f'My items\r\n\r\nText; SENSE\r\n"{text}";007\r\n;\r\n'.encode("utf-16")
            ),
            4,
        ),
        (write(tmp_path, "a.jsonl.gz", gzip.compress(b"\n" + jsonl([row]).encode())), 2),
    ]:
        table = read_table(path, expect=["text", "sense"])
        assert (table.columns, table.rows) == (["text", "sense"], [(line, row)])
    sheet = workbook(
        tmp_path / "a.xlsx", Help=[["Fill in"]], Items=[["Title"], ["Text", "start"], [" a ", 4]]
    )
    assert read_table(sheet, expect=["text"]).rows == [(3, {"text": " a ", "start": "4"})]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", 'a,b\n1,2\n3,"x\n', "a.csv, line 3: has a quote that is not closed"),
        ("a.jsonl", '{"a": 1}\n{"a"\n', "a.jsonl, line 2: is not valid JSON"),
        ("a.csv.gz", gzip.compress(b"a,b\n1,2\n")[:-4], "cut off"),
        ("a.csv", "", "a.csv: is empty"),
        ("a.xlsx", "a,b\n", "is not an xlsx workbook"),
        ("a.html", "<p>", "is not a table"),
    ],
    ids=lambda _: "",
)
def test_damage_to_a_small_table_is_an_error(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read_table(write(tmp_path, name, content))


def test_a_small_text_is_decoded_as_a_corpus_is(tmp_path):
    assert read_text(write(tmp_path, "a.txt", "café\r\n".encode("cp1252"))) == "café\n"
    with pytest.raises(UsageError, match="No such file"):
        read_text(tmp_path / "absent.txt")
