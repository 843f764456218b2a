"""`mscspark reproduce`."""

import json
from collections.abc import Mapping
from typing import Annotated, Any

import typer

from mscspark.cli import scores
from mscspark.errors import UsageError

_LEGEND = """\
Accuracy in percent; "all" pools the test items. ' marks modal-specific weighting; default is our features.
* better than SF, and + better than ex', by McNemar's exact test at p < 0.05."""


def command(
    folder: Annotated[str, typer.Argument(metavar="EPOS_E_DIR", help="The folder with train/ and test/.")],
    modal: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only this modal.")] = None,
    vectors: Annotated[
        str | None, typer.Option(metavar="FILE", help="Word vectors. Default: the shipped ones.")
    ] = None,
    encoder: Annotated[
        str | None, typer.Option(metavar="NAME", help="Add a column for this transformer, frozen.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON instead of tables.")] = False,
) -> None:
    """Print Tables 1 and 2 of Li, Dehouck and Denis (2019), ours beside the published.

    The data is at github.com/amarasovic/modal-sense-classifcation.

    Example: mscspark reproduce EPOS_E --modal could
    """
    from rich.console import Console
    from rich.progress import Progress

    from mscspark.models.bundle import Bundle
    from mscspark.training.published import MODALS
    from mscspark.training.reproduce import reproduce
    from mscspark.training.vectors import load_vectors

    if unknown := sorted(set(modal or []) - set(MODALS)):
        raise UsageError(f"the paper has no {unknown[0]!r}; choose from {', '.join(MODALS)}")
    table, message = load_vectors(vectors) if vectors else (None, None)
    if message:
        scores.note(message)
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Searching each fold", total=None)
        results = reproduce(
            folder,
            Bundle.load(),
            modals=[name for name in MODALS if name in (modal or MODALS)],
            vectors=table,
            encoder=encoder,
            progress=lambda done, total: bar.update(task, completed=done, total=total),
        )
    print(json.dumps(results, indent=1) if as_json else "\n\n".join([*map(_table, results), _LEGEND]))


def _table(result: Mapping[str, Any]) -> str:
    from mscspark.training.published import SIGNIFICANT

    total = result["rows"]["all"]
    columns = [
        *total["published"],
        *(c for c in total["ours"] if c not in (*total["published"], "MFS", "RS")),
    ]
    lines = []
    for modal, row in result["rows"].items():
        marks = {c: "*" if t["against"] == "SF" else "+" for c, t in row["mcnemar"].items() if t["better"]}
        paper_marks = {column: "*" for name, column in SIGNIFICANT if name == modal}
        lines.append(
            [modal, row["items"], "paper", *(_cell(row["published"], paper_marks, c) for c in columns)]
        )
        lines.append(["", "", "ours", *(_cell(row["ours"], marks, c) for c in columns)])
    return f"{result['title']}\n" + scores.table(["modal", "items", "", *(f"{c} " for c in columns)], lines)


def _cell(values: Mapping[str, float], marks: Mapping[str, str], column: str) -> str:
    return f"{values[column]:.1f}{marks.get(column, ' ')}" if column in values else ""
