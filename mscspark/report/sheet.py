"""A random sample of occurrences for a reader to check, stratified by modal and by the model's sense."""

import heapq
import math
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mscspark.errors import UsageError
from mscspark.report.concordance import occurrences
from mscspark.report.lowest import Lowest, luck
from mscspark.study import NO_SENSE, Study

Stratum = tuple[str, str]

_READ = ("left", "form", "right", "modal", "doc_id", "start", "sense")
_LEAST = 2


def draw(study: Study, lines: int, *, seed: int = 0, modals: Sequence[str] = ()) -> pa.Table:
    """The sheet, shuffled so that any run of its rows is a random sample of each stratum."""
    sizes = {
        (modal, sense): size
        for (modal, sense), size in sorted(study.sense_counts().items())
        if sense != NO_SENSE and (modal in modals or not modals)
    }
    if not sizes:
        raise UsageError(f"there is no {' or '.join(modals) or 'modal'} with a sense to check")
    chosen, corpora = Lowest(("modal", "sense"), allocate(sizes, lines)), list(study.outputs)
    for batch in occurrences(study, _READ):
        chosen.offer(batch, luck(batch, seed, corpora))
    rows = chosen.table().take(np.argsort(luck(chosen.table(), ~seed, corpora)))
    strata = zip(rows["modal"].to_pylist(), rows["sense"].to_pylist(), strict=True)
    return pa.table(
        {
            **{name: rows[name] for name in ("left", "form", "right")},
            "reader_sense": pa.nulls(len(rows), pa.string()),
            **{name: rows[name] for name in ("modal", "doc_id", "start")},
            "model_sense": rows["sense"],
            "stratum": pc.binary_join_element_wise(rows["modal"], rows["sense"], "/"),
            "stratum_size": [sizes[stratum] for stratum in strata],
        }
    )


def allocate(sizes: Mapping[Stratum, int], lines: int) -> dict[Stratum, int]:
    """Two lines for each stratum, largest first, and the rest by the square root of its size.

    That lies between equal shares, best for each stratum, and proportional ones, best for the whole corpus.
    """
    quotas = dict.fromkeys(sizes, 0)
    waiting = [(0, -2 * math.sqrt(size), stratum) for stratum, size in sizes.items()]
    heapq.heapify(waiting)
    for _ in range(min(lines, sum(sizes.values()))):
        *_, stratum = heapq.heappop(waiting)
        taken = quotas[stratum] = quotas[stratum] + 1
        if taken < sizes[stratum]:
            heapq.heappush(waiting, (min(taken, _LEAST), -math.sqrt(sizes[stratum]) / (taken + 0.5), stratum))
    return quotas
