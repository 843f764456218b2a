"""Fit FCA diagrams to labelled clauses: layers 1 to 4 of Yu, Li and Hong (2017)."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from mscspark.clauses import MODALS, Clauses
from mscspark.errors import UsageError
from mscspark.features.attributes import shared
from mscspark.models.fca import Diagrams
from mscspark.models.fca_patterns import Diagram, Patterns
from mscspark.models.formal_context import Context, Indices
from mscspark.training.fca_rules import Rules
from mscspark.training.fca_scale import Discretisation, fit_scale
from mscspark.training.fca_statistics import Statistics

MAX_PATTERNS = 3000
"""Pruning keeps no more than this many for a modal, which bounds the time of a match."""
NEIGHBOUR_SAMPLES = 2
"""Pruning drops a pattern if its neighbours, counted as this many samples, would overturn its sense."""
NEIGHBOUR_DECAY = 0.3
"""What each differing attribute leaves of a neighbour's weight."""


def fit_diagrams(
    clauses: Clauses,
    senses: Sequence[str],
    *,
    coarse: Mapping[str, str] | None = None,
    metadata: pa.Table | None = None,
    statistics: Statistics | None = None,
    discretisation: Discretisation = "supervised",
    prune: bool = True,
) -> Diagrams:
    """A diagram for each modal among the clauses.

    `senses` are fine senses if `coarse` maps them to coarse ones. Each column of `metadata` gives attributes.
    MI comes from `statistics`, or from the items themselves for a modal that it does not hold.
    Without `prune`, every object is a pattern, as in the paper.
    """
    if not len(clauses):
        raise UsageError("there are no labelled modals to fit FCA diagrams to")
    distinct, fine = np.unique(np.asarray(senses, str), return_inverse=True)
    fine_names = distinct.tolist()
    distinct, coarse_of = np.unique(
        [(coarse or {}).get(name, name) for name in fine_names], return_inverse=True
    )
    names = distinct.tolist()
    own = Statistics.of_items(clauses.columns, distinct[coarse_of[fine]].tolist())
    counted = statistics.counts["modal"].unique().to_pylist() if statistics else []

    by_modal = {}
    for code in np.unique(clauses.modal):
        modal, rows = MODALS[code], np.flatnonzero(clauses.modal == code)
        scale, intents = fit_scale(
            modal,
            clauses.take(rows),
            coarse_of[fine[rows]],
            metadata.take(rows) if metadata else pa.table({}),
            statistics if statistics and modal in counted else own,
            discretisation,
        )
        samples = Context(scale.attributes, intents, np.eye(len(fine_names), dtype=np.int64)[fine[rows]])
        by_fine = samples.with_objects_clarified()
        counts = by_fine.counts @ np.eye(len(names), dtype=np.int64)[coarse_of]
        context = Context(scale.attributes, by_fine.intents, counts)
        objects, sense = choose_patterns(context, prune=prune)
        rules, premises = Rules(by_fine, fine_names, names, coarse_of, scale.lexical).write(objects, sense)
        by_modal[modal] = Diagram(scale, context, Patterns(objects, sense, rules, premises))
    return Diagrams(tuple(names), tuple(metadata.column_names) if metadata else (), by_modal)


def choose_patterns(context: Context, *, prune: bool) -> tuple[Indices, Indices]:
    """The objects that become patterns, and their senses: the commonest, or on a tie the neighbours'."""
    objects = np.arange(len(context.intents))[: MAX_PATTERNS if prune else None]
    counts = context.counts[objects]
    around = np.concatenate([_neighbours(context, objects[at : at + 256]) for at in objects[::256]])
    sense = (counts + around / 2).argmax(axis=1)
    kept = (counts + NEIGHBOUR_SAMPLES * around).argmax(axis=1) == sense
    return (objects[kept], sense[kept]) if prune and kept.any() else (objects, sense)


def _neighbours(context: Context, objects: Indices) -> NDArray[np.float64]:
    """[objects, senses] Each sense's share among the other objects, the nearer ones counting more."""
    common = shared(context.intents[objects], context.intents)
    size = common.max()
    weights = np.append(0, NEIGHBOUR_DECAY ** np.arange(size))[size - common]
    around = weights @ context.counts.astype(np.float64)
    return around / np.maximum(around.sum(axis=1, keepdims=True), np.finfo(float).tiny)
