"""The examples of the manual and of `--help` run as written, and the manual's links lead somewhere."""

import csv
import glob
import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from mscspark.cli import COMMANDS

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
NEED_OUTSIDE_DATA = ("reproduce", "train-parser")


def blocks(page, languages="sh|python"):
    text = page.read_text(encoding="utf-8").replace("\\\n", " ")
    return re.findall(rf"^```({languages})\n(.*?)^```", text, re.M | re.S)


def console_commands(page):
    code = "".join(code for _, code in blocks(page, "console"))
    return re.findall(r"(?:^\$|&&) (mscspark .*?)(?= &&|$)", code, re.M)


def unknown_options(cli, line):
    _, command, *words = shlex.split(line, comments=True)
    known = re.findall(r"(?<!\S)--?[a-z][a-z-]*", cli(command, "--help").out.partition("Options:")[2])
    return {word for word in words if word.startswith("-")} - set(known)


@pytest.fixture
def run(spark, cli, tmp_path, monkeypatch):
    """Runs a line beside a copy of examples/. Ours run in this process, to share one Spark session."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)

    def run(line):
        if not line.startswith("mscspark "):
            subprocess.run(line, shell=True, check=True)
            return
        words = shlex.split(line, comments=True)[1:]
        result = cli(*(match for word in words for match in sorted(glob.glob(word)) or [word]))  # noqa: PTH207
        assert result.code == 0, f"{line}\n{result.err}"

    return run


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_examples_run(page, run):
    names = {}
    for language, code in blocks(page):
        if language == "python":
            exec(code, names)
        else:
            for line in filter(None, code.splitlines()):
                run(line)


def test_help_examples_run_one_after_another(cli, run):
    for command in COMMANDS:
        example = cli(command, "--help").out.partition("Example: ")[2].partition("\n")[0]
        assert example.startswith(f"mscspark {command} ") and not unknown_options(cli, example)
        if command not in NEED_OUTSIDE_DATA:
            run(example)


def test_the_tutorial_runs_on_stand_ins_for_its_texts(run):
    page = ROOT / "docs/tutorial.md"
    write_speeches()
    Path("speakers.csv").write_text(blocks(page, "text")[0][1], encoding="utf-8")
    for line in console_commands(page):
        run(line)
        if line.startswith("mscspark sample"):
            agree_with_the_model(Path("check.csv"))
    assert Path("speeches/report.html").exists() and Path("mine/report.html").exists()


def write_speeches():
    lines = Path("examples/corpus/speeches.jsonl").read_text(encoding="utf-8").splitlines()
    texts = {"My corpus/1961 Kennedy.txt": "We must try."}
    for number, line in enumerate(lines):
        name = f"nltk_data/corpora/{('inaugural', 'state_union')[number % 2]}/{1900 + number}-Name.txt"
        texts[name] = json.loads(line)["text"] + " The government must act."
    for name, text in texts.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, encoding="utf-8")


def agree_with_the_model(sheet):
    with sheet.open(encoding="utf-8-sig", newline="") as file:
        rows = [row | {"reader_sense": row["model_sense"]} for row in csv.DictReader(file)]
    with sheet.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])


@pytest.mark.parametrize("page", list(filter(console_commands, PAGES)), ids=lambda page: page.name)
def test_examples_that_need_outside_data_use_real_options(page, cli):
    for line in console_commands(page):
        assert not unknown_options(cli, line), line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for target, anchor in re.findall(r"]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
