"""The `mscspark` command. Each subcommand is the function `command` of the module with its name."""

import inspect
import sys
from importlib import import_module
from typing import Annotated, NoReturn

import typer

from mscspark import __version__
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


def _version(wanted: bool) -> None:
    if wanted:
        print(f"mscspark {__version__}")
        raise typer.Exit


def _about(
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Show the version.")] = False,
) -> None:
    """Find every English modal verb in a corpus and name its sense.

    Example: mscspark label examples/corpus -o out
    """


def main(arguments: list[str] | None = None) -> NoReturn:
    """Run one command and exit with its code."""
    arguments = sys.argv[1:] if arguments is None else arguments
    app = typer.Typer(
        callback=_about,
        add_completion=False,
        context_settings={"help_option_names": ["-h", "--help"]},
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for name in [name for name in COMMANDS if [name] == arguments[:1]] or COMMANDS:
        command = import_module(f"mscspark.cli.{name.replace('-', '_')}").command
        # The \b keeps an example on one line, so that it can be pasted.
        text = inspect.cleandoc(command.__doc__).replace("\n\nExample", "\n\n\b\nExample")
        app.command(name, help=text, short_help=text.partition("\n\n")[0])(command)
    try:
        app(arguments, prog_name="mscspark")
    except (MscsparkError, OSError) as error:
        print(f"mscspark: {error}", file=sys.stderr)
        sys.exit(getattr(error, "exit_code", 1))
    sys.exit(0)
