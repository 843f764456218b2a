"""`mscspark.label`: label texts in this process, with no JVM."""

import os
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa

from mscspark.errors import UsageError
from mscspark.labeller import Labeller
from mscspark.models.bundle import Bundle
from mscspark.settings import Labelling


def label(
    texts: str | Iterable[str | None] | pa.Array | pa.ChunkedArray,
    *,
    model: str | os.PathLike[str] | None = None,
    semi_modals: bool = False,
    refine_below: float | None = None,
) -> pa.Table:
    """One row of `occurrences` for each modal in the texts. `doc_id` is the text's position from 0, as text.

    >>> label(["You must be tired."]).select(["modal", "sense", "verb"]).to_pylist()
    [{'modal': 'must', 'sense': 'epistemic', 'verb': 'be'}]
    """
    strings = _strings(texts)
    name = None if model is None else os.fspath(model)
    labeller = _labeller(
        Labelling(model=name, semi_modals=semi_modals, refine_below=refine_below), _version(name)
    )
    return labeller.label(strings, pa.array(np.arange(len(strings))).cast(pa.string())).occurrences


@lru_cache(maxsize=4)
def _labeller(settings: Labelling, _version: object) -> Labeller:
    return Labeller(Bundle.load(settings.model), settings)


def _version(model: str | None) -> object:
    """Changes when a local bundle is trained again, so that the old one is not served from the cache."""
    if model is None or not Path(model).is_dir():
        return None
    return frozenset((path.absolute(), path.stat().st_mtime_ns) for path in Path(model).iterdir())


def _strings(texts: str | Iterable[str | None] | pa.Array | pa.ChunkedArray) -> pa.Array:
    if isinstance(texts, str):
        texts = [texts]
    elif isinstance(texts, os.PathLike):
        raise UsageError("texts must be strings, not a path: the command `mscspark label` reads files")
    elif isinstance(texts, dict) or hasattr(texts, "columns"):
        raise UsageError("texts must be strings, not a table: pass its text column")
    try:
        # `from_pandas` reads NaN, which pandas puts for a missing text, as null.
        array = (
            texts
            if isinstance(texts, pa.Array | pa.ChunkedArray)
            else pa.array(list(texts), pa.large_string(), from_pandas=True)
        )
        array = array.cast(pa.large_string())
    except (pa.ArrowException, TypeError, UnicodeError) as error:
        raise UsageError(f"texts must be strings or None: {error}") from None
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
