"""Each group's rate against that of all other groups: Dunning's (1993) G² and Hardie's (2014) Log Ratio."""

import numpy as np
from scipy import special, stats

from mscspark.spark.stats.ratios import Floats, Sums, divide, others, t_test


def keyness(rates: Sums) -> dict[str, Floats]:
    """G² treats words as independent, as corpus tools do; the interval and p allow for documents."""
    rest = rates.map(others)
    log_ratio = np.log2(divide(_hits(rates), rates.x) / divide(_hits(rest), rest.x))
    log_ratio[rates.y + rest.y == 0] = np.nan
    # The rests of different groups overlap, so they have nothing to lend each other.
    (effect, freedom), (rest_effect, rest_freedom) = rates.clustering(), rest.clustering(borrow=0)
    error = np.sqrt(effect / _hits(rates) + rest_effect / _hits(rest)) / np.log(2)
    low, high, p = t_test(log_ratio, error, np.minimum(freedom, rest_freedom))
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


def _log_likelihood(group: Sums, rest: Sums) -> Floats:
    pooled = divide(group.y + rest.y, group.x + rest.x)
    hits = special.rel_entr(group.y, group.x * pooled) + special.rel_entr(rest.y, rest.x * pooled)
    misses = [special.rel_entr(part.x - part.y, part.x * (1 - pooled)) for part in (group, rest)]
    return 2 * np.maximum(hits + sum(misses), 0)


def _false_discovery_rates(p: Floats) -> Floats:
    q, tested = p.copy(), ~np.isnan(p)
    q[tested] = stats.false_discovery_control(p[tested])
    return q
