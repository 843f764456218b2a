import json
import pickle

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mscspark.errors import BundleError
from mscspark.features.attributes import Scale, pack
from mscspark.models.fca import Diagrams
from mscspark.models.fca_patterns import Diagram, Patterns
from mscspark.models.formal_context import Context
from mscspark.training.fca import fit_diagrams
from tests.features.described import COARSE, describe, sample


@pytest.fixture(scope="module")
def diagrams():
    return fit_diagrams(*sample(300, noise=0.1), coarse=COARSE)


def sets(*texts):
    return pack(np.array([[letter in text for letter in "abcdefghijkl"] for text in texts]))


def diagram(*patterns):
    """Patterns as (attributes, samples of sense 0, samples of sense 1), the commonest first."""
    intents, counts = sets(*(p[0] for p in patterns)), np.array([p[1:] for p in patterns])
    chosen = Patterns(np.arange(len(counts)), counts.argmax(1), pa.array(["rule"] * len(counts)), intents)
    scale = Scale(tuple("abcdefghijkl"), np.zeros(0, np.uint16), pa.array([], pa.string()), intents[:0])
    return Diagram(scale, Context(scale.attributes, intents, counts), chosen)


def test_an_exact_match_beats_a_commoner_neighbour():
    assert diagram(("abcdef", 90, 0), ("abcdeg", 0, 1)).match(sets("abcdeg", "abcdef")).tolist() == [1, 0]


def test_a_similarity_of_two_thirds_matches_and_less_does_not():
    assert diagram(("abcdef", 1, 0)).match(sets("abcdgh", "abcghi")).tolist() == [0, -1]


def test_equally_similar_patterns_vote_with_their_samples():
    tied = diagram(("abcdef", 5, 0), ("abcdeg", 0, 4), ("abcdeh", 0, 3))
    assert tied.match(sets("abcdei")).tolist() == [1]


def test_a_modal_without_a_diagram_gets_no_answer(diagrams):
    clauses = describe({"modal": "can"}, {"aspect": "perfect"})
    assert diagrams.predict(clauses)["fca_sense"].to_pylist() == [None, "epistemic"]
    assert diagrams.predict(clauses)["fca_rule"][0].as_py() is None
    assert diagrams.explain(clauses)[0] is None


def test_an_empty_batch_keeps_the_columns(diagrams):
    empty = diagrams.predict(describe({}).take(np.arange(0)))
    assert (len(empty), empty.schema) == (0, pa.schema({"fca_sense": pa.string(), "fca_rule": pa.string()}))


@settings(derandomize=True, max_examples=25, deadline=None)
@given(rows=st.lists(st.integers(0, 299), min_size=1, max_size=150))
def test_answers_do_not_depend_on_the_batch(diagrams, rows):
    clauses, _ = sample(300, seed=1)
    assert diagrams.predict(clauses.take(np.array(rows))) == diagrams.predict(clauses).take(rows)


def test_a_rule_holds_of_its_clause_unless_it_says_close_to(diagrams):
    clauses, _ = sample(300, seed=2)
    rules = diagrams.predict(clauses)["fca_rule"].to_pylist()
    for rule, match in zip(rules, diagrams.explain(clauses), strict=True):
        premise = rule.removeprefix("close to ").partition(" -> ")[0].split(" + ")
        assert set(premise) <= set(match.pattern)
        assert set(premise).isdisjoint(match.missing) != rule.startswith("close to ")
        assert match.similarity >= 2 / 3
        assert (match.similarity == 1) == (not match.missing)


def test_files_and_pickles_give_the_same_answers(diagrams):
    clauses, _ = sample(200, seed=3)
    loaded = Diagrams.from_files(diagrams.to_files())
    assert loaded.predict(clauses) == diagrams.predict(clauses)
    assert pickle.loads(pickle.dumps(loaded)).explain(clauses) == diagrams.explain(clauses)
    assert loaded.to_files() == diagrams.to_files()


def test_damaged_or_later_files_are_refused(diagrams):
    files = diagrams.to_files()
    with pytest.raises(BundleError, match="damaged"):
        Diagrams.from_files(files | {"fca_objects.parquet": files["fca_objects.parquet"][:-20]})
    with pytest.raises(BundleError, match="later release"):
        Diagrams.from_files(files | {"fca.json": json.dumps({"format_version": 99}).encode()})
