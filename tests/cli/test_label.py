import os
import subprocess
import sys

import pytest

from mscspark.output import Output
from tests.spark.helpers import environment, write_jsonl


@pytest.fixture
def speech(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_jsonl(tmp_path / "a.jsonl", [{"id": "one", "body": "You must go. I have to stay.", "année": 1990}])
    return "a.jsonl"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.txt"], "missing.txt: no such file"),
        (["--text-column", "words"], "words"),
        (["--id-column", "key"], "key"),
        (["--model", "nowhere"], "nowhere"),
        (["--config", "none.toml"], "none.toml: cannot be read: No such file"),
        (["--parser", "stanza"], "stanza"),
        (["-o", "a.jsonl"], "a.jsonl is a file"),
        (["-o", "."], ". is not empty"),
        (["-o", "a.jsonl/out"], "a.jsonl"),
        (["out/documents", "--overwrite"], "out/documents would be replaced"),
    ],
)
def test_bad_usage_is_one_line_and_writes_nothing(cli, speech, arguments, message):
    result = cli("label", speech, "-o", "out", "--text-column", "body", *arguments)
    assert (result.code, result.out, result.err.count("\n")) == (2, "", 1)
    assert message in result.err
    assert os.listdir() == [speech]  # noqa: PTH208


def test_no_java_is_one_line(speech, tmp_path):
    command = [sys.executable, "-m", "mscspark", "label", speech, "-o", "out", "--text-column", "body"]
    ended = subprocess.run(command, env=environment(PATH="", JAVA_HOME=""), capture_output=True, text=True)
    assert ended.returncode == 1
    assert ended.stderr == "mscspark: Spark needs Java 17 or 21, and there is no `java` on the PATH\n"
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_dry_run_shows_what_a_settings_file_chose(cli, speech, tmp_path, encoding):
    settings = '# Café\r\ntext_column = "body"\r\nid_column = "année"\r\n'
    (tmp_path / "s.toml").write_bytes(settings.encode(encoding))
    result = cli("label", speech, "-o", "out", "--config", "s.toml", "--dry-run")
    shown = " ".join(result.out.split())
    for line in (
        "Input: 1 file",
        "Formats: jsonl",
        "Text column: body",
        "document: 1990",
        "Text: You must go.",
    ):
        assert line in shown
    assert result.code == 0
    assert not (tmp_path / "out").exists()


@pytest.mark.usefixtures("spark")
def test_flags_override_the_file_and_a_summary_follows(cli, speech, tmp_path):
    (tmp_path / "s.toml").write_text('text_column = "wrong"\nsemi_modals = true')
    result = cli("label", speech, "-o", "out", "--config", "s.toml", "--text-column", "body")
    assert (result.code, result.err) == (0, "")
    assert result.out.startswith("2 modals in 7 words of 1 document, written to out\n")
    assert "  must    1  deontic 100%\n" in result.out
    assert "words a second" in result.out
    assert Output.open("out").run["settings"]["labelling"]["semi_modals"] is True
