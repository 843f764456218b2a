"""Tables 1 and 2 of Li, Dehouck and Denis (2019) on the EPOS_E files, with each search inside its fold."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray

from mscspark.clauses import Clauses
from mscspark.features.vectors import Vectors
from mscspark.grammar.analyser import Analyser
from mscspark.models.bundle import Bundle
from mscspark.models.svm import Floats, Inventory
from mscspark.training import published
from mscspark.training.fca import fit_diagrams
from mscspark.training.fit import Rows, fit_svms
from mscspark.training.items import Examples, Item, groups
from mscspark.training.labelled import read_items
from mscspark.training.scoring import mcnemar
from mscspark.training.search import VARIANTS, classify, cross_validate, kernels

Senses = NDArray[np.str_]
SIGNIFICANCE = 0.05


class Experiment(NamedTuple):
    title: str
    files: tuple[str, ...]
    published: Mapping[str, tuple[float, ...]]


# The caption of Table 2 says that it was trained on EPOS and MPQA, and the paper's text says EPOS alone.
EXPERIMENTS = (
    Experiment(
        "Table 1: trained and tested on MPQA",
        tuple(f"unbalance_classifier1_fold{fold}" for fold in range(1, 6)),
        published.TABLE_1,
    ),
    Experiment(
        "Table 2: balanced training on EPOS and MPQA, tested on MPQA",
        tuple(f"balance_classifier2_fold{fold}" for fold in range(1, 6)),
        published.TABLE_2,
    ),
    Experiment(
        "Table 2: balanced training on EPOS, tested on MPQA", ("balance_classifier3",), published.TABLE_2
    ),
)


@dataclass(frozen=True)
class _Fold:
    """`clauses` and `contexts` hold the training items and then the test items whose modal was found."""

    clauses: Clauses
    contexts: Mapping[str, NDArray[np.float32]]
    senses: Senses
    groups: Rows
    gold: Senses
    """The test labels, those of missed modals last."""
    majority: str


def reproduce(
    folder: str,
    bundle: Bundle,
    *,
    modals: Sequence[str] = published.MODALS,
    vectors: Vectors | None = None,
    encoder: str | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> list[dict[str, Any]]:
    """For each experiment, its `title` and `rows`: one for each modal and one for "all"."""
    keys = [
        (experiment, modal, name)
        for experiment in EXPERIMENTS
        for modal in modals
        for name in experiment.files
    ]
    files = [
        read_items([f"{folder}/{part}/{modal}_{name}.txt"])
        for _, modal, name in keys
        for part in ("train", "test")
    ]
    vectors = bundle.svms.vectors if vectors is None else vectors
    tasks = (delayed(_run)(fold, vectors) for fold in _folds(files, bundle, encoder))
    right: dict[tuple[str, str], list[dict[str, Floats]]] = {}
    results = Parallel(n_jobs=-1, return_as="generator")(tasks)
    for done, ((experiment, modal, _), result) in enumerate(zip(keys, results, strict=True), 1):
        right.setdefault((experiment.title, modal), []).append(result)
        progress(done, len(keys))
    return [_table(experiment, {m: right[experiment.title, m] for m in modals}) for experiment in EXPERIMENTS]


def _folds(files: list[list[Item]], bundle: Bundle, encoder: str | None) -> Iterator[_Fold]:
    """The folds of alternate training and test files."""
    examples = Examples.of(list(chain(*files)), Analyser(bundle.encoder, bundle.lexicon))
    row_of = {item: row for row, item in enumerate(examples.items)}
    contexts = {"default": examples.clauses.context}
    if encoder:
        contexts["encoder"] = _frozen_context(encoder, examples)
    for train, test in zip(files[::2], files[1::2], strict=True):
        rows = np.array([row_of[item] for item in train + test if item in row_of], np.intp)
        kept = [item for item in train if item in row_of]
        yield _Fold(
            examples.clauses.take(rows),
            {name: context[rows] for name, context in contexts.items()},
            np.array([item.sense for item in kept]),
            groups(kept),
            np.array([item.sense for item in sorted(test, key=lambda item: item not in row_of)]),
            Counter(item.sense for item in train).most_common(1)[0][0],
        )


def _frozen_context(encoder: str, examples: Examples) -> NDArray[np.float32]:
    """Each modal is encoded once, however many files hold it."""
    from mscspark.training.transformer import prepare

    places = [groups(examples.items), examples.clauses.columns["start"].to_numpy()]
    _, first, spread = np.unique(places, axis=1, return_index=True, return_inverse=True)
    senses = [examples.items[row].sense for row in first]
    return prepare(encoder, examples.clauses.take(first), senses, fine_tune=False)[1][spread]


def _run(fold: _Fold, vectors: Vectors) -> dict[str, Floats]:
    """For each column, whether it got each test item right. A missed modal gets the commonest sense."""
    train, test = np.split(np.arange(len(fold.clauses)), [len(fold.senses)])
    answers: dict[str, Any] = {"MFS": [fold.majority] * len(test), **_paper_answers(fold, test, vectors)}
    diagrams = fit_diagrams(fold.clauses.take(train), fold.senses.tolist())
    answers["FCA"] = diagrams.predict(fold.clauses.take(test))["fca_sense"].to_pylist()
    inventory = Inventory({sense: sense for sense in np.unique(fold.senses).tolist()})
    for name, context in fold.contexts.items():
        clauses = replace(fold.clauses, context=context)
        svms = fit_svms(clauses.take(train), fold.senses, fold.groups, inventory, vectors).svms
        answers[name] = svms.predict(clauses.take(test))["sense"].to_pylist()
    missed = [fold.majority] * (len(fold.gold) - len(test))
    right = {name: np.array([*own, *missed], object) == fold.gold for name, own in answers.items()}
    return right | {"RS": np.full(len(fold.gold), 1 / len(inventory.fine))}


def _paper_answers(fold: _Fold, test: Rows, vectors: Vectors) -> dict[str, Senses]:
    names, labels = np.unique(fold.senses, return_inverse=True)
    # Balanced files repeat lines, and to an SVM a repeat is a weight.
    starts = fold.clauses.columns["start"].to_numpy()[: len(labels)]
    _, train, weights = np.unique(
        [fold.groups, starts, labels], axis=1, return_index=True, return_counts=True
    )
    known = labels[train], weights.astype(float)
    settings = list(chain(*VARIANTS.values()))
    right = cross_validate(fold.clauses.take(train), *known, fold.groups[train], settings, vectors)
    best = [max(grid, key=right.__getitem__) for grid in VARIANTS.values()]
    both, count = fold.clauses.take(np.concatenate([train, test])), len(train)
    return {
        variant: names[classify(kernel[:count, :count], kernel[count:, :count], *known)]
        for variant, kernel in zip(VARIANTS, kernels(both, best, vectors, count), strict=True)
    }


def _table(experiment: Experiment, folds: Mapping[str, list[dict[str, Floats]]]) -> dict[str, Any]:
    rows = {modal: _row(results) for modal, results in folds.items()}
    for modal, row in rows.items():
        row["published"] = {
            column: values[published.MODALS.index(modal)] for column, values in experiment.published.items()
        }
    items = [row["items"] for row in rows.values()]
    means = {
        column: float(np.average([row["published"][column] for row in rows.values()], weights=items))
        for column in experiment.published
    }
    return {
        "title": experiment.title,
        "rows": rows | {"all": _row(list(chain(*folds.values()))) | {"published": means}},
    }


def _row(results: list[dict[str, Floats]]) -> dict[str, Any]:
    """Accuracy over the pooled test items, and McNemar's test of each of our systems against its rival."""
    right = {column: np.concatenate([result[column] for result in results]) for column in results[0]}
    rivals = {variant: "SF" for variant in VARIANTS if variant != "SF"}
    rivals |= {column: "ex'" for column in ("FCA", "default", "encoder") if column in right}
    tests: dict[str, dict[str, Any]] = {
        column: mcnemar(right[column], right[rival]) | {"against": rival} for column, rival in rivals.items()
    }
    for test in tests.values():
        test["better"] = test["p"] < SIGNIFICANCE and test["only_first"] > test["only_second"]
    return {
        "items": len(right["MFS"]),
        "ours": {column: float(100 * own.mean()) for column, own in right.items()},
        "mcnemar": tests,
    }
