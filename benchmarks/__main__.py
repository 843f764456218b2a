"""Print the benchmark's tables as Markdown.

    python -m benchmarks DATA                          every part
    python -m benchmarks DATA clauses --split dev      one part, on no test data

DATA holds text/, treebank/, senses/ and detection.jsonl. Timings need an idle machine.
"""

import argparse
import json
import os
from importlib import import_module
from pathlib import Path

from benchmarks.results import Options, hardware

PARTS = ("clauses", "senses", "fca", "speed", "interfaces")


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("data", type=Path, metavar="DATA")
    add("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; by default all")
    add("--model", action="append", help="a bundle, fast or accurate; senses scores each one given")
    add("--split", choices=("dev", "test"), default="test", help="dev leaves every test set unread")
    add("--corpus", type=Path, action="append", default=[], help="a further file or folder for speed")
    add("--spark-nlp", metavar="PIPELINE", help="also run Spark NLP, with this saved pipeline")
    add("--rows", default="", metavar="REGEX", help="measure only the rows whose names match")
    add("--scale", type=float, default=1, help="multiply the size of timed inputs by this")
    add("--results", type=Path, metavar="JSON", help="also keep the tables here, beside those it has")
    given = parser.parse_intermixed_args()
    if unknown := set(given.parts) - set(PARTS):
        parser.error(f"no part is called {unknown.pop()}")
    models = given.model or ["fast"]
    options = Options(given.data, models, given.split, given.corpus, given.spark_nlp, given.rows, given.scale)
    # As on a Spark worker. It must be set before NumPy is imported.
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

    kept = json.loads(given.results.read_text()) if given.results and given.results.exists() else {}
    print(hardware(), end="\n\n", flush=True)
    for part in given.parts or PARTS:
        for table in import_module(f"benchmarks.{part}").run(options):
            if table.rows:
                print(table.markdown(), flush=True)
                kept[table.title] = table.rows
            if given.results:
                given.results.write_text(json.dumps(kept, indent=1))


if __name__ == "__main__":
    main()
