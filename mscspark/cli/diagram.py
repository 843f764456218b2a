"""`mscspark diagram`: one modal's FCA diagram or formal context, as a file."""

from typing import Annotated

import typer

from mscspark.errors import MscsparkError, UsageError


def command(
    modal: Annotated[
        str, typer.Argument(metavar="MODAL", help="A modal's lemma, such as must or 'have to'.")
    ],
    file: Annotated[str, typer.Option("--out", "-o", metavar="FILE", help="FILE.svg or FILE.cxt.")],
    model: Annotated[
        str | None, typer.Option(metavar="DIR", help="A bundle folder from `train`. Default: the fast model.")
    ] = None,
    nodes: Annotated[int, typer.Option(min=1, help="Draw this many nodes, and fold the rest.")] = 40,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace FILE if it exists.")] = False,
) -> None:
    """Draw a modal's FCA diagram as SVG, or export its formal context as Burmeister .cxt.

    Example: mscspark diagram must -o must.svg
    """
    from mscspark import storage
    from mscspark.cli.files import prepare_file
    from mscspark.models.bundle import Bundle
    from mscspark.report.diagram import cxt, svg

    if not file.lower().endswith((".svg", ".cxt")):
        raise UsageError(f"{file}: the name must end in .svg or .cxt")
    if not (diagrams := Bundle.load(model).diagrams):
        raise UsageError(f"{model or 'the fast model'} has no FCA diagrams")
    modal = modal.lower()
    text = svg(diagrams, modal, nodes=nodes) if file.lower().endswith(".svg") else cxt(diagrams, modal)
    try:
        prepare_file(file, overwrite=overwrite)
        storage.write_bytes(file, text.encode())
    except OSError as error:
        raise MscsparkError(f"{file} was not written: {error}") from error
    print(f"Wrote {file}")
