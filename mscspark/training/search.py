"""The variants of Li, Dehouck and Denis (2019), and their grid searched by cross-validation with LIBSVM.

Kernels are computed here and handed over, so that the shallow features' share is computed once for each
window size and serves all the weightings.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby, product

import numpy as np
import sklearn
from joblib import Parallel, delayed
from numpy.typing import NDArray
from sklearn.svm import SVC

from mscspark.clauses import Clauses
from mscspark.features.embedding import position_weights, vector_rows
from mscspark.features.vectors import Vectors
from mscspark.features.window import FeatureSet, Weighting, Window
from mscspark.models.svm import Floats, by_modal
from mscspark.training.design import Scales, shallow_matrix
from mscspark.training.fit import Recipe, Rows, folds

REACHES = (1, 3, 5, 10)
ALPHAS = (0.1, 0.2, 0.5, 0.8)
BOOSTS = (1, 2, 5, 10)
FOLDS = 5
SEARCH_ITEMS = 600
"""`train` searches on at most this many items of a modal: the time grows with their square."""

# A tolerance of 0.001, LIBSVM's own, takes several times as long and seldom changes a decision.
_SEARCH_TOLERANCE = 0.1


def grid(weighting: Weighting | None, modal_specific: bool) -> list[FeatureSet]:
    """A variant's settings, the plainest first. With one token on each side, all alphas are the same."""
    boosts = BOOSTS if modal_specific and weighting else (1,)
    return [
        FeatureSet(reach, weighting, alpha, verb, subject)
        for reach in REACHES
        for alpha in (ALPHAS if weighting == "ex" and reach > 1 else (1.0,))
        for verb, subject in product(boosts, boosts)
    ]


VARIANTS = {
    "SF": grid(None, False),
    **{name: grid(name, False) for name in ("av", "li", "ex")},
    **{f"{name}'": grid(name, True) for name in ("av", "li", "ex")},
}


def kernels(
    clauses: Clauses, settings: Sequence[FeatureSet], vectors: Vectors, training: int | None = None
) -> Iterator[Floats]:
    """For each setting, the dot products of all items' shallow features and context embeddings.

    The embedding is scaled to a total variance of 1 over the first `training` items. Otherwise a beta of 10
    would also lift nearly all regularisation from it.
    """
    for reach, alike in groupby(settings, lambda features: features.reach):
        _, shallow = shallow_matrix(clauses, FeatureSet(reach))
        products = (shallow @ shallow.T).toarray()
        rows = vector_rows(Window.of(clauses, reach), FeatureSet(reach), vectors)
        tokens = vectors.take(rows.T)
        for features in alike:
            embedded = (position_weights(clauses, features).T[:, None] @ tokens)[:, 0]
            embedded /= np.linalg.norm(embedded[:training].std(axis=0)) or 1
            yield products + embedded @ embedded.T.copy()


def classify(train: Floats, test: Floats, labels: Rows, weights: Floats, tolerance: float = 1e-3) -> Rows:
    """LIBSVM's answers, given the kernels of training and test items with the training items."""
    if (labels == labels[0]).all():
        return np.full(len(test), labels[0])
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        svc = SVC(kernel="precomputed", tol=tolerance, shrinking=False, random_state=0)
        return svc.fit(train, labels, weights).predict(test)


def cross_validate(
    clauses: Clauses,
    labels: Rows,
    weights: Floats,
    groups: Rows,
    settings: Sequence[FeatureSet],
    vectors: Vectors,
) -> dict[FeatureSet, float]:
    """The weight of the items that each setting gets right when their fold is held out."""
    settings = sorted(dict.fromkeys(settings), key=lambda features: features.reach)
    right = dict.fromkeys(settings, 0.0)
    tests = [test for _, test in folds(labels, groups, FOLDS)]
    if not tests or len(set(labels)) == 1:
        return right
    # With each fold's items side by side, its kernels are cut out by block copies.
    order = np.concatenate(tests)
    labels, weights = labels[order], weights[order]
    ends = np.cumsum([len(test) for test in tests])
    for features, kernel in zip(settings, kernels(clauses.take(order), settings, vectors), strict=True):
        for test in map(slice, [0, *ends], ends):
            kept = slice(test.start), slice(test.stop, None)
            train = np.block([[kernel[rows, columns] for columns in kept] for rows in kept])
            known = np.delete(labels, test), np.delete(weights, test)
            answers = classify(train, np.delete(kernel[test], test, axis=1), *known, _SEARCH_TOLERANCE)
            right[features] += weights[test] @ (answers == labels[test])
    return right


def paper_recipe(
    clauses: Clauses, senses: NDArray[np.str_], groups: Rows, settings: Sequence[FeatureSet], vectors: Vectors
) -> Recipe:
    """The recipe that gives each modal the best of `settings`."""
    labels = np.unique(senses, return_inverse=True)[1]
    searches = {}
    for modal, rows, own in by_modal(clauses):
        some = np.random.default_rng(0).permutation(len(rows))[:SEARCH_ITEMS]
        searches[modal] = delayed(cross_validate)(
            own.take(some), labels[rows[some]], np.ones(len(some)), groups[rows[some]], settings, vectors
        )
    results = Parallel(n_jobs=-1 if len(clauses) > SEARCH_ITEMS else 1)(searches.values())
    best = {
        modal: max(settings, key=right.__getitem__) for modal, right in zip(searches, results, strict=True)
    }
    return Recipe(best, (Scales(1, 1, 0),), limit=None, plain=True)
