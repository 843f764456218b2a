"""Put a pattern into a few words: the attributes that say most about its sense, and how often they do."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from mscspark.features.attributes import Bits, pack
from mscspark.features.mutual_information import Floats
from mscspark.models.formal_context import Context, Indices

MAX_PREMISE = 4
"""A rule names more attributes only while it is right no more than half the time."""
MIN_GAIN = 0.02
"""What one more attribute must add to a rule's precision."""
LEXICAL_COST = 0.04
"""Grammar reads better than a range of MI, so it is preferred unless it is this much less precise."""
FINE_SHARE = 0.9
"""A rule names a fine sense that accounts for this much of the coarse one."""

Premise = frozenset[int]


class Rules:
    """`context` counts fine senses, and `coarse_of` gives the coarse sense of each."""

    def __init__(
        self,
        context: Context,
        fine_senses: Sequence[str],
        coarse_senses: Sequence[str],
        coarse_of: Indices,
        lexical: NDArray[np.bool_],
    ) -> None:
        self._context, self._coarse_of, self._costs = context, coarse_of, LEXICAL_COST * lexical
        self._fine_senses, self._coarse_senses = fine_senses, coarse_senses
        # Thousands of patterns share a few hundred premises.
        self._options, self._text = cache(self._count_options), cache(self._spell)

    def write(self, objects: Indices, senses: Indices) -> tuple[pa.Array, Bits]:
        """For each object and its coarse sense, a rule and the attributes that it names."""
        rules, named = [], np.zeros((len(objects), len(self._context.attributes)), np.bool_)
        for row, (held, sense) in enumerate(
            zip(self._context.incidence[objects], senses.tolist(), strict=True)
        ):
            premise = self._premise(held, sense)
            named[row, list(premise)] = True
            rules.append(self._text(premise, sense))
        return pa.array(rules, pa.string()), pack(named)

    def _premise(self, held: NDArray[np.bool_], sense: int) -> Premise:
        premise, precision, samples, mostly_right = Premise(), 0.0, np.inf, False
        while len(premise) < MAX_PREMISE or not mostly_right:
            precisions, right, total = self._options(premise, sense)
            useful = held & (total < samples) & ((precisions >= precision + MIN_GAIN) | (not mostly_right))
            if not useful.any():
                break
            best = int(np.where(useful, precisions - self._costs, -np.inf).argmax())
            premise, precision, samples = premise | {best}, precisions[best], total[best]
            mostly_right = bool(2 * right[best] > samples)
        return premise

    def _count_options(self, premise: Premise, sense: int) -> tuple[Floats, Floats, Floats]:
        """For a premise with each attribute added: its precision, its samples of the sense, and all."""
        rows = self._context.extent(list(premise))
        counts = self._context.counts[rows].astype(float)
        own = counts[:, self._coarse_of == sense]
        right, total = np.stack([own.sum(axis=1), counts.sum(axis=1)]) @ self._context.incidence[rows]
        return _lower_bound(right, total), right, total

    def _spell(self, premise: Premise, sense: int) -> str:
        counts = self._context.counts[self._context.extent(list(premise))].sum(axis=0)
        own = counts * (self._coarse_of == sense)
        name, right = self._coarse_senses[sense], own.sum()
        if own.max() >= FINE_SHARE * right:
            name, right = self._fine_senses[own.argmax()], own.max()
        attributes = " + ".join(self._context.attributes[attribute] for attribute in sorted(premise))
        return f"{attributes} -> {name}, {right} of {counts.sum()}"


def _lower_bound(right: Floats, total: Floats) -> Floats:
    """Wilson's lower bound on a share at two standard errors, so that 41 of 43 beats 2 of 2."""
    return (right + 2 - 2 * np.sqrt(right * (total - right) / np.maximum(total, 1) + 1)) / (total + 4)
