import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mscspark.corpus.readers import delimited
from mscspark.errors import UsageError
from tests.corpus.helpers import read, write

CLEAN = 'id,text,year\na,"You ""may"",\nor not; é",1990\nb,We must.,\n'
TEXTS = ['You "may",\nor not; é', "We must."]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("cp1252"),
        CLEAN.strip(),
        'id\ttext\tyear\r\na\t"You ""may"",\nor not; é"\t1990\r\nb\tWe must.\t\r\n'.encode("utf-16"),
        'sep=;\nid;text;year\ra;"You ""may"",\nor not; é";1990\rb;We must.;\r',
        "Speeches, 1990\n\n" + CLEAN.replace("id,text,year", "ID , Text,YEAR"),
        "Text,,\n,,\n" + CLEAN.replace("\nb", "\n,,\n\nb") + ",,\n",
        'id,text,year,,\na, "You ""may"",\nor not; é", 1990,,\nb,We must.\n',
        'id,text,year\na,"You ""may"",\nor not; é",1990,\nb,We must.,,\n',
    ],
    ids=lambda _: "",
)
def test_a_table_as_saved_gives_the_clean_result(tmp_path, content):
    result = read(write(tmp_path, "a.csv", content))
    assert (result["text"], result["doc_id"], result.skipped) == (TEXTS, ["a.csv#1", "a.csv#2"], [])
    assert [list(row.values()) for row in result["metadata"]] == [["a", 1990], ["b", None]]


@pytest.mark.parametrize(
    "bad", [b'b,"never closed,1', b'b,"a "stray" quote",1', b"b,too,many,cells", b"b", b"b,\xff,1"]
)
@pytest.mark.parametrize("after", [b'c,"We, must.",2\n', b"c,We must.,2\n"])
def test_a_bad_row_costs_only_itself(tmp_path, bad, after):
    content = b'id,text,year\na,"You\nmay.",1\n' + bad + b"\n" + after + b"d,Go.,3\n"
    result = read(write(tmp_path, "a.csv", content), encoding="utf-8")
    assert (result["given_id"], result["record"], result.lines) == (["a", "c", "d"], [2, 5, 6], [4])


def test_tab_separated_text_need_not_be_quoted(tmp_path):
    texts = ['"You may," she said.', '"We must', 'a 5" disk', "It might.", '"We go.', 'We stay."']
    result = read(
        write(tmp_path, "a.tsv", "id\ttext\n" + "".join(f"{n}\t{t}\n" for n, t in enumerate(texts)))
    )
    assert (result["text"], result.skipped) == (texts, [])


def test_a_single_column_may_hold_commas(tmp_path):
    assert read(write(tmp_path, "a.csv", 'text\nYes, you may.\n"No, we must."\n'))["text"] == [
        "Yes, you may.",
        "No, we must.",
    ]


@pytest.mark.parametrize(
    "content", ["id,message,kind\n1,Go,text\n2,Hi,audio\n", "message,kind\nGo,text\nHi,text\n"]
)
def test_a_cell_that_says_text_is_not_the_header(tmp_path, content):
    with pytest.raises(UsageError, match=r"no column 'text' .its columns: .*message, kind"):
        read(write(tmp_path, "a.csv", content))


def test_a_title_may_have_as_many_cells_as_a_narrow_header(tmp_path):
    assert read(write(tmp_path, "a.csv", "Speeches, 1990\nid,text\n1,Go\n"))["text"] == ["Go"]


def test_a_header_alone_is_reported(tmp_path):
    assert read(write(tmp_path, "a.csv", "id,text\n")).faults == [(None, "holds no documents")]


def test_a_row_past_the_limit_is_skipped(tmp_path):
    result = read(write(tmp_path, "a.csv", f'id,text\na,x\nb,"{"may " * 400_000}"\nc,y\n'), max_record_mb=1)
    assert (result["text"], result.lines) == (["x", "y"], [3])


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    texts=st.lists(st.text('a é",;\t\r\n', max_size=30), min_size=1, max_size=15),
    delimiter=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
    block=st.integers(8, 90),
)
def test_what_pythons_csv_writes_is_read_back_exactly(tmp_path_factory, texts, delimiter, quoting, block):
    if delimiter == "\t":  # With tabs on each of its lines, a quoted cell looks like unquoted rows.
        texts = [text.replace("\t", " ") for text in texts]
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter, quoting=quoting).writerows([("id", "text"), *enumerate(texts)])
    path = write(tmp_path_factory.mktemp("csv"), "a.csv", buffer.getvalue())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BLOCK_BYTES", block)
        result = read(path, shard_mb=0.0003)
    found = sorted((int(d["given_id"]), d["text"], d["doc_id"]) for d in result.documents)
    assert found == [(n, text, f"a.csv#{n + 1}") for n, text in enumerate(texts)]
    assert not result.skipped
