import doctest
import subprocess
import sys
import textwrap
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mscspark
import mscspark.api
from mscspark.errors import UsageError
from mscspark.grammar.analyser import Analyser
from mscspark.labeller import Labeller
from mscspark.models.bundle import Bundle
from mscspark.settings import Labelling

FRAGMENTS = [
    "You must be tired. ", "She can't have left!", " We’ll pay, won’t we? ", "May 5",
    "the tenant shall not sublet", "\n\n", "\r\n", " ", "🎉", "İß", "muſt ", "sho-\nuld",
    "cannot", "'d", "couldnt ", "have to go", "ｗｏｎｔ", "x" * 900, " " * 900, "é" * 3000,
    "\0", "-", "_", "/", "ca", "n't",
]  # fmt: skip
documents = st.lists(st.lists(st.sampled_from(FRAGMENTS), max_size=40).map("".join) | st.none(), max_size=4)
quick = settings(derandomize=True, max_examples=40, deadline=None)


def labeller(batch_bytes=None):
    bundle = Bundle.load(None)
    made = Labeller(bundle, Labelling(semi_modals=True))
    if batch_bytes:
        made.analyser = Analyser(bundle.encoder, bundle.lexicon, batch_bytes=batch_bytes)
    return made


@pytest.fixture(scope="module")
def whole():
    return labeller()


@pytest.fixture(scope="module")
def cutting():
    return labeller(batch_bytes=301)


def run(made, texts):
    return made.label(pa.array(texts, pa.string()), pa.array(map(str, range(len(texts))), pa.string()))


def assert_same(ours, theirs, *, but=()):
    assert len(ours) == len(theirs)
    for field in ours.schema:
        if pa.types.is_floating(field.type):
            np.testing.assert_allclose(ours[field.name], theirs[field.name], atol=1e-4)
        elif field.name not in but:
            assert ours[field.name].to_pylist() == theirs[field.name].to_pylist(), field.name


@quick
@given(documents)
def test_offsets_slice_back_to_the_text(whole, texts):
    for row in run(whole, texts).occurrences.to_pylist():
        text, start, end = texts[int(row["doc_id"])], row["start"], row["end"]
        assert text[start:end] == row["form"]
        assert text[:start].endswith(row["left"])
        assert text[end:].startswith(row["right"])


@quick
@given(documents)
def test_rows_and_counts_do_not_depend_on_where_text_is_cut(whole, cutting, texts):
    one, other = run(whole, texts), run(cutting, texts)
    assert_same(one.occurrences, other.occurrences)
    assert one.words.tolist() == other.words.tolist()
    counts = [whole.total_word_counts([each.word_counts]).sort_by("word") for each in (one, other)]
    assert counts[0] == counts[1]


PROSE = (
    "The committee agreed that the old bridge should be repainted before winter. Nobody could say who "
    "would pay, and the mayor said that she can't promise anything. It may be closed for a month."
)
PLACES = ("doc_id", "start", "end", "subject_start", "verb_start", "left", "right", "form")


@pytest.mark.parametrize(
    "variant",
    [
        textwrap.fill(PROSE, 23),
        textwrap.fill(PROSE, 30, subsequent_indent="    ").replace("\n", "\r\n"),
        PROSE.replace("'", "’"),
        PROSE.replace("n't", " n't").replace(".", " .").replace(",", " ,"),
        PROSE.replace("sh", "ſh"),
        "A Heading\n\n" + PROSE + "\n\nThe next paragraph.",
    ],
)
def test_layout_and_typography_change_nothing(variant):
    assert_same(mscspark.label([variant]), mscspark.label([PROSE]), but=PLACES)


def test_a_whole_row():
    text = "Café 🎉: the children must not be told."
    (row,) = mscspark.label(["", text]).to_pylist()
    expected = {
        "doc_id": "1",
        "start": 21,
        "end": 25,
        "modal": "must",
        "sense": "deontic",
        "fine_sense": "obligation",
        "subject": "child",
        "subject_start": 12,
        "verb": "tell",
        "verb_start": 33,
        "negated": True,
        "voice": "passive",
        "aspect": "simple",
        "time": "present",
        "mood": "declarative",
        "person": 3,
        "animate": True,
    }
    assert {name: row[name] for name in expected} == expected
    assert row["confidence"] == pytest.approx(row["p_deontic"])
    assert row["p_epistemic"] + row["p_deontic"] + row["p_dynamic"] == pytest.approx(1, abs=1e-4)


@pytest.mark.xfail(strict=True, reason="the fast model takes a negated passive must for an obligation")
def test_must_not_have_been_is_an_inference():
    assert mscspark.label("Café 🎉: the children must not have been told.")["sense"][0].as_py() == "epistemic"


def test_word_counts_carry_each_role_s_lemma(whole):
    counts = whole.total_word_counts([run(whole, ["Leaves left. Leaves!"]).word_counts] * 2)
    rows = sorted(tuple(row.values()) for row in counts.to_pylist())
    assert rows == [("leaves", 4, "leaf", "leave"), ("left", 2, "left", "leave")]


def test_a_text_of_nothing_but_modals_loses_none():
    modals = Counter(mscspark.label(["We could go. " * 31_000])["modal"].to_pylist())
    assert modals == {"could": 31_000}


@pytest.mark.parametrize(
    "texts",
    [
        (text for text in [None, "We can go."]),
        pd.Series([np.nan, "We can go."]),
        np.array(["", "We can go."]),
        pa.chunked_array([[""], ["We can go."]]),
        pa.array(["It may rain.", None, "We can go."])[1:],
    ],
)
def test_texts_come_in_any_container(texts):
    assert mscspark.label(texts).select(["doc_id", "form"]).to_pylist() == [{"doc_id": "1", "form": "can"}]


def test_no_texts_give_an_empty_table_with_every_column():
    assert mscspark.label([]).schema == mscspark.label("We can go.").schema


@pytest.mark.parametrize(
    "texts", [[1, 2], ["\ud800"], [b"\xff can"], Path("a.txt"), pd.DataFrame({"text": ["We can go."]})]
)
def test_what_is_not_text_is_refused(texts):
    with pytest.raises(UsageError, match="texts must be strings"):
        mscspark.label(texts)


def test_labelling_imports_neither_spark_nor_the_training_libraries():
    script = "import mscspark, sys; mscspark.label(['We can go.']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert not {"pyspark", "torch", "sklearn", "gensim"} & set(loaded.split())


def test_docstring_example():
    assert doctest.testmod(mscspark.api) == (0, 1)
