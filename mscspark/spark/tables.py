"""Folders of Parquet as DataFrames, on any file system.

Plainly named local folders go through Spark's own reader and writer. The others go through `storage` as
Arrow batches, so that a cluster needs no connector jar and no second set of keys.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, ParamSpec, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark import TaskContext
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

from mscspark import output, storage

P = ParamSpec("P")
T = TypeVar("T")

_FILE_BYTES = 128 << 20


def portable(function: Callable[P, T]) -> Callable[P, T]:
    """Wrap a task's function, so that on an executor it reaches S3 as the driver does."""
    properties = storage.s3_properties()

    def configured(*arguments: P.args, **keywords: P.kwargs) -> T:
        storage.configure_s3(properties)
        return function(*arguments, **keywords)

    return configured


def map_in_tasks(spark: SparkSession, function: Callable[[Any], T], items: Iterable[Any]) -> list[T]:
    """`map` on the executors, for light work on each item and a small result."""
    context, items = spark.sparkContext, list(items)
    tasks = max(1, min(len(items), context.defaultParallelism))
    return context.parallelize(items, tasks).map(portable(function)).collect()


def read(spark: SparkSession, folder: str, schema: pa.Schema | None = None) -> DataFrame:
    """The table in a folder. Given a schema, only its columns are read."""
    files = [f"{folder}/{file.base_name}" for file in output.parquet_files(folder)]
    return read_files(spark, files, schema or output.dataset(folder).schema)


def read_files(spark: SparkSession, files: Sequence[str], schema: pa.Schema) -> DataFrame:
    """The columns of `schema` in some Parquet files."""
    struct = from_arrow_schema(schema)
    if all(map(_suits_hadoop, files)):
        strict = spark.read.options(ignoreMissingFiles=False, ignoreCorruptFiles=False)
        return strict.schema(struct).parquet(*map(_local_url, files))
    wanted = to_arrow_schema(struct)

    def load(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for index in (index for batch in batches for index in batch["id"].to_pylist()):
            filesystem, path = storage.locate(files[index])
            with pq.ParquetFile(path, filesystem=filesystem, pre_buffer=True) as file:
                yield from (batch.cast(wanted) for batch in file.iter_batches(columns=wanted.names))

    tasks = max(1, min(len(files), spark.sparkContext.defaultParallelism))
    # Spark would size this table by the list of its files, and so broadcast it in a join.
    return spark.range(len(files), numPartitions=tasks).mapInArrow(portable(load), struct).hint("merge")


def write(frame: DataFrame, folder: str) -> None:
    """Write a table into a folder that does not exist yet: one Parquet file or more, and nothing else."""
    if _suits_hadoop(folder):
        frame.write.parquet(_local_url(folder), compression="snappy")
        filesystem = storage.locate(folder)[0]
        for entry in storage.entries(folder):
            if entry.is_file and entry.base_name.startswith((".", "_")):
                filesystem.delete_file(entry.path)
        return

    def save(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        task = TaskContext.get()
        assert task is not None
        for number, table in enumerate(_gather(batches)):
            write_file(table, f"{folder}/part-{task.partitionId():05}-{number:03}.parquet")
        yield from ()

    storage.make_folder(folder)
    frame.mapInArrow(portable(save), "nothing int").collect()
    if not output.parquet_files(folder):
        write_file(to_arrow_schema(frame.schema).empty_table(), f"{folder}/part-00000-000.parquet")


def write_file(table: pa.Table, path: str, **options: object) -> None:
    """Write one Parquet file, whole or not at all."""
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, **options)
    storage.write_bytes(path, sink.getvalue())


def _gather(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    held, size = [], 0
    for batch in batches:
        held.append(batch)
        size += batch.nbytes
        if size >= _FILE_BYTES:
            yield pa.Table.from_batches(held)
            held, size = [], 0
    if held:
        yield pa.Table.from_batches(held)


def _suits_hadoop(path: str) -> bool:
    """Spark reads `b[1]` as a pattern that matches `b1`, and in the C locale Java cannot name `café`."""
    name = storage.absolute(path)
    return not storage.is_remote(path) and name.isascii() and not re.search(r"[][{}*?\\]", name)


def _local_url(path: str) -> str:
    # Hadoop takes the path as written, and a bare one would mean HDFS on a cluster.
    return f"file:{storage.absolute(path)}"
