"""TEI, BNC and other XML, and HTML: the text that a reader of the page would see."""

import html.entities
import itertools
import re
from collections.abc import Iterator
from typing import Any

from lxml import etree

from mscspark.corpus.items import NOT_DECODED, Document, Skip, Work, too_large
from mscspark.corpus.source import Source
from mscspark.corpus.streams import HEAD_BYTES
from mscspark.errors import InputError

Element = Any

_PARAGRAPH, _JOIN = "\u2029", "\ufdd0"
_STEP = 1 << 16
# The parser stops where the root ends, and each stray end tag ends an element. So a file is read within
# elements of our own, which also lets it have several roots.
_OUTER, _OUTER_DEPTH = "the-file", 30
_PROLOG = re.compile(rb"(?s)(?:\s+|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^\[>]*(?:\[.*?\]\s*)?>)*+")
_CDATA = b"<![CDATA["
_CDATA_OR_COMMENT = re.compile(rb"(?s)(<!\[CDATA\[.*?(?:\]\]>|\Z)|<!--.*?(?:-->|\Z))")
_OPENER = re.compile(rb"[&<]|(?<!\])\]")
"""What may start something that a chunk's end must not part."""


def _any_namespace(names: str) -> list[str]:
    return ["{*}" + name for name in names.split()]


_DOCUMENTS = _any_namespace("TEI TEI.2 bncDoc doc")
_HEADERS = _any_namespace("teiHeader header script style")
_TEI_NOT_TEXT = _any_namespace("facsimile sourceDoc standOff fw del desc figDesc rdg")
_TEI_ROOTS = ("TEI", "TEI.2", "teiCorpus", "bncDoc")
_INLINE = """
a abbr add am anchor app b bold choice corr damage date distinct em emph ex expan foreign forename g gloss
i ital italic lem measure mentioned name num orgName orig persName phr placeName ptr q quote ref reg rs said
seg sic soCalled span strong sub subst sup supplied surname term time unclear xref
""".split()
_PARAGRAPHS = ("p", "s", "u", "note", "item", "head", "speaker", "label", "cell", "div")
_SPACES = frozenset("lb pb cb milestone space l pause vocal event shift align trunc br".split())
_HEADER_FIELDS = {
    "title": ["{*}fileDesc/{*}titleStmt/{*}title"],
    "author": ["{*}fileDesc/{*}titleStmt/{*}author", ".//{*}sourceDesc//{*}author"],
    "date": [".//{*}creation//{*}date", ".//{*}creation", ".//{*}sourceDesc//{*}date", ".//{*}date"],
    "genre": [".//{*}classCode"],
}

_HTML_NOT_TEXT = ("head", "script", "style", "noscript", "template", "svg", "iframe", "select", "rt")
_HTML_BLOCKS = """
address article aside blockquote button caption dd details div dl dt fieldset figcaption figure footer form
h1 h2 h3 h4 h5 h6 header hr li main nav ol p pre section summary table td th tr ul
""".split()


def read_xml(source: Source) -> Iterator[Work]:
    named = source.reading.document_tag
    parser = etree.XMLPullParser(
        ("start", "end"), tag=[_OUTER, *(_any_namespace(named) if named else _DOCUMENTS)], encoding="utf-8",
        recover=True, huge_tree=True, remove_comments=True, remove_pis=True, collect_ids=False,
        resolve_entities=False, load_dtd=False, no_network=True,
    )  # fmt: skip
    opened: list[Element] = []
    root, found, held = None, 0, 0
    for chunk in _chunks(source):
        parser.feed(chunk)
        if (held := held + len(chunk)) > source.limit:
            raise InputError(source.name, too_large(source.reading).reason + ", or give --document-tag")
        for event, element in parser.read_events():
            if element.tag == _OUTER:
                if event == "end" and element.getparent() is None:
                    yield Skip(f"has {_OUTER_DEPTH} end tags too many; nothing after them could be read")
            elif event == "start":
                opened.append(element)
            elif opened.pop() is element and not opened:
                root, found, held = _root(element) if root is None else root, found + 1, 0
                yield from _documents(element, root, found)
    outer = parser.close()
    if outer is None or (root := _root(outer)) is None:
        raise InputError(source.name, "is not XML")
    for cut_off in opened[:1]:
        found += 1
        yield from _documents(cut_off, root, found)
    if not named:
        etree.strip_tags(outer, _OUTER)
        alone = len(outer) == 1 and not f"{outer.text or ''}{outer[0].tail or ''}".strip()
        rest = _documents(outer[0] if alone else outer, root, found + 1)
        yield from (item for item in rest if not found or isinstance(item, Skip) or item.text)
    elif not found:
        yield Skip(f"has no <{named}> element")
    yield from _errors(parser.feed_error_log)


