"""Clause columns from spelled-out analyses: word/TAG, with ^ on the modal, > the verb, < the subject."""

import numpy as np
import pyarrow as pa
import pytest

from mscspark.clauses import CENTRE, MODALS, TAGS, TRAITS, WIDTH
from mscspark.grammar.traits import lexical_verb, person, subject_head, verb_traits, word_classes
from mscspark.vocabulary import word_keys


def window(analysis):
    parts = analysis.split()
    at = {part[0]: n for n, part in enumerate(parts) if part[0] in "^<>"}
    words, tags = [""] * WIDTH, np.zeros((1, WIDTH), np.uint8)
    for column, part in enumerate(parts, CENTRE - at["^"]):
        words[column], tag = part.lstrip("^<>").rsplit("/", 1)
        tags[0, column] = TAGS.index(tag)
    subject_at, verb_at = (np.array([at.get(mark, at["^"]) + CENTRE - at["^"]]) for mark in "<>")
    classes = word_classes(word_keys(pa.array(words)))[None]
    return words, classes, tags, subject_at, verb_at


def traits(analysis, modal):
    _, classes, tags, subject_at, verb_at = window(analysis)
    codes = verb_traits(classes, tags, np.array([MODALS.index(modal)]), subject_at, verb_at)
    return {name: TRAITS[name][code[0]] for name, code in codes.items()}


PLAIN = {"negated": False, "voice": "active", "aspect": "simple", "time": "present", "mood": "declarative"}
NO_VERB = {"voice": None, "aspect": None}


@pytest.mark.parametrize(
    ("analysis", "modal", "differences"),
    [
        ("<you/PRP ^must/MD >go/VB ./.", "must", {}),
        ("<you/PRP ^must/MD >have/VB a/DT key/NN", "must", {}),
        ("<it/PRP ^may/MD not/RB be/VB fully/RB >paid/VBN", "may", {"negated": True, "voice": "passive"}),
        ("<it/PRP ^can/MD no/RB longer/RBR >run/VB", "can", {"negated": True}),
        ("<it/PRP ^can/MD not/RB only/RB >run/VB", "can", {}),
        ("<it/PRP ^must/MD ,/, if/IN not/RB paid/VBN ,/, >lapse/VB", "must", {}),
        ("<it/PRP ^must/MD not/RB ,/, then/RB ,/, >lapse/VB", "must", {"negated": True}),
        ("<i/PRP never/RB ^could/MD ./.", "could", {"negated": True, **NO_VERB}),
        ("if/IN not/RB <we/PRP ^can/MD >go/VB", "can", {}),
        ("<we/PRP ^can/MD >go/VB ,/, not/RB stay/VB", "can", {}),
        ("<he/PRP ^must/MD 've/VB >left/VBN", "must", {"aspect": "perfect", "time": "past"}),
        ("<he/PRP ^will/MD have/VB >left/VBN", "will", {"aspect": "perfect", "time": "future"}),
        ("<he/PRP ^may/MD be/VB >lying/VBG", "may", {"aspect": "progressive"}),
        (
            "<he/PRP ^may/MD have/VB been/VBN >lying/VBG",
            "may",
            {"aspect": "perfect progressive", "time": "past"},
        ),
        ("<it/PRP ^may/MD be/VB being/VBG >built/VBN", "may", {"aspect": "progressive", "voice": "passive"}),
        ("<it/PRP ^must/MD be/VB ,/, on/IN demand/NN ,/, >repaid/VBN", "must", {"voice": "passive"}),
        ("he/PRP saw/VBD <it/PRP ^could/MD >fly/VB", "could", {"time": "past"}),
        ("if/IN he/PRP tried/VBD <it/PRP ^could/MD >fly/VB", "could", {}),
        ("he/PRP left/VBD ./. <it/PRP ^could/MD >rain/VB", "could", {}),
        ("^ca/MD n't/RB <you/PRP >see/VB ?/.", "can", {"negated": True, "mood": "interrogative"}),
        ("^can/MD <you/PRP not/RB >see/VB", "can", {"negated": True, "mood": "interrogative"}),
        ("^should/MD <it/PRP >rain/VB ,/, stay/VB", "should", {}),
        ("<you/PRP ^must/MD >go/VB ./. why/WRB ?/.", "must", {}),
        ("<you/PRP ^must/MD >go/VB !/.", "must", {"mood": "exclamatory"}),
        ("take/VB what/WP <you/PRP ^can/MD ./.", "can", {"mood": "imperative", **NO_VERB}),
        ("<we/PRP did/VBD n't/RB ^have/VB to/TO >pay/VB", "have to", {"negated": True, "time": "past"}),
        ("<we/PRP ^have/VBP to/TO not/RB >pay/VB", "have to", {}),
        ("<we/PRP ^need/MD not/RB >pay/VB", "need to", {"negated": True}),
        ("<we/PRP had/VBD ^better/RBR >pay/VB", "had better", {}),
        (
            "<it/PRP is/VBZ ^going/VBG to/TO be/VB >sold/VBN",
            "be going to",
            {"voice": "passive", "time": "future"},
        ),
    ],
)
def test_verb_traits(analysis, modal, differences):
    assert traits(analysis, modal) == PLAIN | differences


@pytest.mark.parametrize(
    ("analysis", "verb"),
    [
        ("^may/MD >have/VB been/VBN badly/RB hurt/VBN", "hurt"),
        ("^may/MD >have/VB lasting/VBG effects/NNS", "have"),
        ("^may/MD >be/VB tired/JJ ,/, having/VBG run/VBN", "be"),
        ("^may/MD be/VB >red/JJ", "be"),
        ("^can/MD ,/, together/RB ,/, win/VB", "win"),
        ("^have/VBP to/TO be/VB going/VBG", "going"),
        ("^can/MD ./. go/VB", "can"),
    ],
)
def test_the_verb_pointer_is_made_to_agree_with_the_tags(analysis, verb):
    words, classes, tags, _, verb_at = window(analysis)
    assert words[lexical_verb(classes, tags, verb_at)[0]] == verb


@pytest.mark.parametrize(
    ("analysis", "scores", "subject"),
    [
        ("russia/NNP is/VBZ ^will/MD", [5, 9, 1], "russia"),
        ("they/PRP ^can/MD", [5, 9], "they"),
        ("nice/JJ ./. ^will/MD", [5, 7, 9], "will"),
    ],
)
def test_the_subject_is_the_best_token_that_the_tags_allow(analysis, scores, subject):
    words, _, tags, _, _ = window(analysis)
    padded = np.zeros((1, WIDTH), np.uint8)
    padded[0, CENTRE + 1 - len(scores) : CENTRE + 1] = scores
    assert words[subject_head(padded, tags)[0]] == subject


def test_person():
    codes = person(word_keys(pa.array(["we", "thou", "tenant", ""])))
    assert [TRAITS["person"][code] for code in codes] == [1, 2, 3, None]
