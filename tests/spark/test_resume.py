import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

from mscspark.output import Output
from mscspark.settings import Reading
from mscspark.spark import parts
from mscspark.spark.job import Request, prepare
from mscspark.spark.task import Task
from tests.spark.helpers import (
    assert_same,
    five_moments,
    markers,
    prose,
    rows,
    running,
    wait_for,
    write_jsonl,
)

SMALL_SHARDS = 0.012


class Interrupted(Exception):
    pass


def said(log):
    """A log's lines, but for those that report progress when the machine is slow."""
    return [line for line in log.read_text().splitlines() if not line.endswith("% labelled")]


def stop_before_counting(step, _):
    if step == "Counting":
        raise Interrupted


def test_only_unfinished_or_damaged_shards_are_redone(spark, corpus, clean, tmp_path):
    request = Request([str(corpus)], str(tmp_path), Reading(shard_mb=0.03))
    with prepare(request) as job, pytest.raises(Interrupted):
        job.run(stop_before_counting)
    done = markers(tmp_path)
    work = done[0].parent.parent
    done[0].unlink()
    done[1].write_bytes(b"")
    next(work.glob("00002-*.occurrences.parquet")).unlink()
    kept = next(work.glob("00003-*.occurrences.parquet")).stat()
    with prepare(request) as job:
        run = job.run()
    assert run["timings"]["resumed_shards"] == len(done) - 3 > 0
    assert (tmp_path / "occurrences/part-00003-000.parquet").stat().st_mtime_ns == kept.st_mtime_ns
    assert_same(rows(tmp_path), clean)


def test_twin_attempts_and_shards_in_many_parts_count_once(spark, corpus, clean, tmp_path, monkeypatch):
    monkeypatch.setattr(parts, "PART_BYTES", 1)
    with prepare(Request([str(corpus)], str(tmp_path))) as job:
        with job.folder.claim() as (run_id, _):
            model = spark.sparkContext.broadcast(job.model)
            task = Task(model, Reading(), job.folder.work(run_id), job.folder.plan_file)
            (shard,) = job.plan.shards
            files = [replace(shard, parts=(part,)) for part in shard.parts]
            for _ in range(2):
                task.label(shard.index, (batch for file in files for batch in task.read(file)))
        assert job.run()["files"]["occurrences"] == 6
    assert_same(rows(tmp_path), clean)


def test_an_edited_input_is_refused_by_name(cli, spark, tmp_path):
    file = write_jsonl(tmp_path / "a.jsonl", [{"text": prose(1, 3)}])
    with prepare(Request([str(file)], str(tmp_path / "out"))) as job, pytest.raises(Interrupted):
        job.run(stop_before_counting)
    write_jsonl(file, [{"text": prose(1, 4)}])
    result = cli("label", file, "-o", tmp_path / "out")
    assert result.code == 2
    assert f"the input {file} has changed" in result.err


def test_a_driver_killed_at_five_moments_still_gives_the_clean_rows(corpus, clean, tmp_path):
    out, log = tmp_path / "out", tmp_path / "log"
    command = [sys.executable, "-m", "mscspark", "label", corpus, "-o", out, "--shard-mb", SMALL_SHARDS]
    for moment in five_moments(out):
        with running(*command, "--master", "local[2]") as driver:
            wait_for(moment, driver)
            # Only the driver: its JVM and workers run on for a moment, as they would in life.
            driver.kill()
            driver.wait()
        assert not (out / "run.json").exists()
    with running(*command, log=log) as driver:
        assert driver.wait() == 0
    run = Output.open(out).run
    assert run["timings"]["resumed_shards"] == run["totals"]["shards"]
    assert_same(rows(out), clean)
    # The totals, a line for each modal, the speed and the resumption: none of Spark's log.
    assert len(said(log)) == len(run["totals"]["senses"]) + 3


FULL_DISK = """
mount -t tmpfs -o size=200k tmpfs "$DISK"
"$@" -o "$DISK/out" 2> first.log
echo $? > first.code
mount -o remount,size=20m "$DISK"
"$@" -o "$DISK/out" > second.log 2>&1 &
"$@" -o "$DISK/out" > third.log 2>&1
third=$?
wait $!
echo $? $third > later.codes
cp -r "$DISK/out" .
"""


def test_after_a_full_disk_two_runs_at_once_give_one_clean_result(corpus, clean, tmp_path):
    private = ["unshare", "--map-root-user", "--mount"]
    (disk := tmp_path / "disk").mkdir()
    if (
        not shutil.which("unshare")
        or subprocess.run([*private, "mount", "-t", "tmpfs", "x", disk]).returncode
    ):
        pytest.skip("needs a mount namespace, to make a small disk")
    command = [sys.executable, "-m", "mscspark", "label", corpus, "--shard-mb", SMALL_SHARDS]
    with running(*private, "sh", "-c", FULL_DISK, "sh", *command, cwd=tmp_path, DISK=str(disk)) as script:
        assert script.wait() == 0
    (message,) = said(tmp_path / "first.log")
    assert "No space left on device" in message
    assert (tmp_path / "first.code").read_text() == "1\n"
    assert sorted((tmp_path / "later.codes").read_text().split()) == ["0", "2"]
    assert Output.open(tmp_path / "out").run["timings"]["resumed_shards"] > 0
    assert_same(rows(tmp_path / "out"), clean)
