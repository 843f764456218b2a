"""The benchmarks' arithmetic, on inputs small enough to check on paper."""

import json
from xml.etree import ElementTree

import pyarrow as pa
import pytest

from benchmarks import clauses, corpora, peers, senses, speed
from benchmarks.clauses import Found
from benchmarks.results import Table
from benchmarks.speed import Run
from mscspark.training.treebank import Paragraph


def test_clauses_are_scored_on_the_gold_modals_that_were_found():
    paragraph = Paragraph(
        "We can go",
        [(0, 2), (3, 6), (7, 9)],
        ["PRP", "MD", "VB"],
        ["PRON", "AUX", "VERB"],
        [2, 2, -1],
        ["nsubj", "aux", "root"],
    )
    found = [Found(0, 3, "can", 7, 0), Found(1, 3, "can", 7, None), Found(1, 7, "can", None, None)]
    assert clauses.score([paragraph] * 4, found) == pytest.approx(
        {"Precision": 200 / 3, "Recall": 50, "Detection F1": 400 / 7, "Verb": 100, "Subject": 50}
    )


def test_moverb_keeps_the_lines_with_a_majority(tmp_path):
    labels = [["dynamic"], ["deontic", "dynamic", "epistemic"], ["unknown"]]
    lines = (json.dumps({"mv": "can", "utt": "I can.", "res": {"palmer": label}}) for label in labels)
    (tmp_path / "moverb.jsonl").write_text("\n".join(lines))
    assert [(item.line, item.sense) for item in senses.moverb(tmp_path / "moverb.jsonl")] == [(1, "dynamic")]


def test_start_up_cancels_and_a_run_lost_in_it_has_no_speed():
    small = dict.fromkeys((speed.OURS, speed.TUNED, speed.PLAIN), Run(100, 10.0, 1))
    large = {speed.OURS: Run(5100, 15.0, 1), speed.TUNED: Run(500, 20.0, 1), speed.PLAIN: Run(200, 10.2, 1)}
    rows = [(row["Words/s"], row["mscspark is faster by"]) for row in speed.rows(small, large)]
    assert rows == [(1000, 1), (40, 25), (None, None)]


def test_the_tuned_peer_parses_only_sentences_with_a_modal():
    texts = pa.array(
        ['It rained. "We\n won’t go." A canal.\n\nThey\'ll see', None, "She couldn't. Mayor Li won."]
    )
    assert peers.units(texts, tuned=True) == ['"We won’t go."', "They'll see", "She couldn't."]
    assert len(peers.units(texts, tuned=False)) == 3


def test_a_sample_holds_the_words_that_it_claims(tmp_path):
    texts = corpora.fill(corpora.passages(["one two three four five six", "seven"], 10), 20)
    sample = corpora.write(texts, tmp_path / "in")
    assert sample.words == corpora.count_words(corpora.read_texts(sample.folder))
    assert 20 <= sample.words <= 22


def test_a_table_rounds_measures_but_not_counts():
    rows = [{"Name": "a", "Speed": 1234567.0, "Items": 1234, "Share": 99.0}, {"Name": "b", "Speed": None}]
    assert Table("T", "How.", rows).markdown().splitlines()[-3:] == [
        "| --- | --: | --: | --: |",
        "| a | 1,230,000 | 1,234 | 99.0 |",
        "| b |  |  |  |",
    ]


def test_the_chart_names_each_system(tmp_path):
    pytest.importorskip("matplotlib")
    from benchmarks import chart

    tables = {
        "Clauses": [
            {"Parser": name, "Words/s": 10.0, "Subject": 90.0} for name in ("built-in", "gold trees")
        ],
        "Senses: fast": [{"Data": "MASC", "Accuracy": 80.0, "Majority": 70.0}],
        "Speed of senses: fast": [{"Words/s": 100.0}],
    }
    chart.draw(tables, tmp_path / "chart.svg")
    text = "".join(ElementTree.parse(tmp_path / "chart.svg").getroot().itertext())
    assert "built-in" in text
    assert "fast model" in text
    assert "gold" not in text
