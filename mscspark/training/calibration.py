"""From SVM scores to probabilities, by temperature and matrix scaling."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, sparse
from scipy.special import log_softmax

from mscspark.models.svm import Floats, Inventory, softmax

Targets = Floats | NDArray[np.bool_]
"""[n, senses] Probabilities or, if boolean, the senses of which any one would be right."""

_SVM_SHARPNESS = 2.5
_SHIFT_PENALTY = 0.6
_SHARE_PRIOR = 10
_MATRIX_PENALTY = 10.0
_MATRIX_ITEMS = 100
"""With fewer items, held-out scores mislead: leaving an item out lowers the score of its own sense."""


def log_loss(scores: Floats, targets: Targets) -> float:
    """The summed cross-entropy."""
    logs = log_softmax(scores, axis=1)
    if targets.dtype == bool:
        return float(-np.logaddexp.reduce(np.where(targets, logs, -np.inf), axis=1).sum())
    return float(-(targets * logs).sum())


def fit_sharpness(
    held_out: Sequence[tuple[Floats, Targets]], usual: float = _SVM_SHARPNESS
) -> tuple[float, float]:
    """One inverse temperature for the (scores, targets) of all modals, and the loss that it leaves."""

    def loss(sharpness: float) -> float:
        prior = 5 * np.log(sharpness / usual) ** 2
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
    inputs: Floats | sparse.csr_matrix, scores: Floats, targets: Targets, penalty: float
) -> Floats:
    """The ridge-penalised weights under which `scores + inputs @ weights` best predicts the targets."""
    start = np.zeros((inputs.shape[1], scores.shape[1]))

    def objective(flat: Floats) -> tuple[float, Floats]:
        weights = flat.reshape(start.shape)
        moved = scores + inputs @ weights
        wanted = softmax(np.where(targets, moved, -np.inf)) if targets.dtype == bool else targets
        gradient = inputs.T @ (softmax(moved) - wanted) + penalty * weights
        return log_loss(moved, targets) + penalty / 2 * float(flat @ flat), gradient.ravel()

    options = {"maxiter": 200, "ftol": 1e-7}
    found = optimize.minimize(objective, start.ravel(), jac=True, method="L-BFGS-B", options=options)
    return found.x.reshape(start.shape)


def share_shift(inventory: Inventory, probabilities: Floats, targets: Floats) -> Floats:
    """Log odds to add to each fine sense, so that it is chosen about as often as the targets have it.

    Choosing the likeliest sense undercounts the rare ones, and users quote the counts. A shift also costs
    calibration, so it is held back by `_SHIFT_PENALTY`.
    """
    wanted, shift = targets.sum(axis=0), np.zeros(len(inventory.fine))
    for _ in range(100):
        chosen = np.bincount(inventory.choose(probabilities * np.exp(shift))[1], minlength=len(shift))
        shift += 0.3 * (np.log((wanted + _SHARE_PRIOR) / (chosen + _SHARE_PRIOR)) - _SHIFT_PENALTY * shift)
    return shift
