"""Sense shares corrected by a sample checked by hand: stratified prediction-powered inference.

The estimate is that of Angelopoulos et al. (2023), stratified as in Fisch et al. (2024): the model's share
plus the weighted mean of reader minus model. Their normal interval covers far too seldom with a few dozen
lines a stratum, so we invert the score test for a weighted sum of proportions: for one stratum, Wilson's.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy import special

from mscspark.errors import InputError
from mscspark.spark.stats.ratios import TAIL, Floats

NOT_A_MODAL = "none"

Stratum = tuple[str, str]
"""A modal and the model's sense."""

_SCHEMA = pa.schema(
    [(name, pa.string()) for name in ("modal", "sense")]
    + [(name, pa.int64()) for name in ("occurrences", "checked")]
    + [(name, pa.float64()) for name in ("model_share", "share", "share_low", "share_high")]
)


@dataclass(frozen=True)
class Checked:
    """A filled-in sheet, and the corpus that it was drawn from."""

    path: str
    sizes: Mapping[Stratum, int]
    answers: Counter[tuple[Stratum, str]]

    @classmethod
    def of(
        cls, path: str, rows: pa.Table, coarse_of: Mapping[str, str], sizes: Mapping[Stratum, int]
    ) -> "Checked":
        """`coarse_of` maps each sense that a reader may write to its coarse sense."""
        known = {name.lower(): coarse for name, coarse in {NOT_A_MODAL: NOT_A_MODAL, **coarse_of}.items()}
        answers = Counter[tuple[Stratum, str]]()
        for row in rows.to_pylist():
            stratum = row["modal"], row["model_sense"]
            if (found := sizes.get(stratum, 0)) != row["stratum_size"]:
                reason = f"{'/'.join(stratum)} has {found:,} occurrences here, not {row['stratum_size']:,}"
                raise InputError(path, f"drawn from another corpus or model: {reason}", row["line"])
            if (answer := known.get(row["reader_sense"].lower())) is None:
                reason = f"{row['reader_sense']!r} is not one of {', '.join(sorted(known))}"
                raise InputError(path, reason, row["line"])
            answers[stratum, answer] += 1
        return cls(path, sizes, answers)


def corrected_shares(checked: Checked) -> pa.Table:
    """A row for each sense of each modal that was checked, then (modal null) of those modals together."""
    modals = sorted({modal for (modal, _), _ in checked.answers})
    rows = []
    for chosen in [*modals, None] if len(modals) > 1 else modals:
        sizes = {
            key: size for key, size in checked.sizes.items() if key[0] in ([chosen] if chosen else modals)
        }
        rows += [{"modal": chosen, **row} for row in _shares(checked, sizes)]
    return pa.Table.from_pylist(rows, _SCHEMA)


def _shares(checked: Checked, sizes: Mapping[Stratum, int]) -> list[dict[str, object]]:
    answered = {answer for stratum, answer in checked.answers if stratum in sizes}
    senses = sorted(answered | {sense for _, sense in sizes})
    hits = np.array([[checked.answers[stratum, sense] for stratum in sizes] for sense in senses], float)
    predicted = np.array([[own == sense for _, own in sizes] for sense in senses], float)
    size, lines = np.array(list(sizes.values()), float), hits.sum(axis=0)
    columns = zip(senses, predicted @ size / size.sum(), *estimate(hits, lines, size, predicted), strict=True)
    return [
        dict(zip(_SCHEMA.names[1:], (sense, int(size.sum()), int(lines.sum()), *shares), strict=True))
        for sense, *shares in columns
    ]


def estimate(hits: Floats, lines: Floats, size: Floats, predicted: Floats) -> tuple[Floats, Floats, Floats]:
    """A share and its bounds. The last axis runs over strata.

    Of the `size` occurrences in a stratum, `lines` were checked and `hits` found to have the sense.
    `predicted` is 1 where the model gave the stratum that sense.
    """
    weight, unchecked = size / size.sum(), lines == 0
    found = np.where(unchecked, predicted, hits / np.maximum(lines, 1))
    # Lines are drawn without replacement, so a stratum read in full leaves no doubt.
    spread = np.maximum(1 - lines / size, 0) / np.maximum(lines, 1)
    known = np.where(unchecked, 0, weight)
    return found @ weight, _lower_bound(found, known, spread), 1 - _lower_bound(1 - found, known, spread)


def _lower_bound(found: Floats, weight: Floats, spread: Floats) -> Floats:
    """The least weighted sum of proportions that a score test accepts, by bisection of a multiplier."""
    exponent = np.zeros((*found.shape[:-1], 1))
    for step in 16 / 2.0 ** np.arange(40):
        multiplier = np.exp(exponent)
        pull = multiplier * weight * spread
        # The likeliest proportions with a given sum solve found - p = pull * p * (1 - p).
        likeliest = 2 * found / (1 + pull + np.sqrt((1 - pull) ** 2 + 4 * pull * (1 - found)))
        score = ((multiplier * weight) ** 2 * spread * likeliest * (1 - likeliest)).sum(-1, keepdims=True)
        exponent += np.where(score > special.ndtri(TAIL) ** 2, -step, step)
    return np.minimum(likeliest @ weight, 1)
