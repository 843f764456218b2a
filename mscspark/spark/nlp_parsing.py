"""`--parser spark-nlp`: each task runs Python, then Spark NLP in the JVM, then Python again, unshuffled.

A Python worker cannot call the JVM. So the first sends a row for each sentence of a batch that has a modal,
and then a row with the batch itself. The second gathers the parses until that row comes.
"""

import pickle
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyspark import RDD, Broadcast
from pyspark.ml import PipelineModel
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType

from mscspark import corpus
from mscspark.grammar.parsers import Parse, sentences_to_parse
from mscspark.spark import nlp, nlp_annotations
from mscspark.spark.model import Model

_SENT = pa.schema({"sentence": pa.string(), "batch": pa.binary()})


def parse_batches(
    spark: SparkSession, pipeline: PipelineModel, model: Broadcast[Model], batches: RDD[corpus.Batch]
) -> RDD[corpus.Batch]:
    """The same batches in the same partitions, each with a `Parse` for its `trees`."""
    sent = batches.flatMap(lambda batch: _send(model.value, batch, batch.texts, batch.pieces))
    rows = nlp.annotate(pipeline, spark.createDataFrame(sent, from_arrow_schema(_SENT), verifySchema=False))
    return rows.rdd.mapPartitions(
        lambda rows: (replace(batch, trees=parse) for batch, parse in _gather(rows))
    )


def map_parsed(
    df: DataFrame,
    model: Broadcast[Model],
    texts: Callable[[pa.RecordBatch], pa.Array],
    function: Callable[[Iterable[tuple[pa.RecordBatch, Parse]]], Iterator[pa.RecordBatch]],
    schema: StructType,
) -> DataFrame:
    """As `mapInArrow`, but `function` gets a `Parse` for the `texts` of each batch."""

    def send(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            yield pa.record_batch(
                list(zip(*_send(model.value, batch, texts(batch)), strict=True)), schema=_SENT
            )

    def receive(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        return function(_gather(row.values() for batch in batches for row in batch.to_pylist()))

    sent = df.mapInArrow(send, from_arrow_schema(_SENT))
    pipeline = nlp.load(df.sparkSession, model.value.labelling.parser_model or "")
    return nlp.annotate(pipeline, sent).mapInArrow(receive, schema)


def _send(
    model: Model, batch: object, texts: pa.Array, pieces: pa.Table | None = None
) -> list[tuple[str, bytes | None]]:
    analyser, semi_modals = model.labeller().analyser, model.labelling.semi_modals
    sentences = sentences_to_parse(analyser, texts, pieces=pieces, semi_modals=semi_modals)
    return [*((sentence, None) for sentence in sentences.to_pylist()), ("", pickle.dumps(batch))]


def _gather(rows: Iterable[Any]) -> Iterator[tuple[Any, Parse]]:
    sentences, parses = [], []
    for sentence, batch, parse in rows:
        if batch is None:
            sentences.append(sentence)
            parses.append(parse)
        else:
            yield (
                pickle.loads(batch),
                _lookup(pa.array(sentences, pa.string()), pa.array(parses, nlp_annotations.WORDS)),
            )
            sentences, parses = [], []


def _lookup(sentences: pa.Array, parses: pa.Array) -> Parse:
    trees = nlp_annotations.trees(sentences, parses)
    return lambda wanted: trees.take(pc.index_in(wanted, sentences))
