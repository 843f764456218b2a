"""What users would otherwise run: a parser on Spark that writes each modal with its head and subject.

    python -m benchmarks.peers {plain,tuned,spark-nlp} FOLDER -o OUT [--master URL] [--pipeline DIR]

The peers do less than `mscspark label`: no senses, lemmas, word counts or MI.
"""

import argparse
from collections.abc import Iterable, Iterator
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from mscspark.clauses import CENTRAL_MODALS
from mscspark.grammar.parsers import SPACY_MODEL, load_spacy
from mscspark.spark import nlp
from mscspark.spark.session import session

_MODAL = rf"(?i)\b({'|'.join(CENTRAL_MODALS)}|cannot|(wo|ca|sha)n['’]t)(n['’]t)?\b|['’](ll|d)\b"
_PARAGRAPH_END = r"\n\s*\n"
_ROWS = pa.schema(dict.fromkeys(("modal", "head", "subject"), pa.string()))


def units(texts: pa.Array, tuned: bool) -> list[str]:
    """Every paragraph or, tuned, only the sentences that a regular expression finds a modal in."""
    if tuned:
        texts = pc.replace_substring_regex(texts, r"""([.!?]["'”’)]*)\s+""", "\\1\n\n")
    parts = pc.split_pattern_regex(texts, _PARAGRAPH_END).flatten()
    if tuned:
        parts = parts.filter(pc.match_substring_regex(parts, _MODAL))
        # spaCy would parse each further space as a token.
        parts = pc.replace_substring_regex(parts, r"\s+", " ")
    return parts.to_pylist()


def parse(batches: Iterable[pa.RecordBatch], tuned: bool) -> Iterator[pa.RecordBatch]:
    # Loaded once in each worker, without its entity recogniser and lemmatiser.
    model = load_spacy(SPACY_MODEL)
    unused = ["attribute_ruler"] if tuned else []
    for batch in batches:
        docs = model.pipe(units(batch["text"], tuned), batch_size=128, disable=unused)
        rows = [
            {
                "modal": token.text,
                "head": token.head.text,
                "subject": next((child.text for child in token.head.children if "subj" in child.dep_), None),
            }
            for doc in docs
            for token in doc
            if token.tag_ == "MD"
        ]
        yield pa.RecordBatch.from_pylist(rows, _ROWS)


def with_spark_nlp(texts: DataFrame, pipeline: str) -> DataFrame:
    paragraphs = texts.select(sql.explode(sql.split("text", _PARAGRAPH_END)).alias("text"))
    parsed = nlp.annotate(nlp.load(texts.sparkSession, pipeline), paragraphs)
    # A filter on rows would be pushed below the parser, which would then run twice.
    return parsed.select(sql.filter("parse", lambda word: word["tag"] == "MD").alias("modals"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("peer", choices=("plain", "tuned", "spark-nlp"))
    parser.add_argument("folder", help="JSON Lines with a field `text`")
    parser.add_argument("-o", "--out", required=True)
    parser.add_argument("--master", default="local[2]")
    parser.add_argument("--pipeline", help="a saved Spark NLP pipeline")
    given = parser.parse_args()
    with session(given.master, properties=nlp.with_jar({}) if given.peer == "spark-nlp" else None) as spark:
        texts = spark.read.json(given.folder, "text string").repartition(
            spark.sparkContext.defaultParallelism
        )
        if given.peer == "spark-nlp":
            modals = with_spark_nlp(texts, given.pipeline)
        else:
            columns = ", ".join(f"{name} string" for name in _ROWS.names)
            modals = texts.mapInArrow(partial(parse, tuned=given.peer == "tuned"), columns)
        modals.write.parquet(given.out)


if __name__ == "__main__":
    main()
