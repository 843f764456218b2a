"""How well predicted senses agree with labels. Results are plain numbers, ready for JSON.

Macro-F1 is taken for each modal over the senses that its labels have, then averaged over the modals with
at least `MACRO_ITEMS` items (over all modals if none has so many).
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.stats import binomtest

from mscspark.models.svm import Floats

MACRO_ITEMS = 50
RESAMPLES = 1000
NO_ANSWER = "(no answer)"


class _Counts(NamedTuple):
    """Each is [..., modals, senses]: the weight labelled so, predicted so, and both."""

    gold: Floats
    predicted: Floats
    right: Floats

    def f1(self) -> Floats:
        return _ratio(2 * self.right, self.gold + self.predicted)

    def measures(self, main: NDArray[np.bool_]) -> dict[str, Floats]:
        """Each is [..., modals + 1], the last for all modals."""
        present = self.gold > 0
        f1 = (np.nan_to_num(self.f1()) * present).sum(axis=-1) / present.sum(axis=-1)
        right, total = self.right.sum(axis=-1), self.gold.sum(axis=-1)
        accuracy = _ratio(right.sum(axis=-1), total.sum(axis=-1))
        return {
            "accuracy": np.concatenate([_ratio(right, total), accuracy[..., None]], axis=-1),
            "macro_f1": np.concatenate([f1, f1[..., main].mean(axis=-1, keepdims=True)], axis=-1),
        }

    def guessing(self, shares: Floats) -> "_Counts":
        """The expected counts of answering each modal with these shares of its senses, blindly."""
        return _Counts(self.gold, shares * self.gold.sum(axis=1, keepdims=True), shares * self.gold)


def _ratio(above: Any, below: Any) -> Floats:
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.asarray(np.divide(above, below))


def _number(value: Any) -> float | None:
    return None if np.isnan(value) else float(value)


def score(
    gold: Sequence[str],
    predicted: Sequence[str | None],
    modals: Sequence[str],
    *,
    groups: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    resamples: int = RESAMPLES,
) -> dict[str, Any]:
    """Accuracy and macro-F1 with baselines, in all and under `modals`; precision and recall under `senses`.

    None is a wrong answer. The 95% intervals are from a Bayesian bootstrap of whole `groups`: it reweights
    them and drops none, whereas a resample that lost a rare sense would flatter macro-F1.
    """
    answers = [NO_ANSWER if sense is None else sense for sense in predicted]
    senses, codes = np.unique([*gold, *answers], return_inverse=True)
    names, modal, items = np.unique(modals, return_inverse=True, return_counts=True)
    cells = codes.reshape(2, -1) + modal * len(senses)
    weight = np.ones(len(gold)) if weights is None else np.asarray(weights, float)
    main = items >= MACRO_ITEMS if items.max() >= MACRO_ITEMS else items > 0

    def count(weight: Floats) -> _Counts:
        size, hits = len(names) * len(senses), weight * (cells[0] == cells[1])
        sums = np.array(
            [np.bincount(cells[side], own, size) for side, own in ((0, weight), (1, weight), (0, hits))]
        )
        return _Counts(*sums.reshape(3, len(names), -1))

    counts = count(weight)
    rows = _summaries(counts, main)
    if resamples:
        group = np.unique(np.arange(len(gold)) if groups is None else groups, return_inverse=True)[1]
        random = np.random.default_rng(0)
        draws = (random.exponential(size=group.max() + 1) for _ in range(resamples))
        resampled = _Counts(*np.stack([count(weight * draw[group]) for draw in draws], axis=1))
        # Half an item right and half wrong (Jeffreys's prior), or a perfect score would seem certain.
        right, wrong = random.gamma(0.5, size=(2, resamples, 1))
        sizes = np.append(items, len(gold))
        for measure, values in resampled.measures(main).items():
            bounds = np.percentile((values * sizes + right) / (sizes + right + wrong), [2.5, 97.5], axis=0)
            for row, (low, high) in zip(rows, bounds.T.tolist(), strict=True):
                row[f"{measure}_interval"] = [min(low, row[measure]), max(high, row[measure])]

    by_modal = {
        name: {"items": int(n), **row, "confusions": {}}
        for name, n, row in zip(names.tolist(), items, rows, strict=False)
    }
    for (name, label, answer), n in sorted(Counter(zip(modals, gold, answers, strict=True)).items()):
        by_modal[name]["confusions"].setdefault(label, {})[answer] = n
    pooled = _Counts(*(part.sum(axis=0) for part in counts))
    return {
        "items": len(gold),
        **rows[-1],
        "kappa": _kappa(pooled),
        "modals": by_modal,
        "senses": _by_sense(pooled, senses.tolist(), Counter(gold)),
    }


def _summaries(counts: _Counts, main: NDArray[np.bool_]) -> list[dict[str, Any]]:
    """A row for each modal, then one for all. `share_gap` is the most that a sense's share is off by."""
    present = counts.gold > 0
    baselines = {
        "majority": counts.guessing(np.eye(present.shape[1])[counts.gold.argmax(axis=1)]).measures(main),
        "random": counts.guessing(present / present.sum(axis=1, keepdims=True)).measures(main),
    }
    gaps = np.abs(counts.predicted - counts.gold).max(axis=1) / counts.gold.sum(axis=1)
    measures = counts.measures(main) | {"share_gap": np.append(gaps, gaps[main].mean())}

    def row(table: dict[str, Floats], at: int) -> dict[str, Any]:
        return {name: float(values[at]) for name, values in table.items()}

    return [
        row(measures, at) | {name: row(table, at) for name, table in baselines.items()}
        for at in range(len(main) + 1)
    ]


def _kappa(pooled: _Counts) -> float | None:
    total = pooled.gold.sum()
    chance = pooled.gold @ pooled.predicted / total**2
    return _number(_ratio(pooled.right.sum() / total - chance, 1 - chance))


def _by_sense(pooled: _Counts, senses: list[str], items: Counter[str]) -> dict[str, dict[str, Any]]:
    measures = {
        "precision": _ratio(pooled.right, pooled.predicted),
        "recall": _ratio(pooled.right, pooled.gold),
        "f1": pooled.f1(),
        "labelled_share": pooled.gold / pooled.gold.sum(),
        "predicted_share": pooled.predicted / pooled.gold.sum(),
    }
    return {
        sense: {"items": items[sense]} | {name: _number(values[at]) for name, values in measures.items()}
        for at, sense in enumerate(senses)
    }


def calibration_error(confidence: ArrayLike, right: ArrayLike, weights: ArrayLike | None = None) -> float:
    """The mean gap between confidence and accuracy, over ten bins of equal width."""
    confidence = np.asarray(confidence, float)
    weight = np.ones(len(confidence)) if weights is None else np.asarray(weights, float)
    bins = np.minimum(confidence * 10, 9).astype(int)
    return float(np.abs(np.bincount(bins, weight * (confidence - np.asarray(right)))).sum() / weight.sum())


def mcnemar(first: ArrayLike, second: ArrayLike) -> dict[str, Any]:
    """McNemar's exact two-sided test, given which items each of two systems got right."""
    first, second = np.asarray(first, bool), np.asarray(second, bool)
    wins, losses = int((first & ~second).sum()), int((~first & second).sum())
    p = binomtest(wins, wins + losses).pvalue if wins + losses else 1
    return {"only_first": wins, "only_second": losses, "p": float(p)}
