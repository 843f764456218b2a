"""`spark-submit` to a standalone master with two workers, all on the loopback address."""

import shutil
import sys
from contextlib import ExitStack, suppress

import psutil
import pyarrow.parquet as pq
import pytest

from mscspark import storage
from mscspark.models.bundle import Bundle
from mscspark.output import Output
from tests.spark.helpers import ROOT, assert_same, five_moments, free_port, listening, rows, running, wait_for


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """The master's URL, and the workers."""
    folder, port = tmp_path_factory.mktemp("cluster"), free_port()
    options = "-XX:TieredStopAtLevel=1 -Dspark.master.rest.enabled=false -Dspark.deploy.maxExecutorRetries=-1"
    url = f"spark://127.0.0.1:{port}"
    with ExitStack() as stack:

        def start(name, role, *arguments):
            command = ["spark-class", f"org.apache.spark.deploy.{role}", "--host", "127.0.0.1", *arguments]
            started = running(
                *command, "--webui-port", 0, log=folder / f"{name}.log", SPARK_DAEMON_JAVA_OPTS=options
            )
            return stack.enter_context(started)

        master = start("master", "master.Master", "--port", port)
        wait_for(lambda: listening(port), master)
        limits = ["--cores", 1, "--memory", "2g"]
        yield url, [start(name, "worker.Worker", url, *limits, "--work-dir", folder / name) for name in "ab"]


def submit(url, folder, *arguments, job="label", **properties):
    properties |= {
        "spark.pyspark.python": sys.executable,
        "spark.pyspark.driver.python": sys.executable,
        "spark.ui.enabled": "false",
        "spark.task.maxFailures": 10,
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
        "spark.executor.extraJavaOptions": "-XX:TieredStopAtLevel=1",
    }
    options = [word for item in properties.items() for word in ("--conf", "{}={}".format(*item))]
    spark = ["spark-submit", "--properties-file", ROOT / "conf/standalone.conf", "--master", url, *options]
    return running(*spark, ROOT / f"jobs/{job}.py", *arguments, log=folder / "log", cwd=folder)


def kill_an_executor(workers):
    for executor in (child for worker in workers for child in psutil.Process(worker.pid).children()):
        with suppress(psutil.NoSuchProcess):
            if executor.children():
                executor.kill()
                return True
    return False


def test_executors_killed_at_five_moments_change_no_row(cluster, corpus, clean, tmp_path):
    url, workers = cluster
    out = tmp_path / "out"
    Bundle.load().save(tmp_path / "model")
    moments = five_moments(out)
    arguments = [corpus, "-o", "out", "--model", "model", "--shard-mb", 0.012, "--master", "local[1]"]
    with submit(url, tmp_path, *arguments) as driver:
        wait_for(moments[0], driver)
        shutil.rmtree(tmp_path / "model")
        for moment in moments:
            wait_for(moment, driver)
            wait_for(lambda: kill_an_executor(workers), driver)
        assert driver.wait() == 0, (tmp_path / "log").read_text()
    assert Output.open(out).run["spark"]["master"] == url
    assert_same(rows(out), clean)


def test_a_job_that_no_worker_can_hold_says_so(cluster, corpus, tmp_path):
    with submit(cluster[0], tmp_path, corpus, "-o", "out", **{"spark.executor.memory": "4g"}) as driver:
        wait_for(
            lambda: f"waiting for {cluster[0]} to start an executor" in (tmp_path / "log").read_text(),
            driver,
            90,
        )


def test_executors_reach_s3_by_the_submitted_keys(cluster, s3, s3_server, clean, tmp_path):
    keys = {f"spark.hadoop.{storage.S3_PREFIX}{key}": value for key, value in s3_server.items()}
    with submit(
        cluster[0], tmp_path, f"{s3}/in", "-o", f"{s3}/cluster", "--shard-mb", 0.03, **keys
    ) as driver:
        assert driver.wait() == 0, (tmp_path / "log").read_text()
    assert_same(rows(f"{s3}/cluster"), clean, ignore=["path"])
    assert "dummy" not in (tmp_path / "log").read_text()
    assert " INFO " not in (tmp_path / "log").read_text()


def test_the_stats_and_vectors_jobs_run_on_the_cluster(cluster, corpus, clean_out, tmp_path):
    out = shutil.copytree(clean_out, tmp_path / "out")
    for job, arguments in (("stats", ["out"]), ("vectors", [corpus, "-o", "words.txt", "--epochs", 1])):
        with submit(cluster[0], tmp_path, *arguments, job=job) as driver:
            assert driver.wait() == 0, (tmp_path / "log").read_text()
    totals = pq.read_table(out / "stats/totals").to_pylist()
    assert max(row["count"] for row in totals) == Output.open(out).run["totals"]["modals"]
    assert "\nmust " in (tmp_path / "words.txt").read_text(encoding="utf-8")
