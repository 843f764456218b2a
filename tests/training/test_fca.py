import re

import numpy as np
import pyarrow as pa
import pytest

from mscspark.errors import UsageError
from mscspark.training.fca import fit_diagrams
from mscspark.training.fca_scale import supervised_cuts
from mscspark.training.fca_validation import deal, validate_diagrams
from tests.features.described import COARSE, describe, sample


def answers(diagrams, clauses, metadata=None):
    return diagrams.predict(clauses, metadata)["fca_sense"].to_pylist()


@pytest.mark.parametrize("discretisation", ["supervised", "equal"])
def test_senses_that_follow_from_verb_and_aspect_are_learned(discretisation):
    diagrams = fit_diagrams(*sample(1500), coarse=COARSE, discretisation=discretisation)
    clauses, senses = sample(300, seed=1)
    right = [
        answer == COARSE[sense] for answer, sense in zip(answers(diagrams, clauses), senses, strict=True)
    ]
    assert np.mean(right) > 0.97


def test_equal_intervals_are_the_papers():
    names = fit_diagrams(*sample(50), discretisation="equal").by_modal["must"].scale.attributes
    ranges = [name.removeprefix("MI(verb, inference) ") for name in names if "MI(verb, inference)" in name]
    assert ranges == ["< -0.5", "-0.5 to 0", "0 to 0.5", ">= 0.5"]


def test_a_supervised_cut_falls_where_the_senses_part():
    mi = np.append(np.linspace(-2, 2, 200), [np.nan, -np.inf])
    assert supervised_cuts(mi, (mi >= 1.25).astype(int)) == [1.25]
    assert supervised_cuts(mi, (mi >= -0.75).astype(int)) == [-0.75]
    assert supervised_cuts(mi[-2:], np.arange(2)) == []


def test_a_rule_reads_as_attributes_sense_and_counts():
    guesses = [{"aspect": "perfect", "animate": False}] * 43
    others = [{"aspect": "perfect"}] * 20 + [{"animate": False}] * 40
    senses = ["inference"] * 41 + ["obligation"] * 62
    diagrams = fit_diagrams(describe(*guesses, *others), senses, coarse=COARSE, discretisation="equal")
    assert diagrams.predict(describe(guesses[0])).to_pylist() == [
        {"fca_sense": "epistemic", "fca_rule": "perfect + inanimate subject -> inference, 41 of 43"}
    ]


def test_every_rules_counts_are_those_of_the_context():
    diagrams = fit_diagrams(*sample(500, noise=0.2), coarse=COARSE)
    for diagram in diagrams.by_modal.values():
        context = diagram.context
        for rule in diagram.patterns.rule.unique().to_pylist():
            premise, sense, right, total = re.fullmatch(r"(.+) -> (\w+), (\d+) of (\d+)", rule).groups()
            counts = context.counts[
                context.extent([*map(context.attributes.index, premise.split(" + "))])
            ].sum(0)
            assert (int(right), int(total)) == (counts[diagrams.senses.index(COARSE[sense])], counts.sum())


def test_metadata_decides_whatever_its_type_and_may_be_absent():
    years = [1900 + number % 100 for number in range(300)]
    senses = ["old" if year < 1940 else "new" for year in years]
    diagrams = fit_diagrams(describe(*[{}] * 300), senses, metadata=pa.table({"year": years}))
    assert diagrams.metadata_columns == ("year",)
    assert diagrams.by_modal["must"].intents.shape[1] > 1
    asked = pa.table({"genre": ["a"] * 4, "year": ["1901", "1999", "2050", None]})
    assert answers(diagrams, describe(*[{}] * 4), asked) == ["old", "new", "new", "new"]
    assert answers(diagrams, describe({})) == ["new"]
    for name in ("Year", "meta_year"):
        assert answers(diagrams, describe({}), pa.table({name: [1901]})) == ["old"]


def test_metadata_of_lists_is_refused():
    with pytest.raises(UsageError, match="'tags' holds list"):
        fit_diagrams(describe({}), ["a"], metadata=pa.table({"tags": [["x", "y"]]}))


def test_one_item_is_enough():
    diagrams = fit_diagrams(describe({"subject": None, "verb": None}), ["only"])
    assert answers(diagrams, describe({"subject": "she"})) == ["only"]


@pytest.mark.parametrize(("folds", "items"), [(None, 400), (5, 600)])
def test_validation_scores_each_modal_on_items_it_was_not_fitted_to(folds, items):
    *modals, whole = validate_diagrams(*sample(600), coarse=COARSE, folds=folds).to_pylist()
    assert [row["modal"] for row in (*modals, whole)] == ["must", "should", "all"]
    assert sum(row["items"] for row in modals) == whole["items"] == items
    assert 0.85 < whole["accuracy"] <= whole["coverage"]
    assert 0 <= whole["deviation"] < 0.05


def test_validation_cannot_learn_random_senses_even_from_repeated_items():
    clauses, senses = sample(300, noise=0.5)
    rows = np.tile(np.arange(300), 4)
    table = validate_diagrams(clauses.take(rows), senses * 4, coarse=COARSE, folds=3)
    assert table["accuracy"][-1].as_py() < 0.6


def test_parts_are_balanced_by_sense():
    senses = np.array(["a"] * 9 + ["b"] * 3)
    parts = deal(describe(*[{}] * 12), senses, 3)
    assert (np.bincount(parts[:9]).tolist(), sorted(parts[9:])) == ([3, 3, 3], [0, 1, 2])


@pytest.mark.parametrize("folds", [0, 1, 5])
def test_impossible_folds_are_refused(folds):
    with pytest.raises(UsageError, match=f"cannot validate on {folds} parts"):
        validate_diagrams(*sample(4), folds=folds)


def test_pruning_drops_a_lone_sample_that_its_neighbours_contradict():
    odd, rare = {"negated": True}, {"aspect": "perfect"}
    clauses, senses = describe(odd, *[rare] * 3, *[{}] * 30), ["guess"] * 4 + ["order"] * 30
    assert answers(fit_diagrams(clauses, senses), describe(odd, rare)) == ["order", "guess"]
    assert answers(fit_diagrams(clauses, senses, prune=False), describe(odd, rare)) == ["guess", "guess"]


def test_a_tie_goes_to_the_neighbours():
    for usual in ("a", "b"):
        diagrams = fit_diagrams(describe(*[{"negated": True}] * 8, *[{}] * 5), ["a", "b"] * 4 + [usual] * 5)
        assert answers(diagrams, describe({"negated": True})) == [usual]
