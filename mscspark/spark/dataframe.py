"""The labeller under `mapInArrow`, for text that is already in a DataFrame."""

import os
from collections.abc import Iterable, Iterator
from functools import partial

import pyarrow as pa
from pyspark import Broadcast
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StringType, StructField, StructType

from mscspark import schema
from mscspark.errors import UsageError
from mscspark.grammar.parsers import Parse
from mscspark.schema import CLASH_PREFIX
from mscspark.settings import Labelling
from mscspark.spark import nlp_annotations
from mscspark.spark.model import Model
from mscspark.spark.session import share_s3_settings

_OUTPUT_BYTES = 16 << 20


def label(
    df: DataFrame,
    text_column: str = "text",
    *,
    id_column: str | None = None,
    model: str | os.PathLike[str] | None = None,
    semi_modals: bool = False,
    parser: str | None = None,
    parser_model: str | None = None,
    refine_below: float | None = None,
) -> DataFrame:
    """A row for each modal: the columns of `occurrences`, then those of `df` but its text.

    `doc_id` is `id_column` as text: by default `doc_id` or `id`, and failing those a hash of the row. A
    column of `df` named like one of ours gains the prefix `meta_`. Nothing runs until the result is used.
    If Spark NLP has tagged and parsed `df`, and no other parser is named, those columns are the parse.
    """
    text = _find(df, text_column)
    if not isinstance(df.schema[text].dataType, StringType):
        raise UsageError(f"the column {text_column} holds {df.dtypes[text][1]}, not text")
    names = [name.lower() for name in df.columns]
    id_column = id_column or next((name for name in ("doc_id", "id") if name in names), None)
    doc_id = None if id_column is None else _find(df, id_column)
    parse = [] if parser == "spacy" or parser_model else nlp_annotations.columns(df)
    if parser == "input" and not parse:
        raise UsageError('parser="input" needs the pos and dependency columns of a Spark NLP pipeline')
    parser = "input" if parse and parser in (None, "spark-nlp") else parser
    others = [
        i for i, name in enumerate(names) if i not in (text, *parse) and (i, name) != (doc_id, "doc_id")
    ]

    context = df.sparkSession.sparkContext
    share_s3_settings(context)
    path = None if model is None else os.fspath(model)
    shared = context.broadcast(Model.load(Labelling(path, semi_modals, parser, parser_model, refine_below)))
    ours = from_arrow_schema(schema.occurrences(shared.value.bundle.senses))
    kept = [df.schema[i] for i in others]
    # Columns go by position, as Spark reads a dot in a name as a path.
    plain = df.toDF(*(f"c{i}" for i in range(len(names))))
    ids = _row_hash(plain.drop(*(f"c{i}" for i in parse))) if doc_id is None else plain[doc_id].cast("string")
    given = [plain[text].alias("text"), ids.alias("doc_id"), *(plain[i] for i in others)]
    rows = plain.select(*given, *([nlp_annotations.parse(plain).alias("parse")] if parse else []))
    run, result = partial(_label, shared, [field.name for field in kept]), _beside(ours, kept, names)
    if parser == "spark-nlp":
        from mscspark.spark.nlp_parsing import map_parsed

        return map_parsed(rows, shared, lambda batch: _valid(batch["text"]), run, result)
    return rows.mapInArrow(lambda batches: run(map(_with_trees, batches)), result)


def _find(df: DataFrame, name: str) -> int:
    exact = [i for i, column in enumerate(df.columns) if column == name]
    found = exact or [i for i, column in enumerate(df.columns) if column.lower() == name.lower()]
    if len(found) != 1:
        problem = "several columns" if found else "no column"
        raise UsageError(f"the DataFrame has {problem} called {name}; it has {', '.join(df.columns)}")
    return found[0]


def _row_hash(df: DataFrame) -> Column:
    return sql.hex(sql.xxhash64(*(df[name].cast("string") for name in df.columns)))


def _beside(ours: StructType, kept: list[StructField], names: list[str]) -> StructType:
    reserved, fields = {name.lower() for name in ours.names}, list(ours)
    for field in kept:
        name = field.name
        while name.lower() in reserved or (name != field.name and name.lower() in names):
            name = CLASH_PREFIX + name
        fields.append(StructField(name, field.dataType, metadata=field.metadata))
    return StructType(fields)


def _with_trees(batch: pa.RecordBatch) -> tuple[pa.RecordBatch, pa.Array | None]:
    if "parse" not in batch.column_names:
        return batch, None
    return batch.drop_columns("parse"), nlp_annotations.trees(_valid(batch["text"]), batch["parse"])


def _label(
    model: Broadcast[Model],
    names: list[str],
    batches: Iterable[tuple[pa.RecordBatch, pa.Array | Parse | None]],
) -> Iterator[pa.RecordBatch]:
    labeller = model.value.labeller()
    for batch, trees in batches:
        others = pa.table(batch.columns[2:], names=names)
        labelled = labeller.label(
            _valid(batch["text"]), batch["doc_id"].cast(pa.string()), metadata=others, trees=trees
        )
        # A document's other columns are repeated for each of its modals, and may be large.
        step = max(1, _OUTPUT_BYTES // (others.nbytes // max(1, len(batch)) + 512))
        for start in range(0, len(labelled.document), step):
            rows, owners = labelled.occurrences.slice(start, step), labelled.document[start : start + step]
            columns = [*rows.columns, *(column.take(owners) for column in others.columns)]
            yield from pa.table(columns, names=[*rows.column_names, *names]).combine_chunks().to_batches()


def _valid(texts: pa.Array) -> pa.Array:
    """Spark lets any bytes into a string. As its `collect` does, read those that are not UTF-8 as U+FFFD."""
    try:
        texts.validate(full=True)
    except pa.ArrowInvalid:
        raw = texts.cast(pa.large_binary()).to_pylist()
        return pa.array(
            [None if text is None else text.decode(errors="replace") for text in raw], pa.string()
        )
    return texts
