"""The choice of features for one modal's SVM, and the tokens that they are made from."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mscspark.clauses import CENTRE, TAGS, Clauses
from mscspark.vocabulary import Keys

Weighting = Literal["av", "li", "ex"]

COLLOCATION_REACH = 3
_FULL_STOP = TAGS.index(".")


@dataclass(frozen=True)
class FeatureSet:
    """The parameters of Li, Dehouck and Denis (2019), and one switch for what we add to them."""

    reach: int
    """n: tokens on each side of the modal."""
    weighting: Weighting | None = None
    """How the context embedding falls off with distance. None leaves the embedding out."""
    alpha: float = 1.0
    verb_boost: float = 1.0
    """beta1."""
    subject_boost: float = 1.0
    """beta2."""
    encoder: bool = False
    """Add the clause's subject, verb and traits, and the encoder's context vector."""


class Window(NamedTuple):
    """The tokens round n modals, zero beyond the sentence.

    Arrays here and in the features are [position, n], so that sums over positions run along whole rows.
    """

    words: Keys
    tags: NDArray[np.uint8]

    @classmethod
    def of(cls, clauses: Clauses, reach: int) -> "Window":
        reach = max(reach, COLLOCATION_REACH)
        columns = slice(CENTRE - reach, CENTRE + reach + 1)
        tags = np.ascontiguousarray(clauses.tags[:, columns].T)
        inside = np.ones(tags.shape, bool)
        goes_on = tags != _FULL_STOP
        for distance in range(1, reach + 1):
            left, right = reach - distance, reach + distance
            inside[left] = inside[left + 1] & goes_on[left]
            inside[right] = inside[right - 1] & goes_on[right - 1]
        return cls(clauses.keys.take(clauses.window[:, columns].T) * inside, tags * inside)

    def rows(self, offsets: NDArray[np.intp]) -> NDArray[np.intp]:
        """The rows that lie at these offsets from the modal."""
        return offsets + len(self.words) // 2


def offsets(reach: int) -> NDArray[np.intp]:
    """-reach to reach, without the modal's own 0."""
    return np.array([*range(-reach, 0), *range(1, reach + 1)], np.intp)
