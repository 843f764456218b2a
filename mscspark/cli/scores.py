"""What `train`, `evaluate` and `reproduce` print: tables of scores, and the rows that they could not use."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

_SHOWN_ROWS = 10


def table(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    """Aligned columns that are never wrapped or cut, whatever the terminal."""
    cells = [[str(cell) for cell in row] for row in [header, *rows]]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])] for row in cells)
    return "\n".join("  ".join(line).rstrip() for line in lines)


def percent(value: float | None) -> str:
    return "-" if value is None else f"{100 * value:.1f}"


def with_interval(scores: Mapping[str, Any], measure: str) -> str:
    interval = scores.get(f"{measure}_interval")
    return percent(scores[measure]) + (" [{}, {}]".format(*map(percent, interval)) if interval else "")


def accuracy_table(name: str, rows: Mapping[str, Mapping[str, Any]]) -> str:
    """A line for each result of `scoring.score`, or each of its modals, beside the baselines."""
    header = [name, "items", "accuracy", "majority", "random", "macro-F1", "majority", "random", "share gap"]
    lines = []
    for label, scores in rows.items():
        line = [label, f"{scores['items']:,}"]
        for measure in ("accuracy", "macro_f1"):
            line += [
                with_interval(scores, measure),
                *(percent(scores[b][measure]) for b in ("majority", "random")),
            ]
        lines.append([*line, percent(scores["share_gap"])])
    return table(header, lines)


def modal_table(scores: Mapping[str, Any]) -> str:
    return accuracy_table("modal", {**scores["modals"], "all": scores})


def sense_table(name: str, scores: Mapping[str, Any]) -> str:
    measures = ("precision", "recall", "f1", "labelled_share", "predicted_share")
    rows = [
        [s, f"{own['items']:,}", *(percent(own[m]) for m in measures)] for s, own in scores["senses"].items()
    ]
    return table([name, "items", "precision", "recall", "F1", "labelled %", "predicted %"], rows)


def confusion_tables(scores: Mapping[str, Any]) -> Iterator[str]:
    for modal, own in scores["modals"].items():
        confusions = own["confusions"]
        answers = sorted({*confusions, *(answer for row in confusions.values() for answer in row)})
        rows = [
            [f"  {label}", *(row.get(answer, 0) for answer in answers)] for label, row in confusions.items()
        ]
        yield table([modal, *answers], rows)


def note(message: str) -> None:
    print(message, file=sys.stderr)


def note_missed(missed: Sequence[tuple[Any, Exception]], outcome: str) -> None:
    """Name the rows whose modal was not found."""
    for _, error in missed[:_SHOWN_ROWS]:
        note(f"mscspark: {error}")
    if missed:
        note(f"Items whose modal was not found, {outcome}: {len(missed):,}.")
