import gzip
import os

import pytest
from pyarrow import fs

from mscspark import corpus, storage
from mscspark.corpus import files
from mscspark.corpus.items import SYSTEM_FILE
from mscspark.errors import UsageError
from mscspark.settings import Reading
from tests.corpus.helpers import jsonl, read, write


def test_every_name_is_read_once_whatever_it_holds(tmp_path):
    names = [
        "_a.txt",
        ".b.txt",
        "c d.txt",
        "e:f.txt",
        "g[1].txt",
        "g1.txt",
        "café.txt",
        "k=v/h.txt",
        "i%20.txt",
    ]
    for name in names:
        write(tmp_path, name, name)
    (tmp_path / "a link.txt").symlink_to("g1.txt")
    (tmp_path / "k=v/loop").symlink_to(tmp_path)
    result = read(tmp_path, tmp_path / "g1.txt", tmp_path / "k=v/../café.txt")
    assert result["doc_id"] == result["text"] == sorted(names)
    assert not result.skipped
    assert read(tmp_path / "g[1].txt")["text"] == ["g[1].txt"]
    assert read(tmp_path / "g*.txt")["text"] == ["g1.txt", "g[1].txt"]


def test_a_name_that_is_not_utf8_is_read(tmp_path):
    write(tmp_path, os.fsdecode(b"caf\xe9.txt"), "You may.")
    assert read(tmp_path)["doc_id"] == ["caf\\xe9.txt"]


def test_what_is_not_text_is_skipped_by_name(tmp_path):
    write(tmp_path, "a.txt", "You may.")
    write(tmp_path, "b.pdf", "%PDF-1.4 you may")
    write(tmp_path, "c.txt", bytes(range(256)) * 9)
    write(tmp_path, ".git/config", "x")
    (tmp_path / "d.txt").symlink_to("nowhere")
    os.mkfifo(tmp_path / "e.txt")
    result = read(tmp_path)
    assert result["doc_id"] == ["a.txt"]
    assert [row["path"] for row in result.skipped] == [
        str(tmp_path / name) for name in (".git", "b.pdf", "c.txt", "d.txt", "e.txt")
    ]


@pytest.mark.parametrize("name", ["Desktop.ini", ".DS_Store", "._a.txt", "~$a.xlsx"])
def test_the_systems_own_files_are_not_documents_in_any_format(tmp_path, name):
    write(tmp_path, name, "[.ShellClassInfo]\r\n".encode("utf-16"))
    assert read(tmp_path).faults == read(tmp_path, format="text").faults == [(None, SYSTEM_FILE)]


@pytest.mark.parametrize("pattern", ["*/a.txt", "**/a.txt", "x/**/*.txt", "*/*"])
def test_a_pattern_names_the_same_files_on_a_server_as_on_a_disk(tmp_path, monkeypatch, pattern):
    for name in ("a.txt", "x/a.txt", "x/b.csv", "x/y/a.txt"):
        write(tmp_path, name, "text\nYou may.")
    local = files.list_files([tmp_path / pattern], [])
    monkeypatch.setattr(storage, "is_remote", lambda path: True)
    monkeypatch.setattr(storage, "locate", lambda path: (fs.LocalFileSystem(), str(path)))
    remote = files.list_files([tmp_path / pattern], [])
    assert [file.location for file in remote[0]] == [file.location for file in local[0]]


def test_the_output_folder_and_sparks_markers_are_not_input(tmp_path):
    for name, text in {
        "a.txt": "You may.",
        "out/b.txt": "b",
        "outer.txt": "c",
        "_SUCCESS": "",
        ".a.txt.crc": "x",
    }.items():
        write(tmp_path, name, text)
    result = read(tmp_path, exclude=[tmp_path / "out"])
    assert (result["doc_id"], result.skipped) == (["a.txt", "outer.txt"], [])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"text_column": "speech"}, "no column 'speech' .its columns: id, text"),
        ({"id_column": "key"}, "no column 'key'"),
        ({"format": "docx"}, "not a known format"),
        ({"encoding": "klingon"}, "not a known text encoding"),
        ({"encoding": "zlib"}, "not a known text encoding"),
        ({"max_record_mb": 5000}, "from 1 to 1024"),
        ({"metadata": "absent.csv"}, "absent.csv: no such file"),
        ({"metadata_key": "file"}, "needs a side table"),
        ({"name_pattern": "w_{year}.txt"}, "matches no file"),
        ({"name_pattern": "{year.txt"}, "fields"),
    ],
)
def test_bad_settings_are_refused_at_once(tmp_path, settings, message):
    write(tmp_path, "a.jsonl.gz", gzip.compress(jsonl([{"id": 1, "text": "You may."}]).encode()))
    with pytest.raises(UsageError, match=message):
        corpus.plan([tmp_path], Reading(**settings))


def test_a_missing_or_empty_input_is_refused(tmp_path):
    with pytest.raises(UsageError, match="absent: no such file"):
        read(tmp_path / "absent")
    with pytest.raises(UsageError, match="holds no files"):
        read(tmp_path)


def test_a_table_without_text_is_refused_alone_but_skipped_among_texts(tmp_path):
    write(tmp_path, "list.csv", "name,year\na,1990\n")
    with pytest.raises(UsageError, match=r"list\.csv: has no column 'text' .its columns: name, year"):
        read(tmp_path)
    write(tmp_path, "a.txt", "You may.")
    result = read(tmp_path)
    assert (result["text"], len(result.skipped)) == (["You may."], 1)


def test_a_plan_depends_on_the_files_alone_and_notices_a_change(tmp_path):
    paths = [write(tmp_path, f"{number}.txt", "You may. " * 500) for number in range(30)]
    reading = Reading(shard_mb=0.02)
    first = corpus.plan(paths, reading)
    assert first == corpus.plan(paths[::-1], reading) == corpus.plan([tmp_path], reading)
    assert [shard.index for shard in first.shards] == list(range(10))
    paths[3].write_text("You must.")
    changed = corpus.plan(paths, reading).fingerprint.items() - first.fingerprint.items()
    assert [name for name, _ in changed] == [str(paths[3])]


def test_a_span_is_not_read_before_it_has_its_position(tmp_path):
    reading = Reading(shard_mb=0.01)
    plan = corpus.plan([write(tmp_path, "a.txt", "You may. " * 5000)], reading)
    with pytest.raises(ValueError, match="position"):
        list(corpus.read(plan.shards[1], reading))


def test_a_preview_shows_what_a_run_would_use(tmp_path):
    write(tmp_path, "a.csv", "ID;Year;Content\nx;1990;You may.\n")
    write(tmp_path, "b.png", b"\x89PNG")
    write(tmp_path, "wiki_00", jsonl([{"text": "We must."}]))
    shown = corpus.preview(corpus.plan([tmp_path], Reading()), Reading())
    assert shown.formats == {"csv": 1, "skipped": 1, "json": 1}
    assert (shown.text_column, shown.id_column, shown.doc_id, shown.text) == (
        "Content",
        "ID",
        "x",
        "You may.",
    )
    assert shown.metadata == {"ID": "x", "Year": 1990}
    assert [path for path, _, _ in shown.skipped] == [str(tmp_path / "b.png")]
