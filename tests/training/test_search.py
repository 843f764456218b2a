import numpy as np
import pytest
from sklearn.svm import SVC

from mscspark.features.embedding import embed
from mscspark.features.vectors import Vectors
from mscspark.features.window import FeatureSet
from mscspark.training.design import shallow_matrix
from mscspark.training.search import VARIANTS, classify, cross_validate, kernels, paper_recipe
from tests.features.spelled import spell

RANDOM = np.random.default_rng(0)
COUNT = 60
LABELS = np.arange(COUNT) % 2
# Only its vector tells a verb's sense, as no verb comes twice, and it stands among misleading words.
MATRIX = RANDOM.normal(size=(3 * COUNT, 6))
MATRIX[:COUNT, 0] = 2 * LABELS - 1
MATRIX[COUNT:, 0] *= 3
VECTORS = Vectors.of([f"w{i}" for i in range(3 * COUNT)], MATRIX)
CLAUSES = spell(*(f"<w{i + COUNT} *can w{i + 2 * COUNT} >w{i}" for i in range(COUNT)))


def test_the_grid_is_the_papers():
    sizes = {name: len(grid) for name, grid in VARIANTS.items()}
    assert sizes == {"SF": 4, "av": 4, "li": 4, "ex": 13, "av'": 64, "li'": 64, "ex'": 208}
    assert {2 * features.reach for features in VARIANTS["ex'"]} == {2, 6, 10, 20}
    assert FeatureSet(10, "ex", 0.8, 10, 5) in VARIANTS["ex'"]


def test_kernels_and_weights_give_the_answers_of_a_linear_svm_on_repeated_rows():
    features = FeatureSet(3, "ex", 0.5, 5, 2)
    embedded = embed(CLAUSES, features, VECTORS)
    matrix = np.hstack(
        [shallow_matrix(CLAUSES, features)[1].toarray(), embedded / embedded.var(axis=0).sum() ** 0.5]
    )
    (kernel,) = kernels(CLAUSES, [features], VECTORS)
    assert kernel == pytest.approx(matrix @ matrix.T, abs=1e-3)
    repeats = RANDOM.integers(1, 4, 30)
    rows = np.repeat(np.arange(30), repeats)
    expected = SVC(kernel="linear").fit(matrix[rows], LABELS[rows]).predict(matrix[30:])
    assert (classify(kernel[:30, :30], kernel[30:, :30], LABELS[:30], repeats) == expected).all()


def test_the_search_finds_that_the_verb_matters():
    best = paper_recipe(CLAUSES, LABELS.astype(str), np.arange(COUNT), VARIANTS["av'"], VECTORS).features[
        "can"
    ]
    assert best.reach > 1
    assert best.verb_boost >= 5 * best.subject_boost


def test_a_repeated_sentence_cannot_vouch_for_itself():
    twice = np.tile(np.arange(COUNT), 2)
    right = cross_validate(
        CLAUSES.take(twice), LABELS[twice], np.ones(2 * COUNT), twice, [FeatureSet(3)], VECTORS
    )
    assert right[FeatureSet(3)] <= 0.6 * 2 * COUNT
