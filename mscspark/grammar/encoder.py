"""The window encoder: an int8 convolutional network on ONNX Runtime."""

from typing import Any, NamedTuple

import numpy as np
import onnxruntime
from numpy.typing import NDArray

# Windows at a time: enough to repay fetching the weights, and few enough to stay in the cache.
_STEP = 256


class Encoding(NamedTuple):
    tags: NDArray[np.uint8]
    verb_at: NDArray[np.intp]
    subject_scores: NDArray[np.uint8]
    context: NDArray[np.float32]
    modality: NDArray[np.float32]
    """The probability that the candidate is a modal and no look-alike."""

    def take(self, rows: NDArray[np.intp]) -> "Encoding":
        parts: list[Any] = [part[rows] for part in self]
        return Encoding(*parts)


def _argmax(scores: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """`scores.argmax(-1)`, twice as fast: NumPy is slow over many short rows."""
    across = np.ascontiguousarray(scores.reshape(-1, scores.shape[-1]).T)
    countdown = np.arange(len(across), 0, -1, dtype=np.uint8)[:, None]
    first = len(across) - ((across == across.max(0)).view(np.uint8) * countdown).max(0)
    return first.reshape(scores.shape[:-1])


class Encoder:
    def __init__(self, onnx: bytes) -> None:
        options = onnxruntime.SessionOptions()
        # Spark gives each task one core, and the default pool would spin on all of them.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(onnx, options, providers=["CPUExecutionProvider"])

    def encode(self, rows: NDArray[np.int32], shapes: NDArray[np.uint8]) -> Encoding:
        """Read windows, given each token's row in the lexicon and its shape."""
        if not len(rows):
            blank = np.zeros((1, rows.shape[1]), np.uint8)
            return self.encode(blank.astype(np.int32), blank).take(np.empty(0, np.intp))
        parts = []
        for first in range(0, len(rows), _STEP):
            feed = {"rows": rows[first : first + _STEP], "shapes": shapes[first : first + _STEP]}
            tags, *others = self._session.run(["tag_scores", "pointer_scores", "context", "modality"], feed)
            parts.append((_argmax(tags), *others))
        tags, pointers, context, modality = map(np.concatenate, zip(*parts, strict=True))
        return Encoding(
            tags * (rows > 0), pointers[:, 0].argmax(1), pointers[:, 1], context, modality.ravel()
        )
