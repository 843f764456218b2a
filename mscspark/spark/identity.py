"""All that decides a run's rows, so that only the same run is resumed."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from mscspark import __version__, corpus
from mscspark.settings import Labelling, Reading, flag
from mscspark.spark.model import Model

if TYPE_CHECKING:
    from pyspark.ml import PipelineModel

Identity = dict[str, Any]


def identity(plan: corpus.Plan, reading: Reading, model: Model, pipeline: "PipelineModel | None") -> Identity:
    """As JSON gives it back, to compare with a stored one."""
    described = {
        "release": __version__,
        # A model may move, so it is known by its content.
        "settings": asdict(reading) | asdict(model.labelling) | {"model": None, "parser_model": None},
        "model": model.fingerprint,
        "parser": _parser(model.labelling, pipeline),
        "files": plan.fingerprint,
        "shards": [len(plan.shards), plan.shards[0].root],
    }
    return dict(json.loads(json.dumps(described)))


def _parser(labelling: Labelling, pipeline: "PipelineModel | None") -> str | None:
    if pipeline:
        # Spark ML names each stage at random when it is made or fitted, and saves the name with it.
        return " ".join(stage.uid for stage in pipeline.stages)
    if labelling.parser == "spacy":
        from mscspark.grammar.parsers import SPACY_MODEL, load_spacy

        # Parsing adds to the vocabulary.
        weights = load_spacy(labelling.parser_model or SPACY_MODEL).to_bytes(exclude=["vocab"])
        return hashlib.sha256(weights).hexdigest()
    return None


def difference(old: Identity, new: Identity) -> str | None:
    """The first thing that has changed, in words."""
    return next(_differences(old, new), None)


def _differences(old: Identity, new: Identity) -> Iterator[str]:
    if old["release"] != new["release"]:
        yield f"it was begun by mscspark {old['release']}"
    for name, value in new["settings"].items():
        if (was := old["settings"].get(name)) != value:
            yield f"{flag(name)} was {_shown(was)} and is now {_shown(value)}"
    yield from (f"the {name} has changed" for name in ("model", "parser") if old.get(name) != new.get(name))
    for path in old["files"] | new["files"]:
        if path not in new["files"]:
            yield f"the input {path} is gone"
        elif path not in old["files"]:
            yield f"the input {path} is new"
        elif old["files"][path] != new["files"][path]:
            yield f"the input {path} has changed"
    if old["shards"] != new["shards"]:
        yield "the inputs are given by other paths"


def _shown(value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    return "not set" if value is None else repr(value)
