"""The vertical format of CWB and Sketch Engine: a token on each line, among lines that are tags."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from mscspark.corpus.items import Document, Item, Skip, Work
from mscspark.corpus.readers.marked import attributes
from mscspark.corpus.readers.tokens import Cells, Draft, joined, split_lines
from mscspark.corpus.source import Source

_TAG = r"^<(?:/?[A-Za-z_][\w.:-]*(?: .*)?/?|[?!].*)>$"
_BREAKING = r"^</?(?:s|p|u|head|seg|sentence|para|paragraph|div|l|item|text|doc)[ >]"
_BREAK, _GLUE = "\x1e", "\x1f"
_ENTITIES = {"&lt;": "<", "&gt;": ">", "&quot;": '"', "&apos;": "'", "&#39;": "'", "&amp;": "&"}


def read(source: Source) -> Iterator[Work]:
    first = re.search(r"(?m)^[ \t]*<(doc|text)[ >]", source.opening(1 << 16))
    unit = source.reading.document_tag or (first[1] if first else "doc")
    structure = rf"^</?(?:doc|text|{re.escape(unit)})[ >]"
    draft = Draft(source)
    outer: dict[str, dict[str, str]] = {}
    for block in source.blocks():
        if isinstance(block, Skip):
            yield block
            continue
        lines, undecoded = split_lines(*block, b"<!>")
        yield from undecoded
        pieces, cuts = _pieces(lines, structure)
        texts = joined(pieces, cuts)
        draft.add(texts[0])
        for at, tag, text in zip(cuts.tolist(), lines.take(cuts).to_pylist(), texts[1:], strict=True):
            name, closes = re.split("[ >]", tag.lstrip("</"))[0], tag.startswith("</")
            if name == unit:
                yield from _finished(draft)
                inherited = {key: value for each in outer.values() for key, value in each.items()}
                draft = Draft(
                    source, block[0] + at, {} if closes else inherited | attributes(tag), not closes
                )
            elif not draft.opened:
                outer[name] = {
                    f"{name}_id" if key == "id" else key: value for key, value in attributes(tag).items()
                }
            draft.add(text)
    yield from _finished(draft, keep=draft.line is None)


def _pieces(lines: pa.Array, structure: str) -> tuple[pa.Array, NDArray[np.intp]]:
    """What each line adds to the text, and which lines are tags that match `structure`."""
    words = Cells(lines).column(0, np.arange(len(lines)))
    pieces = pc.if_else(pc.equal(lines, ""), _BREAK, pc.binary_join_element_wise(words, "", " "))
    is_tag = np.array(pc.starts_with(lines, "<"))
    is_tag[is_tag] = pc.match_substring_regex(lines.filter(is_tag), _TAG)
    tags = lines.filter(is_tag)
    others = pc.if_else(pc.match_substring_regex(tags, r"^<g ?/?>"), _GLUE, "")
    pieces = pc.replace_with_mask(
        pieces, is_tag, pc.if_else(pc.match_substring_regex(tags, _BREAKING), _BREAK, others)
    )
    return pieces, np.flatnonzero(is_tag)[np.asarray(pc.match_substring_regex(tags, structure))]


def _finished(draft: Draft, keep: bool = False) -> Iterator[Item]:
    text = draft.text()
    if isinstance(text, Skip):
        yield text
        return
    text = text.replace(" " + _GLUE, "").replace(_GLUE, "")
    text = "\n\n".join(filter(None, map(str.strip, text.split(_BREAK))))
    for entity, character in _ENTITIES.items() if "&" in text else ():
        text = text.replace(entity, character)
    if text or keep or draft.opened:
        yield Document(text, draft.line, draft.metadata)
