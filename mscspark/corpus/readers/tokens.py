"""What the formats with a token on each line share."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from mscspark.corpus.items import NOT_DECODED, Skip, too_large
from mscspark.corpus.slices import slices
from mscspark.corpus.source import Source
from mscspark.vocabulary import string_buffers


@dataclass
class Draft:
    """A document that is being put together from the blocks that it spans."""

    source: Source
    line: int | None = None
    metadata: dict[str, str] = field(default_factory=dict)
    opened: bool = False
    """Whether the file marks its start. If not, it holds what lies outside the marked documents."""
    parts: list[str] = field(default_factory=list)
    length: int = 0

    def add(self, text: str) -> None:
        self.length += len(text)
        if self.length <= self.source.limit:
            self.parts.append(text)

    def text(self) -> str | Skip:
        return (
            "".join(self.parts)
            if self.length <= self.source.limit
            else too_large(self.source.reading, self.line)
        )


def split_lines(first: int, block: bytes, comment: bytes) -> tuple[pa.Array, Iterator[Skip]]:
    """A block's lines, trimmed. One that is not UTF-8 is reported, and left as a comment."""
    codes = np.frombuffer(block, np.uint8)
    ends = np.flatnonzero(codes == ord("\n"))
    lines = slices(codes, np.r_[0, ends + 1][:-1], ends, pa.binary())
    try:
        return pc.ascii_trim(lines.cast(pa.string()), " \t"), iter(())
    except pa.ArrowInvalid:
        data = lines.to_pylist()
        bad = [line.decode(errors="ignore").encode() != line for line in data]
        mended = pc.if_else(pa.array(bad), pa.scalar(comment), lines).cast(pa.string())
        return pc.ascii_trim(mended, " \t"), (
            Skip(NOT_DECODED, first + int(at)) for at in np.flatnonzero(bad)
        )


class Cells:
    """The tab-separated cells of some lines."""

    def __init__(self, lines: pa.Array) -> None:
        self._data, self._edges = string_buffers(lines)
        self._tabs = np.append(np.flatnonzero(self._data == ord("\t")), len(self._data))
        self._first_tab = np.searchsorted(self._tabs, self._edges)
        self.counts = np.diff(self._first_tab) + 1

    def column(self, column: int, rows: NDArray[np.intp]) -> pa.Array:
        """A cell from each of these lines, which must all have it."""
        tab = self._first_tab[rows] + column
        starts = self._tabs[tab - 1] + 1 if column else self._edges[rows]
        return slices(self._data, starts, np.minimum(self._tabs[tab], self._edges[rows + 1]), pa.string())


def joined(strings: pa.Array, cuts: NDArray[np.intp]) -> list[str]:
    """The strings run together, as one text before each cut and one after the last."""
    groups = pa.ListArray.from_arrays(np.r_[0, cuts, len(strings)].astype(np.int32), strings)
    return pc.binary_join(groups, "").to_pylist()  # type: ignore[no-any-return]
