"""Change over time: Poisson regression for rates and logistic regression for shares.

Standard errors are clustered by document (Liang and Zeger 1986). Time is constant within a group, so the
groups' sums give exactly the fit and the sandwich that the documents would.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import special

from mscspark.spark.stats.ratios import Floats, Sums, divide, t_test

_ROUNDS = 100


@dataclass(frozen=True)
class Link:
    link: Callable[[Floats], Floats]
    mean: Callable[[Floats], Floats]
    variance: Callable[[Floats], Floats]


LOG = Link(np.log, np.exp, lambda mean: mean)
LOGIT = Link(special.logit, special.expit, lambda mean: mean * (1 - mean))


class Series:
    """Runs of adjacent groups, each with its own trend. `starts` holds the first row of each."""

    def __init__(self, starts: NDArray[np.intp], time: Floats) -> None:
        self.starts, self.time = starts, time[:, None]
        self.of_row = np.searchsorted(starts, np.arange(len(time)), side="right") - 1

    def sum(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.starts)

    def span(self, present: NDArray[np.bool_]) -> tuple[Floats, Floats]:
        """The first and last time at which `present` holds."""
        times = np.where(present, self.time, np.nan)
        return np.fmin.reduceat(times, self.starts), np.fmax.reduceat(times, self.starts)


def trend(sums: Sums, series: Series, link: Link) -> dict[str, Floats]:
    """For each series, the factor by which the rate or the odds change in one unit of time."""
    slope, mean, centred, information = _fit(sums, series, link)
    sandwich = series.sum(centred**2 * sums.squared_residuals(mean))
    documents = sums.map(series.sum).documents()
    effect = np.maximum(divide(sandwich, information) * divide(documents, documents - 2), 1)
    low, high, p = t_test(slope, np.sqrt(divide(effect, information)), np.maximum(documents - 2, 1))
    with np.errstate(over="ignore"):
        return {"ratio": np.exp(slope), "ratio_low": np.exp(low), "ratio_high": np.exp(high), "p": p}


def _fit(sums: Sums, series: Series, link: Link) -> tuple[Floats, Floats, Floats, Floats]:
    """Newton's method on all series at once: the slope, fitted means, centred times and information."""
    first_hit, last_hit = series.span(sums.y > 0)
    first_miss, last_miss = series.span(sums.x > sums.y)
    # Where all hits come before all misses, or after, the best slope is infinite.
    finite = (first_hit < last_miss) & (first_miss < last_hit)
    width = np.fmax(last_hit, last_miss) - np.fmin(first_hit, first_miss)
    slope = np.where(finite, 0.0, np.nan)
    predictor = link.link(np.where(finite, sums.map(series.sum).ratio(), np.nan))[series.of_row]
    for _ in range(_ROUNDS):
        mean = link.mean(predictor)
        weight, residual = sums.x * link.variance(mean), sums.y - sums.x * mean
        mass = series.sum(weight)
        centred = series.time - divide(series.sum(weight * series.time), mass)[series.of_row]
        information = series.sum(weight * centred**2)
        shift, tilt = divide(series.sum(residual), mass), divide(series.sum(residual * centred), information)
        stride = np.abs(shift) + np.abs(tilt) * width
        if not np.any(stride > 1e-9):
            break
        # A full step from far away can overshoot for good.
        damping = np.where(stride > 1, np.log1p(stride) / np.maximum(stride, 1), 1)
        slope = slope + damping * tilt
        predictor = predictor + (damping * shift)[series.of_row] + (damping * tilt)[series.of_row] * centred
    return np.where(stride < 1e-6, slope, np.nan), mean, centred, information
