"""The estimates that the driver makes from sums, against SciPy, worked examples and simulation."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, special, stats

from mscspark.errors import InputError
from mscspark.report.sheet import allocate
from mscspark.spark.stats import trends
from mscspark.spark.stats.correction import Checked, corrected_shares, estimate
from mscspark.spark.stats.keyness import keyness
from mscspark.spark.stats.ratios import Sums, wilson

pytestmark = pytest.mark.filterwarnings("error")


def sums(y, x):
    """From arrays of [group, document] or [group, document, cell]."""
    y, x = np.broadcast_arrays(np.atleast_3d(np.array(y, float)), np.atleast_3d(np.array(x, float)))
    return Sums(*(values.sum(axis=1) for values in (y, x, y * y, x * y, x * x)))


def bursty(dice, rate, shape, evenness=3):
    """Documents of very unequal lengths, each with its own rate."""
    words = np.ceil(dice.lognormal(7.5, 0.8, shape))
    return dice.poisson(words * rate * dice.gamma(evenness, 1 / evenness, shape)), words


@settings(derandomize=True, max_examples=50)
@given(st.integers(0, 500), st.integers(1, 500))
def test_independent_hits_get_wilsons_interval(hits, misses):
    expected = stats.binomtest(hits, hits + misses).proportion_ci(method="wilson")
    found = wilson(np.array(hits), np.array(hits + misses), stats.norm.isf(0.025) ** 2)
    assert found == pytest.approx(tuple(expected), abs=1e-12)


def test_worked_example_of_a_clustered_share():
    # Residuals from 0.5 are -4, -2, 2, 4: 40 in squares against 40 x 0.5 x 0.5 = 10, times 4/3.
    shares = sums([[1, 3, 7, 9]], [[10, 10, 10, 10]])
    assert np.ravel(shares.clustering()) == pytest.approx([16 / 3, 3])
    assert stats.sem([0.1, 0.3, 0.7, 0.9]) ** 2 == pytest.approx(16 / 3 * 0.25 / 40)
    k = 16 / 3 * stats.t.isf(0.025, 3) ** 2
    low, high = (bound.item() for bound in shares.interval())
    assert [(0.5 - p) ** 2 for p in (low, high)] == pytest.approx([k * p * (1 - p) / 40 for p in (low, high)])
    assert (low, high) == pytest.approx((0.121, 0.879), abs=5e-4)


def test_one_document_or_no_words_give_no_interval_and_no_hits_give_one_from_zero():
    rates = sums([[5, 0], [0, 0], [0, 0]], [[100, 0], [0, 0], [100, 100]])
    low, high = (bound.ravel() for bound in rates.interval())
    assert np.isnan(low[:2]).all() and np.isnan(rates.ratio()[1])
    assert low[2] == 0 < high[2] < 1


def test_worked_example_of_a_lone_document_that_borrows():
    # The first group's effect is 1 + 13/3 on documents of 10. One of 20 should have twice the excess.
    shares = sums([[1, 3, 7, 9], [10, 0, 0, 0]], [[10, 10, 10, 10], [20, 0, 0, 0]])
    assert np.ravel(shares.clustering()) == pytest.approx([16 / 3, 1 + 26 / 3, 3, 3])


@pytest.mark.parametrize("documents", [2, 3, 10])
def test_small_groups_hold_their_level_though_they_vary_unlike_each_other(documents):
    dice = np.random.default_rng(0)
    rate, evenness = dice.uniform(0.001, 0.006, (20, 1, 500)), dice.uniform(2, 10, (20, 1, 500))
    low, high = sums(*bursty(dice, rate, (20, documents, 500), evenness)).interval()
    covered = np.mean((low < rate[:, 0]) & (high > rate[:, 0]))
    print(f"{documents} documents a group: {covered:.1%}")
    assert 0.93 < covered < 0.985


def test_intervals_keyness_and_trends_hold_their_level_when_modals_cluster():
    rates = sums(*bursty(np.random.default_rng(0), 0.004, (6, 60, 2000)))
    low, high = rates.interval()
    naive_low, naive_high = wilson(rates.y, rates.x, 1.96**2)
    assert 0.93 < np.mean((low < 0.004) & (high > 0.004)) < 0.97
    assert np.mean((naive_low < 0.004) & (naive_high > 0.004)) < 0.7
    key = keyness(rates)
    print(f"Covered: {np.mean((low < 0.004) & (high > 0.004)):.1%}")
    print(f"False alarms: p {np.mean(key['p'] < 0.05):.1%}, G2 {np.mean(key['log_likelihood'] > 3.84):.1%}")
    assert 0.03 < np.mean(key["p"] < 0.05) < 0.07
    assert np.mean(key["log_likelihood"] > 3.84) > 0.3
    series = trends.Series(np.array([0]), np.arange(6.0))
    assert 0.03 < np.mean(trends.trend(rates, series, trends.LOG)["p"] < 0.05) < 0.07


def test_keyness_against_scipy_and_by_hand():
    key = keyness(sums([[10, 30], [4, 1], [5, 0], [0, 0]], [[500, 500]] * 4))
    expected = stats.chi2_contingency([[40, 960], [10, 2990]], correction=False, lambda_="log-likelihood")
    assert key["log_likelihood"][0, 0] == pytest.approx(expected.statistic)
    assert key["log_ratio"][[0, 3], 0] == pytest.approx(np.log2([40 / (10 / 3), 0.5 / (50 / 3)]))
    assert key["q"].ravel() == pytest.approx(stats.false_discovery_control(key["p"].ravel()))


@pytest.mark.parametrize("link", [trends.LOG, trends.LOGIT])
def test_a_trend_from_sums_is_the_regression_on_documents(link):
    time = np.array([190.0, 191, 193, 194, 199])
    y, x = bursty(np.random.default_rng(1), 0.05 * 0.8 ** (time[:, None] - 190), (5, 12))
    found = trends.trend(sums(y, x), trends.Series(np.array([0]), time), link)

    y, x, design = y.ravel(), x.ravel(), np.c_[np.ones(60), np.repeat(time - 190, 12)]
    mean = np.exp if link is trends.LOG else special.expit
    fit = optimize.root(lambda b: design.T @ (y - x * mean(design @ b)), [-3, 0], tol=1e-12).x
    fitted = mean(design @ fit)
    weight = x * fitted * (1 if link is trends.LOG else 1 - fitted)
    bread = np.linalg.inv(design.T * weight @ design)
    sandwich = bread @ (design.T * (y - x * fitted) ** 2 @ design) @ bread
    n = x.sum() ** 2 / (x**2).sum()
    error = np.sqrt(sandwich[1, 1] * n / (n - 2))
    expected = [*np.exp([fit[1], *stats.t.interval(0.95, n - 2, fit[1], error)])]
    expected.append(2 * stats.t.sf(abs(fit[1]) / error, n - 2))
    assert [values.item() for values in found.values()] == pytest.approx(expected, rel=1e-6)


def test_trends_are_fitted_apart_and_absent_where_the_slope_is_infinite():
    hits = [[1], [1000], [0], [0], [7], [3], [0], [0]]
    series = trends.Series(np.array([0, 2, 5, 6]), np.array([0.0, 1, 0, 1, 2, 0, 0, 1]))
    ratios = trends.trend(sums(hits, [[1e6]] * 8), series, trends.LOG)["ratio"].ravel()
    assert ratios[0] == pytest.approx(1000) and np.isnan(ratios[1:]).all()


def coverage(modals, lines, accuracy):
    """Of 3 senses' shares in 100 corpora, each sampled 30 times. Accuracy varies between strata."""
    dice, covered = np.random.default_rng(0), []
    predicted = np.tile(np.eye(3), modals)
    confusion = np.where(predicted.T, accuracy, (1 - accuracy) / 2)
    for _ in range(100):
        size = np.ceil(dice.dirichlet(np.ones(3 * modals)) * 20_000).astype(int)
        quotas = list(allocate(dict(enumerate(size)), lines).values())
        truth = [
            dice.multinomial(n, dice.dirichlet(20 * row)) for n, row in zip(size, confusion, strict=True)
        ]
        hits = [dice.multivariate_hypergeometric(row, n, 30) for row, n in zip(truth, quotas, strict=True)]
        _, low, high = estimate(np.stack(hits, axis=-1), np.array(quotas), size, predicted)
        true_share = np.sum(truth, axis=0) / size.sum()
        covered.append((low <= true_share) & (true_share <= high))
    return np.mean(covered)


