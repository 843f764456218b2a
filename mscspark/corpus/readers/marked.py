"""Plain text in which a marker line starts each document: WikiExtractor's `<doc>`, and COCA's `##id`."""

import html
import itertools
import re
from collections.abc import Callable, Iterable, Iterator

from mscspark.corpus.items import NOT_DECODED, Document, Item, Skip, Work, too_large
from mscspark.corpus.source import Source
from mscspark.corpus.streams import count_lines

_ATTRIBUTE = re.compile(
    r"""(?<![\w.:-])([\w.:-]+)\s*=\s*(?:"(.*?)"|'(.*?)'|([^\s"'>]+))(?=\s+[\w.:-]+\s*=|\s*/?>)"""
)
_DOC_MARKER = re.compile(rb"\n[ \t]*<(?i:doc)[\s>]")
_DOC_START = re.compile(r"""[ \t]*<(?i:doc)(?:[^<\n]*>[ \t]*\n|(?:[^>"]|"[^"]*")*+>\n?)""")
_INNER_TAG = re.compile(r"""</?[A-Za-z]\w*(?: [\w:-]+=(?:"[^"<]*"|'[^'<]*'|\w+))* ?/?>""")
_COCA_MARKER = re.compile(rb"\n(?:##|@@)\d")
_COCA_START = re.compile(r"(?:##|@@)(\d+)\s?")
_COCA_MARKUP = re.compile(r"@(?: @){2,}|@!\S+|<[ph]>")


def attributes(tag: str) -> dict[str, str]:
    """The attributes of a tag that need not be well-formed XML: titles often hold a bare & or quote."""
    found = _ATTRIBUTE.findall(tag[: 1 << 16])
    return {name: html.unescape(double or single or bare) for name, double, single, bare in found}


def read_wikiextractor(source: Source) -> Iterator[Work]:
    return _sections(source, _DOC_MARKER, _doc)


def read_coca(source: Source) -> Iterator[Work]:
    return _sections(source, _COCA_MARKER, _coca_text)


def _sections(
    source: Source, marker: re.Pattern[bytes], parse: Callable[[int, str], Iterator[Item]]
) -> Iterator[Item]:
    """Cut before each line at whose preceding line feed `marker` matches, and parse each part."""
    start, size = 1, 0
    held: list[bytes] = []

    def finished() -> Iterable[Item]:
        if size > source.limit:
            return [too_large(source.reading, start)]
        try:
            return parse(start, b"".join(held).decode())
        except UnicodeDecodeError:
            return [Skip(NOT_DECODED, start)]

    for block in source.blocks():
        if isinstance(block, Skip):
            yield block
            continue
        line, data = block
        cuts = [match.start() for match in marker.finditer(b"\n" + data)]
        for index, (left, right) in enumerate(itertools.pairwise([0, *cuts, len(data)])):
            if index:
                yield from finished()
                start, held, size = line, [], 0
            part = data[left:right]
            line, size = line + count_lines(part), size + len(part)
            if size <= source.limit:
                held.append(part)
    yield from finished()


def _doc(line: int, text: str) -> Iterator[Item]:
    if start := _DOC_START.match(text):
        # A document's own text may hold a bare end tag in a line, so the last one counts.
        end = max(text.rfind("</doc>"), text.rfind("</DOC>"))
        body = text[start.end() : end if end >= 0 else None].rstrip("\n")
        found = attributes(start[0])
        # WikiExtractor's text is plain, whatever it looks like. Other makers of <doc> files nest tags.
        yield Document(body if "url" in found else _INNER_TAG.sub(_blank, body), line, found)
        if end < 0:
            yield Skip("has no </doc>, so it may be cut off; what there is was read", line)
        elif text[end + len("</doc>") :].strip():
            yield Skip("is followed by text outside any <doc>", line)
    elif text.strip():
        yield Skip("is text outside any <doc>", line)


def _coca_text(line: int, text: str) -> Iterator[Item]:
    if start := _COCA_START.match(text):
        yield Document(_unmarked(text[start.end() :]), line, {"id": start[1]})
    elif text.strip():
        yield Document(_unmarked(text), line)


def _unmarked(text: str) -> str:
    return _COCA_MARKUP.sub(_blank, text.rstrip("\n"))


def _blank(mark: re.Match[str]) -> str:
    """An empty line of the mark's length, which ends a sentence and leaves offsets as they were."""
    return "\n\n".ljust(len(mark[0]))
