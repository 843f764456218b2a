"""`mscspark train-parser`."""

from typing import Annotated

import typer

from mscspark.errors import UsageError


def command(
    treebank: Annotated[str, typer.Argument(metavar="TREEBANK", help="CoNLL-U with Penn tags, maybe .gz.")],
    *,
    out: Annotated[str, typer.Option("--out", "-o", metavar="DIR", help="The new folder for the pipeline.")],
    iterations: Annotated[int, typer.Option(min=1, metavar="N", help="Passes over the treebank.")] = 3,
) -> None:
    """Train a Spark NLP tagger and parser, for `label --parser spark-nlp --parser-model DIR`.

    Example: mscspark train-parser en_ewt-ud-train.conllu -o ewt
    """
    from mscspark import storage
    from mscspark.spark import nlp, nlp_training
    from mscspark.spark.session import session

    # Spark NLP trains on one thread of the driver, with the whole treebank in memory.
    properties = nlp.with_jar({"spark.driver.memory": "4g"})
    if storage.exists(out):
        raise UsageError(f"{out} exists; choose another name")
    sentences = nlp_training.read_treebank(treebank)
    with session("local[1]", name="mscspark train-parser", properties=properties) as spark:
        nlp_training.train(spark, sentences, out, iterations)
    print(f"Saved the pipeline to {out}")
