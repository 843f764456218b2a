"""The `mscspark` command. Each subcommand is the function `command` of the module with its name."""

import sys
from importlib import import_module
from typing import NoReturn

import typer

from mscspark.errors import MscsparkError

COMMANDS = (
    "label",
    "explain",
    "stats",
    "report",
    "export",
    "sample",
    "train",
    "evaluate",
    "vectors",
    "diagram",
    "reproduce",
    "train-parser",
)


def _about() -> None:
    """Find every English modal verb in a corpus and name its sense.

    Example: mscspark label examples/corpus -o out
    """


def main(arguments: list[str] | None = None) -> NoReturn:
    """Run one command and exit with its code."""
    arguments = sys.argv[1:] if arguments is None else arguments
    app = typer.Typer(
        callback=_about,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for name in [name for name in COMMANDS if [name] == arguments[:1]] or COMMANDS:
        app.command(name)(import_module(f"mscspark.cli.{name.replace('-', '_')}").command)
    try:
        app(arguments, prog_name="mscspark")
    except MscsparkError as error:
        print(f"mscspark: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
    sys.exit(0)
