"""Put a pattern into a few words: the attributes that say most about its sense, and how often they do."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from mscspark.features.attributes import Bits, pack
from mscspark.models.formal_context import Context, Indices

MAX_PREMISE = 4
MIN_GAIN = 0.02
"""What one more attribute must add to a rule's precision."""
FINE_SHARE = 0.9
"""A rule names a fine sense that accounts for this much of the coarse one."""


def write_rules(
    context: Context,
    objects: Indices,
    senses: Indices,
    fine_senses: Sequence[str],
    coarse_senses: Sequence[str],
    coarse_of: Indices,
) -> tuple[pa.Array, Bits]:
    """For each object and its coarse sense, a rule and its attributes. `context` counts fine senses."""
    totals = context.counts.sum(axis=1)

    @cache
    def precisions(premise: frozenset[int], sense: int) -> NDArray[np.float64]:
        """The precision of the premise with each attribute added."""
        rows = context.extent(list(premise))
        right = context.counts[rows][:, coarse_of == sense].sum(axis=1)
        return _lower_bound(*np.stack([right, totals[rows]]).astype(float) @ context.incidence[rows])

    @cache
    def text(premise: frozenset[int], sense: int) -> str:
        counts = context.counts[context.extent(list(premise))].sum(axis=0)
        own = counts * (coarse_of == sense)
        name, right = coarse_senses[sense], own.sum()
        if own.max() >= FINE_SHARE * right:
            name, right = fine_senses[own.argmax()], own.max()
        attributes = " + ".join(context.attributes[attribute] for attribute in sorted(premise))
        return f"{attributes} -> {name}, {right} of {counts.sum()}"

    rules, named = [], np.zeros((len(objects), len(context.attributes)), np.bool_)
    for row, (held, sense) in enumerate(zip(context.incidence[objects], senses.tolist(), strict=True)):
        premise, precision = frozenset[int](), -1.0
        while len(premise) < MAX_PREMISE:
            options = np.where(held & ~named[row], precisions(premise, sense), -1)
            best = int(options.argmax())
            if options[best] < precision + MIN_GAIN:
                break
            premise, precision, named[row, best] = premise | {best}, options[best], True
        rules.append(text(premise, sense))
    return pa.array(rules, pa.string()), pack(named)


def _lower_bound(right: NDArray[np.float64], total: NDArray[np.float64]) -> NDArray[np.float64]:
    """Wilson's lower bound on a share at two standard errors, so that 41 of 43 beats 2 of 2."""
    return (right + 2 - 2 * np.sqrt(right * (total - right) / np.maximum(total, 1) + 1)) / (total + 4)
