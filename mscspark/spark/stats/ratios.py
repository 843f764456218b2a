"""Shares and rates with intervals that allow for modals clustering in documents.

Each is a ratio of two sums over documents, with the variance of a ratio estimator (Cochran 1977). The
interval is Wilson's on the effective sample size (Korn and Graubard 1998). We depart from them in taking the
degrees of freedom from Kish's effective number of documents, since one book outweighs a thousand tweets.
A few documents say little about how documents vary, so a group's variance is moderated by that of the others,
in the manner of Smyth (2004).
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import special

Floats = NDArray[np.float64]

TAIL = 0.025
"""Every interval is a two-sided 95% one."""

BORROWED = 5
"""The most degrees of freedom that a group takes from the others."""


@dataclass(frozen=True)
class Sums:
    """Sums over documents of y (the hits in a document), x (its chances of a hit) and their products.

    They add across partitions and corpora, and are all that the intervals, keyness and trends need. Each
    array has a row for each group and a column for each modal and sense.
    """

    y: Floats
    x: Floats
    yy: Floats
    xy: Floats
    xx: Floats

    def map(self, change: Callable[[Floats], Floats]) -> "Sums":
        return Sums(*map(change, vars(self).values()))

    def ratio(self) -> Floats:
        return divide(self.y, self.x)

    def squared_residuals(self, ratio: Floats) -> Floats:
        """The sum over documents of (y - ratio * x)²."""
        return np.maximum(self.yy - 2 * ratio * self.xy + ratio**2 * self.xx, 0)

    def documents(self) -> Floats:
        """The number of documents of equal size that would tell as much."""
        return divide(self.x**2, self.xx)

    def clustering(self, borrow: float = BORROWED) -> tuple[Floats, Floats]:
        """How many times the variance exceeds that of independent hits, and its degrees of freedom.

        The first is at least 1, or NaN for one document with no other group to borrow from.
        """
        ratio, documents = self.ratio(), self.documents()
        own, binomial = np.nan_to_num(documents - 1), ratio * (1 - ratio)
        effect = divide(self.squared_residuals(ratio) * documents, self.x * binomial * own)
        lent, effect = np.where(np.isnan(effect), 0, own), np.nan_to_num(effect, nan=1)
        # If documents' log odds vary alike in all groups, the excess variance is proportional to this.
        scale = np.nan_to_num(binomial * divide(self.xx, self.x))
        excess = np.fmax(divide(others(lent * (effect - 1)), others(lent * scale)), 0)
        borrowed = np.minimum(others(lent), borrow)
        effect = divide(own * effect + borrowed * (1 + excess * scale), own + borrowed)
        return np.where(self.x > 0, np.maximum(effect, 1), np.nan), np.maximum(own + borrowed, 1)

    def interval(self) -> tuple[Floats, Floats]:
        effect, freedom = self.clustering()
        return wilson(self.y, self.x, effect * critical_t(freedom) ** 2)


def others(values: Floats) -> Floats:
    """For each group, the sum over all the other groups."""
    return values.sum(axis=0) - values


def divide(top: Floats, bottom: Floats) -> Floats:
    """The quotient, or NaN where `bottom` is not positive."""
    return top / np.where(bottom > 1e-12, bottom, np.nan)


def critical_t(freedom: Floats) -> Floats:
    return special.stdtrit(freedom, 1 - TAIL)


def t_test(estimate: Floats, error: Floats, freedom: Floats) -> tuple[Floats, Floats, Floats]:
    """The bounds of an estimate's interval, and the two-sided p-value for its being zero."""
    margin = critical_t(freedom) * error
    return estimate - margin, estimate + margin, 2 * special.stdtr(freedom, -np.abs(estimate) / error)


def wilson(hits: Floats, chances: Floats, critical_squared: Floats) -> tuple[Floats, Floats]:
    k = critical_squared
    margin = np.sqrt(k * hits * np.maximum(1 - divide(hits, chances), 0) + k**2 / 4)
    low, high = ((hits + k / 2 + side) / (chances + k) for side in (-margin, margin))
    return np.clip(low, 0, 1), np.clip(high, 0, 1)