def _chunks(source: Source) -> Iterator[bytes]:
    """The file, with HTML's named characters as numbers.

    Many files use those without declaring them, and after any error the parser drops even `&apos;`.
    """
    prolog = _PROLOG.match(source.utf8.peek(HEAD_BYTES))
    data, _ = _numbered(source.utf8.read(prolog.end() if prolog else 0), False)
    yield data + f"<{_OUTER}>".encode() * _OUTER_DEPTH
    in_cdata = False
    while data := source.utf8.peek(_STEP):
        unfinished = _OPENER.search(data, _STEP - 40)
        data, in_cdata = _numbered(source.utf8.read(unfinished.start() if unfinished else _STEP), in_cdata)
        yield data


def _numbered(data: bytes, in_cdata: bool) -> tuple[bytes, bool]:
    """The data with its entities replaced, but not in CDATA, and whether it ends in CDATA."""

    def numbers(entity: re.Match[bytes]) -> bytes:
        characters = html.entities.html5.get(entity[1].decode(), "")
        return b"".join(b"&#%d;" % ord(each) for each in characters) or entity[0]

    parts = _CDATA_OR_COMMENT.split(_CDATA * in_cdata + data)
    parts[::2] = [re.sub(rb"&(\w{2,32};)", numbers, part) for part in parts[::2]]
    goes_on = len(parts) > 1 and parts[-2].startswith(_CDATA) and not parts[-2].endswith(b"]]>")
    return b"".join(parts)[len(_CDATA) * in_cdata :], goes_on


def _errors(log: Any) -> Iterator[Skip]:
    lines: dict[int, str] = {}
    for error in log.filter_from_level(etree.ErrorLevels.FATAL):
        why = error.message.strip().splitlines()[0]
        if _OUTER not in why:
            lines.setdefault(error.line, why)
        elif error.type == etree.ErrorTypes.ERR_TAG_NAME_MISMATCH:
            lines.setdefault(error.line, "an end tag too many")
    for line, why in lines.items():
        yield Skip(f"is not well-formed XML ({why}); the text round it was read", line)


def _root(element: Element) -> Element:
    """The file's own first element."""
    return next((each for each in element.getroottree().iter(etree.Element) if each.tag != _OUTER), None)


def _documents(element: Element, root: Element, number: int) -> Iterator[Document | Skip]:
    """The element as a document, and what was left out of it. The element is emptied."""
    line, metadata = element.sourceline, _xml_metadata(element)
    unread = _replace_entities(element)
    text = _xml_text(element, is_tei=_name(root.tag) in _TEI_ROOTS or "tei-c.org" in root.tag + element.tag)
    if element is root:
        yield Document(text, None, metadata)
    else:
        yield Document(text, line, metadata, number=number)
    if unread:
        yield Skip(
            f"uses the entity &{unread[0]};, which is outside the file or nested; it was left out", line
        )
    element.clear(keep_tail=True)


def _name(tag: str) -> str:
    return tag.rpartition("}")[2]


def _xml_metadata(element: Element) -> dict[str, str]:
    """Attributes and header fields, from the outermost element inwards, so that the nearest wins."""
    found: dict[str, str] = {}
    around = itertools.takewhile(lambda each: each.tag != _OUTER, element.iterancestors())
    for each in [*reversed(list(around)), element]:
        # A header comes first. To search on would pass every earlier document of the file.
        headers = [child for child in itertools.islice(each, 3) if _name(str(child.tag)) == "teiHeader"]
        for name, paths in _HEADER_FIELDS.items() if headers else ():
            fields = (field for path in paths for field in headers[0].iterfind(path))
            values = (
                f.get("when") or f.get("date") or " ".join("".join(f.itertext()).split()) for f in fields
            )
            if value := next(filter(None, values), None):
                found[name] = value
        for name, value in each.items():
            name = f"{_name(each.tag)}_id" if _name(name) == "id" and each is not element else _name(name)
            found |= {name: value} if "chemaLocation" not in name else {}
    for body in element.iterchildren(_any_namespace("text wtext stext")):
        found = {_name(name): value for name, value in body.items()} | found
    return found