@pytest.mark.parametrize(("modals", "lines"), [(1, 30), (1, 100), (1, 300), (8, 300)])
def test_corrected_intervals_cover_the_true_share(modals, lines):
    found = {accuracy: coverage(modals, lines, accuracy) for accuracy in (0.7, 0.85, 0.95)}
    print(modals, "modals,", lines, "lines:", *(f"{share:.1%}" for share in found.values()))
    # A sheet that expects 1.5 errors often has none. Its interval must allow for some, and so is wide.
    for accuracy, share in found.items():
        assert 0.93 <= round(share, 3) <= (0.985 if (lines, accuracy) == (30, 0.95) else 0.97)


@pytest.mark.parametrize("hits", [0, 7, 20])
def test_one_large_stratum_gets_wilsons_interval(hits):
    _, *bounds = estimate(np.array([hits]), np.array([20]), np.array([1e12]), np.array([1]))
    assert bounds == pytest.approx(stats.binomtest(hits, 20).proportion_ci(method="wilson"), abs=1e-9)


SIZES = {("must", "deontic"): 800, ("must", "epistemic"): 200, ("can", "dynamic"): 2}
SENSES = {"deontic": "deontic", "epistemic": "epistemic", "dynamic": "dynamic", "inference": "epistemic"}


def sheet(answers, sizes=SIZES):
    rows = [
        {
            "modal": modal,
            "model_sense": model,
            "reader_sense": reader,
            "stratum_size": sizes[modal, model],
            "line": 7,
        }
        for modal, model, reader in Counter(answers).elements()
    ]
    return Checked.of("sheet.csv", pa.Table.from_pylist(rows), SENSES, SIZES)


