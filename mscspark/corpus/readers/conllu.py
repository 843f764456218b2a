"""CoNLL-U: each document's text is rebuilt from its tokens, and its parse comes with it on request."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from mscspark.corpus.items import NO_TREES, Document, Item, Skip, Work
from mscspark.corpus.readers.tokens import Cells, Draft, joined, split_lines
from mscspark.corpus.source import Source
from mscspark.corpus.streams import BLOCK_BYTES, count_lines
from mscspark.schema import TREE

_ID, _FORM, _UPOS, _XPOS, _HEAD, _RELATION, _MISC = 0, 1, 3, 4, 6, 7, 9
_DOCUMENT_COMMENT = r"^#\s*(?:newdoc(?:\b|_)|meta::)"
_FIELD = re.compile(r"#\s*(?:newdoc[ _]|meta::)\s*([^=]+?)\s*=\s*(.*)")
Integers = NDArray[np.int64]


@dataclass
class _Draft(Draft):
    trees: list[pa.Array] = field(default_factory=list)
    words: int = 0


def read(source: Source) -> Iterator[Work]:
    draft = _Draft(source)
    for block in _sentence_blocks(source):
        if isinstance(block, Skip):
            yield block
            continue
        lines, undecoded = split_lines(*block, b"#")
        tokens = _Tokens(lines)
        yield from undecoded
        yield from (Skip("is not a CoNLL-U line of ten columns", block[0] + at) for at in tokens.malformed)
        comments = np.flatnonzero(pc.starts_with(lines, "#"))
        comments = comments[np.asarray(pc.match_substring_regex(lines.take(comments), _DOCUMENT_COMMENT))]
        cuts = np.searchsorted(tokens.lines, comments)
        heads = [(0, ""), *zip(comments.tolist(), lines.take(comments).to_pylist(), strict=True)]
        edges = itertools.pairwise([0, *cuts, len(tokens.lines)])
        for (at, comment), text, (start, end) in zip(heads, joined(tokens.pieces, cuts), edges, strict=True):
            if re.match(r"#\s*newdoc", comment) and (draft.length or _repeats(comment, draft)):
                yield from _finished(draft)
                draft = _Draft(source, block[0] + at, opened=True)
            if match := _FIELD.match(comment):
                draft.metadata[match[1]] = match[2]
            if source.trees and text:
                draft.trees.append(tokens.tree(start, end, draft.length, draft.words))
                draft.words += len(draft.trees[-1])
            draft.add(text)
    yield from _finished(draft, keep=True)


def _repeats(comment: str, draft: _Draft) -> bool:
    """Whether a `newdoc` comment starts a document, where it might add a field to the one just started."""
    match = _FIELD.match(comment)
    return not draft.opened or not match or match[1] in draft.metadata


def _finished(draft: _Draft, keep: bool = False) -> Iterator[Item]:
    text = draft.text()
    if isinstance(text, Skip):
        yield text
    elif text or keep or draft.opened:
        tree = pa.concat_arrays(draft.trees) if draft.trees else None
        if tree is not None and not _is_parsed(tree):
            yield Skip(NO_TREES, draft.line)
        else:
            yield Document(text.rstrip("\n"), draft.line, draft.metadata, tree=tree)


def _is_parsed(tree: pa.Array) -> bool:
    """Whether any word has a head or, as in sentences of one word, a relation."""
    return bool(
        pc.any(
            pc.or_(pc.greater_equal(tree.field("head"), 0), pc.not_equal(tree.field("relation"), "_"))
        ).as_py()
    )


def _sentence_blocks(source: Source) -> Iterator[tuple[int, bytes] | Skip]:
    """Blocks that end where sentences do."""
    line, held = 1, b""
    for block in source.blocks():
        if isinstance(block, Skip):
            yield block
            continue
        line, data = block[0] - count_lines(held), held + block[1]
        cut = data.rfind(b"\n\n") + 2 if b"\n\n" in data else len(data) if len(data) > BLOCK_BYTES else 0
        if cut:
            yield line, data[:cut]
        line, held = line + count_lines(data[:cut]), data[cut:]
    if held:
        yield line, held


class _Tokens:
    """The word lines and multiword lines of whole sentences."""

    def __init__(self, lines: pa.Array) -> None:
        blank = np.asarray(pc.equal(lines, ""))
        rows = np.flatnonzero(~blank & ~np.asarray(pc.starts_with(lines, "#")))
        self._cells = Cells(lines)
        ids = self._cells.column(_ID, rows)
        sound = np.asarray(pc.ascii_is_decimal(ids)) & (np.asarray(pc.binary_length(ids)) <= 6)
        sound[~sound] = pc.match_substring_regex(ids.filter(~sound), r"^\d{1,6}[-.]\d{1,6}$")
        sound &= self._cells.counts[rows] == 10
        self.malformed: list[int] = rows[~sound].tolist()
        kept = sound & ~np.asarray(pc.match_substring(ids, "."))  # Empty nodes have no text.
        self.lines = rows[kept]
        self._sentence = np.cumsum(blank)[self.lines]
        self._lay_out(pc.split_pattern(ids.filter(kept), "-"))

    def _column(self, column: int) -> pa.Array:
        return self._cells.column(column, self.lines)

    def _lay_out(self, ranges: pa.ListArray) -> None:
        numbers, edges = ranges.values.cast(pa.int64()).to_numpy(), ranges.offsets.to_numpy()
        self._is_word = np.diff(edges) == 1
        self._keys = (self._sentence << 20) + numbers[edges[:-1]]
        reach = np.where(self._is_word, -1, (self._sentence << 20) + numbers[edges[1:] - 1])
        # The words of a multiword token, such as "ca" and "n't", are written by its own line.
        self._written = ~self._is_word | (self._keys > np.maximum.accumulate(reach))
        forms, written = self._column(_FORM), np.flatnonzero(self._written)
        ends_sentence = np.zeros(len(forms), bool)
        ends_sentence[written] = np.diff(self._sentence[written], append=-1) != 0
        spaces = pc.if_else(pc.match_substring(self._column(_MISC), "SpaceAfter=No"), "", " ")
        spaced = pc.binary_join_element_wise(forms, pc.if_else(ends_sentence, "\n\n", spaces), "")
        self.pieces = pc.if_else(self._written, spaced, "")

    @cached_property
    def _parse(self) -> tuple[Integers, Integers, Integers, pa.Table]:
        """Each line's offset in the block's text; then each word's span, head and labels."""
        offsets = np.r_[0, np.cumsum(pc.utf8_length(self.pieces), dtype=np.int64)]
        lengths = np.asarray(pc.utf8_length(self._column(_FORM)), np.int64)
        owner = np.maximum.accumulate(np.where(self._written, np.arange(len(lengths)), 0))
        within = np.cumsum(np.where(self._written, 0, lengths))
        starts = offsets[owner] + np.where(self._written, 0, within - within[owner] - lengths)
        limit = offsets[owner] + lengths[owner]
        spans = np.stack([np.minimum(starts, limit - 1), np.minimum(starts + lengths, limit)])[
            :, self._is_word
        ]
        heads = self._column(_HEAD)
        heads = pc.if_else(pc.match_substring_regex(heads, r"^\d{1,6}$"), heads, "0").cast(pa.int64())
        wanted = pa.array(((self._sentence << 20) + heads.to_numpy())[self._is_word])
        places = pc.index_in(wanted, pa.array(self._keys[self._is_word])).fill_null(-1).to_numpy()
        labels = pa.table([self._column(at) for at in (_UPOS, _XPOS, _RELATION)], ["upos", "tag", "relation"])
        return offsets, spans, places.astype(np.int64), labels.filter(self._is_word)

    @cached_property
    def _words_before(self) -> Integers:
        return np.r_[0, np.cumsum(self._is_word)]  # type: ignore[no-any-return]

    def tree(self, start: int, end: int, characters: int, words: int) -> pa.Array:
        """The words of a range of lines, in a document that already has so many characters and words."""
        offsets, spans, heads, labels = self._parse
        first, last = self._words_before[[start, end]]
        heads = heads[first:last]
        heads = np.where((heads >= first) & (heads < last), heads - first + words, -1).astype(np.int32)
        upos, tag, relation = (column.combine_chunks() for column in labels[first:last].columns)
        starts, ends = spans[:, first:last] - offsets[start] + characters
        return pa.StructArray.from_arrays(
            [starts, ends, upos, tag, heads, relation], fields=list(TREE.value_type)
        )
