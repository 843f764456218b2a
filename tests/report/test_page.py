"""The report as a reader meets it, in headless Chromium."""

import json
import re
import shutil
from xml.etree import ElementTree

import pytest

from mscspark.models.bundle import Bundle
from mscspark.output import NAMES
from mscspark.report import page as report_page
from tests.labelled_folder import clause, document, speeches, studied, write_output

QUIET = """--disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync"""
MARKUP = "</script><b id=x>B</b>&lt;<!--"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET.split())


@pytest.fixture
def visit(browser):
    """Opens a report, and fails the test if the page logs an error or asks for anything but itself."""
    page, faults = browser.new_page(viewport={"width": 1240, "height": 1000}, offline=True), []
    page.on("pageerror", faults.append)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda request: request.url.endswith("report.html") or faults.append(request.url))

    def go(out):
        page.goto((out / "report.html").as_uri())
        page.wait_for_selector("body[data-ready]")
        return page

    yield go
    page.close()
    assert [fault for fault in faults if not str(fault).startswith(("blob:", "data:"))] == []


@pytest.fixture
def out(spark, tmp_path, tmp_path_factory):
    return shutil.copytree(studied(tmp_path_factory), tmp_path / "speeches [1]")


def choose(page, selector):
    """Click a mark of a chart, which lies under Plotly's own layer for the pointer, and give the lines."""
    page.keyboard.press("Escape")
    mark = page.locator(selector).first
    # Plotly draws in the background, and ignores a click on a chart that it has not finished.
    for _ in range(20):
        mark.evaluate("mark => mark.scrollIntoView({block: 'center'})")
        mark.click(force=True, delay=100)
        page.wait_for_timeout(400)
        if page.is_visible("#concordance"):
            break
    page.wait_for_selector("#concordance .line", timeout=1000)
    return page.locator("#concordance .line")


def embedded(out):
    return json.loads(re.search(r'id="data">(.*?)</script>', (out / "report.html").read_text("utf-8"))[1])


def test_bars_points_and_rows_show_their_own_lines(cli, out, visit):
    assert cli("report", out).code == 0 and not (out / "report_stats").exists()
    page = visit(out)

    lines = choose(page, "#senses .bars .point")
    assert lines.locator("mark").all_inner_texts() == ["can"] * 8
    assert page.inner_text("#concordance h3") == "deontic can: 8 of 66"

    page.get_by_label("Sense", exact=True).select_option("epistemic")
    lines = choose(page, "#company .columns > :nth-child(2) .bars .point")
    assert lines.locator(".verb").all_inner_texts() == ["be"] * 8
    assert set(lines.locator(".subject").all_inner_texts()) <= {"we", "tenant", "it"}
    assert all("epistemic" in text for text in lines.all_inner_texts())

    shown = choose(page, "#time .scatterlayer .point").locator("small:last-child").all_inner_texts()
    assert page.inner_text("#concordance h3").startswith("deontic must in 1900 · talk")
    described = {entry["doc_id"]: entry["metadata"] for entry in speeches()}
    assert {(described[name]["year"] // 10, described[name]["genre"]) for name in shown} == {(190, "talk")}
    assert "deontic\tfalling" in page.inner_text("#time table")

    choose(page, "#models tr[tabindex]")
    assert page.inner_text("#concordance h3") == "deontic must that FCA calls epistemic: 8 of 50"
    assert "a test set\t1,200\t87.5%" in page.inner_text("#accuracy")

    page.keyboard.press("Escape")
    page.get_by_role("button", name="all modals").click()
    assert choose(page, "#groups .bars .point").count()
    with page.expect_download() as saved:
        page.get_by_text("Save SVG").first.click()
    assert "Share of each sense" in "".join(ElementTree.parse(saved.value.path()).getroot().itertext())


def test_thousands_of_groups_full_of_markup(spark, cli, tmp_path, visit, monkeypatch):
    line = clause(MARKUP, "must", MARKUP, "deontic", left=MARKUP, right=MARKUP, fca_sense=MARKUP)
    documents = [
        document(f"{MARKUP}{n}", [line] * (n % 3), **{"a.`<i>": f"{MARKUP}{n}", "count": n % 4})
        for n in range(3000)
    ]
    documents += [
        document("long", [clause("we", "ought", None, None)], 500, **{"a.`<i>": None}),
        document("blank", []),
    ]
    bundle = Bundle.load()
    skipped = [{"path": MARKUP, "record": n, "reason": f"byte {n} is {MARKUP}"} for n in range(200)]
    out = write_output(tmp_path / "<i>$title", documents, skipped=skipped, fingerprint=bundle.fingerprint)

    assert cli("report", out, "--by", "a.`<i>", "--by", "count").code == 0

    page = visit(out)
    assert page.inner_text("h1").endswith("<i>$title")
    assert "The 20 largest of 3,001 groups" in page.inner_text("#groups")
    assert {MARKUP + " ", "(none) · (none) "} <= set(page.locator(".ytick text").all_text_contents())
    assert f"byte N is {MARKUP}\t200" in page.inner_text("#skipped")
    assert f"{MARKUP}must{MARKUP}" in choose(page, "#company .bars .point").first.text_content()
    assert not page.locator("#x, b, i").count()
    page.keyboard.press("Escape")
    page.get_by_text("The FCA diagram of must").click()
    assert page.locator("#models img").evaluate("image => image.decode().then(() => image.naturalWidth)")

    lines, size = len(embedded(out)["lines"]), (out / "report.html").stat().st_size
    monkeypatch.setattr(report_page, "MAX_BYTES", size - 2000)
    cli("report", out, "--by", "a.`<i>", "--by", "count")
    assert (out / "report.html").stat().st_size <= size - 2000 and 0 < len(embedded(out)["lines"]) < lines


def test_a_relabelled_corpus_is_not_shown_with_the_old_statistics(cli, out, visit):
    before = (out / "stats" / "stats.json").read_bytes()
    write_output(out, [document("silent", [], 10)])
    assert cli("report", out).code == 0 and (out / "stats" / "stats.json").read_bytes() == before
    assert "No modal verb was found" in visit(out).inner_text("#senses")
    assert {path.name for path in out.iterdir()} <= set(NAMES)
