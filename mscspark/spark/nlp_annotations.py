"""Spark NLP's annotation columns as trees. Reading them needs neither its jar nor its Python package.

The typed parser's column is never read: that parser predicts without the weights that it learnt.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql

from mscspark.errors import UsageError
from mscspark.schema import TREE
from mscspark.vocabulary import string_buffers

WORDS = pa.list_(
    pa.struct(
        {"begin": pa.int32(), "end": pa.int32(), "head": pa.int32(), "tag": pa.string(), "word": pa.string()}
    )
)
"""The type of `parse`. Offsets count UTF-16 units, `end` is inclusive, and `head` is a `begin` or -1."""

_GRAMMAR = ("document", "token", "pos", "dependency", "labeled_dependency")
_MISMATCH = (
    "the Spark NLP annotations do not line up with the text column; annotate that column, with the "
    "DocumentAssembler's cleanupMode disabled, and give the parser the tagger's tokens"
)


def _kinds(df: DataFrame) -> list[str | None]:
    return [(field.metadata or {}).get("annotatorType") for field in df.schema]


def columns(df: DataFrame) -> list[int]:
    """The positions of the columns that make up a parse, if there are both tags and heads."""
    kinds = _kinds(df)
    parsed = "pos" in kinds and "dependency" in kinds
    return [at for at, kind in enumerate(kinds) if parsed and kind in _GRAMMAR]


def parse(df: DataFrame) -> Column:
    """The tags and heads of a DataFrame that has `columns`, as `WORDS`."""

    def word(tagged: Column, headed: Column) -> Column:
        fields = {
            "begin": tagged["begin"],
            "end": tagged["end"],
            "head": headed["metadata"]["head.begin"].cast("int"),
            "tag": tagged["result"],
            "word": tagged["metadata"]["word"],
        }
        together = sql.struct(*(value.alias(name) for name, value in fields.items()))
        return sql.when(tagged["begin"] == headed["begin"], together)

    kinds = _kinds(df)
    tags, heads = (sql.col(f"`{df.columns[kinds.index(kind)]}`") for kind in ("pos", "dependency"))
    return sql.zip_with(tags, heads, word)


def trees(texts: pa.Array, parses: pa.Array) -> pa.Array:
    """Values of `parse` as `TREE`. Raises if they were made from other texts."""
    words, sizes = parses.flatten(), pc.list_value_length(parses).fill_null(0).to_numpy()
    if any(column.null_count for column in words.flatten()):
        raise UsageError(_MISMATCH)
    edges, text = np.concatenate([[0], np.cumsum(sizes)]), np.repeat(np.arange(len(sizes)), sizes)
    begin, end, head = (words.field(name).to_numpy() for name in ("begin", "end", "head"))
    starts, ends = _code_points(texts, text, np.array([begin, end + 1]))
    # A shift in the offsets lasts to the end of a text.
    last = edges[1:][sizes > 0] - 1
    written = zip(
        texts.take(text[last]).to_pylist(),
        starts[last],
        words.field("word").take(last).to_pylist(),
        strict=True,
    )
    if not all(_stands_at(*place) for place in written):
        raise UsageError(_MISMATCH)

    heads = (
        pc.index_in(text << 32 | head.astype(np.uint32), pa.array(text << 32 | begin))
        .fill_null(-1)
        .to_numpy()
    )
    heads, blank = np.where(heads < 0, -1, heads - edges[text]), pa.repeat("", len(words))
    fields = [starts, ends, blank, words.field("tag"), heads.astype(np.int32), blank]
    return pa.ListArray.from_arrays(
        edges.astype(np.int32),
        pa.StructArray.from_arrays(fields, [field.name for field in TREE.value_type]).cast(TREE.value_type),
        mask=parses.is_null(),
    )


def _stands_at(text: str | None, start: int, word: str) -> bool:
    return (text or "")[start : start + len(word)].lower() == word.lower()


def _code_points(texts: pa.Array, text: NDArray[np.intp], units: NDArray[np.int32]) -> NDArray[np.intp]:
    """Offsets into `texts[text[i]]`, from UTF-16 units, of which a four-byte character takes two."""
    data, edges = string_buffers(texts)
    leads = np.flatnonzero(data & 0xC0 != 0x80)
    wide = np.flatnonzero(data[leads] >= 0xF0)
    first = np.searchsorted(leads, edges[:-1])[text]
    earlier = np.searchsorted(wide, first)
    return units - (np.searchsorted(wide + np.arange(len(wide)), first + earlier + units) - earlier)
