"""`mscspark stats`."""

import sys
from collections.abc import Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mscspark.cli.options import with_settings
from mscspark.settings import Running

if TYPE_CHECKING:
    from mscspark.study import Statistics

Outs = Annotated[
    list[str], typer.Argument(metavar="OUT", help="What `label` wrote. Several are taken as one corpus.")
]
By = Annotated[
    list[str] | None,
    typer.Option(
        metavar="COLUMN",
        help="Group by a metadata column; repeatable. Bin numbers or dates as year:10 or date:month.",
    ),
]
MinCount = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Leave out collocates seen fewer times. Default: 5.")
]

MIN_COUNT = 5
# Compressing cached strings costs more than the few reads of them do.
_SPARK = {"spark.sql.inMemoryColumnarStorage.compressed": "false"}


@with_settings
def command(
    outs: Outs,
    *,
    by: By = None,
    min_count: MinCount = None,
    checked: Annotated[
        str | None, typer.Option(metavar="SHEET", help="Correct the sense shares by a filled-in `sample`.")
    ] = None,
    document_counts: Annotated[
        bool, typer.Option(help="Write a row for each document, modal and sense.")
    ] = True,
    running: Running,
) -> None:
    """Write rates, shares, keyness, trends and collocates as tables of Parquet under OUT/stats.

    Example: mscspark stats out --by genre --by year:10
    """
    statistics = compute(outs, by or (), min_count, running, sheet=checked, per_document=document_counts)
    _print_totals(statistics)
    if checked:
        _print_corrected(statistics)
    print(f"Wrote to {statistics.location}: {', '.join(statistics.about['tables'])}")


def compute(
    outs: Sequence[str],
    by: Sequence[str],
    min_count: int | None,
    running: Running,
    *,
    sheet: str | None = None,
    **options: Any,
) -> "Statistics":
    """Run the job, having checked all that can be checked before Spark starts."""
    from mscspark import storage
    from mscspark.spark.session import session
    from mscspark.spark.stats import job
    from mscspark.spark.stats.correction import Checked
    from mscspark.spark.stats.groups import parse_keys
    from mscspark.study import Study

    with ExitStack() as stack:
        started = session(running.master, properties={**_SPARK, **running.spark}, verbose=running.verbose)
        # The keys to a URL may be among Spark's settings.
        spark = stack.enter_context(started) if any(map(storage.is_remote, outs)) else None
        study = Study.open(outs)
        keys = parse_keys(by, study)
        if sheet:
            from mscspark.training.labelled import read_sheet

            options["checked"] = Checked.of(sheet, read_sheet(sheet), study.coarse_of(), study.sense_counts())
        spark = spark or stack.enter_context(started)
        statistics = job.compute(spark, study, keys, min_count=min_count or MIN_COUNT, **options)
    if unread := statistics.about["unread_documents"]:
        print(
            f"mscspark: documents with no number or date to bin, grouped as null: {unread:,}", file=sys.stderr
        )
    return statistics


def _print_totals(statistics: "Statistics") -> None:
    rows = [row for row in statistics.table("totals").to_pylist() if row["sense"] is None and row["count"]]
    print(f"{'modal':<16}{'count':>12}  per million words (95% interval)")
    for row in sorted(rows, key=lambda row: -row["count"]):
        print(f"{row['modal'] or 'all':<16}{row['count']:>12,}  {_interval(row, 'per_million', ',.0f')}")
    if by := statistics.about["by"]:
        print(f"Groups by {', '.join(by)}: {statistics.dataset('groups').count_rows():,}")


def _print_corrected(statistics: "Statistics") -> None:
    print(f"{'modal':<16}{'sense':<16}{'checked':>8}{'model':>8}  corrected share (95% interval)")
    for row in statistics.table("corrected_shares").to_pylist():
        cell = f"{row['modal'] or 'all checked':<16}{row['sense']:<16}"
        print(f"{cell}{row['checked']:>8,}{row['model_share']:>8.1%}  {_interval(row, 'share', '.1%')}")


def _interval(row: dict[str, Any], column: str, style: str) -> str:
    value, low, high = (row[column + end] for end in ("", "_low", "_high"))
    return f"{value:{style}}" + ("" if low is None else f" ({low:{style}} to {high:{style}})")
