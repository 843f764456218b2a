"""Score a bundle on labelled items."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from mscspark.errors import UsageError
from mscspark.labeller import Labeller
from mscspark.models.bundle import Bundle
from mscspark.models.svm import Floats, Inventory
from mscspark.training.items import NOT_A_MODAL, Examples, Item, groups, weights
from mscspark.training.scoring import RESAMPLES, calibration_error, score

PUBLIC_SCHEME = {("may", "feasibility"): "epistemic"}
"""Where the public test sets put a modal's fine sense under another coarse sense than we do."""


@dataclass(frozen=True)
class Answers:
    """Each item's label, spelled as the model spells it, beside the model's answers; None for no answer."""

    items: Sequence[Item]
    modals: list[str]
    gold: list[str]
    gold_fine: list[str | None]
    predicted: Mapping[str, list[Any]]
    """`sense`, `fine_sense`, `confidence` and, for a bundle with diagrams, `fca_sense`."""

    @property
    def right(self) -> NDArray[np.bool_]:
        return np.array(self.gold, object) == np.array(self.predicted["sense"], object)

    @cached_property
    def weights(self) -> Floats:
        return weights(self.items)

    def score(
        self, column: str = "sense", rows: Sequence[int] | None = None, resamples: int = RESAMPLES
    ) -> dict[str, Any]:
        rows = list(range(len(self.items)) if rows is None else rows)
        gold: list[Any] = self.gold_fine if column == "fine_sense" else self.gold
        return score(
            *([values[row] for row in rows] for values in (gold, self.predicted[column], self.modals)),
            groups=groups([self.items[row] for row in rows]),
            weights=self.weights[rows],
            resamples=resamples,
        )


def scorable(items: Sequence[Item]) -> list[Item]:
    """Without look-alikes, which have no sense; but on a sheet they are mistakes that the model made."""
    return [item for item in items if item.sense != NOT_A_MODAL or item.weight]


def examples_for(bundle: Bundle, items: Sequence[Item]) -> Examples:
    labeller = Labeller(bundle)
    return Examples.of(items, labeller.analyser, labeller.clauses_at)


def answer(bundle: Bundle, examples: Examples) -> Answers:
    """The bundle's answers for the examples, followed by no answer for each item whose modal was missed."""
    extra = {}
    if bundle.diagrams:
        metadata = examples.metadata(bundle.diagrams.metadata_columns)
        extra["fca_sense"] = bundle.diagrams.predict(examples.clauses, metadata)["fca_sense"].to_pylist()
    return answers_of(bundle.svms.inventory, examples, bundle.svms.probabilities(examples.clauses), **extra)


def answers_of(
    inventory: Inventory, examples: Examples, probabilities: Floats, **extra: list[Any]
) -> Answers:
    """As `answer`, from [n, fine senses] probabilities."""
    missed = [item for item, _ in examples.missed]
    decided = _decide(inventory, examples, probabilities).to_pydict() | extra
    items = examples.items + missed
    labels = [known_label(inventory, item) or (item.sense, None) for item in items]
    if not any(sense in inventory.coarse for sense, _ in labels):
        raise UsageError(
            f"the labels (such as {items[0].sense!r}) are not the model's senses: "
            f"{', '.join(inventory.coarse)}; train a model on them, and name it with --model"
        )
    return Answers(
        items,
        examples.modals + [item.modal or "(not found)" for item in missed],
        [sense for sense, _ in labels],
        [fine for _, fine in labels],
        {name: values + [None] * len(missed) for name, values in decided.items()},
    )


def known_label(inventory: Inventory, item: Item) -> tuple[str, str | None] | None:
    """The item's coarse and fine sense as the inventory spells them. `sense` may name a fine sense."""
    coarse, fine = ({name.casefold(): name for name in names} for names in (inventory.coarse, inventory.fine))
    sense = item.sense.casefold()
    if sense in coarse:
        return coarse[sense], fine.get((item.fine_sense or "").casefold(), item.fine_sense)
    if sense in fine:
        return inventory.coarse_of[fine[sense]], fine[sense]
    return None


def _decide(inventory: Inventory, examples: Examples, probabilities: Floats) -> pa.Table:
    modals, public = np.array(examples.modals), np.array([item.public for item in examples.items])
    tables, source = [inventory.decide(probabilities)], np.zeros(len(modals), np.intp)
    for (modal, fine), coarse in PUBLIC_SCHEME.items():
        if public.any() and fine in inventory.fine and coarse in inventory.coarse:
            source[public & (modals == modal)] = len(tables)
            tables.append(Inventory({**inventory.coarse_of, fine: coarse}).decide(probabilities))
    tables = [table.select(["sense", "fine_sense", "confidence"]) for table in tables]
    return pa.concat_tables(tables).take(source * len(modals) + np.arange(len(modals)))


def summarise(answers: Answers, by: Sequence[str] = (), resamples: int = RESAMPLES) -> dict[str, Any]:
    """`scoring.score` of the coarse senses, with `calibration_error`, `fine`, `fca` and `by`."""
    predicted, weights = answers.predicted, answers.weights
    summary = answers.score(resamples=resamples)
    confidence = [value or 0 for value in predicted["confidence"]]
    summary["calibration_error"] = calibration_error(confidence, answers.right, weights)
    summary["unanswered"] = predicted["sense"].count(None)
    if any(item.weight for item in answers.items):
        summary["unweighted_accuracy"] = float(answers.right.mean())
    fine = [row for row, sense in enumerate(answers.gold_fine) if sense]
    if fine and any(predicted["fine_sense"]):
        summary["fine"] = answers.score("fine_sense", fine, resamples)
    if "fca_sense" in predicted:
        coverage = np.average([sense is not None for sense in predicted["fca_sense"]], weights=weights)
        summary["fca"] = answers.score("fca_sense", resamples=resamples) | {"coverage": float(coverage)}
    summary["by"] = {}
    for column in by:
        rows: dict[str, list[int]] = {}
        for row, item in enumerate(answers.items):
            rows.setdefault(item.value(column) or "(empty)", []).append(row)
        summary["by"][column] = {
            value: answers.score(rows=rows[value], resamples=0) for value in sorted(rows)
        }
    return summary


def card_entry(data: str, answers: Answers) -> dict[str, Any]:
    """A row of a model card's `accuracy`."""
    summary = answers.score(resamples=0)
    return {"data": data} | {name: round(summary[name], 4) for name in ("items", "accuracy", "macro_f1")}
