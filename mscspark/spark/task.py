"""The labelling pass: one `mapPartitions` over shard descriptors, a shard to a task."""

import socket
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pyarrow.compute as pc
from pyspark import Broadcast
from pyspark.sql import SparkSession

from mscspark import corpus, storage
from mscspark.errors import UsageError
from mscspark.settings import Reading
from mscspark.spark.model import Model
from mscspark.spark.parts import Part, PartWriter
from mscspark.spark.tables import portable

if TYPE_CHECKING:
    from pyspark.ml import PipelineModel


@dataclass(frozen=True)
class Task:
    """What every task of a run is given."""

    model: Broadcast[Model]
    reading: Reading
    work: str
    plan_file: str

    def read(self, shard: corpus.Shard) -> Iterator[corpus.Batch]:
        return corpus.read(shard, self.reading, trees=self.model.value.labelling.parser == "input")

    def label(self, shard: int, batches: Iterable[corpus.Batch]) -> list[Part]:
        """Label all of one shard's batches, in order, by their `trees` if they have any."""
        if not storage.exists(self.plan_file):
            place = f"{self.work} cannot be seen from the executor on {socket.gethostname()}"
            raise UsageError(f"{place}; on a cluster, the output must be on shared storage")
        labeller = self.model.value.labeller()
        writer = PartWriter(self.work, shard, labeller)
        for batch in batches:
            writer.add_skipped(batch.skipped)
            if len(batch.texts):
                doc_ids = pc.coalesce(batch.given_ids, batch.doc_ids)
                labelled = labeller.label(
                    batch.texts, doc_ids, pieces=batch.pieces, metadata=batch.metadata, trees=batch.trees
                )
                writer.add(batch, doc_ids, labelled)
        return writer.finish()


def label_shards(
    spark: SparkSession,
    task: Task,
    shards: Sequence[corpus.Shard],
    advance: Callable[[int], None],
    pipeline: "PipelineModel | None" = None,
) -> list[Part]:
    """Label shards, telling `advance` from time to time how many bytes of them are done."""
    done = spark.sparkContext.accumulator(0)

    # The largest go first, so that the last tasks end together.
    ordered = sorted(shards, key=lambda shard: -shard.size)
    planned = [(shard.index, shard.size) for shard in ordered]
    batches = spark.sparkContext.parallelize(ordered, len(ordered)).flatMap(portable(task.read))
    if pipeline:
        from mscspark.spark.nlp_parsing import parse_batches

        batches = parse_batches(spark, pipeline, task.model, batches)

    def label(partition: int, batches: Iterable[corpus.Batch]) -> Iterator[Part]:
        index, size = planned[partition]
        yield from task.label(index, batches)
        done.add(size)

    def watch() -> None:
        while not over.wait(0.25):
            advance(done.value)

    over = threading.Event()
    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        return batches.mapPartitionsWithIndex(portable(label)).collect()
    finally:
        over.set()
        watcher.join()
