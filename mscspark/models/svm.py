"""One linear SVM for each modal (Li, Dehouck and Denis 2019), applied to whole batches.

Calibration is linear too and is folded into the weights, so a softmax of the scores gives probabilities.
"""

import io
import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from mscspark.clauses import MODALS, Clauses
from mscspark.errors import BundleError
from mscspark.features.embedding import position_weights, vector_rows
from mscspark.features.shallow import shallow_keys, shallow_names, window_words
from mscspark.features.vectors import Vectors
from mscspark.features.window import FeatureSet, Window, offsets
from mscspark.schema import PROBABILITY_PREFIX
from mscspark.vocabulary import Keys, Vocabulary

Floats = NDArray[np.float64]

_ARRAYS = ("keys", "shallow", "embedding", "context", "bias")


def softmax(scores: Floats) -> Floats:
    """The probabilities of [n, senses] scores."""
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def by_modal(clauses: Clauses) -> Iterator[tuple[str, NDArray[np.intp], Clauses]]:
    """Each modal of a batch, its rows, and its clauses without their `columns`, which are slow to copy."""
    bare = replace(clauses, columns=clauses.columns.select([]))
    for modal in np.flatnonzero(np.bincount(clauses.modal)):
        rows = np.flatnonzero(clauses.modal == modal)
        yield MODALS[modal], rows, bare.take(rows)


@dataclass(frozen=True, eq=False)
class Svm:
    """One modal's weights, with a column for each of its senses. A block that is not used has no rows."""

    features: FeatureSet
    senses: tuple[str, ...]
    vectors: Vectors
    keys: Keys
    """The shallow feature that each row of `shallow` belongs to."""
    shallow: NDArray[np.float16]
    embedding: NDArray[np.float32]
    context: NDArray[np.float32]
    bias: NDArray[np.float32]

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary(self.keys)

    @cached_property
    def _shallow(self) -> NDArray[np.float32]:
        return np.vstack([self.shallow, np.zeros(len(self.senses))], dtype=np.float32)

    @cached_property
    def _projected(self) -> NDArray[np.float32]:
        """Each word's scores, so that labelling sums a few numbers for a token instead of its vector."""
        return self.vectors.project(self.embedding)

    def scores(self, clauses: Clauses) -> Floats:
        """[n, senses] Log odds, up to a constant in each row."""
        window = Window.of(clauses, self.features.reach)
        scores = self._context_scores(clauses) + self.bias
        scores += self._shallow_scores(clauses, window).sum(axis=0)
        if len(self.embedding):
            scores += self._word_scores(clauses, window).sum(axis=0)
        return scores

    def contributions(self, clause: Clauses) -> dict[str, Floats]:
        """What each feature of one modal adds to each sense's score, by a readable name."""
        window = Window.of(clause, self.features.reach)
        names = shallow_names(clause, window, self.features)
        named = list(zip(names, self._shallow_scores(clause, window)[:, 0], strict=True))
        if len(self.embedding):
            words = window_words(clause, window)
            names = [f'vector of "{words[at]}"' for at in offsets(self.features.reach)]
            named += zip(names, self._word_scores(clause, window)[:, 0], strict=True)
        # The bias holds the context vector's centring, so neither means anything without the other.
        base = "context vector" if len(self.context) else "the modal's usual odds"
        totals = {base: self._context_scores(clause)[0] + self.bias}
        for name, scores in named:
            totals[name] = totals.get(name, 0) + scores
        return totals

    def _shallow_scores(self, clauses: Clauses, window: Window) -> NDArray[np.float32]:
        return self._shallow.take(self._vocabulary.find(shallow_keys(clauses, window, self.features)), axis=0)

    def _word_scores(self, clauses: Clauses, window: Window) -> NDArray[np.float32]:
        scores = self._projected.take(vector_rows(window, self.features, self.vectors), axis=0)
        scores *= position_weights(clauses, self.features)[..., None]
        return scores

    def _context_scores(self, clauses: Clauses) -> Floats:
        if not len(self.context):
            return np.zeros((len(clauses), len(self.senses)))
        if clauses.context.shape[1] != len(self.context):
            raise BundleError(
                f"the model needs context vectors of {len(self.context)} numbers, "
                f"but its encoder gives {clauses.context.shape[1]}"
            )
        # BLAS sums in an order that depends on the batch; in double precision that cannot turn a label.
        return clauses.context.astype(np.float64) @ self.context.astype(np.float64)


