"""A formal context and its structural partial-ordered attribute diagram (Yu, Li and Hong 2017).

The paper does not say how a node's children are chosen. Here the next child is the unused attribute
that covers most of the objects not yet placed, the first such attribute on a tie.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from mscspark.features.attributes import Bits, pack, unpack

Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Context:
    """Objects, attributes and which has which. An object stands for one or more labelled samples."""

    attributes: tuple[str, ...]
    intents: Bits
    """[objects] Each object's attributes."""
    counts: NDArray[np.int64]
    """[objects, senses] The samples that each object stands for."""

    @cached_property
    def incidence(self) -> NDArray[np.bool_]:
        return unpack(self.intents, len(self.attributes))

    def intent(self, objects: Sequence[int] | Indices) -> Indices:
        """f: the attributes that all these objects have."""
        common = np.bitwise_and.reduce(self.intents[np.asarray(objects, np.intp)], axis=0, keepdims=True)
        return np.flatnonzero(unpack(common, len(self.attributes)))

    def extent(self, attributes: Sequence[int] | Indices) -> Indices:
        """g: the objects that have all these attributes."""
        wanted = pack(np.isin(np.arange(len(self.attributes)), attributes)[None])
        return np.flatnonzero((self.intents & wanted == wanted).all(axis=1))

    def with_objects_clarified(self) -> "Context":
        """One of each set of equal objects, holding the counts of them all; the commonest first."""
        intents, merged = np.unique(self.intents, axis=0, return_inverse=True)
        counts = np.zeros((len(intents), self.counts.shape[1]), np.int64)
        np.add.at(counts, merged.ravel(), self.counts)
        order = np.argsort(-counts.sum(axis=1), kind="stable")
        return Context(self.attributes, intents[order], counts[order])

    def with_attributes_clarified(self) -> "Context":
        """The first of each set of attributes that have equal objects."""
        kept = np.sort(np.unique(pack(self.incidence.T), axis=0, return_index=True)[1])
        return Context(tuple(self.attributes[i] for i in kept), pack(self.incidence[:, kept]), self.counts)

    def spoad(self) -> "Node":
        """The top node of the diagram."""
        return Node(self, np.arange(len(self.intents)), ())


@dataclass(frozen=True)
class Node:
    """Some objects and what they share. The diagram below it grows as it is visited."""

    context: Context
    objects: Indices
    above: tuple[int, ...]
    """The attributes on the line from the top to this node's parent."""

    @cached_property
    def attributes(self) -> tuple[int, ...]:
        """What this node's objects share and its parent's do not."""
        return tuple(i for i in self.context.intent(self.objects).tolist() if i not in self.above)

    @cached_property
    def children(self) -> list["Node"]:
        line, children, left = self.above + self.attributes, list[Node](), self.objects
        while True:
            cover = self.context.counts[left].sum(axis=1) @ self.context.incidence[left]
            cover[list(line)] = 0
            if not cover.any():
                return children
            holds = self.context.incidence[left, cover.argmax()]
            children.append(Node(self.context, left[holds], line))
            left = left[~holds]
