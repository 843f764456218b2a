"""String arrays from places in a run of bytes: several times quicker than Arrow's splitting."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Places = NDArray[np.int64]


def slices(data: NDArray[np.uint8], starts: Places, ends: Places, kind: pa.DataType) -> pa.Array:
    """`data[start:end]` for ranges that are in order and do not overlap. Strings are not validated."""
    if not len(starts):
        return pa.array([], kind)
    edges = np.column_stack([starts, ends]).ravel().astype(np.int32)
    with_gaps = pa.Array.from_buffers(kind, len(edges) - 1, [None, pa.py_buffer(edges), pa.py_buffer(data)])
    return with_gaps.take(np.arange(0, len(edges), 2))
