import re

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mscspark.grammar.tokens import MAX_WORD, tokenise
from mscspark.vocabulary import Vocabulary, word_keys

KNOWN = Vocabulary.of(["should", "american", "cannot"])


def tokens(*texts):
    return tokenise(pa.array(texts, pa.string()), KNOWN)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I can't; won’t you?", "i ca n't ; wo n't you ?"),
        ("I ca n't ; wo n't you ?", "i ca n't ; wo n't you ?"),
        ("SHE´D`VE GONE", "she 'd 've gone"),
        ("couldnt youll shouldve", "could n't you 'll should 've"),
        ("ok ill be there, id like that", "ok i 'll be there , i 'd like that"),
        ("the id be ill, ill health", "the id be ill , ill health"),
        ("the letter 'd' and O'Neill", "the letter ' d ' and o ' neill"),
        ("“Muſt” ﬁnd wou'd thou'd", "\" must \" find wou'd thou 'd"),
        ("_must_ **not**... ever", "must not ... ever"),
        ("sho-\r\n  uld Ameri-\ncan well-\nknown sho\xaduld", "should american well - known should"),
        ("\ufeffa\xa0b\u200bc\x0cd ❤️", "a b c d ❤"),
        ("cafe\u0301 café", "café café"),
    ],
)
def test_tokens(text, expected):
    assert tokens(text).word_lists().to_pylist() == [expected.split()]


def test_texts_do_not_run_into_each_other():
    lists = tokens("sho-", "uld can", None, "", "'t", " ").word_lists().to_pylist()
    assert lists == [["sho", "-"], ["uld", "can"], [], [], ["'t"], []]


def test_a_huge_word_is_one_word_of_bounded_length():
    assert tokens("x" * 100_000).word_lists().to_pylist() == [["x" * MAX_WORD]]


@pytest.mark.parametrize(
    ("text", "seen"),
    [
        ("Heading\n\nYou go", "you go"),
        ("It ended.\r\n\r\nYou go", "you go"),
        ("It ended.\r\nYou go", "it ended . you go"),
        ("He shall:\n\nthen go", "he shall : then go"),
        ("double spaced\n\nlines go", "double spaced lines go"),
        ("far" + " " * 2000 + "you go", "you go"),
    ],
)
def test_a_window_stops_at_a_paragraph_unless_the_sentence_runs_on(text, seen):
    found = tokens(text)
    window = found.windows(np.array([len(found.ids) - 1]), 8, 2).types[0]
    assert " ".join(found.types.words.take(window).to_pylist()).strip() == seen


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.text("xyZ09é漢 \n.,-—🎉", max_size=30), max_size=4))
def test_words_are_runs_of_letters_and_digits(texts):
    found = tokens(*texts)
    words, counts = found.count_words(found.text_edges[:-1], found.text_edges[1:])
    assert words.tolist() == [len(re.findall(r"\w+", text)) for text in texts]
    assert sum(counts["count"].to_pylist()) == words.sum()


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.text(max_size=6), unique=True, max_size=40), st.lists(st.text(max_size=2), max_size=10))
def test_a_vocabulary_finds_what_a_list_does(words, others):
    asked = words + others
    rows = Vocabulary.of(words).find(word_keys(pa.array(asked, pa.string())))
    assert rows.tolist() == [words.index(word) if word in words else -1 for word in asked]
