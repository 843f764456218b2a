"""The `label` job: plan, label the unfinished shards, make the corpus-wide tables, and publish."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING, Any

from pyspark.sql import SparkSession

from mscspark import __version__, corpus, output, schema, storage
from mscspark.corpus.archives import ARCHIVE_SUFFIX
from mscspark.errors import MscsparkError, UsageError
from mscspark.settings import Labelling, Reading, Running
from mscspark.spark import parts, tables
from mscspark.spark.failures import SparkError
from mscspark.spark.folder import Folder
from mscspark.spark.identity import identity
from mscspark.spark.model import Model
from mscspark.spark.session import on_demand
from mscspark.spark.task import Task, label_shards
from mscspark.spark.totals import Result, combine

if TYPE_CHECKING:
    from pyspark.ml import PipelineModel

Progress = Callable[[str, float], None]
"""Is told the present step, and the share of the text that is labelled."""


@dataclass(frozen=True)
class Request:
    inputs: Sequence[str]
    out: str
    reading: Reading = field(default_factory=Reading)
    labelling: Labelling = field(default_factory=Labelling)
    running: Running = field(default_factory=Running)
    overwrite: bool = False


@dataclass(frozen=True)
class Job:
    """A request that has passed every check short of labelling."""

    request: Request
    plan: corpus.Plan
    model: Model
    folder: Folder
    spark: Callable[[], SparkSession]
    """Starts the session on its first call."""
    pipeline: "PipelineModel | None" = None
    """Spark NLP's, if it is the parser."""

    def run(self, progress: Progress = lambda step, share: None) -> dict[str, Any]:
        """Write the output folder, and return its `run.json`."""
        progress("Starting Spark", 0)
        self.spark()
        with self.folder.claim() as (run_id, check_held):
            if not self.folder.committed:
                run, files = self._compute(run_id, progress)
                check_held()
                self.folder.commit(run, files)
            return self.folder.publish()

    def _compute(self, run_id: str, progress: Progress) -> tuple[dict[str, Any], dict[str, str]]:
        began, work = time.monotonic(), self.folder.work(run_id)
        earlier = parts.finished(work)
        kept = [part for shard in earlier.values() for part in shard]
        fresh = self._label(work, set(earlier), progress)
        labelled = time.monotonic()
        progress("Counting", 1)
        result = combine(self.spark(), work, kept + fresh, schema.occurrences(self.model.bundle.senses))
        timings = {
            "labelling_seconds": round(labelled - began, 3),
            "counting_seconds": round(time.monotonic() - labelled, 3),
            "resumed_shards": len(earlier),
            "resumed_words": sum(part.words for part in kept),
            "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        }
        return self._record(run_id, result) | {"timings": timings}, result.files

    def _label(self, work: str, finished: set[int], progress: Progress) -> list[parts.Part]:
        if len(finished) == len(self.plan.shards):
            return []
        spark, total = self.spark(), sum(shard.size for shard in self.plan.shards) or 1
        placed = corpus.position(self.plan.shards, partial(tables.map_in_tasks, spark))
        shards = [shard for shard in placed if shard.index not in finished]
        before = sum(shard.size for shard in placed if shard.index in finished)
        progress("Labelling", before / total)
        model = spark.sparkContext.broadcast(self.model)
        task = Task(model, self.request.reading, work, self.folder.plan_file)
        try:
            return label_shards(
                spark, task, shards, lambda n: progress("Labelling", (before + n) / total), self.pipeline
            )
        finally:
            model.unpersist()

    def _record(self, run_id: str, result: Result) -> dict[str, Any]:
        request, bundle, context = self.request, self.model.bundle, self.spark().sparkContext
        path = request.labelling.model
        return {
            "format_version": schema.FORMAT_VERSION,
            "id": run_id,
            "release": __version__,
            "inputs": [storage.absolute(path) for path in request.inputs],
            "settings": {"reading": asdict(request.reading), "labelling": asdict(request.labelling)},
            "model": {
                "name": bundle.card.get("name"),
                "path": path if path in (None, "fast", "accurate") else storage.absolute(path or ""),
                "fingerprint": bundle.fingerprint,
                "senses": bundle.senses,
                "card": bundle.card,
            },
            "spark": {"version": context.version, "master": context.master},
            "totals": {"files": self.plan.files, "shards": len(self.plan.shards), **result.totals},
            "ids_repeat": result.ids_repeat,
            "files": {t: sum(name.startswith(f"{t}/") for name in result.files) for t in output.TABLES},
        }


@contextmanager
def prepare(request: Request) -> Iterator[Job]:
    """Check a request, before Spark starts where that is possible. Nothing is written."""
    running, reading = request.running, request.reading
    if not request.out:
        raise UsageError("the output folder's name is empty")
    if reading.metadata:
        reading = replace(reading, metadata=storage.absolute(reading.metadata))
    if with_nlp := request.labelling.parser == "spark-nlp":
        from mscspark.spark import nlp

        running = replace(running, spark=nlp.with_jar(running.spark))
    places = [*request.inputs, request.out, reading.metadata, request.labelling.model]
    with _failures(request.out), on_demand(running, "mscspark label", places) as spark:
        _refuse_own_tables(request)
        model = Model.load(request.labelling)
        plan = corpus.plan(
            request.inputs, reading, exclude=[f"{request.out.rstrip('/')}/{n}" for n in output.NAMES]
        )
        if request.labelling.parser == "input":
            _require_conllu(corpus.preview(plan, reading))
        pipeline = nlp.load(spark(), request.labelling.parser_model or "") if with_nlp else None
        folder = Folder(request.out, identity(plan, reading, model, pipeline), request.overwrite)
        folder.check()
        yield Job(replace(request, reading=reading), plan, model, folder, spark, pipeline)


def _require_conllu(seen: corpus.Preview) -> None:
    possible = {"conllu", "archive", "by content"} & seen.formats.keys()
    if not possible and not any(ARCHIVE_SUFFIX.search(path) for path, _ in seen.sample):
        raise UsageError(f"--parser input needs the trees of CoNLL-U; the input is {', '.join(seen.formats)}")


def _refuse_own_tables(request: Request) -> None:
    def real(path: str) -> str:
        return (storage.absolute(path) if storage.is_remote(path) else os.path.realpath(path)) + "/"

    ours = tuple(real(f"{request.out}/{name}") for name in (*output.TABLES, output.WORK_FOLDER))
    for path in (*request.inputs, request.reading.metadata):
        if path and real(path).startswith(ours):
            raise UsageError(f"{path} would be replaced by the output; choose another output folder")


@contextmanager
def _failures(out: str) -> Iterator[None]:
    try:
        yield
    except (OSError, SparkError) as error:
        cause = " ".join(str(error).split())
        raise MscsparkError(f"{cause}; once that is mended, repeat the command to resume {out}") from error
