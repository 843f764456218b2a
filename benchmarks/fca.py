"""What the FCA diagrams add to the time of labelling: `python -m benchmarks.fca DATA`."""

import gzip
import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import pyarrow as pa

from benchmarks.results import Options, Table
from mscspark.labeller import Labeller
from mscspark.models.bundle import Bundle

_EVERY, _ROUNDS = 8, 5


def run(options: Options) -> Iterator[Table]:
    files = sorted((options.data / "text").glob("*.jsonl.gz"))
    lines = (line for file in files for line in gzip.decompress(file.read_bytes()).splitlines()[::_EVERY])
    texts = pa.array([json.loads(line)["text"] for line in lines])
    bundle = Bundle.load(options.models[0])
    labellers = Labeller(bundle), Labeller(bundle.replace(diagrams=None))
    doc_ids = pa.repeat("", len(texts))
    senses = labellers[0].label(texts, doc_ids).occurrences["fca_sense"]

    def seconds(labeller: Labeller) -> float:
        began = time.process_time()
        labeller.label(texts, doc_ids)
        return time.process_time() - began

    ratios = [seconds(labellers[0]) / seconds(labellers[1]) for _ in range(_ROUNDS)]
    yield Table(
        "FCA",
        f"One document in {_EVERY} of text/, labelled in one process with and without the diagrams: the "
        f"median of {_ROUNDS} ratios of CPU time. Reading, writing and Spark would only dilute it.",
        [
            {
                "Modals": len(senses),
                "Answered, %": 100 * (1 - senses.null_count / len(senses)),
                "Time added, %": 100 * (median(ratios) - 1),
            }
        ],
    )


if __name__ == "__main__":
    for table in run(Options(Path(sys.argv[1]))):
        print(table.markdown())
