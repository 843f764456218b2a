import pytest
from pyarrow import fs

from mscspark import storage
from mscspark.errors import MscsparkError, UsageError
from mscspark.models.bundle import Bundle
from mscspark.output import TABLES, Output
from mscspark.settings import Reading
from mscspark.spark import lock
from mscspark.spark.job import Request, prepare
from tests.spark.helpers import assert_same, rows
from tests.spark.test_resume import Interrupted, stop_before_counting


def test_input_output_and_model_on_s3_with_a_resume_and_an_overwrite(cli, s3, clean):
    out = "s3a://corpus/out [1]"
    Bundle.load().save(f"{s3}/model")
    with prepare(Request([f"{s3}/in"], out, Reading(shard_mb=0.03))) as job, pytest.raises(Interrupted):
        job.run(stop_before_counting)
    # From here on, only Spark's settings know the endpoint and keys.
    storage.configure_s3({"endpoint": "http://127.0.0.1:9"})
    result = cli("label", f"{s3}/in", "-o", out, "--shard-mb", 0.03, "--model", f"{s3}/model")
    assert (result.code, result.err) == (0, "")
    assert "Resumed: 6 of 6" in result.out
    assert_same(rows(out), clean, ignore=["path"])
    assert b"dummy" not in storage.read_bytes(f"{out}/run.json")

    storage.write_bytes(f"{out}/notes.txt", b"mine")
    assert cli("label", f"{s3}/in/0.jsonl", "-o", out, "--overwrite").code == 0
    assert len(Output.open(out).table("documents")) == 40
    filesystem, root = storage.locate(out)
    files = [
        info.path for info in filesystem.get_file_info(fs.FileSelector(root, recursive=True)) if info.is_file
    ]
    assert {path.split("/")[2] for path in files} == {*TABLES, "run.json", "notes.txt"}

    storage.configure_s3({"endpoint": "http://127.0.0.1:9"})
    assert cli("report", out).code == 0
    assert storage.exists(f"{out}/report.html")


def test_a_wrong_key_is_one_line_without_the_key(cli, spark, s3, tmp_path):
    spark.sparkContext._jsc.hadoopConfiguration().set("fs.s3a.secret.key", "dummy-wrong")
    result = cli("label", f"{s3}/in", "-o", tmp_path)
    assert (result.code, result.err.count("\n")) == (2, 1)
    assert f"{s3}/in" in result.err
    assert "dummy" not in result.err


def test_a_lease_stops_a_second_run_but_not_the_heir_of_a_dead_one(s3, monkeypatch):
    monkeypatch.setattr(lock, "BEAT_SECONDS", 0.3)
    path = f"{s3}/leased/lock"
    storage.write_bytes(path, b"left by a killed run")
    with lock.hold(path, "out") as check:
        with pytest.raises(UsageError, match="another run is writing"), lock.hold(path, "out"):
            pass
        check()
    assert not storage.exists(path)


def test_a_run_that_lost_its_lease_stops_and_leaves_the_winners(s3):
    with lock.hold(f"{s3}/lost/lock", "out") as check:
        storage.write_bytes(f"{s3}/lost/lock", b"winner")
        with pytest.raises(MscsparkError, match="taken over"):
            check()
    assert storage.read_bytes(f"{s3}/lost/lock") == b"winner"
