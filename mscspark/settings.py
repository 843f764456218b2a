"""Each setting of `label`, declared once with its type, default and help."""

import difflib
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import Field, dataclass, field, fields
from typing import Any, get_args

from mscspark.errors import UsageError

PARSERS = ("spark-nlp", "spacy", "input")
MAX_RECORD_MB = 1024

_KINDS = {str: "text in quotes", bool: "true or false", int: "a whole number", float: "a number"}


def _setting(default: Any, description: str) -> Any:
    return field(default=default, metadata={"help": description})


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def kind(setting: Field[Any]) -> Any:
    """The type of a setting's value when it has one."""
    return (get_args(setting.type) or [setting.type])[0]


def _require(condition: bool, name: str, value: object, allowed: str) -> None:
    if not condition:
        raise UsageError(f"{flag(name)} must be {allowed}, not {value!r}")


@dataclass(frozen=True)
class Reading:
    """How files become documents."""

    format: str | None = _setting(None, "Read every file as this format, whatever its name.")
    text_column: str | None = _setting(None, "The column, or dotted JSON field, that holds the text.")
    id_column: str | None = _setting(None, "The column that names each document. Default: id, if present.")
    metadata: str | None = _setting(None, "A side table with one row of metadata for each file or document.")
    metadata_key: str | None = _setting(None, "The side table's column of file names or document ids.")
    name_pattern: str | None = _setting(None, "Metadata in file and folder names, as w_{genre}_{year}.txt.")
    document_tag: str | None = _setting(None, "The XML or vertical element that holds one document.")
    encoding: str | None = _setting(None, "The files' encoding, if not UTF-8, UTF-16 or Windows-1252.")
    any_language: bool = _setting(False, "Label documents that do not look like English too.")
    max_record_mb: int = _setting(256, "Skip a record larger than this.")
    shard_mb: float | None = _setting(None, "Text in one task. Default: chosen from the size of the input.")

    def __post_init__(self) -> None:
        _require(self.shard_mb is None or 0 < self.shard_mb < 1e9, "shard_mb", self.shard_mb, "above 0")
        size = self.max_record_mb
        _require(1 <= size <= MAX_RECORD_MB, "max_record_mb", size, f"from 1 to {MAX_RECORD_MB}")
        if self.metadata_key and not self.metadata:
            raise UsageError("--metadata-key needs a side table: name it with --metadata")
        try:
            "a".encode(self.encoding or "utf-8")
        except LookupError:
            raise UsageError(f"--encoding {self.encoding}: not a known text encoding") from None


@dataclass(frozen=True)
class Labelling:
    """How documents become occurrences."""

    model: str | None = _setting(
        None, "A bundle folder from `train`, or `accurate`. Default: the fast model."
    )
    semi_modals: bool = _setting(False, "Also label have to, need to, be going to and the like.")
    parser: str | None = _setting(None, "Take tags, subject and verb from spark-nlp, spacy or input.")
    parser_model: str | None = _setting(None, "The spaCy model or saved Spark NLP pipeline to parse with.")
    refine_below: float | None = _setting(None, "Send senses of lower confidence to the accurate model.")

    def __post_init__(self) -> None:
        _require(self.parser in (None, *PARSERS), "parser", self.parser, f"one of {', '.join(PARSERS)}")
        _require(0 <= (self.refine_below or 0) <= 1, "refine_below", self.refine_below, "from 0 to 1")


@dataclass(frozen=True)
class Running:
    """Where a job runs. Nothing here changes its rows."""

    master: str | None = _setting(None, "Spark's master. Default: spark-submit's, or else local[*].")
    verbose: bool = _setting(False, "Show Spark's log.")
    spark: Mapping[str, str] = field(default_factory=dict)
    """Spark properties, from the `[spark]` table of a settings file."""


def declared(*groups: type) -> dict[str, Field[Any]]:
    """The settings of these groups that have a flag."""
    return {setting.name: setting for group in groups for setting in fields(group) if setting.metadata}


def parse_toml(text: str, path: str) -> dict[str, Any]:
    """The settings in a file's text, by field name, each checked against its declaration."""
    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path}: not TOML: {error}") from error
    known, values = declared(Reading, Labelling, Running), dict[str, Any]()
    for key, value in table.items():
        name = key.lower().replace("-", "_")
        if name in values:
            raise UsageError(f"{path}: {key} is set twice")
        if name == "spark" and isinstance(value, dict):
            values[name] = dict(_properties(value, "spark"))
            if misplaced := [key for key in value if key.replace("-", "_") in known.keys() - {"master"}]:
                raise UsageError(f"{path}: {misplaced[0]} is not a Spark property; move it above [spark]")
        elif name not in known:
            close = "".join(f"; did you mean {n}?" for n in difflib.get_close_matches(name, known, 1))
            raise UsageError(f"{path}: no setting is called {key}{close}")
        elif type(value) is (wanted := kind(known[name])) or (type(value), wanted) == (int, float):
            values[name] = wanted(value)
        else:
            raise UsageError(f"{path}: {key} must be {_KINDS[wanted]}, not {value!r}")
    return values


def _properties(table: dict[str, Any], prefix: str) -> Iterator[tuple[str, str]]:
    for key, value in table.items():
        name = f"{prefix}.{key}".replace("spark.spark.", "spark.", 1)
        if isinstance(value, dict):
            yield from _properties(value, name)
        else:
            yield name, str(value).lower() if isinstance(value, bool) else str(value)
