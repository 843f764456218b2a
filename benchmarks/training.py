"""Time SVM prediction, `train` and `evaluate`, on a usual input and one ten times larger.

    python benchmarks/training.py LABELLED.jsonl

Prediction is set beside the encoder that feeds it, and each command beside importing scikit-learn.
"""

import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from mscspark.grammar.analyser import Analyser
from mscspark.models.bundle import Bundle
from mscspark.training.evaluation import scorable
from mscspark.training.labelled import read_items


def best(run: Callable[[], object], number: int = 1) -> float:
    return min(timeit.repeat(run, number=number, repeat=5, timer=time.process_time)) / number


def prediction(labelled: Path) -> None:
    print(f"loading the bundle: {best(lambda: Bundle.load().svms) * 1e3:.0f} ms")
    bundle, items = Bundle.load(), scorable(read_items([labelled]))
    analyser = Analyser(bundle.encoder, bundle.lexicon)
    for count, number in ((1, 100), (10_000, 1)):
        texts = pa.array([item.text for item in items[:count]])
        analyse = partial(analyser.at, texts, np.array([item.span[0] for item in items[:count] if item.span]))
        svms, clauses = best(partial(bundle.svms.predict, analyse()[0]), number), best(analyse, number)
        each = svms / len(texts) * 1e6
        print(f"batch of {len(texts):,}: {each:.1f} us a modal, {svms / clauses:.0%} of finding its clause")


def wall(*arguments: object) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def commands(labelled: Path, folder: Path) -> None:
    floor, lines = wall("-c", "import sklearn.svm"), labelled.read_bytes().splitlines(keepends=True)
    for some in (lines[::10], lines):
        items, output = folder / "items.jsonl", ("-o", folder / "model", "--overwrite")
        items.write_bytes(b"".join(some))
        for command, *options in (["train"], ["train", "--features", "paper"], ["evaluate"]):
            seconds = wall(
                "-m", "mscspark", command, items, *options, *(output if command == "train" else ())
            )
            name = " ".join([command, *options])
            print(f"{name} on {len(some):,} items: {seconds:.1f} s, {seconds / floor:.1f} times the import")


if __name__ == "__main__":
    prediction(Path(sys.argv[1]))
    with tempfile.TemporaryDirectory() as scratch:
        commands(Path(sys.argv[1]), Path(scratch))
