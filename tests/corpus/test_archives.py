import bz2
import gzip
import lzma
import random

import pyarrow as pa
import pytest

from mscspark.corpus import archives
from tests.corpus.helpers import jsonl, read, tarred, write, zipped

CODECS = {
    "gz": gzip.compress,
    "bz2": lambda data: bz2.compress(data, 1),
    "xz": lambda data: lzma.compress(data, preset=0),
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}
MEMBERS = {
    "news/a.txt": "You may.",
    "b.jsonl.gz": gzip.compress(b'{"text": "We must."}\n'),
    "c.png": b"\x89PNG",
}


def noise(size):
    return random.Random(size).randbytes(size // 2).hex()


@pytest.mark.parametrize("suffix", CODECS)
def test_every_part_of_a_compressed_file_is_read(tmp_path, suffix):
    data = b"".join(CODECS[suffix](part) for part in (b"id,text\n1,You may.\n", b"2,We must.\n"))
    assert read(write(tmp_path, f"a.csv.{suffix}", data))["text"] == ["You may.", "We must."]


@pytest.mark.parametrize("suffix", CODECS)
def test_a_cut_off_file_gives_what_came_before(tmp_path, suffix):
    data = CODECS[suffix](jsonl({"text": noise(1000 + n)} for n in range(500)).encode())
    result = read(write(tmp_path, f"a.jsonl.{suffix}", data[: len(data) * 4 // 5]), shard_mb=0.1)
    count = len(result.documents)
    assert count > 250
    assert sorted(result["record"]) == list(range(1, count + 1))
    assert [line for line, reason in result.faults if "cut off" in reason] == [count + 1]


def test_a_small_cut_off_gzip_loses_only_its_end(tmp_path):
    data = gzip.compress(jsonl({"text": noise(40 + 2 * n)} for n in range(20)).encode())
    assert read(write(tmp_path, "a.jsonl.gz", data[:-20]))["record"] == list(range(1, 20))


@pytest.mark.parametrize("shard_mb", [None, 0.0003])
@pytest.mark.parametrize(
    ("name", "data"),
    [("x.zip", zipped(MEMBERS)), ("x.tar", tarred(MEMBERS)), ("x.tgz", gzip.compress(tarred(MEMBERS)))],
    ids=["zip", "tar", "tgz"],
)
def test_each_member_is_a_document_or_skipped(tmp_path, name, data, shard_mb):
    result = read(write(tmp_path, name, data), shard_mb=shard_mb)
    texts = {doc_id: document["text"] for doc_id, document in result.by_id().items()}
    assert texts == {f"{name}/news/a.txt": "You may.", f"{name}/b.jsonl.gz#1": "We must."}
    assert [row["path"] for row in result.skipped] == [f"{tmp_path}/{name}/c.png"]


def test_members_of_one_name_stay_apart(tmp_path):
    result = read(write(tmp_path, "x.tar", tarred([("a.txt", "one"), ("a.txt", "two")])))
    assert result["doc_id"] == ["x.tar/a.txt", "x.tar/a.txt (copy 2)"]


@pytest.mark.parametrize("pack", [zipped, tarred, lambda members: gzip.compress(tarred(members))])
def test_a_cut_off_archive_gives_its_earlier_members(tmp_path, pack):
    members = {f"{n}.txt": noise(100_000 + 2 * n) for n in range(4)}
    data = pack(members)
    result = read(write(tmp_path, "x", data[: len(data) * 5 // 8]))
    assert result["text"][:2] == list(members.values())[:2]
    assert any(row["path"].endswith("/x") and "cut off" in row["reason"] for row in result.skipped)


@pytest.mark.parametrize("end", [1024, 1100])
def test_a_tar_cut_between_members_is_reported(tmp_path, end):
    result = read(write(tmp_path, "x.tar", tarred({"a.txt": "one", "b.txt": "two"})[:end]))
    assert (result["text"], len(result.skipped)) == (["one"], 1)


def test_nesting_has_a_limit(tmp_path):
    data = zipped({"a.txt": "You may."})
    for _ in range(archives.MAX_NESTING - 1):
        data = zipped({"x.zip": data})
    assert read(write(tmp_path, "x.zip", data))["text"] == ["You may."]
    assert "layers deep" in read(write(tmp_path, "x.zip", zipped({"x.zip": data}))).faults[0][1]


def test_expansion_has_a_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "EXPANSION_FLOOR", 1 << 20)
    bomb = b"a" * (8 << 20)
    write(tmp_path, "a.txt.bz2", CODECS["bz2"](bomb))
    write(tmp_path, "b.zip", zipped({"bomb.txt": bomb, "c.txt": "You may."}))
    result = read(tmp_path)
    assert result["text"] == ["You may."]
    assert ["expands" in reason for _, reason in result.faults] == [True, True]
