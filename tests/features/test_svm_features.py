import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mscspark.features.embedding import decay, embed
from mscspark.features.shallow import shallow_keys, shallow_names
from mscspark.features.vectors import Vectors
from mscspark.features.window import FeatureSet, Window
from tests.features.spelled import spell

WORDS = ["the", "dog", "really", "bark", "now"]
UNIT = Vectors.of(WORDS, np.eye(5))


def named(sentence, features):
    clause = spell(sentence)
    window = Window.of(clause, features.reach)
    keys = shallow_keys(clause, window, features)[:, 0]
    return [(n, key) for n, key in zip(shallow_names(clause, window, features), keys, strict=True) if key]


@pytest.mark.parametrize(
    ("features", "right_half"),
    [
        (FeatureSet(3, "av"), [1 / 6] * 3),
        (FeatureSet(3, "li"), [1, 2 / 3, 1 / 3]),
        (FeatureSet(3, "ex", alpha=0.25), [1, 0.5, 0.25]),
        (FeatureSet(1, "ex", alpha=0.1), [1]),
    ],
)
def test_weights_follow_the_paper_and_are_symmetric(features, right_half):
    assert decay(features) == pytest.approx(right_half[::-1] + right_half)


def test_modal_specific_weighting_boosts_subject_and_verb():
    features = FeatureSet(3, "ex", alpha=0.25, verb_boost=10, subject_boost=5)
    embedded = embed(spell("the <dog *can really >bark unknown"), features, UNIT)
    assert embedded[0] == pytest.approx([0.5, 5, 1, 5, 0])


def test_shallow_features_are_tags_content_words_and_eleven_collocations():
    assert [name for name, _ in named("now . the dog *can >bark dog", FeatureSet(2))] == [
        "tag NN at -2", "tag NN at -1", "tag VB at +1", "tag NN at +2",
        'word "dog"', 'word "bark"',
        '"the * _"', '"dog _"', '"_ bark"', '"_ * dog"', '"the dog _"', '"dog _ bark"', '"_ bark dog"',
        '"# the dog _"', '"the dog _ bark"', '"dog _ bark dog"', '"_ bark dog #"',
    ]  # fmt: skip


def test_features_stop_at_the_edges_of_the_sentence():
    features = FeatureSet(5, "av")
    alone, within = "dog *can bark .", "really now . dog *can bark . the dog"
    assert named(alone, features) == named(within, features)
    assert (embed(spell(alone), features, UNIT) == embed(spell(within), features, UNIT)).all()


side = st.lists(st.sampled_from(WORDS), max_size=4).map(" ".join)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(side, side, side, side)
def test_two_features_have_one_key_only_if_they_are_the_same(a, b, c, d):
    features = FeatureSet(4, encoder=True)
    pairs = set(named(f"{a} *can {b}", features) + named(f"{c} *can {d}", features))
    assert len(pairs) == len({name for name, _ in pairs}) == len({key for _, key in pairs})


def test_vectors_survive_quantising_and_saving():
    matrix = np.random.default_rng(0).normal(size=(4, 20)) * [[1], [100], [0.01], [0]]
    vectors = Vectors.from_bytes(Vectors.of(["Dog", "cat", "dog", "nil"], matrix).to_bytes())
    found = vectors.lookup(["dog", "cat", "nil", "unknown", ""])
    assert len(vectors) == 3
    assert (np.abs(found[:2] - matrix[:2]).max(axis=1) < [0.02, 2]).all()
    assert not found[2:].any()
