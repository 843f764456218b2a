"""MI between a sense and a subject or verb, and the ranges that make attributes of it."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def mutual_information(joint: Floats, word_counts: Floats, sense_counts: Floats, total: float) -> Floats:
    """[words, senses] log2 P(word, sense) / (P(word) P(sense)); minus infinity where they never met."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(joint > 0, np.log2(joint * total / (word_counts[:, None] * sense_counts)), -np.inf)


def ranges(mi: Floats, cuts: Sequence[float]) -> NDArray[np.intp]:
    """The index in `range_names` of each MI. NaN marks an unseen word."""
    return np.select([np.isnan(mi), np.isneginf(mi)], [0, 1], 2 + np.searchsorted(cuts, mi, side="right"))


def range_names(role: str, sense: str, cuts: Sequence[float]) -> list[str]:
    """Unseen words and zero counts have a range each; the others include their lower end."""
    mi = f"MI({role}, {sense})"
    if not cuts:
        return [f"unseen {role}", f"{role} never {sense}", f"{role} seen with {sense}"]
    inner = [f"{mi} {low:g} to {high:g}" for low, high in pairwise(cuts)]
    return [f"unseen {role}", f"{role} never {sense}", f"{mi} < {cuts[0]:g}", *inner, f"{mi} >= {cuts[-1]:g}"]
