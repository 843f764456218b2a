"""The FCA diagrams of a bundle: senses and rules for a batch of clauses, and their files."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from mscspark.clauses import MODALS, Clauses
from mscspark.errors import BundleError
from mscspark.features.attributes import Bits, Scale, value_keys
from mscspark.models.fca_patterns import Diagram, Patterns
from mscspark.models.formal_context import Context
from mscspark.vocabulary import string_buffers

FORMAT_VERSION = 1
NEAR = "close to "
"""Starts the rule of a clause that is similar to a pattern but lacks an attribute that its rule names."""


@dataclass(frozen=True)
class Match:
    """Why one clause got its FCA sense."""

    pattern: list[str]
    missing: list[str]
    """The pattern's attributes that the clause lacks."""
    similarity: float
    counts: dict[str, int]
    """The samples that have exactly the pattern's attributes, by sense."""


@dataclass(frozen=True)
class Diagrams:
    """A diagram for each modal that had training items."""

    senses: tuple[str, ...]
    metadata_columns: tuple[str, ...]
    by_modal: dict[str, Diagram]

    def predict(self, clauses: Clauses, metadata: pa.Table | None = None) -> pa.Table:
        """`fca_sense` and `fca_rule` for each clause; null where no pattern is similar enough."""
        keys = value_keys(clauses, metadata, self.metadata_columns)
        answers, starts = self._answers
        chosen = np.zeros(len(clauses), np.intp)
        for modal in np.flatnonzero(np.bincount(clauses.modal)):
            if diagram := self.by_modal.get(MODALS[modal]):
                rows = np.flatnonzero(clauses.modal == modal)
                bits = diagram.scale.apply(keys[rows])
                found = diagram.match(bits)
                near = (diagram.patterns.premise[found] & ~bits).any(axis=1)
                answer = starts[MODALS[modal]] + found + near * len(diagram.intents)
                chosen[rows] = np.where(found < 0, 0, answer)
        return answers.take(chosen)

    def explain(self, clauses: Clauses, metadata: pa.Table | None = None) -> list[Match | None]:
        """The pattern that each clause matched."""
        keys = value_keys(clauses, metadata, self.metadata_columns)
        return [self._explain(MODALS[modal], row) for modal, row in zip(clauses.modal, keys, strict=True)]

    def _explain(self, modal: str, keys: NDArray[np.uint64]) -> Match | None:
        if not (diagram := self.by_modal.get(modal)):
            return None
        (bits,) = diagram.scale.apply(keys[None])
        if (found := diagram.match(bits[None])[0]) < 0:
            return None
        pattern, counts = diagram.intents[found], diagram.context.counts[diagram.patterns.objects[found]]
        return Match(
            pattern=diagram.scale.names(pattern),
            missing=diagram.scale.names(pattern & ~bits),
            similarity=int(np.bitwise_count(pattern & bits).sum()) / diagram.size,
            counts={self.senses[i]: int(counts[i]) for i in np.argsort(-counts, kind="stable") if counts[i]},
        )

    @cached_property
    def _answers(self) -> tuple[pa.Table, dict[str, int]]:
        """Every possible row of `predict`, null first, and where each modal's rows start."""
        senses: list[str | None] = [None]
        rules: list[str | None] = [None]
        starts = {}
        for modal, diagram in self.by_modal.items():
            starts[modal] = len(rules)
            own = diagram.patterns.rule.to_pylist()
            senses += [self.senses[sense] for sense in diagram.patterns.sense.tolist()] * 2
            rules += own + [NEAR + rule for rule in own]
        columns = {"fca_sense": pa.array(senses, pa.string()), "fca_rule": pa.array(rules, pa.string())}
        return pa.table(columns), starts

    def to_files(self) -> dict[str, bytes]:
        tables = {modal: _tables(diagram) for modal, diagram in self.by_modal.items()}
        header = {
            "format_version": FORMAT_VERSION,
            "senses": self.senses,
            "metadata_columns": self.metadata_columns,
            "modals": {
                modal: {
                    "attributes": diagram.scale.attributes,
                    "rows": {name: len(table) for name, table in tables[modal].items()},
                }
                for modal, diagram in self.by_modal.items()
            },
        }
        files = {"fca.json": json.dumps(header, indent=1).encode()}
        for name in _TABLES:
            sink = pa.BufferOutputStream()
            table = pa.concat_tables([parts[name] for parts in tables.values()])
            pq.write_table(table, sink, compression="zstd", compression_level=12)
            files[f"fca_{name}.parquet"] = sink.getvalue().to_pybytes()
        return files

    @classmethod
    def from_files(cls, files: Mapping[str, bytes]) -> "Diagrams":
        try:
            header = json.loads(files["fca.json"])
            if header["format_version"] > FORMAT_VERSION:
                raise BundleError("fca.json is from a later release of mscspark: upgrade to read it")
            tables = {name: _read(files[f"fca_{name}.parquet"]) for name in _TABLES}
            by_modal = {}
            for modal, entry in header["modals"].items():
                own = {name: table[: entry["rows"][name]] for name, table in tables.items()}
                tables = {name: table[entry["rows"][name] :] for name, table in tables.items()}
                by_modal[modal] = _diagram(tuple(entry["attributes"]), **own)
            return cls(tuple(header["senses"]), tuple(header["metadata_columns"]), by_modal)
        except BundleError:
            raise
        except (KeyError, TypeError, ValueError, OSError) as error:
            raise BundleError(f"the bundle's FCA files are damaged ({error})") from error


_TABLES = ("scales", "objects", "patterns")


def _tables(diagram: Diagram) -> dict[str, pa.Table]:
    scale, context, patterns = diagram.scale, diagram.context, diagram.patterns
    counts = pa.FixedSizeListArray.from_arrays(context.counts.ravel(), context.counts.shape[1])
    return {
        "scales": pa.table({"feature": scale.feature, "value": scale.value, "bits": _binary(scale.bits)}),
        "objects": pa.table({"bits": _binary(context.intents), "counts": counts}),
        "patterns": pa.table(
            {
                "object": patterns.objects,
                "sense": patterns.sense,
                "rule": patterns.rule,
                "bits": _binary(patterns.premise),
            }
        ),
    }


def _diagram(
    attributes: tuple[str, ...], scales: pa.RecordBatch, objects: pa.RecordBatch, patterns: pa.RecordBatch
) -> Diagram:
    counts = objects["counts"].flatten().to_numpy().reshape(len(objects), -1)
    return Diagram(
        Scale(attributes, scales["feature"].to_numpy(), pa.concat_arrays([scales["value"]]), _bits(scales)),
        Context(attributes, _bits(objects), counts),
        Patterns(
            patterns["object"].to_numpy(),
            patterns["sense"].to_numpy(),
            pa.concat_arrays([patterns["rule"]]),
            _bits(patterns),
        ),
    )


def _read(data: bytes) -> pa.RecordBatch:
    return pq.ParquetFile(pa.BufferReader(data)).read(use_threads=False).combine_chunks().to_batches()[0]


def _binary(bits: Bits) -> pa.Array:
    return pa.array([row.tobytes() for row in bits], pa.binary())


def _bits(rows: pa.RecordBatch) -> Bits:
    return string_buffers(rows["bits"])[0].copy().view(np.uint64).reshape(len(rows), -1)
