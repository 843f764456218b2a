"""Folders of Parquet as DataFrames, on any file system.

Local folders go through Spark's own reader and writer. The others go through `storage` as Arrow batches, so
that a cluster needs no connector jar and no second set of keys.
"""

from collections.abc import Callable, Iterator
from typing import ParamSpec, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark import TaskContext
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

from mscspark import output, storage

P = ParamSpec("P")
T = TypeVar("T")
Batches = Iterator[pa.RecordBatch]

_FILE_BYTES = 128 << 20


def portable(function: Callable[P, T]) -> Callable[P, T]:
    """Wrap a task's function, so that on an executor it reaches S3 as the driver does."""
    properties = storage.s3_properties()

    def configured(*arguments: P.args, **keywords: P.kwargs) -> T:
        storage.configure_s3(properties)
        return function(*arguments, **keywords)

    return configured


def read(spark: SparkSession, folder: str, schema: pa.Schema | None = None) -> DataFrame:
    """The table in a folder, which may be empty if a schema is given. Only the schema's columns are read."""
    schema = schema or output.dataset(folder).schema
    struct = from_arrow_schema(schema)
    if not storage.is_remote(folder):
        # Without this option, `b[1]` would be a pattern that matches `b1`.
        return spark.read.schema(struct).option("__globPaths__", "false").parquet(_local_url(folder))
    names = [file.base_name for file in output.parquet_files(folder)]
    wanted = to_arrow_schema(struct)

    def load(batches: Batches) -> Batches:
        for index in (index for batch in batches for index in batch["id"].to_pylist()):
            filesystem, path = storage.locate(f"{folder}/{names[index]}")
            with pq.ParquetFile(path, filesystem=filesystem, pre_buffer=True) as file:
                yield from (batch.cast(wanted) for batch in file.iter_batches(columns=wanted.names))

    tasks = max(1, min(len(names), spark.sparkContext.defaultParallelism))
    # Spark would size this table by the list of its files, and so broadcast it in a join.
    return spark.range(len(names), numPartitions=tasks).mapInArrow(portable(load), struct).hint("merge")


def write(frame: DataFrame, folder: str) -> None:
    """Write a table into a folder that does not exist yet: one Parquet file or more, and nothing else."""
    if not storage.is_remote(folder):
        frame.write.parquet(_local_url(folder), compression="snappy")
        filesystem = storage.locate(folder)[0]
        for entry in storage.entries(folder):
            if entry.is_file and entry.base_name.startswith((".", "_")):
                filesystem.delete_file(entry.path)
        return

    def save(batches: Batches) -> Batches:
        task = TaskContext.get()
        assert task is not None
        for number, table in enumerate(_gather(batches)):
            write_file(table, f"{folder}/part-{task.partitionId():05}-{number:03}.parquet")
        yield from ()

    storage.make_folder(folder)
    frame.mapInArrow(portable(save), "nothing int").collect()
    if not output.parquet_files(folder):
        write_file(to_arrow_schema(frame.schema).empty_table(), f"{folder}/part-00000-000.parquet")


def write_file(table: pa.Table, path: str, **options: object) -> int:
    """Write one Parquet file, whole or not at all, and return its size."""
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, **options)
    data = sink.getvalue()
    storage.write_bytes(path, data)
    return len(data)


def _gather(batches: Batches) -> Iterator[pa.Table]:
    held, size = [], 0
    for batch in batches:
        held.append(batch)
        size += batch.nbytes
        if size >= _FILE_BYTES:
            yield pa.Table.from_batches(held)
            held, size = [], 0
    if held:
        yield pa.Table.from_batches(held)


def _local_url(folder: str) -> str:
    # Hadoop takes the path as written, and a bare one would mean HDFS on a cluster.
    return f"file:{storage.absolute(folder)}"
