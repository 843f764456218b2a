"""The order in which the teacher labels items. It is slow, so any first part must be a good choice."""

import numpy as np
import onnxruntime
import pyarrow as pa
from numpy.typing import NDArray

from mscspark.grammar.lexicon import Lexicon
from mscspark.grammar.tokens import SHAPES
from mscspark.training.distil.items import locate
from mscspark.training.distil.student import windows


def _drawn(table: pa.Table, weights: NDArray[np.floating], seed: int) -> pa.Table:
    """The order of a weighted draw without replacement."""
    return table.take(np.argsort(np.random.default_rng(seed).exponential(size=len(table)) / weights))


def by_rarity(table: pa.Table, seed: int) -> pa.Table:
    """Rare forms early, and natural text before made."""
    forms = []
    for first in range(0, len(table), 100_000):
        tokens, at = locate(table[first : first + 100_000])
        types = tokens.ids[at]
        forms.append(tokens.types.keys[types] + (tokens.types.shapes[types] > SHAPES.index("lower")))
    _, form, counts = np.unique(np.concatenate(forms), return_inverse=True, return_counts=True)
    kinds = table["kind"].to_numpy()
    weights = np.select([kinds == "made", kinds == "gold", kinds == "held out"], [0.1, 1000, 1000], 1)
    return _drawn(table, weights * np.maximum(counts[form], 3000) ** -0.4, seed)


def by_doubt(table: pa.Table, encoder: bytes, lexicon: Lexicon, seed: int) -> pa.Table:
    """Early, those of whose sense, verb or subject a student is unsure: they have most to teach the next."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session, parts = onnxruntime.InferenceSession(encoder, options), []
    for rows, shapes in zip(*(part.split(256) for part in windows(table, lexicon)), strict=True):
        feed = {"rows": rows.int().numpy(), "shapes": shapes.byte().numpy()}
        senses, pointers = session.run(["senses", "pointer_scores"], feed)
        parts.append((senses, np.diff(np.sort(pointers[:, :2], 2)[:, :, -2:])[:, :, 0]))
    senses, margins = map(np.concatenate, zip(*parts, strict=True))
    torn = (margins < np.quantile(margins, 0.1, axis=0)).any(1) * (1 - senses[:, 0])
    doubt = 1.01 - senses.max(1) + 0.15 * torn
    return _drawn(table, doubt**1.5 * np.where(table["kind"].to_numpy() == "made", 0.2, 1), seed)
