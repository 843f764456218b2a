import logging

import typer

from mscspark.training.distil import steps

logging.basicConfig(format="%(asctime)s %(message)s")
logging.getLogger("mscspark").setLevel(logging.INFO)
app = typer.Typer(add_completion=False, help=steps.__doc__, pretty_exceptions_enable=False)
for step in (
    steps.words,
    steps.priors,
    steps.gather,
    steps.teach,
    steps.learn,
    steps.sift,
    steps.hold_out,
    steps.adapter,
):
    app.command()(step)
app()
