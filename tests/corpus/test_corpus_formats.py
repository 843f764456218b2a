"""The formats of corpus linguistics and of web and encyclopedia dumps."""

import gzip

import pytest

from mscspark.corpus import streams
from tests.corpus.helpers import read, write


def conllu(*rows):
    cells = (row.split() for row in rows)
    return (
        "".join(
            f"{i}\t{form}\t_\tX\t{tag}\t_\t{head}\tdep\t_\t{misc}\n" for i, form, tag, head, misc in cells
        )
        + "\n"
    )


FIRST = conllu(
    "1 Zoë NNP 4 _", "2-3 can't _ _ _", "2 ca MD 4 _", "3 n't RB 4 _", "4 go VB 0 SpaceAfter=No",
    "4.1 go VB _ _", "5 . . 4 _"
)  # fmt: skip
SECOND = conllu("1 We PRP 2 _", "2 may MD 0 _")
VERTICAL = """<corpus name="c">
<text id="a" title="R&amp;D">
<s>
I\tPP\tI
ca\tMD\tcan
<g/>
n't\tRB\tnot
&lt;\tSYM\t<
</s>
<s>
<hi>
Go\tVB\tgo
</hi>
</s>
</text>
<text id="b">
We\tPP\twe
</text>
</corpus>
"""


@pytest.fixture(params=[streams.BLOCK_BYTES, 30])
def any_blocks(request, monkeypatch):
    monkeypatch.setattr(streams, "BLOCK_BYTES", request.param)


@pytest.mark.usefixtures("any_blocks")
def test_conllu_gives_text_and_trees_that_point_into_it(tmp_path):
    content = f"# newdoc id = a\n# meta::genre = news\n{FIRST}# text = x\n{SECOND}# newdoc_id = b\n{SECOND}"
    result = read(write(tmp_path, "a.conllu", content), trees=True)
    assert (result["text"], result.skipped) == (["Zoë can't go.\n\nWe may", "We may"], [])
    assert result["metadata"] == [{"id": "a", "genre": "news"}, {"id": "b", "genre": None}]
    text, tree = result["text"][0], result["tree"][0]
    assert [text[token["start"] : token["end"]] for token in tree] == [
        "Zoë",
        "ca",
        "n't",
        "go",
        ".",
        "We",
        "may",
    ]
    assert [token["head"] for token in tree] == [3, 3, 3, -1, 3, 6, -1]
    assert result["tree"][1][1] == {
        "start": 3,
        "end": 6,
        "upos": "X",
        "tag": "MD",
        "head": -1,
        "relation": "dep",
    }


def test_a_bad_conllu_line_costs_only_itself(tmp_path):
    result = read(write(tmp_path, "a.txt", SECOND + "1\tbroken\n\n" + SECOND.strip()))
    assert (result["text"], result["doc_id"], result.lines) == (["We may\n\nWe may"], ["a.txt"], [4])


def test_what_has_no_parse_is_skipped_when_trees_are_needed(tmp_path):
    write(tmp_path, "a.txt", "You may.")
    write(tmp_path, "heads.conllu", SECOND.replace("dep", "_"))
    write(tmp_path, "tags.conllu", conllu("1 We PRP _ _", "2 may MD _ _").replace("dep", "_"))
    result = read(tmp_path, trees=True)
    assert result["doc_id"] == ["heads.conllu"]
    assert ["no dependency trees" in reason for _, reason in result.faults] == [True, True]


@pytest.mark.parametrize("name", ["a.vrt", "a.txt", "a.xml", "vertical"])
@pytest.mark.usefixtures("any_blocks")
def test_a_vertical_gives_its_first_column(tmp_path, name):
    result = read(write(tmp_path, name, VERTICAL))
    assert (result["text"], result["record"], result.skipped) == (["I can't <\n\nGo", "We"], [2, 16], [])
    assert result["metadata"][0] == {"id": "a", "title": "R&D"}


