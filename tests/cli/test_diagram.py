from xml.etree import ElementTree

import concepts


def test_the_shipped_diagram_is_drawn_and_exported(cli, tmp_path):
    assert cli("diagram", "MUST", "-o", tmp_path / "new/must.svg").code == 0
    assert ElementTree.parse(tmp_path / "new/must.svg").getroot()[0].text.startswith("must: ")
    assert cli("diagram", "had better", "-o", tmp_path / "better.cxt").code == 0
    assert "negated" in concepts.load_cxt(tmp_path / "better.cxt").properties


def test_bad_requests_are_refused_and_write_nothing(cli, tmp_path):
    (tmp_path / "mine.svg").write_text("mine")
    for modal, name, message in [
        ("must", "must.png", "must end in .svg or .cxt"),
        ("dare", "dare.svg", "no diagram for 'dare'"),
        ("must", "mine.svg", "--overwrite"),
    ]:
        result = cli("diagram", modal, "-o", tmp_path / name)
        assert result.code == 2
        assert message in result.err
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("mine.svg", "mine")]
