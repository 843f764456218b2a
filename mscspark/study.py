"""One or more finished output folders taken as one corpus, and the statistics kept beside the first."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.dataset as ds

from mscspark import storage
from mscspark.clauses import CENTRAL_MODALS, MODALS
from mscspark.errors import UsageError
from mscspark.output import STATS_FOLDER, Output

STATS_VERSION = 1
STATS_FILE = "stats.json"
STATS_TABLES = (
    "groups", "totals", "counts", "keyness", "trends", "document_counts", "associations",
    "group_associations", "distinctive", "subject_verbs", "examples", "corrected_shares",
)  # fmt: skip

CORPUS = "corpus"
"""The column that says which of several output folders a document is in."""

NO_SENSE = "unlabelled"
"""Stands for a null `sense`, since in statistics null means all senses."""


@dataclass(frozen=True)
class Statistics:
    """The tables that one run of `stats` wrote."""

    location: str
    about: dict[str, Any]
    """Its `stats.json`."""

    def __contains__(self, table: str) -> bool:
        return table in self.about["tables"]

    def dataset(self, table: str) -> ds.Dataset:
        if table not in self:
            raise UsageError(f"{self.location} has no table {table}, only {', '.join(self.about['tables'])}")
        filesystem, folder = storage.locate(self.location)
        files = [f"{folder}/{table}/{name}" for name in self.about["tables"][table]]
        return ds.dataset(files, format="parquet", filesystem=filesystem)

    def table(self, table: str) -> pa.Table:
        return self.dataset(table).to_table()


@dataclass(frozen=True)
class Study:
    outputs: dict[str, Output]
    """By the name that stands in the column `CORPUS`."""

    @classmethod
    def open(cls, paths: Iterable[storage.Location]) -> "Study":
        """Raises `UsageError` unless each folder is a finished run, and all were labelled alike."""
        outputs = [Output.open(path) for path in paths]
        for index, output in enumerate(outputs):
            _check_joinable(output, outputs[:index])
        names = [output.location.rpartition("/")[2] for output in outputs]
        if len(set(names)) < len(names):
            names = [output.location for output in outputs]
        return cls(dict(zip(names, outputs, strict=True)))

    @property
    def first(self) -> Output:
        """The folder under which statistics and the report are written."""
        return next(iter(self.outputs.values()))

    @property
    def merged(self) -> bool:
        return len(self.outputs) > 1

    @property
    def runs(self) -> list[str]:
        return [output.run["id"] for output in self.outputs.values()]

    @property
    def model(self) -> dict[str, Any]:
        """The `model` of `run.json`, which all the folders share."""
        return dict(self.first.run["model"])

    @property
    def modals(self) -> tuple[str, ...]:
        """The modals that were looked for."""
        return MODALS if _method(self.first)["semi_modals"] else CENTRAL_MODALS

    def coarse_of(self) -> dict[str, str]:
        """The coarse sense of each of the model's senses, fine or coarse."""
        return dict(self.model["card"].get("coarse_of", {})) | {
            sense: sense for sense in self.model["senses"]
        }

    def sense_counts(self) -> Counter[tuple[str, str]]:
        """The occurrences of each modal in each sense."""
        counts = Counter[tuple[str, str]]()
        for output in self.outputs.values():
            for modal, senses in output.run["totals"]["senses"].items():
                counts.update({(modal, sense or NO_SENSE): count for sense, count in senses.items()})
        return counts

    def document_schema(self) -> pa.Schema:
        """The columns of `documents` in any of the folders. One whose types clash is text."""
        fields: dict[str, pa.Field] = {}
        for output in self.outputs.values():
            for field in output.dataset("documents").schema:
                earlier = fields.get(field.name.lower(), field)
                fields[field.name.lower()] = _widen(earlier, field.with_name(earlier.name))
        return pa.schema(fields.values())

    def statistics(self, folder: str = STATS_FOLDER) -> Statistics | None:
        """The statistics in a folder, if they are whole and were made from exactly these runs."""
        location = self.first.path(folder)
        try:
            about = json.loads(storage.read_bytes(f"{location}/{STATS_FILE}"))
            current = about["format_version"] == STATS_VERSION and about["runs"] == self.runs
        except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
            return None
        if not current or any(
            set(files) - {entry.base_name for entry in storage.entries(f"{location}/{table}")}
            for table, files in about["tables"].items()
        ):
            return None
        return Statistics(location, about)


def spelling(name: str, names: Iterable[str]) -> str | None:
    """The one of `names` that is `name` but for case."""
    return next((own for own in names if own.lower() == name.lower()), None)


def free_names(metadata: Sequence[str], own: Sequence[str]) -> list[str]:
    """The names of metadata columns in a table that has columns of its own: `doc_` goes before a clash."""
    names: list[str] = []
    for name in metadata:
        while spelling(name, [*own, *names]):
            name = f"doc_{name}"
        names.append(name)
    return names


def _widen(one: pa.Field, other: pa.Field) -> pa.Field:
    try:
        return pa.unify_schemas([pa.schema([one]), pa.schema([other])], promote_options="permissive")[0]
    except (pa.ArrowInvalid, pa.ArrowTypeError):
        return pa.field(one.name, pa.string())


def _check_joinable(output: Output, earlier: list[Output]) -> None:
    for other in earlier:
        if other.run["id"] == output.run["id"]:
            raise UsageError(f"{other.location} and {output.location} hold the same run: give it once")
        if differing := [name for name, value in _method(output).items() if value != _method(other)[name]]:
            raise UsageError(
                f"{other.location} and {output.location} differ in {differing[0]}, so their counts do not add"
            )


def _method(output: Output) -> dict[str, Any]:
    labelling = output.run["settings"]["labelling"]
    names = ("semi_modals", "parser", "refine_below")
    return {"model": output.run["model"]["fingerprint"]} | {name: labelling.get(name) for name in names}