@dataclass(frozen=True)
class Inventory:
    """The senses that SVMs tell apart, and the coarse sense that each belongs to."""

    coarse_of: Mapping[str, str]

    @cached_property
    def fine(self) -> tuple[str, ...]:
        return tuple(self.coarse_of)

    @cached_property
    def coarse(self) -> tuple[str, ...]:
        return tuple(sorted(set(self.coarse_of.values())))

    @cached_property
    def has_fine(self) -> bool:
        return any(fine != coarse for fine, coarse in self.coarse_of.items())

    @cached_property
    def membership(self) -> Floats:
        """[fine, coarse] 1 where the fine sense belongs to the coarse one."""
        return np.array([[own == coarse for coarse in self.coarse] for own in self.coarse_of.values()], float)

    def choose(self, probabilities: Floats) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The coarse sense whose fine senses sum highest, and the likeliest fine sense within it."""
        coarse = (probabilities @ self.membership).argmax(axis=1)
        return coarse, (probabilities * self.membership.T.take(coarse, axis=0)).argmax(axis=1)

    def decide(self, probabilities: Floats) -> pa.Table:
        """The sense columns for [n, fine] probabilities. Zeros, as for a modal with no SVM, give nulls."""
        coarse, fine = self.choose(probabilities)
        shares = (self.membership.T @ probabilities.T).astype(np.float32)
        confidence = shares.max(axis=0)
        unknown = None if confidence.all() else confidence == 0
        columns = {
            "sense": pa.array(self.coarse, pa.string()).take(pa.array(coarse, mask=unknown)),
            "fine_sense": pa.array(self.fine, pa.string()).take(pa.array(fine, mask=unknown))
            if self.has_fine
            else pa.nulls(len(fine), pa.string()),
            "confidence": pa.array(confidence, mask=unknown),
        }
        for sense, share in zip(self.coarse, shares, strict=True):
            columns[PROBABILITY_PREFIX + sense] = pa.array(share, mask=unknown)
        return pa.table(columns)


@dataclass(frozen=True, eq=False)
class Svms:
    """The SVMs of all the modals that had training items."""

    inventory: Inventory
    vectors: Vectors
    modals: Mapping[str, Svm] = field(default_factory=dict)

    def probabilities(self, clauses: Clauses) -> Floats:
        """[n, len(inventory.fine)], all zero for a modal with no SVM."""
        fine = self.inventory.fine
        result = np.zeros((len(clauses), len(fine)))
        for modal, rows, own in by_modal(clauses):
            if svm := self.modals.get(modal):
                result[rows[:, None], [fine.index(sense) for sense in svm.senses]] = softmax(svm.scores(own))
        return result

    def predict(self, clauses: Clauses) -> pa.Table:
        """`sense`, `fine_sense`, `confidence` and a probability for each coarse sense."""
        return self.inventory.decide(self.probabilities(clauses))

    def explain(self, clauses: Clauses, row: int) -> tuple[dict[str, float], list[tuple[str, float]]]:
        """One modal's probability of each fine sense, likeliest first, and its features, heaviest first.

        A feature's weight is the log odds that it adds for the chosen fine sense over the runner-up.
        """
        clause = clauses.take(np.array([row]))
        svm = self.modals.get(MODALS[clause.modal[0]])
        if svm is None:
            return {}, []
        chances = dict(zip(svm.senses, softmax(svm.scores(clause))[0].tolist(), strict=True))
        ranked = sorted(chances, key=lambda sense: -chances[sense])
        weights = []
        if len(ranked) > 1:
            chosen = self.inventory.fine[self.inventory.choose(self.probabilities(clause))[1][0]]
            first, second = map(svm.senses.index, (chosen, next(s for s in ranked if s != chosen)))
            weights = [(name, float(s[first] - s[second])) for name, s in svm.contributions(clause).items()]
        heaviest = sorted((pair for pair in weights if pair[1]), key=lambda pair: -abs(pair[1]))
        return {sense: chances[sense] for sense in ranked}, heaviest

    def to_files(self) -> dict[str, bytes]:
        described = {
            "senses": self.inventory.coarse_of,
            "modals": {
                m: {"features": asdict(s.features), "senses": s.senses} for m, s in self.modals.items()
            },
        }
        arrays = {f"{m}.{name}": getattr(svm, name) for m, svm in self.modals.items() for name in _ARRAYS}
        buffer = io.BytesIO()
        np.savez(buffer, **arrays)
        return {
            "svms.json": json.dumps(described).encode(),
            "svms.npz": buffer.getvalue(),
            "vectors.npz": self.vectors.to_bytes(),
        }

    @classmethod
    def from_files(cls, files: Mapping[str, bytes]) -> "Svms":
        described = json.loads(files["svms.json"])
        arrays = np.load(io.BytesIO(files["svms.npz"]), allow_pickle=False)
        vectors = Vectors.from_bytes(files["vectors.npz"])
        modals = {
            modal: Svm(
                FeatureSet(**own["features"]),
                tuple(own["senses"]),
                vectors,
                *(arrays[f"{modal}.{name}"] for name in _ARRAYS),
            )
            for modal, own in described["modals"].items()
        }
        return cls(Inventory(described["senses"]), vectors, modals)
