"""`mscspark stats`."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mscspark.cli.options import with_settings
from mscspark.settings import Running

if TYPE_CHECKING:
    from mscspark.study import Statistics, Study

Spark = Callable[[], Any]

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
    with opened(outs, running) as (study, spark):
        statistics = compute(study, spark, by or (), min_count, sheet=checked, per_document=document_counts)
    _print_totals(statistics)
    if checked:
        _print_corrected(statistics)
    print(f"Wrote to {statistics.location}: {', '.join(statistics.about['tables'])}")


@contextmanager
def opened(outs: Sequence[str], running: Running) -> Iterator[tuple["Study", Spark]]:
    """The outputs, and a function that gives a Spark session."""
    from mscspark.spark.session import on_demand
    from mscspark.study import Study

    with on_demand(replace(running, spark={**_SPARK, **running.spark}), "mscspark", outs) as spark:
        yield Study.open(outs), spark


def compute(
    study: "Study",
    spark: Spark,
    by: Sequence[str],
    min_count: int | None,
    *,
    sheet: str | None = None,
    **options: Any,
) -> "Statistics":
    """Run the job, having checked all that can be checked before Spark starts."""
    from mscspark.spark.stats import job
    from mscspark.spark.stats.correction import Checked
    from mscspark.spark.stats.groups import parse_keys

    keys = parse_keys(by, study)
    if sheet:
        from mscspark.training.labelled import read_sheet

        options["checked"] = Checked.of(sheet, read_sheet(sheet), study.coarse_of(), study.sense_counts())
    statistics = job.compute(spark(), study, keys, min_count=min_count or MIN_COUNT, **options)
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
