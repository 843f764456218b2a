"""Fit FCA diagrams to labelled clauses: layers 1 to 4 of Yu, Li and Hong (2017)."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from mscspark.clauses import MODALS, Clauses
from mscspark.errors import UsageError
from mscspark.models.fca import Diagram, Diagrams, Patterns
from mscspark.models.formal_context import Context, Indices
from mscspark.training.fca_rules import write_rules
from mscspark.training.fca_scale import Discretisation, fit_scale
from mscspark.training.fca_statistics import Statistics

MAX_PATTERNS = 1500


def fit_diagrams(
    clauses: Clauses,
    senses: Sequence[str],
    *,
    coarse: Mapping[str, str] | None = None,
    metadata: pa.Table | None = None,
    statistics: Statistics | None = None,
    discretisation: Discretisation = "supervised",
) -> Diagrams:
    """A diagram for each modal among the clauses.

    `senses` are fine senses if `coarse` maps them to coarse ones. Each column of `metadata` gives attributes.
    MI comes from `statistics`, or from the items themselves for a modal that it does not hold.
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
        objects, sense = _choose_patterns(context)
        rules, premises = write_rules(by_fine, objects, sense, fine_names, names, coarse_of)
        by_modal[modal] = Diagram(scale, context, Patterns(objects, sense, rules, premises))
    return Diagrams(tuple(names), tuple(metadata.column_names) if metadata else (), by_modal)


def _choose_patterns(context: Context) -> tuple[Indices, Indices]:
    counts = context.counts[:MAX_PATTERNS]
    overall = context.counts.sum(axis=0)
    return np.arange(len(counts)), (counts + overall / (overall.sum() + 1)).argmax(axis=1)
