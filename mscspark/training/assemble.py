"""The recipe for the shipped bundle: `python -m mscspark.training.assemble --help`. It is deterministic."""

import argparse
import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mscspark.features.vectors import Vectors
from mscspark.grammar.analyser import Analyser
from mscspark.models.bundle import SHIPPED, Bundle
from mscspark.models.svm import Floats, Inventory, Svms
from mscspark.training.design import Scales
from mscspark.training.evaluation import answer, card_entry, examples_for, scorable
from mscspark.training.fca import fit_diagrams
from mscspark.training.fit import Recipe, fit_svms
from mscspark.training.items import Examples, Item, groups
from mscspark.training.labelled import read_items
from mscspark.training.train import FcaOptions, senses_of, sources
from mscspark.training.vectors import load_vectors

RECIPE = Recipe(scales=(Scales(0.4, 0.2, 1),), min_count=3, limit=3000)

log = logging.getLogger(__name__)


def teacher_targets(items: Sequence[Item], inventory: Inventory) -> Floats | None:
    """The teacher's probabilities, zero for other items; None if no item has any."""
    names = [f"probabilities.{sense}" for sense in inventory.fine]
    targets = np.array([[item.columns.get(name) or 0 for name in names] for item in items], float)
    return targets if targets.any() else None


def fit_shipped(examples: Examples, vectors: Vectors) -> Svms:
    """The encoder has seen the open items, so only the teacher's, which it has not, calibrate the SVMs."""
    inventory, senses = senses_of(examples.items)
    targets = teacher_targets(examples.items, inventory)
    data = examples.clauses, senses, groups(examples.items)
    return fit_svms(*data, inventory, vectors, RECIPE, calibrate_on=targets).svms


def assemble(parts: Path, labelled: Sequence[str], statistics: str | None = None) -> Bundle:
    """A fast bundle from the encoder, lexicon and vectors in `parts`."""
    encoder, lexicon = (parts / "encoder.onnx").read_bytes(), (parts / "lexicon.parquet").read_bytes()
    examples = Examples.of(scorable(read_items(labelled)), Analyser(encoder, lexicon))
    log.info("Fitting on %d items; the modal of %d was not found", len(examples.items), len(examples.missed))
    svms = fit_shipped(examples, load_vectors(parts / "vectors.bin")[0])
    keywords = FcaOptions(statistics).keywords(examples, svms.inventory)
    diagrams = fit_diagrams(examples.clauses, senses_of(examples.items)[1].tolist(), **keywords)
    card = {"name": "fast", "training": sources(examples.items), "coarse_of": dict(svms.inventory.coarse_of)}
    return Bundle.of(encoder=encoder, lexicon=lexicon, svms=svms, diagrams=diagrams, card=card)


def measured(bundle: Bundle, tests: dict[str, list[Item]]) -> Bundle:
    """The bundle with its accuracy on each test set in its card."""
    accuracy: list[dict[str, Any]] = []
    for name, items in tests.items():
        accuracy.append(card_entry(name, answer(bundle, examples_for(bundle, scorable(items)))))
        log.info("%s", accuracy[-1])
    return replace(bundle, card=bundle.card | {"accuracy": accuracy})


def main() -> None:
    parser = argparse.ArgumentParser(description="Fit, calibrate, measure and save the shipped bundle.")
    parser.add_argument(
        "parts", type=Path, help="a folder with encoder.onnx, lexicon.parquet and vectors.bin"
    )
    parser.add_argument("open", type=Path, help="the folder of the open senses: train.jsonl and dev.jsonl")
    parser.add_argument("--teacher", help="teacher-labelled items that the encoder was not trained on")
    parser.add_argument("--statistics", metavar="OUT", help="an output of `label`, for the diagrams' MI")
    parser.add_argument(
        "--score",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "LABELLED"),
        help="a test set for the card",
    )
    parser.add_argument("-o", "--output", type=Path, default=SHIPPED / "fast")
    arguments = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    log.setLevel(logging.INFO)

    labelled = [str(arguments.open / "train.jsonl"), *filter(None, [arguments.teacher])]
    bundle = assemble(arguments.parts, labelled, arguments.statistics)
    dev = read_items([str(arguments.open / "dev.jsonl")])
    tests = {"open dev, random stratum (model-labelled)": [i for i in dev if i.value("stratum") == "random"]}
    tests |= {name: read_items([path]) for name, path in arguments.score}
    measured(bundle, tests).save(arguments.output, overwrite=True)


if __name__ == "__main__":
    main()
