import gzip
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mscspark.corpus import streams
from mscspark.corpus.readers import json as json_reader
from mscspark.corpus.readers import json_lines
from tests.corpus.helpers import jsonl, read, write

RECORDS = [
    {"id": n, "meta": {"genre": "news", "tags": ["a", "é"]}, "text": f"“You may {n}.”"} for n in range(3)
]
TEXTS = [record["text"] for record in RECORDS]


@pytest.fixture(params=["arrow", "python"])
def either_parser(request, monkeypatch):
    monkeypatch.setattr(json_lines, "_ARROW_BYTES", 0 if request.param == "arrow" else 1 << 30)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", jsonl(RECORDS)),
        ("a.jsonl", jsonl(RECORDS).replace("\n", "\r\n\r\n").encode("utf-16")),
        ("a.jsonl", jsonl(RECORDS).replace("\n", "\r").encode("cp1252")),
        ("a.jsonl", jsonl(RECORDS).replace("\n", " ")),
        ("a.jsonl", jsonl(RECORDS).replace('"text"', '"Text"', 1).strip()),
        ("a.json", jsonl(RECORDS)),
        ("a.txt", jsonl(RECORDS)),
        ("wiki_00", jsonl(RECORDS)),
        ("a.json", json.dumps(RECORDS)),
        ("a.json", json.dumps(RECORDS, indent=2)),
        ("a.json", json.dumps({"data": RECORDS})),
        ("a.json", json.dumps({"data": RECORDS}, indent=2)),
        ("a.json", "\n".join(json.dumps(record, indent=2) for record in RECORDS)),
    ],
    ids=lambda value: value if len(value) < 10 else "",
)
@pytest.mark.usefixtures("either_parser")
def test_each_layout_gives_the_same_documents(tmp_path, name, content):
    result = read(write(tmp_path, name, content))
    assert (result["text"], result["given_id"], result.skipped) == (TEXTS, ["0", "1", "2"], [])
    assert result["metadata"][0] == {"id": "0", "meta.genre": "news", "meta.tags": '["a", "é"]'}
    assert len(result.by_id()) == 3


@pytest.mark.usefixtures("either_parser")
def test_the_text_may_be_nested(tmp_path):
    path = write(tmp_path, "a.jsonl", jsonl([{"doc": {"body": "You may.", "n": 7}}]))
    result = read(path, text_column="doc.body", id_column="Doc.N")
    assert (result["text"], result["given_id"]) == (["You may."], ["7"])


@pytest.mark.usefixtures("either_parser")
def test_values_keep_their_spelling(tmp_path):
    record = {
        "id": 12345678901234567890123,
        "text": "a",
        "on": "2020-01-02",
        "at": {"t": "2020-01-02T03:04:05Z"},
    }
    result = read(write(tmp_path, "a.jsonl", jsonl([record])))
    assert result["metadata"] == [
        {"id": str(record["id"]), "on": "2020-01-02", "at.t": "2020-01-02T03:04:05Z"}
    ]


@pytest.mark.usefixtures("either_parser")
def test_an_object_whose_keys_are_data_stays_whole(tmp_path):
    counts = {f"w{n}": n for n in range(600)}
    result = read(write(tmp_path, "a.jsonl", jsonl([{"text": "a", "counts": counts}])))
    assert result["metadata"] == [{"counts": json.dumps(counts)}]


@pytest.mark.parametrize("shard_mb", [None, 0.02])
def test_thousands_of_field_names_lose_nothing_and_spare_other_files(tmp_path, shard_mb):
    records = [{"id": n, "text": "a", "votes": {f"user{n}": n}} for n in range(2500)]
    write(tmp_path, "a.jsonl", jsonl(records))
    write(tmp_path, "b.csv", "text,year\nb,1990\n")
    result = read(tmp_path, shard_mb=shard_mb)
    *rows, last = result["metadata"]
    assert (len(last) <= 1000, last["year"], result.skipped) == (True, 1990, [])
    for n, row in enumerate(rows):
        folded = json.loads(row.pop("meta_overflow") or "{}")
        assert {k: v for k, v in row.items() if v is not None} | folded == {"id": str(n), f"votes.user{n}": n}
    assert len(rows) == 2500


def test_large_metadata_counts_toward_a_batch(tmp_path):
    records = [{"text": "a", "page": "x" * 100_000}] * 100
    assert len(read(write(tmp_path, "a.json", json.dumps(records)), shard_mb=64).batches) > 2


