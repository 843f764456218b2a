"""One modal's features as a matrix to fit on, and fitted weights as an `Svm` on the raw features."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from mscspark.clauses import Clauses
from mscspark.features.embedding import embed
from mscspark.features.shallow import shallow_keys
from mscspark.features.vectors import Vectors
from mscspark.features.window import FeatureSet, Window
from mscspark.models.svm import Floats, Svm
from mscspark.vocabulary import Keys


class Scales(NamedTuple):
    """A factor for each block of features. The smaller it is, the more the block is regularised."""

    shallow: float
    embedding: float
    context: float


def shallow_matrix(
    clauses: Clauses, features: FeatureSet, *, min_count: int = 1, limit: int | None = None
) -> tuple[Keys, sparse.csr_matrix]:
    """The `limit` commonest features that `min_count` items have, and [n, features] which item has which."""
    keys = shallow_keys(clauses, Window.of(clauses, features.reach), features).T
    distinct, columns, counts = np.unique(keys[keys != 0], return_inverse=True, return_counts=True)
    rows = np.nonzero(keys)[0]
    matrix = sparse.csr_matrix((np.ones(len(rows)), (rows, columns)), (len(clauses), len(distinct)))
    kept = np.sort(np.argsort(-counts, kind="stable")[: (counts >= min_count).sum()][:limit])
    return distinct[kept], matrix[:, kept]


@dataclass(frozen=True)
class _Dense:
    """A centred block with a total variance of 1, scaled as a whole unless it is standardised."""

    values: Floats
    centre: Floats
    spread: Floats

    @classmethod
    def of(cls, raw: NDArray[np.float32], standardise: bool) -> "_Dense":
        centre, deviation = raw.mean(axis=0, dtype=float), raw.std(axis=0, dtype=float)
        if not deviation.any():
            return cls(raw - centre, centre, np.ones_like(centre))
        # Transformers have a few huge dimensions to tame, and ReLU layers nearly dead ones not to inflate.
        spread = np.maximum(deviation * standardise, np.median(deviation[deviation > 0]))
        spread *= np.linalg.norm(deviation / spread)
        return cls((raw - centre) / spread, centre, spread)


class Design:
    """Columns: shallow features, then the context embedding, then the context vector."""

    def __init__(
        self,
        clauses: Clauses,
        features: FeatureSet,
        vectors: Vectors,
        *,
        min_count: int = 1,
        limit: int | None = None,
        standardise: bool = True,
    ) -> None:
        self.features, self.vectors = features, vectors
        self._keys, shallow = shallow_matrix(clauses, features, min_count=min_count, limit=limit)
        self._shallow_length = np.sqrt(max(shallow.nnz / len(clauses), 1)) if standardise else 1
        self._dense = [
            _Dense.of(embed(clauses, features, vectors), standardise),
            _Dense.of(clauses.context if features.encoder else clauses.context[:, :0], standardise),
        ]
        blocks = [shallow / self._shallow_length, *(sparse.csr_matrix(d.values) for d in self._dense)]
        self._widths = [block.shape[1] for block in blocks]
        self._matrix = sparse.hstack(blocks, "csr")

    def matrix(self, scales: Scales) -> sparse.csr_matrix:
        scaled = self._matrix.copy()
        scaled.data *= np.repeat(scales, self._widths)[scaled.indices]
        scaled.eliminate_zeros()
        return scaled

    def svm(self, senses: tuple[str, ...], scales: Scales, weights: Floats, bias: Floats) -> Svm:
        """The SVM whose scores are `self.matrix(scales) @ weights + bias`."""
        weights = weights * np.repeat(scales, self._widths)[:, None]
        shallow, *dense = np.split(weights, np.cumsum(self._widths[:-1]))
        dense = [own / block.spread[:, None] for own, block in zip(dense, self._dense, strict=True)]
        bias = bias - sum(block.centre @ own for own, block in zip(dense, self._dense, strict=True))
        shallow = (shallow / self._shallow_length).astype(np.float16)
        used = shallow.any(axis=1)
        embedding, context = (own.astype(np.float32) for own in dense)
        return Svm(
            self.features, senses, self.vectors, self._keys[used], shallow[used], embedding, context,
            bias.astype(np.float32),
        )  # fmt: skip