def test_a_smaller_unit_of_a_vertical_inherits_attributes(tmp_path):
    result = read(write(tmp_path, "a.vrt", VERTICAL), document_tag="s")
    assert result["text"] == ["I can't <", "Go", "We"]
    assert result["metadata"][1] == {"text_id": "a", "title": "R&D"}


@pytest.mark.usefixtures("any_blocks")
def test_wikiextractor_documents_need_not_be_xml(tmp_path):
    content = '<doc id="1" url="u?a&b" title="The "Can"">\nCan\n\nIf a < b & c, it may.\n</doc>\n'
    content += '<doc id="2" url="v" title="B">\nCut'
    result = read(write(tmp_path, "wiki_00", content))
    assert (result["text"], result.lines) == (["Can\n\nIf a < b & c, it may.", "Cut"], [6])
    assert result["metadata"][0] == {"id": "1", "url": "u?a&b", "title": 'The "Can"'}


def test_stub_articles_are_not_taken_for_a_vertical(tmp_path):
    stubs = '<doc id="1" url="u" title="Can">\nCan\n\n\n</doc>\n' * 30
    assert (
        read(write(tmp_path, "wiki_00", stubs + '<doc id="2" url="v">\nYou may.\n</doc>'))["text"][-1]
        == "You may."
    )


@pytest.mark.parametrize("record", ['{"text": "You may."}\n', '<doc id="1" url="u">\nYou may.\n</doc>\n'])
def test_a_file_that_starts_within_a_record_is_not_taken_for_prose(tmp_path, record):
    result = read(write(tmp_path, "xab", (record * 3)[12:]))
    assert (result["text"], result.lines) == (["You may."] * 2, [1])


@pytest.mark.parametrize("mark", ["##", "@@"])
def test_coca_gaps_and_marks_become_space_of_the_same_length(tmp_path, mark):
    first = "<p> You may @ @ @ @ @ @ @ @ @ @ go . @!SMITH I ca n't"
    result = read(
        write(tmp_path, "w_fic_1990.txt", f"\r\n{mark}1001 {first}\r\n{mark}1002\r\n\r\nWe must\r\n")
    )
    assert result["given_id"] == ["1001", "1002"]
    assert [text.split() for text in result["text"]] == [
        ["You", "may", "go", ".", "I", "ca", "n't"],
        ["We", "must"],
    ]
    assert len(result["text"][0]) == len(first)


def wet(text, language="eng", kind="conversion"):
    data = text.encode()
    headers = (
        f"WARC/1.0\r\nWARC-Type: {kind}\r\nWARC-Target-URI: https://example.org/\r\n"
        f"WARC-Record-ID: <{len(data)}>\r\n"
        f"WARC-Identified-Content-Language: {language}\r\nContent-Length: {len(data)}\r\n\r\n"
    )
    return headers.encode() + data + b"\r\n\r\n"


def test_wet_pages_are_documents_unless_foreign_or_cut_off(tmp_path):
    records = [
        wet("x", kind="warcinfo"),
        wet("Zoë may.", "fra,eng"),
        wet("Hola", "spa"),
        wet("We must go.")[:-8],
    ]
    result = read(write(tmp_path, "a.warc.wet.gz", b"".join(map(gzip.compress, records))))
    assert (result["text"], result.lines) == (["Zoë may."], [2, 3])
    assert result["metadata"][0]["url"] == "https://example.org/"


@pytest.mark.parametrize("damage", [(b"WARC/1.0", b"junk"), (b"Length: 9", b"Length: 4"), (b"It", b"\xe9t")])
def test_a_damaged_wet_record_costs_only_itself(tmp_path, damage):
    records = [wet("You may."), wet("It might.").replace(*damage), wet("We must go.")]
    result = read(write(tmp_path, "pages", b"".join(records)))
    assert (result["text"], result.lines) == (["You may.", "We must go."], [2])
