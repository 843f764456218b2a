import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, cohen_kappa_score, f1_score

from mscspark.training.scoring import calibration_error, mcnemar, score

rows = st.tuples(st.sampled_from("abc"), st.sampled_from(["a", "b", "d", None]), st.integers(1, 5))


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(rows, min_size=1, max_size=30))
def test_measures_equal_scikit_learns(data):
    gold, predicted, weights = zip(*data, strict=True)
    result = score(gold, predicted, ["can"] * len(data), weights=weights, resamples=0)
    pair, weighted = (gold, [sense or "?" for sense in predicted]), {"sample_weight": weights}
    assert result["accuracy"] == pytest.approx(accuracy_score(*pair, **weighted))
    assert result["macro_f1"] == pytest.approx(
        f1_score(*pair, labels=sorted(set(gold)), average="macro", **weighted)
    )
    if len({*pair[0], *pair[1]}) > 1:
        assert result["kappa"] == pytest.approx(cohen_kappa_score(*pair, **weighted), abs=1e-9)
    json.dumps(result, allow_nan=False)


def test_baselines_confusions_and_the_fifty_item_rule():
    gold = ["a"] * 45 + ["b"] * 15 + ["c"] * 4
    result = score(gold, ["a"] * 40 + ["b"] * 20 + [None] * 4, ["can"] * 60 + ["may"] * 4)
    can = result["modals"]["can"]
    assert can["confusions"] == {"a": {"a": 40, "b": 5}, "b": {"b": 15}}
    assert can["majority"] == pytest.approx({"accuracy": 0.75, "macro_f1": (90 / 105) / 2})
    assert can["random"] == pytest.approx({"accuracy": 0.5, "macro_f1": (0.6 + 1 / 3) / 2})
    assert result["macro_f1"] == can["macro_f1"] == pytest.approx((80 / 85 + 30 / 35) / 2)
    assert result["majority"]["accuracy"] == pytest.approx(49 / 64)
    assert result["share_gap"] == pytest.approx(5 / 60)


def test_intervals_are_binomial_for_lone_items_and_wider_for_documents():
    data = ["a"] * 400, ["a"] * 200 + ["b"] * 200, ["can"] * 400
    assert score(*data)["accuracy_interval"] == pytest.approx([0.451, 0.549], abs=0.01)
    assert score(*data, groups=np.arange(400) // 4)["accuracy_interval"] == pytest.approx(
        [0.40, 0.60], abs=0.015
    )


def test_rare_senses_do_not_push_the_macro_f1_interval_upward():
    result = score(["a"] * 100 + list("bcdef"), ["a"] * 105, ["can"] * 105)
    low, high = result["macro_f1_interval"]
    assert low < result["macro_f1"] < high < 0.2


def test_a_perfect_score_gets_the_jeffreys_interval():
    result = score(["a"] * 100, ["a"] * 100, ["can"] * 100)
    assert result["accuracy_interval"] == pytest.approx([0.975, 1], abs=0.005)


def test_mcnemar_is_the_exact_binomial_test():
    result = mcnemar([True] * 9 + [False] + [True] * 50, [False] * 9 + [True] * 51)
    assert result == pytest.approx({"only_first": 9, "only_second": 1, "p": 22 / 1024})
    assert mcnemar([True], [True])["p"] == 1


def test_calibration_error_is_the_weighted_gap_of_bins():
    assert calibration_error([0.55, 0.55, 1, 1], [True, False, True, False]) == pytest.approx(
        (0.05 + 0.5) / 2
    )
