import pytest

from tests.corpus.helpers import read, write

TEI = """<?xml version="1.0" encoding="UTF-8"?>
<TEI xmlns="http://www.tei-c.org/ns/1.0" xml:id="t1">
 <teiHeader><fileDesc><titleStmt><title>A <hi>Tract</hi></title></titleStmt>
  <publicationStmt><p>You may copy this.</p><date>2009</date></publicationStmt>
  <sourceDesc><bibl><date when="1776">MDCCLXXVI</date></bibl></sourceDesc></fileDesc></teiHeader>
 <text><body><head>Title</head><fw>Running head</fw>
  <p>Ye mu<g ref="char:EOLhyphen"/>ſt<note>It may be so.</note> <hi>n</hi>ot
     <choice> <sic>cna</sic> <corr>can</corr> </choice> <del>would</del> sh-
     <lb break="no"/>all<pb/>go to the café<!-- might --> Ep<gap extent="1 letter"><desc>?</desc></gap>m.</p>
  <lg><l>We will</l><l>not stay</l></lg></body></text>
</TEI>"""
BNC = """<bncDoc xml:id="A00"><teiHeader>
<profileDesc><creation date="1991">x</creation></profileDesc></teiHeader>
<wtext type="NEWS"><p><s n="1">
<w c5="PNP">I </w><w>ca</w><w>n't </w><mw><w>of </w><w>course</w></mw><c>.</c></s>
<s n="2"><w>Go </w><pause/><w>on</w></s></p></wtext></bncDoc>"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_tei_gives_its_reading_text_and_header_fields(tmp_path, encoding):
    result = read(write(tmp_path, "a.xml", TEI.encode(encoding)))
    text = "Title\n\nYe muſt not can shall go to the café Ep•m.\n\nWe will not stay\n\nIt may be so."
    assert (result["text"], result["doc_id"], result.skipped) == ([text], ["a.xml"], [])
    assert result["metadata"] == [{"id": "t1", "title": "A Tract", "date": 1776}]


def test_bnc_words_are_joined_as_written(tmp_path):
    result = read(write(tmp_path, "A00.xml", BNC))
    assert result["text"] == ["I can't of course.\n\nGo on"]
    assert result["metadata"] == [{"id": "A00", "date": 1991, "type": "NEWS"}]


@pytest.mark.parametrize(
    ("xml", "text"),
    [
        ("<s><w>You</w><w>may</w><pc>.</pc></s>", "You may."),
        ("<r><title>Go</title><line>You <x>m</x>ay</line><line>stay</line></r>", "Go\n\nYou may\n\nstay"),
        ("<TEI><sp><speaker>Will</speaker><p>You may.</p></sp></TEI>", "Will\n\nYou may."),
        ("<r><name>You may.</name><desc>We must.</desc></r>", "You may.\n\nWe must."),
        ('<!DOCTYPE r SYSTEM "absent.dtd"><r>won&rsquo;t &amp; <![CDATA[a < b]]></r>', "won’t & a < b"),
    ],
)
def test_other_xml_keeps_its_words_apart(tmp_path, xml, text):
    result = read(write(tmp_path, "a.xml", xml))
    assert (result["text"], result.skipped) == ([text], [])


def test_a_named_element_is_a_document_with_what_encloses_it(tmp_path):
    xml = '<debate id="d" year="1990"><u who="a">You <u>may</u>.</u><u who="b">No.</u></debate>'
    result = read(write(tmp_path, "a.xml", xml), document_tag="u")
    assert result["doc_id"] == ["a.xml#1", "a.xml#2"]
    assert result["metadata"][1] == {"debate_id": "d", "year": 1990, "who": "b"}
    assert read(tmp_path, document_tag="p").faults == [(None, "has no <p> element")]


def test_each_tei_of_a_corpus_is_a_document(tmp_path):
    result = read(
        write(
            tmp_path,
            "a.xml",
            "<teiCorpus><TEI n='1'><p>a</p></TEI><TEI n='2'><p>b</p></TEI></teiCorpus>",
        )
    )
    assert (result["text"], result["metadata"], result.skipped) == (["a", "b"], [{"n": 1}, {"n": 2}], [])


def test_a_malformed_line_of_xml_is_reported_and_the_rest_is_read(tmp_path):
    result = read(write(tmp_path, "a.xml", "<c>\n<doc>You & I may.</doc>\n<doc>We mustn&apos;t.</doc></c>"))
    assert (result["text"], result.lines) == (["You I may.", "We mustn't."], [2])


def test_xml_is_read_past_the_end_of_its_first_root(tmp_path):
    rootless = read(write(tmp_path, "a.xml", '<doc id="1">You may.</doc>\n<doc id="2">We must.</doc>\n'))
    assert (rootless["text"], rootless["given_id"], rootless.skipped) == (
        ["You may.", "We must."],
        ["1", "2"],
        [],
    )
    assert read(write(tmp_path, "b.xml", "<p>You may.</p><p>Go.</p>"))["text"] == ["You may.\n\nGo."]
    stray = read(write(tmp_path, "c.xml", "<c><doc>You may.</p></doc>\n<doc>We must.</doc></c>"))
    assert (stray["text"], stray.lines) == (["You may.", "We must."], [1, 2])
    hopeless = read(write(tmp_path, "d.xml", "<c>You may." + "</p>" * 40 + "We must.</c>"))
    assert "nothing after them could be read" in hopeless.faults[0][1]


def test_cut_off_xml_gives_what_there_is_and_is_reported(tmp_path):
    result = read(write(tmp_path, "a.xml", "<c>\n<doc>You may.</doc>\n<doc><p>We must"))
    assert (result["text"], result.lines) == (["You may.", "We must"], [3])


def test_outside_and_nested_entities_are_never_expanded(tmp_path):
    secret = write(tmp_path, "secret.txt", "hidden")
    laughs = "".join(f'<!ENTITY l{n + 1} "{f"&l{n};" * 10}">' for n in range(3))
    dtd = f'<!DOCTYPE r [<!ENTITY s SYSTEM "{secret.as_uri()}"><!ENTITY l0 "ha">{laughs}]>'
    result = read(write(tmp_path, "a.xml", f"{dtd}<r>You &s; may &l3; &l0;</r>"))
    assert result["text"] == ["You may ha"]
    assert "&s;" in result.faults[0][1]


@pytest.mark.parametrize("name", ["a.html", "page"])
def test_html_gives_what_a_browser_shows(tmp_path, name):
    page = """<!DOCTYPE html><html lang=en><head><meta charset=latin1><title>A page</title>
    <style>p{}</style></head>
    <body><h1>Café</h1><script>can()</script><p>You <b>m</b>ust<br>go<p>I won&rsquo;t</body></html><p>Late"""
    result = read(write(tmp_path, name, page.encode("cp1252")))
    assert result["text"] == ["Café\n\nYou must go\n\nI won’t\n\nLate"]
    assert (result["metadata"], result.skipped) == ([{"title": "A page", "language": "en"}], [])


@pytest.mark.parametrize("padding", [0, *range(65_490, 65_540, 3)])
def test_cdata_is_taken_as_written_wherever_the_file_is_cut(tmp_path, padding):
    markup = (
        f"<doc>{'a' * padding} <![CDATA[AT&amp;T]]> it&rsquo;ll <![CDATA[{'b' * 70_000} &lt;]]> &lt;</doc>"
    )
    result = read(write(tmp_path, "a.xml", markup.encode()))
    assert result["text"] == [f"{'a' * padding} AT&amp;T it’ll {'b' * 70_000} &lt; <".strip()]
