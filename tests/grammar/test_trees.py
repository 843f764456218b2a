import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mscspark.grammar.trees import Tree
from tests.grammar.parses import words

# The modal is starred. Each case ends with its verb and subject.
UD = [
    ("She/PRON/3/nsubj *can/AUX/3/aux swim/VERB/0/root", "swim", "She"),
    ("It/PRON/4/nsubj:pass *may/AUX/4/aux be/AUX/4/aux:pass sold/VERB/0/root", "sold", "It"),
    ("It/PRON/5/nsubj *must/AUX/5/aux have/AUX/5/aux been/AUX/5/cop cold/ADJ/0/root", "been", "It"),
    (
        "It/PRON/6/nsubj *will/AUX/6/aux be/AUX/6/cop a/DET/6/det broken/VERB/6/amod toy/NOUN/0/root",
        "be",
        "It",
    ),
    ("There/PRON/3/expl *may/AUX/3/aux be/VERB/0/root rain/NOUN/3/nsubj", "be", "There"),
    ("What/PRON/4/obj *can/AUX/4/aux you/PRON/4/nsubj do/VERB/0/root", "do", "you"),
    ("In/ADP/2/case town/NOUN/4/obl *must/AUX/4/aux walk/VERB/0/root", "walk", None),
    ("We/PRON/2/nsubj came/VERB/0/root and/CCONJ/5/cc *will/AUX/5/aux stay/VERB/2/conj", "stay", "We"),
    ("We/PRON/5/nsubj can/AUX/5/aux and/CCONJ/4/cc *will/AUX/2/conj win/VERB/0/root", "win", "We"),
    ("We/PRON/2/nsubj *can/AUX/0/root and/CCONJ/5/cc will/AUX/5/aux win/VERB/2/conj", "win", "We"),
    ("If/SCONJ/3/mark you/PRON/3/nsubj *can/AUX/4/advcl call/VERB/0/root", None, "you"),
    ("So/ADV/2/advmod *can/AUX/0/root I/PRON/2/nsubj", None, "I"),
    ("You/PRON/2/nsubj *ought/AUX/0/root to/PART/4/mark go/VERB/2/xcomp", "go", "You"),
    ("I/PRON/3/nsubj am/AUX/3/cop *able/ADJ/0/root to/PART/5/mark pay/VERB/3/xcomp", "pay", "I"),
    ("You/PRON/4/nsubj had/AUX/4/aux *better/ADV/4/advmod run/VERB/0/root", "run", "You"),
    (
        "I/PRON/2/nsubj want/VERB/0/root you/PRON/2/obj to/PART/5/mark *have/VERB/2/xcomp to/PART/7/mark "
        "wait/VERB/5/xcomp",
        "wait",
        "you",
    ),
]
SPACY = [
    ("It/PRON/4/nsubjpass *may/AUX/4/aux be/AUX/4/auxpass sold/VERB/0/ROOT", "sold", "It"),
    ("It/PRON/4/nsubj *must/AUX/4/aux have/AUX/4/aux been/AUX/0/ROOT cold/ADJ/4/acomp", "been", "It"),
    ("There/PRON/3/expl *may/AUX/3/aux be/AUX/0/ROOT rain/NOUN/3/attr", "be", "There"),
    ("I/PRON/2/nsubj am/AUX/0/ROOT *able/ADJ/2/acomp to/PART/5/aux pay/VERB/3/xcomp", "pay", "I"),
    (
        "We/PRON/2/nsubj came/VERB/0/ROOT saw/VERB/2/conj and/CCONJ/3/cc *will/AUX/6/aux win/VERB/3/conj",
        "win",
        "We",
    ),
]


def answer(parse, labelled=True):
    forms, upos, heads, relations = zip(*words(parse), strict=True)
    tree = Tree(upos, heads, relations if labelled else ["_"] * len(forms))
    modal = [form[0] for form in forms].index("*")
    return tuple(None if at is None else forms[at] for at in tree.verb_and_subject(modal))


@pytest.mark.parametrize(("parse", "verb", "subject"), UD + SPACY)
def test_a_labelled_tree_gives_the_verb_and_subject(parse, verb, subject):
    assert answer(parse) == (verb, subject)


@pytest.mark.parametrize(("parse", "verb", "subject"), UD)
def test_heads_alone_give_the_same(parse, verb, subject):
    assert answer(parse, labelled=False) == (verb, subject)


def test_a_long_chain_of_conjuncts_shares_its_subject():
    size = 5000
    tree = Tree(
        ["PRON", *["VERB"] * size, "AUX"],
        [1, -1, *range(1, size), size],
        ["nsubj", "ROOT", *["conj"] * (size - 1), "aux"],
    )
    assert tree.verb_and_subject(size + 1) == (size, 0)


_WORD = st.tuples(
    st.sampled_from(["AUX", "VERB", "NOUN", "DET", "CCONJ", "ADP"]),
    st.integers(-1, 5),
    st.sampled_from(["_", "aux", "cop", "conj", "xcomp", "nsubj", "obj"]),
)


@settings(derandomize=True, max_examples=200)
@given(st.lists(_WORD, min_size=6, max_size=6), st.integers(0, 5))
def test_any_heads_even_in_a_circle_give_a_verb_or_copula(parse, modal):
    tree = Tree(*zip(*parse, strict=True))
    verb, subject = tree.verb_and_subject(modal)
    assert verb is None or tree.upos[verb] in ("VERB", "AUX") or tree.relations[verb] == "cop"
    assert subject in (None, *range(6))
