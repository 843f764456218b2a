"""Senses from formal concept analysis: the fifth layer of Yu, Li and Hong (2017).

A clause with exactly a pattern's attributes takes its sense; otherwise it takes the sense of a pattern
with a similarity of at least 2/3. docs/fca.md lists what the paper leaves open and what is chosen here.
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from mscspark.features.attributes import Bits, Scale, set_keys, shared
from mscspark.models.formal_context import Context, Indices
from mscspark.vocabulary import Vocabulary

MIN_SIMILARITY = Fraction(2, 3)

# A pattern's weight by how many attributes it is behind the most similar one. Sums of whole numbers are
# exact, so a vote does not depend on the batch.
_VOTES = np.array([64.0, 8.0, 1.0, 0.0])
# Clauses compared with all patterns at once: few enough for the comparison to stay in the CPU's cache.
_CHUNK = 64


@dataclass(frozen=True)
class Patterns:
    """The objects of a context that clauses are matched with, the commonest first."""

    objects: Indices
    """Rows of the context."""
    sense: Indices
    """Indices into `Diagrams.senses`."""
    rule: pa.Array
    premise: Bits
    """The attributes that each rule names."""


@dataclass(frozen=True)
class Diagram:
    """The model of one modal. Its context counts samples by `Diagrams.senses`."""

    scale: Scale
    context: Context
    patterns: Patterns

    @cached_property
    def intents(self) -> Bits:
        return self.context.intents[self.patterns.objects]

    @cached_property
    def size(self) -> int:
        """The number of attributes in a pattern: one for each MI, trait and metadata column."""
        return int(np.bitwise_count(self.intents[0]).sum())

    def match(self, bits: Bits) -> Indices:
        """The pattern for each set of attributes, or -1 where none is similar enough."""
        keys = set_keys(bits)
        found = self._exact.find(keys)
        if len(missed := np.flatnonzero(found < 0)):
            _, first, repeats = np.unique(keys[missed], return_index=True, return_inverse=True)
            distinct = bits[missed[first]]
            similar = [self._similar(distinct[at : at + _CHUNK]) for at in range(0, len(distinct), _CHUNK)]
            found[missed] = np.concatenate(similar)[repeats]
        return found

    def _similar(self, bits: Bits) -> Indices:
        """The most similar pattern of the sense that the similar patterns vote for."""
        common = shared(bits, self.intents)
        common *= common >= math.ceil(self.size * MIN_SIMILARITY)
        most = common.max(axis=1, keepdims=True)
        votes = _VOTES.take(most - common, mode="clip") * (common > 0)
        sense = (votes @ self._support).argmax(axis=1)
        chosen = (common * (self.patterns.sense == sense[:, None])).argmax(axis=1)
        return np.where(most[:, 0] > 0, chosen, -1)

    @cached_property
    def _exact(self) -> Vocabulary:
        return Vocabulary(set_keys(self.intents))

    @cached_property
    def _support(self) -> NDArray[np.float64]:
        """[patterns, senses] The samples of each pattern's own sense."""
        counts = self.context.counts[self.patterns.objects]
        return (counts * (np.arange(counts.shape[1]) == self.patterns.sense[:, None])).astype(np.float64)