BAD_LINES = [
    b'{"text": "cut', b"prose", b'{"text": null}', b'{"text": 5}', b'{"title": "x"}', b"7", b"null", b"[]",
    b'{"text": "\xff"}', b'{"text": "a", "x": ' + b"[" * 5000 + b"]" * 5000 + b"}",
]  # fmt: skip


@pytest.mark.parametrize("bad", BAD_LINES, ids=lambda line: repr(line[:16]))
@pytest.mark.usefixtures("either_parser")
def test_a_bad_line_costs_only_itself(tmp_path, bad):
    good = b'{"text": "You may."}\n'
    result = read(write(tmp_path, "a.jsonl", good + b"\n" + bad + b"\n" + good), encoding="utf-8")
    assert (result["record"], result.lines) == ([1, 4], [3])


@pytest.mark.usefixtures("either_parser")
def test_half_an_emoji_is_replaced(tmp_path):
    assert read(write(tmp_path, "a.jsonl", '{"text": "may \\ud83d"}\n'))["text"] == ["may \ufffd"]


@pytest.mark.parametrize("indent", [None, 2])
def test_an_array_is_read_on_after_damage_and_up_to_a_cut(tmp_path, indent):
    whole = json.dumps(RECORDS, indent=indent)
    damaged = read(write(tmp_path, "a.json", whole.replace('"id": 1,', '"id": 1')))
    assert (damaged["text"], damaged.lines) == (TEXTS[::2], [13 if indent else 1])
    cut = read(write(tmp_path, "a.json", whole[:-12]))
    assert (cut["text"], len(cut.skipped)) == (TEXTS[:2], 1)


def test_an_array_is_read_across_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "BLOCK_BYTES", 7)
    result = read(write(tmp_path, "a.json", json.dumps(RECORDS, indent=2)))
    assert (result["text"], result["record"], result.skipped) == (TEXTS, [2, 13, 24], [])


def test_a_very_long_record_is_read_like_any_other(tmp_path, monkeypatch):
    text = 'You "may" \\ é😀\n' * 90_000
    lines = [json.dumps({"a": {"n": 1}, "text": text}), '{"text": "b"}', json.dumps({"text": "c", "x": text})]
    path = write(tmp_path, "a.jsonl", "\n".join(lines))
    usual = read(path)
    monkeypatch.setattr(json_reader, "_LONG_BYTES", 1000)
    assert usual["text"] == [text, "b", "c"]
    assert read(path, shard_mb=0.5).documents == usual.documents


def test_a_record_past_the_limit_is_skipped(tmp_path):
    records = [{"text": "a"}, {"text": "may " * 400_000}, {"text": "b"}]
    for path in write(tmp_path, "a.jsonl", jsonl(records)), write(tmp_path, "a.json", json.dumps(records)):
        result = read(path, max_record_mb=1)
        assert result["text"] == ["a", "b"]
        assert "larger than 1 MB" in result.faults[0][1]


VALUES = st.sampled_from([None, 1, 2.5, True, "x", "007", "12", "2020-01-01", ["a"], [1, 2.5], {"k": 1}, ""])
LINES = st.one_of(
    st.fixed_dictionaries({"text": st.text(max_size=9)}, optional={"a": VALUES, "b": VALUES}).map(json.dumps),
    st.sampled_from(["", " ", '{"text": "cut']),
)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(lines=st.lists(LINES, max_size=12), end=st.sampled_from(["\n", "\r\n"]), packed=st.booleans())
def test_records_in_are_documents_and_skipped_however_the_file_is_shared(
    tmp_path_factory, lines, end, packed
):
    lines = ['{"text": "first"}', *lines]
    data = end.join(lines).encode()
    path = write(tmp_path_factory.mktemp("json"), "a.jsonl", gzip.compress(data) if packed else data)
    whole = read(path)
    assert sorted(whole["record"] + whole.lines) == [n for n, line in enumerate(lines, 1) if line.strip()]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_lines, "_ARROW_BYTES", 0)
        patch.setattr(streams, "BLOCK_BYTES", 50)
        shared = read(path, shard_mb=0.0003)
    assert shared.shards > 1
    assert (shared.by_id(), shared.lines) == (whole.by_id(), whole.lines)
