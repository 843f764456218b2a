import json
from contextlib import suppress

import pytest

from mscspark import storage
from mscspark.errors import UsageError
from mscspark.output import TABLES, Output
from mscspark.spark.folder import DONE, Folder

IDENTITY = {
    "release": "1",
    "settings": {"semi_modals": False},
    "model": "m",
    "files": {"a": [1, 2]},
    "shards": 1,
}


class Killed(BaseException):
    pass


def run(out, content, *, parts=1, overwrite=False, stop=False, **changes):
    """Stand in for the job, with files that say which run wrote them."""
    folder = Folder(str(out), IDENTITY | changes, overwrite)
    folder.check()
    with folder.claim() as (run_id, _):
        work = folder.work(run_id)
        if not folder.committed:
            files = {f"{t}/part-{n}-0.parquet": f"{work}/{t}{n}" for t in TABLES for n in range(parts)}
            for path in (*files.values(), f"{work}/{DONE}/0.json"):
                storage.write_bytes(path, content)
            if stop:
                return
            folder.commit({"format_version": 1, "id": run_id, "files": dict.fromkeys(TABLES, parts)}, files)
        folder.publish()


def contents(out):
    Output.open(out)
    return [file.read_bytes() for table in TABLES for file in (out / table).glob("*.parquet")]


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_a_kill_at_any_step_leaves_a_whole_run_or_one_that_resumes(tmp_path, monkeypatch):
    def locate(path, real=storage.locate):
        nonlocal steps
        if (steps := steps - 1) < 0:
            raise Killed
        return real(path)

    old, new, seen, steps = [b"old"] * 10, [b"new"] * 5, [], -1
    while steps < 0:
        out, steps = tmp_path / str(len(seen)), len(seen)
        run(out, b"old", parts=2)
        with monkeypatch.context() as patch, suppress(Killed):
            patch.setattr(storage, "locate", locate)
            run(out, b"new", overwrite=True)
        seen.append(contents(out) if (out / "run.json").exists() else None)
        # With no run.json, the new run must have been whole already.
        run(out, b"new" if seen[-1] else b"lost", overwrite=True)
        assert contents(out) == new
        assert {path.name for path in out.iterdir()} == {*TABLES, "run.json"}
    assert seen == [old] * seen.count(old) + [None] * seen.count(None) + [new] * seen.count(new)
    assert None in seen


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"settings": {"semi_modals": True}}, "--semi-modals was off and is now on"),
        ({"model": "other"}, "the model has changed"),
        ({"parser": "other"}, "the parser has changed"),
        ({"files": {"a": [1, 3]}}, "the input a has changed"),
        ({"files": {"a": [1, 2], "b": [1, 2]}}, "the input b is new"),
        ({"files": {}}, "the input a is gone"),
        ({"release": "2"}, "it was begun by mscspark 1"),
    ],
)
def test_another_run_is_refused_by_name_unless_it_overwrites(tmp_path, changes, named):
    run(tmp_path, b"first", stop=True)
    with pytest.raises(UsageError, match="unfinished"):
        Output.open(tmp_path)
    with pytest.raises(UsageError, match=f"cannot resume, as {named};"):
        run(tmp_path, b"second", **changes)
    run(tmp_path, b"second", overwrite=True, **changes)
    assert contents(tmp_path) == [b"second"] * 5


@pytest.mark.parametrize(
    ("mine", "overwrite", "message"),
    [
        ("notes.txt", False, "is not empty"),
        ("run.json", True, "not written by `mscspark label`"),
        ("documents", True, "documents is a file"),
        ("documents/mine.parquet", True, "mine.parquet is not from `label`"),
    ],
)
def test_a_refusal_changes_nothing(tmp_path, mine, overwrite, message):
    (tmp_path / mine).parent.mkdir(exist_ok=True)
    (tmp_path / mine).write_text("{}")
    before = snapshot(tmp_path)
    with pytest.raises(UsageError, match=message):
        run(tmp_path, b"new", overwrite=overwrite)
    assert snapshot(tmp_path) == before


def test_overwriting_must_be_asked_for_and_spares_other_files(tmp_path):
    run(tmp_path, b"old")
    mine = [tmp_path / "notes.txt", tmp_path / "occurrences/notes.txt"]
    for file in mine:
        file.write_text("mine")
    with pytest.raises(UsageError, match="already holds a finished run"):
        run(tmp_path, b"new")
    run(tmp_path, b"new", overwrite=True)
    assert contents(tmp_path) == [b"new"] * 5
    assert [file.read_text() for file in mine] == ["mine", "mine"]


def test_a_second_run_is_turned_away(tmp_path):
    with Folder(str(tmp_path), IDENTITY, False).claim():
        before = snapshot(tmp_path)
        with pytest.raises(UsageError, match="another run is writing"):
            run(tmp_path, b"second", overwrite=True, model="other")
        assert snapshot(tmp_path) == before


def test_a_folder_that_lost_a_file_or_is_too_new_does_not_open(tmp_path):
    run(tmp_path, b"old", parts=2)
    (tmp_path / "occurrences/part-1-0.parquet").unlink()
    with pytest.raises(UsageError, match="occurrences holds 1 files, but `label` wrote 2"):
        Output.open(tmp_path)
    (tmp_path / "run.json").write_text(json.dumps({"format_version": 2, "id": "", "files": {}}))
    with pytest.raises(UsageError, match="needs a later release"):
        Output.open(tmp_path)
