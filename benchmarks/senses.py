"""Senses on the open development set and the public test sets, beside each modal's commonest sense."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from benchmarks.results import Options, Row, Table, timed
from mscspark.clauses import CENTRAL_MODALS
from mscspark.labeller import Labeller
from mscspark.models.bundle import Bundle
from mscspark.training.evaluation import answer, examples_for, scorable, summarise
from mscspark.training.items import Item
from mscspark.training.labelled import read_items
from mscspark.training.treebank import read_paragraphs

RANDOM = "open dev, random stratum"
Summary = dict[str, Any]


def run(options: Options) -> Iterator[Table]:
    sets = {name: scorable(items) for name, items in _sets(options) if options.wants(name)}
    for model in options.models:
        bundle = Bundle.load(model)
        summaries = {
            name: summarise(answer(bundle, examples_for(bundle, items)), by=["genre"])
            for name, items in sets.items()
        }
        yield Table(
            f"Senses: {model}",
            "Percentages, of coarse senses unless marked fine. The majority is each modal's commonest sense "
            "in that test set. Macro-F1 is taken for each modal, then averaged over those with 50 items or "
            "more. A modal that is not found counts as wrong. The share gap is the most that a sense's "
            "share is off by, averaged over the central modals. Open dev is model-labelled.",
            [_overall(name, summary) for name, summary in summaries.items()],
        )
        yield from _details(model, summaries)
        yield Table(
            f"Speed of senses: {model}",
            "One process, warm, without Spark, on the paragraphs of EWT dev.",
            [{"Model": model, "Words/s": _speed(options, bundle)}],
        )


def _sets(options: Options) -> Iterator[tuple[str, list[Item]]]:
    dev = read_items([options.data / "senses/open/dev.jsonl"])
    yield "open dev", dev
    yield RANDOM, [item for item in dev if item.value("stratum") == "random"]
    if options.split == "test":
        public = options.data / "senses/public"
        yield "MASC", read_items([public / "MASC"])
        yield "MPQA", read_items(sorted(public.glob("EPOS_E/test/*_unbalance_classifier1_fold*.txt")))
        yield "MoVerb", list(moverb(public / "moverb/moVerb_all.jsonl"))


def moverb(path: Path) -> Iterator[Item]:
    """The lines on whose Palmer sense at least two of the three labellers agree."""
    for line, row in enumerate(map(json.loads, path.read_text(encoding="utf-8").splitlines()), 1):
        sense, *others = row["res"]["palmer"]
        if not others and sense != "unknown":
            yield Item(str(path), line, row["utt"], sense, modal=row["mv"], public=True)


def _scores(summary: Summary) -> Row:
    return {
        "Items": summary["items"],
        "Accuracy": 100 * summary["accuracy"],
        "Majority": 100 * summary["majority"]["accuracy"],
        "Macro-F1": 100 * summary["macro_f1"],
        "Majority's": 100 * summary["majority"]["macro_f1"],
    }


def _overall(name: str, summary: Summary) -> Row:
    gaps = [row["share_gap"] for modal, row in summary["modals"].items() if modal in CENTRAL_MODALS]
    return {
        "Data": name,
        **_scores(summary),
        "95% interval of accuracy": "{:.1%} to {:.1%}".format(*summary["accuracy_interval"]).replace("%", ""),
        "Fine accuracy": _percent(summary.get("fine", {}).get("accuracy")),
        "FCA accuracy": _percent(summary.get("fca", {}).get("accuracy")),
        "Share gap": 100 * sum(gaps) / len(gaps),
        "Calibration error": 100 * summary["calibration_error"],
        "Not found": summary["unanswered"],
    }


def _details(model: str, summaries: dict[str, Summary]) -> Iterator[Table]:
    modals, genres, senses = list[Row](), list[Row](), list[Row]()
    for name, summary in summaries.items():
        if name == RANDOM:
            continue
        modals += [{"Data": name, "Modal": key} | _scores(row) for key, row in summary["modals"].items()]
        if len(by_genre := summary["by"]["genre"]) > 1:
            genres += [{"Data": name, "Genre": key} | _scores(row) for key, row in by_genre.items()]
        senses += [
            {"Data": name, "Sense": key, "Items": row["items"]}
            | {measure.capitalize(): _percent(row[measure]) for measure in ("precision", "recall", "f1")}
            for key, row in (summary["senses"] | summary.get("fine", {}).get("senses", {})).items()
            if row["items"]
        ]
    for title, rows in (("modal", modals), ("sense", senses), ("genre", genres)):
        yield Table(f"Senses by {title}: {model}", "Percentages.", rows)


def _percent(share: float | None) -> float | None:
    return None if share is None else 100 * share


def _speed(options: Options, bundle: Bundle) -> float:
    paragraphs = read_paragraphs(options.data / "treebank/en_ewt-ud-dev.conllu.gz")
    texts = pa.array([paragraph.text for paragraph in paragraphs])
    labeller = Labeller(bundle)
    labeller.label(texts[:20], texts[:20])
    labelled, seconds = timed(lambda: labeller.label(texts, texts), options.scale)
    return float(labelled.words.sum() / seconds)
