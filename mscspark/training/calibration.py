"""From SVM scores to probabilities: temperature and matrix scaling (Guo, Pleiss, Sun and Weinberger 2017)."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, sparse
from scipy.special import log_softmax

from mscspark.models.svm import Floats, softmax

_USUAL_SHARPNESS = 2.5
_MATRIX_PENALTY = 10.0
_MATRIX_ITEMS = 100
"""With fewer items, held-out scores mislead: leaving an item out lowers the score of its own sense."""


def log_loss(scores: Floats, targets: Floats) -> float:
    """The summed cross-entropy of [n, senses] targets."""
    return float(-(targets * log_softmax(scores, axis=1)).sum())


def fit_sharpness(held_out: Sequence[tuple[Floats, Floats]]) -> tuple[float, float]:
    """One inverse temperature for the (scores, targets) of all modals, and the loss that it leaves."""

    def loss(sharpness: float) -> float:
        prior = 5 * np.log(sharpness / _USUAL_SHARPNESS) ** 2
        return prior + sum(log_loss(sharpness * scores, targets) for scores, targets in held_out)

    best = optimize.minimize_scalar(loss, bounds=(0.1, 30), options={"xatol": 0.01})
    return float(best.x), float(best.fun)


def fit_scaling(scores: Floats, targets: Floats, sharpness: float) -> tuple[Floats, Floats]:
    """The matrix and shift that calibrate one modal as `scores @ matrix + shift`."""
    count, senses = scores.shape
    matrix = sharpness * np.eye(senses)
    if count < _MATRIX_ITEMS:
        return matrix, np.zeros(senses)
    inputs = np.column_stack([scores, np.ones(count)])
    change = fit_correction(inputs, sharpness * scores, targets, _MATRIX_PENALTY)
    return matrix + change[:-1], change[-1]


def fit_correction(
    inputs: Floats | sparse.csr_matrix, scores: Floats, targets: Floats | NDArray[np.bool_], penalty: float
) -> Floats:
    """The ridge-penalised weights under which `scores + inputs @ weights` best predicts the targets.

    Targets are probabilities or, if boolean, the senses of which any one would be right.
    """
    shape = inputs.shape[1], scores.shape[1]

    def objective(flat: Floats) -> tuple[float, Floats]:
        weights = flat.reshape(shape)
        logs = log_softmax(scores + inputs @ weights, axis=1)
        if targets.dtype == bool:
            allowed = np.where(targets, logs, -np.inf)
            wanted, loss = softmax(allowed), -np.logaddexp.reduce(allowed, axis=1).sum()
        else:
            wanted, loss = np.asarray(targets, float), -(targets * logs).sum()
        gradient = inputs.T @ (np.exp(logs) - wanted) + penalty * weights
        return loss + penalty / 2 * flat @ flat, gradient.ravel()

    options = {"maxiter": 200, "ftol": 1e-7}
    found = optimize.minimize(
        objective, np.zeros(shape).ravel(), jac=True, method="L-BFGS-B", options=options
    )
    return found.x.reshape(shape)
