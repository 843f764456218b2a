"""Adapt fitted SVMs to a few labelled items: add a small correction, or none if it would not help."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from mscspark.clauses import Clauses
from mscspark.models.svm import Floats, Svm, Svms, by_modal, softmax
from mscspark.training.calibration import fit_correction, fit_sharpness, log_loss
from mscspark.training.design import Design, Scales
from mscspark.training.fit import CLEAR_GAIN, Fitted, Rows, folds

_SCALES = Scales(1, 0.5, 1)
_PENALTIES = (10.0, 3.0, 1.0, 0.3, 0.1)
_FOLDS = 5
_NEW_SENSE_ODDS = -3.0
"""The log odds that a modal's new sense starts with, against the mean of its others."""


class _Trial(NamedTuple):
    """How a strength of correction does on held-out items."""

    penalty: float | None
    loss: float
    chances: Floats
    right: Floats
    """Each item's weight if its answer is right, else 0."""

    def beats(self, other: "_Trial") -> bool:
        """Clearly less loss, and an accuracy that is higher by more than a standard error."""
        gains = self.right - other.right
        return self.loss < other.loss - CLEAR_GAIN and bool(gains.sum() > np.linalg.norm(gains))


def adapt_svms(
    svms: Svms, clauses: Clauses, allowed: NDArray[np.bool_], groups: Rows, weights: Floats
) -> Fitted:
    """`allowed` is [n, fine senses]: a label that is only coarse allows each of its fine senses.

    `weights` say how much of the corpus an item stands for. They judge a correction but do not shape it: a
    sheet is stratified by the model's own answers, which leaves the odds of a sense given its clause alone.
    """
    fine = svms.inventory.fine
    problems = [
        _Problem(modal, rows, own, svms.modals[modal], fine, allowed[rows], groups[rows])
        for modal, rows, own in by_modal(clauses)
    ]
    sharpness, _ = fit_sharpness([(problem.scores, problem.allowed) for problem in problems], usual=1)

    def trial(penalty: float | None) -> _Trial:
        loss, chances = 0.0, np.zeros(allowed.shape)
        for problem in problems:
            scores = problem.held_out_scores(sharpness, penalty)
            loss += log_loss(scores, problem.allowed)
            chances[problem.rows[:, None], problem.senses] = softmax(scores)
        _, answers = svms.inventory.choose(chances)
        return _Trial(penalty, loss, chances, weights * allowed[np.arange(len(answers)), answers])

    unchanged = trial(None)
    better = [other for other in map(trial, _PENALTIES) if other.beats(unchanged)]
    best = min(better, key=lambda other: other.loss, default=unchanged)
    adapted = {problem.modal: problem.svm(sharpness, best.penalty) for problem in problems}
    return Fitted(replace(svms, modals={**svms.modals, **adapted}), best.chances)


class _Problem:
    """One modal's items, and its SVM with a column for any sense that they bring."""

    def __init__(
        self,
        modal: str,
        rows: Rows,
        clauses: Clauses,
        svm: Svm,
        fine: tuple[str, ...],
        allowed: NDArray[np.bool_],
        groups: Rows,
    ) -> None:
        known = [fine.index(sense) for sense in svm.senses]
        new = np.flatnonzero(allowed[~allowed[:, known].any(axis=1)].any(axis=0))
        self.modal, self.rows, self.senses, self._groups = modal, rows, np.append(known, new), groups
        self.allowed = allowed[:, self.senses]
        columns = np.hstack([np.eye(len(known)), np.full((len(known), len(new)), 1 / len(known))])
        shift = np.repeat([0, _NEW_SENSE_ODDS], [len(known), len(new)])
        self._base = replace(_transformed(svm, columns, shift), senses=tuple(fine[s] for s in self.senses))
        self.scores = self._base.scores(clauses)
        self._design = Design(clauses, svm.features, svm.vectors, min_count=2)
        self._inputs = sparse.hstack([self._design.matrix(_SCALES), np.ones((len(rows), 1))], "csr")

    def _fit(self, rows: Rows, sharpness: float, penalty: float) -> Floats:
        return fit_correction(self._inputs[rows], sharpness * self.scores[rows], self.allowed[rows], penalty)

    def held_out_scores(self, sharpness: float, penalty: float | None) -> Floats:
        scores = sharpness * self.scores
        if penalty is not None:
            for train, test in folds(self.allowed.argmax(axis=1), self._groups, _FOLDS):
                scores[test] += self._inputs[test] @ self._fit(train, sharpness, penalty)
        return scores

    def svm(self, sharpness: float, penalty: float | None) -> Svm:
        base = _transformed(self._base, sharpness * np.eye(len(self.senses)), np.zeros(len(self.senses)))
        if penalty is None:
            return base
        change = self._fit(np.arange(len(self.rows)), sharpness, penalty)
        return _added(base, self._design.svm(base.senses, _SCALES, change[:-1], change[-1]))


def _transformed(svm: Svm, matrix: Floats, shift: Floats) -> Svm:
    """The SVM that scores `svm.scores(...) @ matrix + shift`."""
    return replace(
        svm,
        shallow=(svm.shallow @ matrix).astype(np.float16),
        embedding=(svm.embedding @ matrix).astype(np.float32),
        context=(svm.context @ matrix).astype(np.float32),
        bias=(svm.bias @ matrix + shift).astype(np.float32),
    )


def _added(first: Svm, second: Svm) -> Svm:
    keys, rows = np.unique(np.concatenate([first.keys, second.keys]), return_inverse=True)
    shallow = np.zeros((len(keys), len(first.senses)), np.float16)
    np.add.at(shallow, rows, np.concatenate([first.shallow, second.shallow]))
    dense = {name: getattr(first, name) + getattr(second, name) for name in ("embedding", "context", "bias")}
    return replace(first, keys=keys, shallow=shallow, **dense)
