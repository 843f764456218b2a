"""The validation of Yu, Li and Hong (2017): two test sets when there are items enough, else N folds."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mscspark.clauses import Clauses
from mscspark.errors import UsageError
from mscspark.models.formal_context import Indices
from mscspark.training.fca import fit_diagrams
from mscspark.training.fca_statistics import places


def validate_diagrams(
    clauses: Clauses,
    senses: Sequence[str],
    *,
    folds: int | None = None,
    coarse: Mapping[str, str] | None = None,
    metadata: pa.Table | None = None,
    **options: Any,
) -> pa.Table:
    """`modal`, `items`, `accuracy`, `deviation` and `coverage`, for each modal and then for "all".

    Without `folds`, a third of each sense trains and the other thirds are the two test sets. `accuracy` is
    the mean over test sets, with no answer counted as wrong, and `deviation` is its standard deviation.
    The other arguments are those of `fit_diagrams`.
    """
    count = 3 if folds is None else folds
    labels = np.asarray(senses, str)
    part = deal(clauses, labels, max(count, 1))
    if not 2 <= count <= part.max(initial=-1) + 1:
        raise UsageError(f"cannot validate on {count} parts: it takes at least 2, and an item for each")
    gold = np.array([(coarse or {}).get(sense, sense) for sense in senses], object)
    answers = np.full(len(clauses), None, object)
    splits = [(part == 0, part > 0)] if folds is None else [(part != i, part == i) for i in range(folds)]
    for train, test in (map(np.flatnonzero, split) for split in splits):
        own = metadata.take(train) if metadata else None
        diagrams = fit_diagrams(
            clauses.take(train), labels[train].tolist(), coarse=coarse, metadata=own, **options
        )
        predicted = diagrams.predict(clauses.take(test), metadata.take(test) if metadata else None)
        answers[test] = predicted["fca_sense"].to_numpy()

    tested = part > 0 if folds is None else part >= 0
    modals = clauses.columns["modal"].to_numpy()
    groups = {modal: tested & (modals == modal) for modal in np.unique(modals[tested])} | {"all": tested}
    rows = []
    for modal, among in groups.items():
        scores = [(answers == gold)[among & (part == i)].mean() for i in np.unique(part[among])]
        rows.append(
            {
                "modal": modal,
                "items": int(among.sum()),
                "accuracy": float(np.mean(scores)),
                "deviation": float(np.std(scores, ddof=1)) if len(scores) > 1 else None,
                "coverage": float(answers[among].astype(bool).mean()),
            }
        )
    return pa.Table.from_pylist(rows)


def deal(clauses: Clauses, senses: np.ndarray, parts: int) -> Indices:
    """Each item's part: every sense of every modal is shuffled and dealt round. Repeats stay together."""
    place = pc.dictionary_encode(places(clauses.columns)).indices.to_numpy()
    first = np.unique(place, return_index=True)[1]
    order = np.lexsort((np.random.default_rng(0).random(len(first)), senses[first], clauses.modal[first]))
    return (np.argsort(order) % parts)[place]
