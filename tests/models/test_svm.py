from dataclasses import replace

import numpy as np
import pytest

from mscspark.errors import BundleError
from mscspark.features.vectors import Vectors
from mscspark.features.window import FeatureSet
from mscspark.models.svm import Inventory, Svms
from mscspark.training.design import Design, Scales
from mscspark.training.fit import Recipe, fit_svms, folds
from tests.features.spelled import spell

RANDOM = np.random.default_rng(0)
NOUNS = [f"noun{i}" for i in range(30)]
VERBS = {"swim": "ability", "enter": "permission", "happen": "tendency"}
VECTORS = Vectors.of([*NOUNS, *VERBS], RANDOM.normal(size=(33, 8)))
INVENTORY = Inventory({"ability": "root", "permission": "root", "tendency": "epistemic"})


def sample(count, noise=0.0):
    verbs = RANDOM.choice(list(VERBS), count)
    nouns, modals = RANDOM.choice(NOUNS, count), RANDOM.choice(["can", "may"], count)
    sentences = [f"<{n} *{m} >{v} ." for n, m, v in zip(nouns, modals, verbs, strict=True)]
    heard = np.where(RANDOM.random(count) < noise, RANDOM.choice(list(VERBS), count), verbs)
    return spell(*sentences, context=RANDOM.normal(size=(count, 4))), np.array([VERBS[v] for v in heard])


def fit(clauses, senses, **recipe):
    return fit_svms(
        clauses, np.array(senses), np.arange(len(senses)), INVENTORY, VECTORS, Recipe(**recipe)
    ).svms


@pytest.fixture(scope="module")
def svms():
    return fit(*sample(1200, noise=0.3))


def test_probabilities_match_the_noise_in_the_labels(svms):
    clauses, senses = sample(300)
    assert svms.predict(clauses)["fine_sense"].to_pylist() == list(senses)
    assert svms.probabilities(clauses).max(axis=1).mean() == pytest.approx(0.8, abs=0.04)


def test_rows_do_not_depend_on_the_batch_or_on_saving(svms):
    clauses, _ = sample(40)
    loaded = Svms.from_files(svms.to_files())
    alone = [loaded.probabilities(clauses.take(np.array([row])))[0] for row in range(40)]
    assert np.allclose(alone, svms.probabilities(clauses), rtol=0, atol=1e-12)
    assert svms.predict(clauses.take(np.arange(0))).schema == svms.predict(clauses).schema


def test_prediction_gives_the_scores_of_the_training_matrix():
    clauses, _ = sample(50)
    design = Design(clauses, FeatureSet(5, "li", verb_boost=5, encoder=True), VECTORS, min_count=2)
    scales = Scales(0.5, 2, 3)
    matrix = design.matrix(scales)
    weights, bias = RANDOM.normal(size=(matrix.shape[1], 2)), np.array([1.0, -2.0])
    scores = design.svm(("a", "b"), scales, weights, bias).scores(clauses)
    assert np.allclose(scores, matrix @ weights + bias, atol=2e-3)


def test_the_coarse_sense_is_the_one_whose_fine_senses_sum_highest():
    (row,) = INVENTORY.decide(np.array([[0.25, 0.35, 0.4]])).to_pylist()
    expected = {
        "sense": "root",
        "fine_sense": "permission",
        "confidence": 0.6,
        "p_epistemic": 0.4,
        "p_root": 0.6,
    }
    assert row == pytest.approx(expected)


def test_an_inventory_of_one_level_has_no_fine_sense():
    assert Inventory({"a": "a", "b": "b"}).decide(np.array([[0.1, 0.9]]))["fine_sense"].to_pylist() == [None]


def test_a_modal_with_one_sense_or_two_items_trains_and_one_with_none_is_null():
    clauses = spell("we *must >swim", "we *can >swim", "we *can >enter", "we *may >swim")
    svms = fit(clauses.take(np.arange(3)), ["tendency", "ability", "permission"])
    predicted = svms.predict(clauses)
    assert predicted["fine_sense"].to_pylist() == ["tendency", "ability", "permission", None]
    assert set(predicted.to_pylist()[3].values()) == {None}
    assert svms.explain(clauses, 3) == ({}, [])


def test_an_explanation_adds_up_to_the_odds(svms):
    clauses = spell("x *may y", "<noun1 *can >swim .", context=np.ones((2, 4)))
    chances, features = svms.explain(clauses, 1)
    first, second, _ = chances
    odds = sum(weight for _, weight in features)
    assert first == "ability"
    assert odds == pytest.approx(np.log(chances[first] / chances[second]), abs=1e-4)
    assert dict(features)["verb: swim"] > 0


def test_a_context_vector_of_another_width_is_refused(svms):
    with pytest.raises(BundleError, match="4 numbers"):
        svms.predict(replace(spell("we *can go"), context=np.zeros((1, 9), np.float32)))


def test_folds_part_no_group_and_share_out_a_rare_label():
    groups = np.repeat(np.arange(30), 3)
    labels = (groups < 5).astype(np.intp)
    tests = [test for _, test in folds(labels, groups, 5)]
    assert sorted(np.concatenate(tests)) == list(range(90))
    assert [(len(set(groups[test])), labels[test].sum()) for test in tests] == [(6, 3)] * 5
