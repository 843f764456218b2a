"""`mscspark evaluate`."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mscspark.cli import scores
from mscspark.errors import EXIT_SKIPPED, UsageError

if TYPE_CHECKING:
    from mscspark.training.items import Item


def command(
    labelled: Annotated[
        list[str], typer.Argument(metavar="LABELLED", help="Labelled files, folders or filled-in sheets.")
    ],
    model: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="A bundle folder, or `accurate`. Default: the fast model."),
    ] = None,
    against: Annotated[
        str | None, typer.Option(metavar="DIR", help="A second model (or `fast`), for McNemar's test.")
    ] = None,
    by: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Score each value of a column. Default: genre.")
    ] = None,
    where: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN=VALUE", help="Score only the rows with this value.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON instead of tables.")] = False,
) -> None:
    """Score a model on labelled modals, beside the majority and random baselines.

    Example: mscspark evaluate examples/labelled.jsonl
    """
    from mscspark.models.bundle import Bundle
    from mscspark.training.evaluation import answer, examples_for, scorable, summarise
    from mscspark.training.items import require_columns
    from mscspark.training.labelled import read_items
    from mscspark.training.scoring import mcnemar

    bundle, rival = Bundle.load(model), Bundle.load(against) if against else None
    read = _selected(read_items(labelled), where or [])
    items = scorable(read)
    require_columns(read, by or [])
    examples = examples_for(bundle, items)
    answers = answer(bundle, examples)
    summary = summarise(answers, by or ["genre"] * any(item.value("genre") for item in items))
    summary |= {
        "model": model or "fast",
        "without_sense": len(read) - len(items),
        "missed": len(examples.missed),
    }
    if rival:
        other = answer(rival, examples_for(rival, items))
        test = mcnemar(answers.right, other.right)
        summary["against"] = other.score() | {"model": against, "mcnemar": test}
    print(json.dumps(summary, indent=1) if as_json else "\n\n".join(_sections(summary)))

    if untrained := sorted(set(examples.modals) - set(bundle.svms.modals)):
        scores.note(f"The model was trained on no items of {', '.join(untrained)}: these count as wrong.")
    if unknown := sorted(set(answers.gold) - {*bundle.senses, "none"}):
        scores.note(f"Labels that the model does not have count as wrong: {', '.join(unknown[:20])}.")
    drawn = zip(answers.items, answers.predicted["sense"], strict=True)
    if not model and (differing := sum(item.value("model_sense") not in (None, s) for item, s in drawn if s)):
        scores.note(
            f"These are the fast model's scores. Rows where its sense is not model_sense: {differing:,}. "
            "If another model labelled the corpus, name it with --model."
        )
    scores.note_missed(examples.missed, "counted as wrong")
    if examples.missed:
        raise typer.Exit(EXIT_SKIPPED)


def _selected(items: list["Item"], conditions: Sequence[str]) -> list["Item"]:
    from mscspark.training.items import require_columns

    for condition in conditions:
        column, equals, value = condition.partition("=")
        if not equals:
            raise UsageError(f"--where takes COLUMN=VALUE, not {condition!r}")
        require_columns(items, [column])
        if not (items := [item for item in items if item.value(column) == value.strip()]):
            raise UsageError(f"no labelled row has {condition}")
    return items


def _sections(summary: Mapping[str, Any]) -> Iterator[str]:
    yield "Percent, with 95% bootstrap intervals. Majority always answers a modal's commonest sense here."
    yield scores.modal_table(summary)
    yield scores.sense_table("sense", summary)
    if "fine" in summary:
        yield scores.sense_table("fine sense", summary["fine"])
    for column, values in summary["by"].items():
        yield scores.accuracy_table(column, values)
    yield "Confusions: labels down, the model's answers across."
    yield from scores.confusion_tables(summary)
    yield "\n".join(_totals(summary))


def _totals(summary: Mapping[str, Any]) -> Iterator[str]:
    def both(own: Mapping[str, Any]) -> str:
        accuracy, macro_f1 = (scores.with_interval(own, measure) for measure in ("accuracy", "macro_f1"))
        return f"accuracy {accuracy}, macro-F1 {macro_f1}"

    kappa = "undefined" if summary["kappa"] is None else f"{summary['kappa']:.2f}"
    yield f"Senses: {both(summary)}, kappa {kappa}, calibration error {summary['calibration_error']:.3f}."
    if "unweighted_accuracy" in summary:
        plain = scores.percent(summary["unweighted_accuracy"])
        yield f"The sheet's rows are weighted to stand for its corpus. Unweighted, accuracy is {plain}."
    if "fine" in summary:
        yield f"Fine senses of {summary['fine']['items']:,} items: {both(summary['fine'])}."
    if "fca" in summary:
        coverage = scores.percent(summary["fca"]["coverage"])
        yield f"FCA, with no answer counted as wrong: {both(summary['fca'])}, coverage {coverage}."
    if other := summary.get("against"):
        test = other["mcnemar"]
        yield f"{other['model']}: {both(other)}."
        yield (
            f"McNemar: only {summary['model']} is right on {test['only_first']:,} items, "
            f"only {other['model']} on {test['only_second']:,}; p = {test['p']:.3g}."
        )
    if summary["without_sense"]:
        yield f"Items labelled none, which have no sense to score: {summary['without_sense']:,}."
