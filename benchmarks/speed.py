"""Marginal words a second of the `label` command and its peers, each a process that starts its own Spark."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks import corpora
from benchmarks.results import Options, Row, Table
from benchmarks.scale import MB, watch
from mscspark.errors import EXIT_SKIPPED

OURS, ONE_CORE, TUNED, PLAIN = "mscspark", "mscspark, one core", "tuned spaCy", "plain spaCy"
_SMALL_WORDS, _PASSAGE_CHARACTERS = 5000, 4000


class Contender(NamedTuple):
    arguments: list[str]
    words: float
    """Enough that a second's doubt about start-up matters little: 10 to 30 seconds' work."""
    cores: int = 2


class Run(NamedTuple):
    words: int
    seconds: float
    worker_mb: float


def _contenders(options: Options) -> dict[str, Contender]:
    ours = ["mscspark", "label", "--model", options.models[0]]
    contenders = {
        OURS: Contender(ours, 56e6),
        ONE_CORE: Contender(ours, 28e6, cores=1),
        TUNED: Contender(["benchmarks.peers", "tuned"], 3e6),
        PLAIN: Contender(["benchmarks.peers", "plain"], 2e5),
    }
    if options.spark_nlp:
        arguments = ["benchmarks.peers", "spark-nlp", "--pipeline", options.spark_nlp]
        contenders["Spark NLP"] = Contender(arguments, 4e5)
    return {name: contender for name, contender in contenders.items() if options.wants(name)}


def run(options: Options) -> Iterator[Table]:
    contenders, small = _contenders(options), dict[str, Run]()
    for number, path in enumerate([options.data / "text", *options.corpora]):
        texts = corpora.read_texts(path)
        total, passages = corpora.count_words(texts), corpora.passages(texts, _PASSAGE_CHARACTERS)
        large = {}
        for name, contender in contenders.items():
            if name == ONE_CORE and number:
                continue
            if name not in small:
                # The first start of anything also pays for a cold disk cache.
                starts = (
                    measure(contender, corpora.fill(passages, _SMALL_WORDS)) for _ in range(1 + (not small))
                )
                small[name] = list(starts)[-1]
            words = contender.words * options.scale
            copies = round(words / total)
            large[name] = measure(contender, texts * copies or corpora.fill(passages, words))
        yield Table(
            f"Speed: {path.name}",
            f"On `local[2]`. Words/s is the further words over the further seconds of a large input beside "
            f"one of {_SMALL_WORDS:,} words, so start-up cancels. The corpus has {total:,} words between "
            "spaces: a smaller input is a random sample of its passages, and a larger one repeats it. "
            "mscspark writes every table; the peers only find modals and their heads.",
            rows(small, large),
        )


def rows(small: dict[str, Run], large: dict[str, Run]) -> list[Row]:
    """A speed is left out where the large run was too short to tell from start-up."""
    speeds = {
        name: (run.words - small[name].words) / (run.seconds - small[name].seconds)
        for name, run in large.items()
        if run.seconds > small[name].seconds + 1
    }
    return [
        {
            "System": name,
            "Words": run.words,
            "Seconds": run.seconds,
            "Start-up": small[name].seconds,
            "Words/s": speeds.get(name),
            "mscspark is faster by": speeds[OURS] / speeds[name] if {OURS, name} <= speeds.keys() else None,
            "Peak MB of a Python worker": run.worker_mb or None,
        }
        for name, run in large.items()
    ]


def measure(contender: Contender, texts: list[str]) -> Run:
    with tempfile.TemporaryDirectory() as scratch:
        sample = corpora.write(texts, Path(scratch, "in"))
        where = [str(sample.folder), "-o", f"{scratch}/out", "--master", f"local[{contender.cores}]"]
        command, began = [sys.executable, "-m", *contender.arguments, *where], time.monotonic()
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            peaks = watch(process)
        if process.returncode not in (0, EXIT_SKIPPED):
            raise subprocess.CalledProcessError(process.returncode, command)
        return Run(sample.words, time.monotonic() - began, peaks["worker"] / MB)
