"""A Spark session: the caller's, the one that spark-submit set up, or a quiet one of our own."""

import logging
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from py4j.protocol import Py4JError
from pyspark import SparkConf, SparkContext
from pyspark.errors import PySparkRuntimeError
from pyspark.java_gateway import launch_gateway
from pyspark.sql import SparkSession

from mscspark import storage
from mscspark.errors import MscsparkError
from mscspark.settings import Running
from mscspark.spark.failures import explained

_DEFAULTS = {
    "spark.ui.showConsoleProgress": "false",
    # Tables are read as lists of files, and above this many Spark starts a job only to find their sizes.
    "spark.sql.sources.parallelPartitionDiscovery.threshold": "100000",
}
_LOCAL_DEFAULTS = {
    "spark.ui.enabled": "false",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
}
# Python does the heavy work, and on a small machine Java's optimising compiler and concurrent collector would
# take a core from it. The second option picks the serial collector without clashing with a user's own choice.
_JAVA_OPTIONS = "-XX:TieredStopAtLevel=1 -XX:+NeverActAsServerClassMachine -XX:ReservedCodeCacheSize=256m"
_FEW_CORES = 8
_PATIENCE_SECONDS = 15


@contextmanager
def session(
    master: str | None = None,
    *,
    name: str = "mscspark",
    properties: Mapping[str, str] | None = None,
    verbose: bool = False,
) -> Iterator[SparkSession]:
    """A session, with `storage` set to reach S3 as it does, and its failures as `MscsparkError`.

    One that is already running is used as it is and left running. `master` and `properties` yield to what
    spark-submit gave. `verbose` lets Spark's log through.
    """
    borrowed = SparkContext._active_spark_context is not None
    given = dict(properties or {}) | ({"spark.master": master} if master else {})
    with explained():
        spark = SparkSession.builder.getOrCreate() if borrowed else _start(name, given, verbose)
        over = threading.Event()
        try:
            if not (borrowed or verbose or _is_local(spark.sparkContext.master)):
                threading.Thread(
                    target=_watch_for_executors, args=(spark.sparkContext, over), daemon=True
                ).start()
            share_s3_settings(spark.sparkContext)
            yield spark
        finally:
            over.set()
            if not borrowed:
                spark.stop()


@contextmanager
def on_demand(
    running: Running, name: str, places: Iterable[str | None]
) -> Iterator[Callable[[], SparkSession]]:
    """A function that starts the session on its first call, so that bad usage is refused without the wait.

    It starts at once if any of `places` is a URL, whose endpoint and keys may be among Spark's settings.
    """
    with ExitStack() as stack:
        own = session(running.master, name=name, properties=running.spark, verbose=running.verbose)
        spark = cache(lambda: stack.enter_context(own))
        if any(storage.is_remote(place) for place in places if place):
            spark()
        yield spark


def share_s3_settings(context: SparkContext) -> None:
    """Have `storage` use Spark's s3a endpoint and keys, which include those of the driver's environment."""
    hadoop = context._jsc.hadoopConfiguration()
    # Each value is a call to the JVM, and Hadoop has over a hundred defaults under this prefix.
    keys = hadoop.getValByRegex(r"^fs\.s3a\..*(endpoint|region|key|token|arn|provider|ssl\.enabled)$")
    storage.configure_s3({key.removeprefix(storage.S3_PREFIX): hadoop.get(key) for key in keys})


def _is_local(master: str | None) -> bool:
    return (master or "local").partition("[")[0] == "local"


def _watch_for_executors(context: Any, over: threading.Event) -> None:
    """Spark waits for ever for executors that a cluster cannot give, and says so only in its hidden log."""
    with suppress(Py4JError):
        tracker = context._jsc.sc().statusTracker()
        # The driver is among the executors that are listed.
        while not over.wait(_PATIENCE_SECONDS) and len(tracker.getExecutorInfos()) < 2:
            if len(tracker.getActiveJobIds()):
                logging.getLogger(__name__).warning(
                    f"mscspark: still waiting for {context.master} to start an executor; check that it has"
                    " workers with the free memory and cores that were asked for"
                )
                return


def _start(name: str, given: dict[str, str], verbose: bool) -> SparkSession:
    submitted = "PYSPARK_GATEWAY_PORT" in os.environ
    SparkContext._ensure_initialized(gateway=SparkContext._gateway or _launch(given, submitted, verbose))
    conf = SparkConf()
    if not submitted:
        conf.setAll(list(given.items())).setAppName(given.get("spark.app.name", name))
    local = _is_local(conf.get("spark.master"))
    for key, value in (_DEFAULTS | (_LOCAL_DEFAULTS if local else {}) | given).items():
        conf.setIfMissing(key, value)
    if local or not submitted:
        os.environ.setdefault("PYSPARK_PYTHON", conf.get("spark.pyspark.python") or sys.executable)
    if submitted and not verbose and not conf.contains("spark.log.level"):
        _quieten(conf)
    spark = SparkSession.builder.config(conf=conf).getOrCreate()
    if local and not conf.contains("spark.sql.shuffle.partitions"):
        spark.conf.set("spark.sql.shuffle.partitions", spark.sparkContext.defaultParallelism)
    return spark


def _quieten(conf: SparkConf) -> None:
    """Log only errors, unless the site has log4j settings of its own."""
    jvm: Any = SparkContext._jvm
    own = jvm.Thread.currentThread().getContextClassLoader().getResource("log4j2.properties")
    named = (jvm.System.getProperty(f"log4j{version}.configurationFile") for version in ("", "2"))
    if own is None and not any(named):
        conf.set("spark.log.level", "ERROR")
        # That setting takes hold only after the context's first lines. Spark's first use of its log
        # would undo a level set now, so it is brought forward.
        jvm.org.apache.spark.SparkConf().initializeLogIfNecessary(False, True)
        jvm.org.apache.log4j.LogManager.getRootLogger().setLevel(jvm.org.apache.log4j.Level.ERROR)


def _launch(given: dict[str, str], submitted: bool, verbose: bool) -> Any:
    """Start the JVM, or under spark-submit connect to it."""
    if submitted:
        return launch_gateway()
    home = os.environ.get("JAVA_HOME")
    if not shutil.which("java", path=str(Path(home, "bin")) if home else None):
        place = f"under JAVA_HOME ({home})" if home else "on the PATH"
        raise MscsparkError(f"Spark needs Java 17 or 21, and there is no `java` {place}")
    cores, options = os.cpu_count() or 1, os.environ.get("SPARK_SUBMIT_OPTS", "")
    if cores <= _FEW_CORES and _JAVA_OPTIONS not in options:
        os.environ["SPARK_SUBMIT_OPTS"] = f"{_JAVA_OPTIONS} {options}"
    os.environ.setdefault("SPARK_DRIVER_MEMORY", f"{max(2, cores // 2)}g")
    with tempfile.TemporaryFile("a+", errors="replace") as log:
        streams = {} if verbose else {"stdout": log, "stderr": subprocess.STDOUT}
        try:
            return launch_gateway(SparkConf(loadDefaults=False).setAll(list(given.items())), streams)
        except PySparkRuntimeError as error:
            log.seek(0)
            said = [line.strip() for line in log if not line.startswith(("WARNING", "\tat "))]
            cause = " ".join(said[:2]) or "Java exited"
            raise MscsparkError(f"Spark, which needs Java 17 or 21, did not start: {cause}") from error