def _replace_entities(element: Element) -> list[str]:
    """Put in the entities that the file declares as plain text, and return the names of the rest."""
    unread = []
    declared = None
    for entity in list(element.iter(etree.Entity)):
        if declared is None:
            dtd = element.getroottree().docinfo.internalDTD
            declared = {e.name: e.content or "&" for e in dtd.iterentities()} if dtd is not None else {}
        value = declared.get(entity.name, "&")
        if len(value) > 1000 or "&" in value or "<" in value:
            unread.append(entity.name)
            value = " "
        entity.tail = value + (entity.tail or "")
    etree.strip_elements(element, etree.Entity, with_tail=False)
    return unread


def _xml_text(element: Element, is_tei: bool) -> str:
    etree.strip_elements(element, *_HEADERS, *_TEI_NOT_TEXT * is_tei, with_tail=False)
    for choice in list(element.iter("{*}choice")):
        readings = sorted(choice, key=lambda reading: _name(reading.tag) not in ("reg", "corr", "expan"))
        choice[:] = readings[:1]
        choice.text = None
        for reading in choice:
            reading.tail = None
    # The commonest elements of tagged corpora go first, and at once, so that no loop meets them.
    _space_tokens(element)
    etree.strip_tags(element, "{*}w", "{*}c", "{*}pc", "{*}mw", "{*}hi")
    for inner in list(element.iterdescendants()):
        _mark(inner, element)
    return _laid_out(element)


def _space_tokens(element: Element) -> None:
    """Part tagged words that have no space between them anywhere, as some taggers write them."""
    sample = list(itertools.islice(element.iter("{*}w"), 50))
    if sample and not any(char.isspace() for w in sample for char in (w.text or "") + (w.tail or "")):
        for word in element.iter("{*}w"):
            word.text = " " + (word.text or "")


def _mark(inner: Element, document: Element) -> None:
    name = _name(inner.tag)
    if name == "note":
        # A note interrupts the sentence that it hangs on, so it goes to the end.
        _detach(inner)
        document.append(inner)
    if inner.get("break") == "no" or inner.get("ref", "").startswith("char:EOL"):
        inner.text = _JOIN
    elif name in _SPACES:
        inner.text = " " + (inner.text or "")
    elif name == "gap":
        inner.text = "•" if "letter" in inner.get("extent", "") else " "
    elif name not in _INLINE and not _is_within_line(inner):
        _surround(inner, _PARAGRAPH)


def _is_within_line(inner: Element) -> bool:
    """Whether an element of a kind that we do not know has running text after it."""
    return _name(inner.tag) not in _PARAGRAPHS and bool((inner.tail or "").strip())


def _detach(element: Element) -> None:
    previous, parent, tail = element.getprevious(), element.getparent(), element.tail or ""
    if previous is None:
        parent.text = (parent.text or "") + tail
    else:
        previous.tail = (previous.tail or "") + tail
    element.tail = None


def _surround(element: Element, mark: str) -> None:
    element.text, element.tail = mark + (element.text or ""), mark + (element.tail or "")


def _laid_out(element: Element) -> str:
    """The element's text, with single spaces within paragraphs and an empty line between them."""
    text = etree.tostring(element, method="text", encoding="unicode", with_tail=False)
    if _JOIN in text:
        text = "".join(part.strip(" \t\n").removesuffix("-") for part in text.split(_JOIN))
    return "\n\n".join(filter(None, (" ".join(paragraph.split()) for paragraph in text.split(_PARAGRAPH))))


def read_html(source: Source) -> Iterator[Work]:
    data = source.utf8.read(source.limit + 1)
    if len(data) > source.limit:
        yield too_large(source.reading)
        return
    try:
        # Browsers read on past a stray end of the page, and the parser would not.
        markup = re.sub(r"(?i)</(?:body|html)\s*>|[\x00-\x08\x0b\x0c\x0e-\x1f]", " ", data.decode())
    except UnicodeDecodeError:
        yield Skip(NOT_DECODED)
        return
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    root = etree.fromstring(markup.encode(), parser) if markup.strip() else None
    if root is None:
        yield Document("")
        return
    metadata = {"title": " ".join(root.findtext("head/title", "").split()), "language": root.get("lang")}
    metadata |= {
        name: meta.get("content")
        for meta in root.iter("meta")
        if (name := meta.get("name", "").lower()) in ("author", "date")
    }
    etree.strip_elements(root, *_HTML_NOT_TEXT, with_tail=False)
    for element in root.iter("br", *_HTML_BLOCKS):
        _surround(element, " " if element.tag == "br" else _PARAGRAPH)
    yield Document(_laid_out(root), None, {name: value for name, value in metadata.items() if value})
    yield from _errors(parser.error_log)
