import datetime
import json
from collections import Counter

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import mscspark
from mscspark import schema
from mscspark.output import TABLES, Output
from mscspark.spark import counting
from tests.spark.helpers import (
    assert_equal,
    assert_same,
    keyed,
    ordered,
    prose,
    rows,
    worked_associations,
    write_jsonl,
)

pytestmark = pytest.mark.usefixtures("spark")


def by_id(table, texts):
    """`mscspark.label` of some texts, under their ids."""
    ids = pa.array(list(texts)).take(table["doc_id"].cast(pa.int64()))
    return ordered(table.set_column(0, "doc_id", ids))


def assert_labels(out, texts):
    assert_equal(rows(out)["occurrences"], by_id(mscspark.label(list(texts.values())), texts))


def test_the_job_gives_the_rows_of_the_python_api(corpus, clean_out):
    records = [json.loads(line) for file in corpus.iterdir() for line in file.read_text().splitlines()]
    assert_labels(clean_out, {record["id"]: record["text"] for record in records})


def test_the_tables_and_totals_agree(clean_out, clean):
    occurrences, words = clean["occurrences"].to_pylist(), clean["word_counts"].to_pylist()
    assert keyed(clean["associations"].to_pylist()) == worked_associations(occurrences, words)
    assert len({row["word"] for row in words}) == len(words)
    totals = Output.open(clean_out).run["totals"]
    assert (
        totals["words"] == sum(row["count"] for row in words) == sum(clean["documents"]["words"].to_pylist())
    )
    assert (totals["documents"], totals["modals"], totals["skipped"]) == (240, len(occurrences), 0)
    assert totals["senses"]["must"] == Counter(row["sense"] for row in occurrences if row["modal"] == "must")


def test_rows_do_not_depend_on_shards_lots_or_the_folders_name(cli, corpus, clean, tmp_path, monkeypatch):
    monkeypatch.setattr(counting, "LOT_ROWS", 1000)
    out = tmp_path / "out [1]: 100%"
    assert cli("label", corpus, "-o", out, "--shard-mb", 0.012).code == 0
    assert Output.open(out).run["totals"]["shards"] > 6
    assert_same(rows(out), clean)
    assert {path.name for path in out.iterdir()} == {*TABLES, "run.json"}
    assert {path.suffix for path in out.glob("*/*")} == {".parquet"}


@pytest.mark.parametrize("lot_rows", [1, 10_000])
def test_a_document_in_pieces_is_one_document(cli, tmp_path, monkeypatch, lot_rows):
    monkeypatch.setattr(counting, "LOT_ROWS", lot_rows)
    texts = {"long.txt": prose(1, 3000), "short.txt": prose(2, 5)}
    for name, text in texts.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    texts["named"] = prose(3, 5)
    write_jsonl(tmp_path / "a.jsonl", [{"id": "named", "text": texts["named"]}])
    (side := tmp_path / "side.csv").write_text("id,year\nnamed,1990\n")
    options = ["--shard-mb", 0.03, "--metadata", side, "--name-pattern", "{length}.txt"]
    result = cli("label", tmp_path, "-o", tmp_path / "out", *options)
    assert result.code == 0
    assert "--metadata has nothing for 2 documents, such as long.txt" in result.out
    assert "--name-pattern has nothing for 1 document, such as named" in result.out
    found = rows(tmp_path / "out")
    assert Output.open(tmp_path / "out").run["totals"]["shards"] > 3
    assert found["documents"]["doc_id"].to_pylist() == sorted(texts)
    assert sum(found["documents"]["words"].to_pylist()) == sum(found["word_counts"]["count"].to_pylist())
    assert_labels(tmp_path / "out", texts)


@pytest.mark.parametrize(
    ("ids", "lot_rows"), [("xxyz", 1000), ("xyzx", 1), (["x", None, "y", "0.jsonl#2"], 1000)]
)
def test_ids_that_repeat_anywhere_give_way_to_path_and_record(cli, tmp_path, monkeypatch, ids, lot_rows):
    monkeypatch.setattr(counting, "LOT_ROWS", lot_rows)
    texts = {f"{n // 2}.jsonl#{n % 2 + 1}": prose(n, 3 * n) for n in range(4)}
    records = [{"id": name, "text": text} for name, text in zip(ids, texts.values(), strict=True)]
    inputs = [write_jsonl(tmp_path / f"{n}.jsonl", records[2 * n : 2 * n + 2]) for n in range(2)]
    result = cli("label", *inputs, "-o", tmp_path / "out", "--shard-mb", 0.002)
    assert "ids repeat" in result.out
    documents = rows(tmp_path / "out")["documents"]
    assert (documents["doc_id"].to_pylist(), documents["id"].to_pylist()) == (list(texts), list(ids))
    assert_labels(tmp_path / "out", texts)


def test_metadata_has_one_schema(cli, spark, tmp_path):
    text, day = "You must go.", datetime.datetime(2001, 2, 3)
    write_jsonl(tmp_path / "a.jsonl", [{"id": "a", "text": text, "year": 1990, "size": None, "a.b c": 1}])
    write_jsonl(tmp_path / "b.jsonl", [{"id": "b", "text": text, "year": "unknown", "size": 7}])
    pq.write_table(pa.table({"text": [text], "day": [day]}), tmp_path / "c.parquet")
    (tmp_path / "d.txt").write_text(text)
    assert cli("label", tmp_path, "-o", tmp_path / "out", "--shard-mb", 0.001).code == 0
    assert len({pq.read_schema(file).to_string() for file in (tmp_path / "out/documents").iterdir()}) == 1
    found = spark.read.parquet(str(tmp_path / "out/documents")).orderBy("doc_id")
    assert [tuple(row) for row in found.select("doc_id", "year", "size", "day").collect()] == [
        ("a", "1990", None, None),
        ("b", "unknown", 7, None),
        ("c.parquet#1", None, None, day),
        ("d.txt", None, None, None),
    ]


@pytest.mark.parametrize(("content", "code"), [(b"No such verbs here.", 0), (b"\x89PNG\r\n\x1a\n\0\0\0", 3)])
def test_empty_tables_can_be_read(cli, spark, tmp_path, content, code):
    (tmp_path / "a.txt").write_bytes(content)
    assert cli("label", tmp_path / "a.txt", "-o", tmp_path / "out").code == code
    for table in TABLES:
        path, names = str(tmp_path / "out" / table), getattr(schema, table.upper()).names
        assert list(pd.read_parquet(path).columns[: len(names)]) == names
        assert spark.read.parquet(path).count() == len(pq.read_table(path))
    assert len(pq.read_table(tmp_path / "out/occurrences")) == 0


def test_an_unreadable_record_costs_only_itself(cli, tmp_path):
    (tmp_path / "a.jsonl").write_text('{"text": "You must go."}\n{"text": \n{"text": "We can swim."}\n')
    result = cli("label", tmp_path / "a.jsonl", "-o", tmp_path / "out")
    assert result.code == 3
    assert "2 modals in 6 words of 2 documents" in result.out
    assert "a.jsonl, record 2: " in result.err
    assert rows(tmp_path / "out")["skipped"]["record"].to_pylist() == [2]