def shares(answers):
    return {(row["modal"], row["sense"]): row for row in corrected_shares(sheet(answers)).to_pylist()}


def test_worked_example_of_a_correction():
    found = shares(
        {
            ("must", "deontic", "Deontic"): 18,
            ("must", "deontic", "inference"): 2,
            ("must", "epistemic", "deontic"): 3,
            ("must", "epistemic", "epistemic"): 6,
            ("must", "epistemic", "none"): 1,
            ("can", "dynamic", "dynamic"): 2,
        }
    )
    deontic = found["must", "deontic"]
    assert (deontic["model_share"], deontic["checked"]) == (0.8, 30)
    assert deontic["share"] == pytest.approx(0.8 + 0.8 * -2 / 20 + 0.2 * 3 / 10)
    # At each bound, the likeliest proportions with that sum are 1.96 standard errors from those found.
    found_shares, lines = np.array([0.9, 0.3]), np.array([20 / 0.975, 10 / 0.95])
    for bound in (deontic["share_low"], deontic["share_high"]):

        def slope(second, bound=bound):
            p = np.array([(bound - 0.2 * second) / 0.8, second])
            return lines * (found_shares - p) / (p * (1 - p)) @ [-0.25, 1]

        second = optimize.brentq(slope, max(0, (bound - 0.8) / 0.2) + 1e-9, 1 - 1e-9)
        p = np.array([(bound - 0.2 * second) / 0.8, second])
        assert abs(0.78 - bound) / np.sqrt(p * (1 - p) / lines @ [0.64, 0.04]) == pytest.approx(1.959964)
    assert found["must", "none"]["share"] == pytest.approx(0.02)
    assert found["can", "dynamic"]["share_low"] == 1
    assert found[None, "deontic"]["share"] == pytest.approx(780 / 1002)


def test_a_stratum_that_nobody_checked_could_be_anything():
    deontic = shares({("must", "deontic", "deontic"): 800})["must", "deontic"]
    assert [deontic[name] for name in ("share", "share_low", "share_high")] == pytest.approx([0.8, 0.8, 1])


def test_a_misspelt_sense_or_another_corpus_is_refused():
    with pytest.raises(InputError, match=r"sheet.csv, line 7: 'deontik' is not one of deontic, dynamic"):
        sheet({("must", "deontic", "deontik"): 1})
    with pytest.raises(
        InputError, match="another corpus or model: must/deontic has 800 occurrences here, not 9"
    ):
        sheet({("must", "deontic", "deontic"): 1}, {("must", "deontic"): 9})
