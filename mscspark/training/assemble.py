"""The recipe for the shipped bundles: `python -m mscspark.training.assemble --help`. It is deterministic."""

import argparse
import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mscspark.features.vectors import Vectors
from mscspark.grammar.analyser import Analyser
from mscspark.labeller import Labeller
from mscspark.models.bundle import SHIPPED, Bundle
from mscspark.models.svm import Floats, Inventory, Svms, by_modal
from mscspark.training.calibration import share_shift
from mscspark.training.design import Scales
from mscspark.training.evaluation import answer, card_entry, scorable
from mscspark.training.fca import fit_diagrams
from mscspark.training.fit import Recipe, fit_svms
from mscspark.training.items import Examples, Item, groups
from mscspark.training.labelled import read_items
from mscspark.training.train import FcaOptions, senses_of, sources
from mscspark.training.vectors import load_vectors

RECIPE = Recipe(scales=(Scales(0.1, 0.05, 0.4),), min_count=3, limit=3000)
"""The context vector has learnt these very senses, so the other features may only adjust it."""

log = logging.getLogger(__name__)


def teacher_targets(items: Sequence[Item], inventory: Inventory) -> Floats:
    """[n, fine senses] The teacher's probabilities, zero for an item that has none."""
    names = [f"probabilities.{sense}" for sense in inventory.fine]
    return np.array([[item.columns.get(name) or 0 for name in names] for item in items], float)


def fit_shipped(examples: Examples, vectors: Vectors) -> Svms:
    """The teacher's items calibrate the SVMs: they are in natural proportions, and new to the encoder."""
    inventory, senses = senses_of(examples.items)
    data = examples.clauses, senses, groups(examples.items), inventory, vectors, RECIPE
    targets = teacher_targets(examples.items, inventory)
    if not targets.any():
        return fit_svms(*data).svms
    svms, held_out = fit_svms(*data, calibrate_on=targets)
    modals = dict(svms.modals)
    for modal, rows, _ in by_modal(examples.clauses):
        taught = rows[targets[rows].any(axis=1)]
        shift = share_shift(inventory, held_out[taught], targets[taught])
        own = shift[[inventory.fine.index(sense) for sense in modals[modal].senses]]
        modals[modal] = replace(modals[modal], bias=(modals[modal].bias + own).astype(np.float32))
    return replace(svms, modals=modals)


def fast_bundle(parts: Path, examples: Examples, objects: Examples, statistics: str | None) -> Bundle:
    """SVMs fitted on `examples`, and diagrams on `objects`."""
    svms = fit_shipped(examples, load_vectors(parts / "vectors.bin")[0])
    inventory, senses = senses_of(objects.items)
    keywords = FcaOptions(statistics).keywords(objects, inventory)
    return Bundle.of(
        encoder=(parts / "encoder.onnx").read_bytes(),
        lexicon=(parts / "lexicon.parquet").read_bytes(),
        svms=svms,
        diagrams=fit_diagrams(objects.clauses, senses.tolist(), **keywords),
        card={
            "name": "fast",
            "training": sources(objects.items),
            "coarse_of": dict(svms.inventory.coarse_of),
        },
    )


def accurate_bundle(parts: Path, fast: Bundle, examples: Examples) -> Bundle:
    """The fast bundle with the transformer in `parts`, and SVMs on its context vectors."""
    files = {path.name: path.read_bytes() for path in sorted((parts / "transformer").iterdir())}
    bundle = fast.replace(transformer=files, card=fast.card | {"name": "accurate"})
    # The transformer is slow, and its few dimensions need few items: a third of the teacher's, which keeps
    # their proportions, and a handful of the others for every sense of every modal.
    seen: Counter[tuple[str, object]] = Counter()
    rows = []
    for row, (item, modal) in enumerate(zip(examples.items, examples.modals, strict=True)):
        taught = "probabilities.ability" in item.columns
        seen[modal, item.fine_sense] += not taught
        if row % 3 == 0 if taught else seen[modal, item.fine_sense] <= 25:
            rows.append(row)
    return bundle.replace(
        svms=fit_shipped(_as_seen_by(bundle, examples.take(np.array(rows))), fast.svms.vectors)
    )


def _as_seen_by(bundle: Bundle, examples: Examples) -> Examples:
    return replace(examples, clauses=Labeller(bundle).with_context(examples.clauses))


def measured(bundle: Bundle, tests: Mapping[str, Examples]) -> Bundle:
    """The bundle with its accuracy on each test set in its card."""
    accuracy = [card_entry(name, answer(bundle, _as_seen_by(bundle, test))) for name, test in tests.items()]
    log.info("%s: %s", bundle.card["name"], accuracy)
    return replace(bundle, card=bundle.card | {"accuracy": accuracy})


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Fit, calibrate, measure and save the shipped bundles.")
    add = parser.add_argument
    add(
        "parts",
        type=Path,
        help="encoder.onnx, lexicon.parquet, vectors.bin and, for `accurate`, transformer/",
    )
    add("open", type=Path, help="the folder of the open senses, with train.jsonl and dev.jsonl")
    add("--teacher", nargs="+", default=[], help="teacher-labelled items that the encoder was not trained on")
    add("--objects", nargs="+", default=[], help="more labelled items, for the diagrams only")
    add("--statistics", metavar="OUT", help="an output of `label`, for the diagrams' MI")
    add(
        "--score",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "LABELLED"),
        help="a test for the card",
    )
    add("-o", "--output", type=Path, default=SHIPPED, help="the folder to save `fast` and `accurate` in")
    return parser.parse_args()


def main() -> None:
    arguments = _arguments()
    logging.basicConfig(format="%(message)s")
    log.setLevel(logging.INFO)
    parts = arguments.parts
    analyser = Analyser((parts / "encoder.onnx").read_bytes(), (parts / "lexicon.parquet").read_bytes())

    def located(items: list[Item]) -> Examples:
        return Examples.of(scorable(items), analyser)

    examples = located(read_items([arguments.open / "train.jsonl", *arguments.teacher]))
    objects = located(examples.items + read_items(arguments.objects)) if arguments.objects else examples
    log.info("%d items; the modal of %d more was not found", len(examples.items), len(examples.missed))
    dev = [item for item in read_items([arguments.open / "dev.jsonl"]) if item.value("stratum") == "random"]
    tests = {"open dev, random stratum (model-labelled)": located(dev)}
    tests |= {name: located(read_items([path])) for name, path in arguments.score}

    fast = fast_bundle(parts, examples, objects, arguments.statistics)
    measured(fast, tests).save(arguments.output / "fast", overwrite=True)
    if (parts / "transformer").is_dir():
        accurate = measured(accurate_bundle(parts, fast, examples), tests)
        accurate.save(arguments.output / "accurate", overwrite=True, share=arguments.output == SHIPPED)


if __name__ == "__main__":
    main()
