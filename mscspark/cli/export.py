"""`mscspark export`."""

from itertools import chain, islice
from typing import TYPE_CHECKING, Annotated

import typer

from mscspark.cli.stats import Outs
from mscspark.errors import UsageError

if TYPE_CHECKING:
    import pyarrow.dataset as ds

    from mscspark.study import Study

Modals = Annotated[
    list[str] | None, typer.Option("--modal", metavar="MODAL", help="Only this modal; repeatable.")
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace FILE if it exists.")]


def command(
    outs: Outs,
    *,
    file: Annotated[str, typer.Option("--out", "-o", metavar="FILE", help="FILE.csv, .xlsx or .jsonl.")],
    table: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="A table of `stats` or `label`, as counts. Default: the concordance."
        ),
    ] = None,
    modals: Modals = None,
    senses: Annotated[
        list[str] | None,
        typer.Option("--sense", metavar="SENSE", help="Only this coarse or fine sense; repeatable."),
    ] = None,
    min_confidence: Annotated[
        float | None, typer.Option(min=0, max=1, metavar="P", help="Only senses at least this probable.")
    ] = None,
    where: Annotated[
        list[str] | None,
        typer.Option(
            metavar="CONDITION", help="Only rows where a column is = != < <= > or >= a value; repeatable."
        ),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a concordance, or a table of statistics, for a spreadsheet or another program.

    Example: mscspark export out -o duties.xlsx --modal must --sense deontic --where "year>=1900"
    """
    from mscspark.cli.files import prepare_file
    from mscspark.report import filters, writers
    from mscspark.report.concordance import Concordance, Stored
    from mscspark.study import Study

    writers.writer_for(file)
    prepare_file(file, overwrite=overwrite)
    study = Study.open(outs)
    rows = Concordance(study) if table in (None, "concordance") else Stored(_dataset(study, table or ""))
    known = study.coarse_of() if "fine_sense" in rows.schema.names else study.model["senses"]
    conditions = {
        "modals": filters.choose_modals(modals or (), study),
        "senses": filters.choose(senses or (), known, "sense"),
        "where": [*(where or ()), *([] if min_confidence is None else [f"confidence>={min_confidence}"])],
    }
    kept = filter(len, map(filters.parse(rows.schema, **conditions), rows))
    if not (first := list(islice(kept, 1))) and any(conditions.values()):
        raise UsageError(f"no row meets the conditions, so {file} was not written")
    count = writers.write(file, rows.schema, chain(first, kept))
    print(f"Wrote {count:,} row{'' if count == 1 else 's'} to {file}")


def _dataset(study: "Study", table: str) -> "ds.Dataset":
    """The table that `stats` wrote or, failing that, the one that `label` did."""
    from mscspark.output import TABLES
    from mscspark.study import STATS_TABLES

    if table not in STATS_TABLES + TABLES:
        names = ", ".join(dict.fromkeys(STATS_TABLES + TABLES))
        raise UsageError(f"no table is called {table!r}; there are concordance, {names}")
    if table in STATS_TABLES and (statistics := study.statistics()):
        return statistics.dataset(table)
    if table in TABLES and not study.merged:
        return study.first.dataset(table)
    if table in STATS_TABLES:
        raise UsageError(f"{table} is absent or out of date: first run `mscspark stats` on the same OUT")
    raise UsageError(f"export {table} from one OUT at a time")
