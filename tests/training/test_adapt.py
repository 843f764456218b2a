import numpy as np
import pytest

from mscspark.training.adapt import adapt_svms
from tests.features.spelled import spell
from tests.models.test_svm import INVENTORY, fit, sample


@pytest.fixture(scope="module")
def base():
    return fit(*sample(600, noise=0.1))


def adapted(base, clauses, senses):
    allowed = np.array([[sense in pair for pair in INVENTORY.coarse_of.items()] for sense in senses])
    return adapt_svms(base, clauses, allowed, np.arange(len(senses)), np.ones(len(senses))).svms


def test_a_careless_reader_changes_no_answer(base):
    clauses, senses = sample(300)
    assert adapted(base, *sample(150, noise=0.4)).predict(clauses)["fine_sense"].to_pylist() == list(senses)


def test_coarse_labels_move_one_usage_and_leave_the_fine_senses_of_the_rest(base):
    clauses, senses = sample(150)
    svms = adapted(
        base, clauses, np.where(senses == "ability", "epistemic", [INVENTORY.coarse_of[s] for s in senses])
    )
    predicted = svms.predict(spell("<noun1 *can >swim .", "<noun1 *can >enter ."))
    assert predicted["fine_sense"].to_pylist() == ["tendency", "permission"]


def test_a_modal_learns_a_sense_that_it_never_had_and_other_modals_keep_their_svms():
    base = fit(spell("we *can >swim", "we *may >enter"), ["ability", "permission"])
    clauses = spell(*["we *can >swim", "we *can >happen"] * 20)
    svms = adapted(base, clauses, ["ability", "epistemic"] * 20)
    assert svms.predict(clauses)["fine_sense"].to_pylist() == ["ability", "tendency"] * 20
    assert svms.modals["may"] is base.modals["may"]
