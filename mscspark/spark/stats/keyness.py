"""Each group's rate against that of all other groups: Dunning's (1993) G² and Hardie's (2014) Log Ratio."""

import numpy as np
from scipy import special, stats

from mscspark.spark.stats.ratios import Floats, Sums, divide, t_test


def keyness(rates: Sums) -> dict[str, Floats]:
    """G² treats words as independent, as corpus tools do; the interval and p allow for documents."""
    rest = rates.map(lambda sums: sums.sum(axis=0) - sums)
    log_ratio = np.log2(divide(_hits(rates), rates.x) / divide(_hits(rest), rest.x))
    log_ratio[rates.y + rest.y == 0] = np.nan
    error = np.sqrt(_log_variance(rates) + _log_variance(rest)) / np.log(2)
    low, high, p = t_test(log_ratio, error, np.minimum(rates.freedom(), rest.freedom()))
    return {
        "count": rates.y.astype(np.int64),
        "words": rates.x.astype(np.int64),
        "rest_count": rest.y.astype(np.int64),
        "rest_words": rest.x.astype(np.int64),
        "log_likelihood": _log_likelihood(rates, rest),
        "log_ratio": log_ratio,
        "log_ratio_low": low,
        "log_ratio_high": high,
        "p": p,
        "q": _false_discovery_rates(p),
    }


def _hits(sums: Sums) -> Floats:
    # Hardie's convention, which keeps the ratio finite.
    return np.maximum(sums.y, 0.5)


def _log_variance(sums: Sums) -> Floats:
    return sums.design_effect() / _hits(sums)


def _log_likelihood(group: Sums, rest: Sums) -> Floats:
    pooled = divide(group.y + rest.y, group.x + rest.x)
    return 2 * sum(
        special.rel_entr(part.y, part.x * pooled) + special.rel_entr(part.x - part.y, part.x * (1 - pooled))
        for part in (group, rest)
    )


def _false_discovery_rates(p: Floats) -> Floats:
    q, tested = p.copy(), ~np.isnan(p)
    q[tested] = stats.false_discovery_control(p[tested])
    return q
