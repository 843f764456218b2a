"""Train Spark NLP's tagger and head parser on a treebank, as a pipeline for `--parser spark-nlp`."""

import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from pyspark.ml import PipelineModel
from pyspark.sql import SparkSession

from mscspark import corpus
from mscspark.errors import InputError
from mscspark.spark import nlp

# Spark NLP's usual tokeniser leaves "can't" and "I'll" whole, where treebanks part them.
_CLITIC = r"(?:n['’]t|['’](?:ll|d|ve|re|s|m))\b"
_MARK = r"[^\w\s]"
_BOUNDARY = "(?iU)" + "|".join(
    [
        r"\s+",
        rf"(?<=\w)(?={_CLITIC})",
        r"(?<=\bcan)(?=not\b)",
        rf"(?<=\w)(?!['’]\w|[.,:]\d)(?={_MARK})",
        rf"(?<={_MARK})(?<!\w['’]|\w[.,:](?=\d))(?<!['’](?=(?:ll|d|ve|re|s|m)\b))(?=\S)",
    ]
)
_WORD = re.compile(r"\d+\t")


def read_treebank(path: str) -> str:
    """CoNLL-U as Spark NLP can read it: no multiword tokens, no empty nodes, a text for each sentence."""
    if not (treebank := "".join(_sentences(path, corpus.read_text(path).split("\n")))):
        raise InputError(path, "holds no CoNLL-U sentences")
    return treebank


def _sentences(path: str, lines: list[str]) -> Iterator[str]:
    words: list[list[str]] = []
    for number, line in enumerate([*lines, ""], 1):
        if _WORD.match(line):
            words.append(cells := line.split("\t"))
            if len(cells) != 10 or cells[4] == "_" or not cells[6].isdecimal():
                raise InputError(path, "is not a CoNLL-U word with a tag (XPOS) and a head", number)
            # Spark NLP 5.5 trains on the universal class, whichever column it is asked for.
            cells[3] = cells[4]
        elif words and not line.strip():
            text = " ".join(cells[1] for cells in words)
            yield "\n".join([f"# text = {text}", *map("\t".join, words), "\n"])
            words = []


def train(spark: SparkSession, treebank: str, out: str, iterations: int) -> None:
    """Fit on the driver, from the result of `read_treebank`, and save to a folder that does not exist."""
    from sparknlp import annotator, base, training

    nlp.require_jar(spark)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "treebank.conllu")
        file.write_text(treebank, encoding="utf-8")
        sentences = training.CoNLLU().readDataset(spark, str(file)).coalesce(1)
        tagger = annotator.PerceptronApproach().setInputCols("sentence", "form").setOutputCol("pos")
        tagger = tagger.setPosColumn("xpos").setIterations(iterations).fit(sentences)
        parser = annotator.DependencyParserApproach().setInputCols("sentence", "xpos", "form")
        parser = parser.setOutputCol("dependency").setConllU(str(file))
        parser = parser.setNumberOfIterations(iterations).fit(sentences)
    stages = [
        base.DocumentAssembler().setInputCol("text").setOutputCol("document"),
        annotator.SentenceDetector().setInputCols("document").setOutputCol("sentence"),
        annotator.RegexTokenizer().setInputCols("sentence").setOutputCol("token").setPattern(_BOUNDARY),
        tagger.setInputCols("sentence", "token"),
        parser.setInputCols("sentence", "pos", "token"),
    ]
    PipelineModel(stages).save(nlp.hadoop_url(out))
