"""Three calls that Spark 4 has and Spark 3.5 lacks."""

import pyarrow as pa
import pyspark
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

_SPARK_3 = pyspark.__version__.startswith("3.")


def to_arrow(frame: DataFrame) -> pa.Table:
    if not _SPARK_3:
        return frame.toArrow()
    return pa.Table.from_pylist([row.asDict() for row in frame.collect()], to_arrow_schema(frame.schema))


def from_arrow(spark: SparkSession, table: pa.Table) -> DataFrame:
    rows = table.to_pylist() if _SPARK_3 else table
    return spark.createDataFrame(rows, from_arrow_schema(table.schema) if _SPARK_3 else None)


def try_cast(column: Column, to: str) -> Column:
    """Null where a value does not fit, which is what Spark 3's plain cast gives by default."""
    return column.cast(to) if _SPARK_3 else column.try_cast(to)
