"""`mscspark sample`."""

from typing import Annotated

import typer

from mscspark.cli.export import Modals, Overwrite
from mscspark.cli.stats import Outs


def command(
    outs: Outs,
    *,
    file: Annotated[str, typer.Option("--out", "-o", metavar="FILE", help="FILE.csv or FILE.xlsx.")],
    lines: Annotated[int, typer.Option("-n", min=1, max=1_000_000, metavar="N", help="Lines to draw.")] = 300,
    modals: Modals = None,
    seed: Annotated[int, typer.Option(metavar="N", help="The same seed draws the same sheet.")] = 0,
    overwrite: Overwrite = False,
) -> None:
    """Draw a random sheet of lines to check by hand, stratified by modal and sense.

    Fill in its column reader_sense, then give it to `evaluate`, `stats --checked` or `train`.

    Example: mscspark sample out -n 200 --modal must -o check.csv
    """
    from mscspark.cli.files import prepare_file
    from mscspark.report import filters, sheet, writers
    from mscspark.study import Study

    writers.writer_for(file, (".csv", ".xlsx"))
    prepare_file(file, overwrite=overwrite)
    study = Study.open(outs)
    rows = sheet.draw(study, lines, seed=seed, modals=filters.choose_modals(modals or (), study))
    writers.write(file, rows.schema, [rows])
    strata = len(rows["stratum"].unique())
    print(
        f"Wrote {len(rows):,} lines from {strata} strata to {file}" + ("; that is all" * (len(rows) < lines))
    )
    print(f"In reader_sense write {', '.join(study.model['senses'])}, or none if the word is not a modal.")
