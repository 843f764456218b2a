"""Context embeddings: weighted sums of the window's word vectors (Li, Dehouck and Denis 2019).

The paper prints |i-1| and i-1 where its prose, and the code that it follows, mean |i|-1.
"""

import numpy as np
from numpy.typing import NDArray

from mscspark.clauses import CENTRE, Clauses
from mscspark.features.vectors import Vectors
from mscspark.features.window import FeatureSet, Window, offsets


def decay(features: FeatureSet) -> NDArray[np.float32]:
    """f(i) for each of `offsets(features.reach)`."""
    n = features.reach
    steps = np.abs(offsets(n)) - 1
    match features.weighting:
        case "av":
            weights = np.full(2 * n, 1 / (2 * n))
        case "li":
            weights = 1 - steps / n
        case "ex":
            weights = features.alpha ** (steps / max(n - 1, 1))
        case None:
            weights = np.zeros(2 * n)
    return weights.astype(np.float32)


def position_weights(clauses: Clauses, features: FeatureSet) -> NDArray[np.float32]:
    """[2 reach, n] f(i), times beta1 at the verb and beta2 at the head of the subject."""
    columns = CENTRE + offsets(features.reach)[:, None]
    one = np.float32(1)
    verb = np.where(columns == clauses.verb_at, np.float32(features.verb_boost), one)
    subject = np.where(columns == clauses.subject_at, np.float32(features.subject_boost), one)
    return decay(features)[:, None] * verb * subject


def vector_rows(window: Window, features: FeatureSet, vectors: Vectors) -> NDArray[np.intp]:
    """[2 reach, n] Each token's row of `vectors`."""
    return vectors.vocabulary.find(window.words[window.rows(offsets(features.reach))])


def embed(clauses: Clauses, features: FeatureSet, vectors: Vectors) -> NDArray[np.float32]:
    """[n, vectors.width], or [n, 0] for a feature set without a context embedding."""
    if features.weighting is None:
        return np.empty((len(clauses), 0), np.float32)
    rows = vector_rows(Window.of(clauses, features.reach), features, vectors)
    return np.einsum("pn,pnd->nd", position_weights(clauses, features), vectors.take(rows))
