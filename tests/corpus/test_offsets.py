"""What is read, once labelled, points back into what the user holds."""

import csv
import gzip
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mscspark.labeller import Labeller
from mscspark.models.bundle import Bundle
from mscspark.settings import Labelling
from tests.corpus.helpers import jsonl, read, write
from tests.corpus.test_text import FOOTER, HEADER

SENTENCES = ["You must go.", "I won’t stay at the café.", "😀 She can't\nswim.", "It may rain!", "We'll see."]
TEXTS = st.builds(
    lambda sentences, gap, repeats: gap.join(["They should know.", *sentences] * repeats),
    st.lists(st.sampled_from(SENTENCES), max_size=6),
    st.sampled_from([" ", "\n", "\n\n"]),
    st.integers(1, 120),
)


@pytest.fixture(scope="module")
def spans():
    labeller = Labeller(Bundle.load(None), Labelling())

    def labelled(path, **reading):
        tables = [
            labeller.label(batch.texts, batch.doc_ids, pieces=batch.pieces).occurrences
            for batch in read(path, **reading).batches
        ]
        return sorted(
            (row["start"], row["end"], row["form"], row["verb"]) for t in tables for row in t.to_pylist()
        )

    return labelled


@settings(derandomize=True, deadline=None, max_examples=15)
@given(
    text=TEXTS,
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    end=st.sampled_from(["\n", "\r\n"]),
    wrapped=st.booleans(),
)
def test_offsets_slice_back_to_the_form_wherever_a_text_is_cut(
    tmp_path_factory, spans, text, encoding, end, wrapped
):
    text = f"{HEADER}{text}\n{FOOTER}" if wrapped else text
    path = write(tmp_path_factory.mktemp("offsets"), "a.txt", text.replace("\n", end).encode(encoding))
    found = spans(path)
    held = path.read_text(encoding)
    assert found
    assert [held[start:stop] for start, stop, _, _ in found] == [form for _, _, form, _ in found]
    assert spans(path, shard_mb=0.002) == found


@settings(derandomize=True, deadline=None, max_examples=8)
@given(text=TEXTS)
def test_every_format_gives_the_same_rows(tmp_path_factory, spans, text):
    table = io.StringIO()
    csv.writer(table).writerows([["id", "text"], [1, text]])
    files = {
        "a.txt": text,
        "a.csv": table.getvalue(),
        "a.jsonl.gz": gzip.compress(jsonl([{"text": text}]).encode()),
        "wiki_00": f'<doc id="1" url="u">\n{text}\n</doc>\n',
        "coca.txt": f"##1001 {text}\n",
    }
    folder = tmp_path_factory.mktemp("formats")
    first, *others = (spans(write(folder, name, content)) for name, content in files.items())
    assert first
    assert others == [first] * len(others)
