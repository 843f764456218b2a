"""Flags and `--config`, made from the declarations in `settings`."""

import inspect
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import wraps
from typing import Annotated, Any

import typer

from mscspark import settings

_METAVARS = {str: "TEXT", int: "N", float: "X", bool: None}


def with_settings(command: Callable[..., None]) -> Callable[..., None]:
    """Replace each parameter whose type is a group of settings with that group's flags.

    The command gets the group filled in from its flags, then the `--config` file, then the defaults.
    """
    parameters = inspect.signature(command).parameters
    groups: dict[str, Any] = {n: p.annotation for n, p in parameters.items() if is_dataclass(p.annotation)}
    declared = settings.declared(*groups.values())

    @wraps(command)
    def run(config: str | None = None, **arguments: Any) -> None:
        flags = {name: value for name in declared if (value := arguments.pop(name)) is not None}
        values = (_read_config(config) if config else {}) | flags
        for name, group in groups.items():
            arguments[name] = group(**{f.name: values[f.name] for f in fields(group) if f.name in values})
        command(**arguments)

    made = [
        *(parameter for name, parameter in parameters.items() if name not in groups),
        *(_option(name, settings.kind(field), field.metadata["help"]) for name, field in declared.items()),
        _option("config", str, "A TOML file of these settings. Flags override it."),
    ]
    run.__signature__ = inspect.Signature(made)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in made}
    return run


def _option(name: str, kind: Any, description: str) -> inspect.Parameter:
    option = typer.Option(settings.flag(name), help=description, metavar=_METAVARS[kind], show_default=False)
    annotation: Any = Annotated[kind | None, option]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _read_config(path: str) -> dict[str, Any]:
    from mscspark.corpus import read_text

    return settings.parse_toml(read_text(path), path)
