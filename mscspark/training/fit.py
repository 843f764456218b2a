"""Fit and calibrate one linear SVM for each modal."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from mscspark.clauses import Clauses
from mscspark.features.vectors import Vectors
from mscspark.features.window import FeatureSet
from mscspark.models.svm import Floats, Inventory, Svms, by_modal, softmax
from mscspark.training.calibration import fit_scaling, fit_sharpness
from mscspark.training.design import Design, Scales

Rows = NDArray[np.intp]

CLEAR_GAIN = 3.0
"""The fall in summed held-out log loss that it takes to leave a safe choice. Chance seldom gives as much."""

DEFAULT_FEATURES = FeatureSet(3, "ex", alpha=0.5, verb_boost=2, subject_boost=2, encoder=True)


@dataclass(frozen=True)
class Recipe:
    """How SVMs are fitted."""

    features: FeatureSet | Mapping[str, FeatureSet] = DEFAULT_FEATURES
    """For all modals, or for each."""
    scales: tuple[Scales, ...] = (Scales(1, 0.5, 1), Scales(0.4, 0.2, 1), Scales(0.1, 0.05, 1))
    """Cross-validation chooses one for all modals; the first, unless another is clearly better."""
    min_count: int = 1
    limit: int | None = 20_000
    """The most shallow features that one modal keeps."""
    folds: int = 3
    plain: bool = False
    """Scale only the embedding, as a whole, and calibrate by temperature alone, which changes no decision."""


class Fitted(NamedTuple):
    svms: Svms
    held_out: Floats
    """[n, fine senses] Each item's probabilities from SVMs that were fitted without it."""


def folds(labels: Rows, groups: Rows, count: int) -> Iterator[tuple[Rows, Rows]]:
    """Up to `count` (train, test) pairs that part no group and share out each label. Deterministic."""
    _, first, group = np.unique(groups, return_index=True, return_inverse=True)
    if len(first) < 2:
        return
    shuffled = np.random.default_rng(0).permutation(len(first))
    fold = np.argsort(np.lexsort((shuffled, labels[first])))[group] % count
    for held in range(min(count, len(first))):
        yield np.flatnonzero(fold != held), np.flatnonzero(fold == held)


def fit_svms(
    clauses: Clauses,
    senses: NDArray[np.str_],
    groups: Rows,
    inventory: Inventory,
    vectors: Vectors,
    recipe: Recipe = Recipe(),
    *,
    calibrate_on: Floats | None = None,
) -> Fitted:
    """Fit on each clause's fine sense, and calibrate on scores from folds that part no group.

    `calibrate_on` is [n, fine senses]: probabilities to calibrate toward instead of the items' own senses,
    with zeros for an item that calibration must not see.
    """
    labels = np.array([inventory.fine.index(sense) for sense in senses], np.intp)
    targets = np.eye(len(inventory.fine))[labels] if calibrate_on is None else calibrate_on
    problems = []
    for modal, rows, own in by_modal(clauses):
        features = recipe.features if isinstance(recipe.features, FeatureSet) else recipe.features[modal]
        design = Design(
            own,
            features,
            vectors,
            min_count=recipe.min_count,
            limit=recipe.limit,
            standardise=not recipe.plain,
        )
        problems.append(_Problem(modal, rows, design, labels[rows], groups[rows], targets[rows]))
    scales, sharpness, all_scores = _choose_scales(problems, recipe)

    modals, held_out = {}, np.zeros(targets.shape)
    for problem, scores in zip(problems, all_scores, strict=True):
        matrix, shift = sharpness * np.eye(len(problem.senses)), np.zeros(len(problem.senses))
        if not recipe.plain:
            matrix, shift = fit_scaling(*problem.calibration_set(scores), sharpness)
        weights, bias = problem.fit(problem.design.matrix(scales), np.arange(len(scores)))
        names = tuple(inventory.fine[sense] for sense in problem.senses)
        modals[problem.modal] = problem.design.svm(names, scales, weights @ matrix, bias @ matrix + shift)
        held_out[problem.rows[:, None], problem.senses] = softmax(scores @ matrix + shift)
    return Fitted(Svms(inventory, vectors, modals), held_out)


class _Problem:
    """One modal's items."""

    def __init__(
        self, modal: str, rows: Rows, design: Design, labels: Rows, groups: Rows, targets: Floats
    ) -> None:
        self.modal, self.rows, self.design, self._groups = modal, rows, design, groups
        self.senses, self._labels = np.unique(labels, return_inverse=True)
        self._targets = targets[:, self.senses]

    def fit(self, matrix: sparse.csr_matrix, rows: Rows) -> tuple[Floats, Floats]:
        """One-against-the-rest weights and biases. A sense that these rows lack scores -1 everywhere."""
        weights, bias = np.zeros((matrix.shape[1], len(self.senses))), np.full(len(self.senses), -1.0)
        present = np.unique(self._labels[rows])
        if len(present) == 1:
            bias[present] = 1
            return weights, bias
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            warnings.filterwarnings("ignore", "The number of unique classes")
            svc = LinearSVC(dual=True, tol=0.05, max_iter=200, random_state=0)
            svc.fit(matrix[rows], self._labels[rows])
        signs = np.array([-1, 1]) if len(present) == 2 else 1
        weights[:, present], bias[present] = svc.coef_.T * signs, svc.intercept_ * signs
        return weights, bias

    def held_out_scores(self, scales: Scales, count: int) -> Floats:
        matrix = self.design.matrix(scales)
        scores = np.zeros(self._targets.shape)
        for train, test in folds(self._labels, self._groups, count):
            weights, bias = self.fit(matrix, train)
            scores[test] = matrix[test] @ weights + bias
        return scores

    def calibration_set(self, scores: Floats) -> tuple[Floats, Floats]:
        totals = self._targets.sum(axis=1)
        usable = totals > 0.5
        return scores[usable], self._targets[usable] / totals[usable, None]


def _choose_scales(problems: list[_Problem], recipe: Recipe) -> tuple[Scales, float, list[Floats]]:
    """The scales with the least held-out log loss, with their sharpness and each modal's held-out scores."""
    trials = []
    for rank, scales in enumerate(recipe.scales):
        scores = [problem.held_out_scores(scales, recipe.folds) for problem in problems]
        sharpness, loss = fit_sharpness([p.calibration_set(s) for p, s in zip(problems, scores, strict=True)])
        trials.append((loss + CLEAR_GAIN * (rank > 0), scales, sharpness, scores))
    return min(trials, key=lambda trial: trial[0])[1:]
