"""Spark NLP's jar and saved pipelines."""

from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

import pyspark
from py4j.java_gateway import JavaClass
from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.ml import PipelineModel
from pyspark.sql import DataFrame, SparkSession

from mscspark import storage
from mscspark.errors import UsageError
from mscspark.grammar.parsers import require
from mscspark.spark import nlp_annotations

# Tagging and parsing use none of these, which are mostly large neural runtimes and document readers.
_UNUSED = (
    "com.johnsnowlabs.nlp:tensorflow-*",
    "com.johnsnowlabs.nlp:jsl-*",
    "com.microsoft.onnxruntime:*",
    "com.google.cloud:*",
    "com.github.universal-automata:*",
    "com.navigamez:*",
    "org.rocksdb:*",
    "org.apache.poi:*",
    "org.eclipse.angus:*",
    "org.jsoup:*",
    "jakarta.mail:*",
)


def package() -> str:
    """The Maven coordinate of the jar for the installed spark-nlp and pyspark."""
    require("sparknlp", "spark-nlp")
    scala = "2.12" if pyspark.__version__.startswith("3.") else "2.13"
    return f"com.johnsnowlabs.nlp:spark-nlp_{scala}:{version('spark-nlp')}"


def with_jar(properties: Mapping[str, str]) -> dict[str, str]:
    """These Spark properties, and those that fetch the jar unless they name one."""
    # Here the JVM does the heavy work, so it gets back the optimising compiler that `session` turns off.
    merged = {"spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=4", **properties}
    packages = merged.get("spark.jars.packages")
    if "spark-nlp" in f"{packages} {merged.get('spark.jars')}":
        return merged
    if packages:
        return merged | {"spark.jars.packages": f"{packages},{package()}"}
    return {"spark.jars.excludes": ",".join(_UNUSED)} | merged | {"spark.jars.packages": package()}


def require_jar(spark: SparkSession) -> None:
    jvm: Any = spark.sparkContext._jvm
    if not isinstance(jvm.com.johnsnowlabs.nlp.DocumentAssembler, JavaClass):
        raise UsageError(f"Spark was started without Spark NLP's jar; give it --packages {package()}")


def hadoop_url(path: str) -> str:
    # A bare path would mean HDFS on a cluster.
    return path.replace("s3://", "s3a://", 1) if storage.is_remote(path) else f"file:{storage.absolute(path)}"


def load(spark: SparkSession, path: str) -> PipelineModel:
    """A saved pipeline, as far as its head parser."""
    require_jar(spark)
    from sparknlp.annotator import DependencyParserModel
    from sparknlp.base import DocumentAssembler

    try:
        stages = PipelineModel.load(hadoop_url(path)).stages
    except (Py4JJavaError, PySparkException, ValueError, RuntimeError) as error:
        cause = str(getattr(error, "java_exception", error)).partition("\n")[0]
        raise UsageError(f"{path} cannot be loaded as a fitted Spark NLP pipeline: {cause}") from error
    parsers = [at for at, stage in enumerate(stages) if isinstance(stage, DependencyParserModel)]
    if not parsers or not isinstance(stages[0], DocumentAssembler):
        raise UsageError(f"the pipeline {path} must lead from a DocumentAssembler to a DependencyParserModel")
    for stage in stages:
        # Each row must come out once.
        if stage.hasParam("explodeSentences"):
            stage.set(stage.getParam("explodeSentences"), False)
    return PipelineModel(stages[: parsers[0] + 1])


def annotate(pipeline: PipelineModel, rows: DataFrame) -> DataFrame:
    """The rows, whose first column is text, and then a column of `nlp_annotations.parse`."""
    names = [f"mscspark_{name}" for name in rows.columns]
    assembler: Any = pipeline.stages[0]
    text = assembler.getOrDefault("inputCol")
    annotated = pipeline.transform(rows.toDF(text, *names[1:]))
    return annotated.select(annotated[0], *names[1:], nlp_annotations.parse(annotated)).toDF(
        *rows.columns, "parse"
    )
