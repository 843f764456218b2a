"""The formats, and how a file's name and first lines choose among them."""

import re
from collections.abc import Callable, Iterator
from importlib import import_module

from mscspark.corpus.items import Work
from mscspark.corpus.source import Source
from mscspark.errors import InputError, UsageError

FORMATS = {
    "text": ("text", "read"),
    "jsonl": ("json", "read"),
    "json": ("json", "read"),
    "csv": ("delimited", "read"),
    "tsv": ("delimited", "read"),
    "xlsx": ("sheets", "read"),
    "parquet": ("parquet", "read"),
    "wet": ("wet", "read"),
    "wikiextractor": ("marked", "read_wikiextractor"),
    "coca": ("marked", "read_coca"),
    "conllu": ("conllu", "read"),
    "vertical": ("vertical", "read"),
    "xml": ("markup", "read_xml"),
    "html": ("markup", "read_html"),
}
"""Each format's module in `readers`, imported only when a file needs it, and its function."""
TABULAR = ("jsonl", "json", "csv", "tsv", "xlsx", "parquet")

_ALIASES = {
    "txt": "text", "ndjson": "jsonl", "jsonlines": "jsonl", "tab": "tsv", "xlsm": "xlsx", "pq": "parquet",
    "warc": "wet", "coha": "coca", "conll-u": "conllu", "vert": "vertical", "vrt": "vertical",
    "cwb": "vertical", "tei": "xml", "bnc": "xml", "htm": "html", "xhtml": "html",
}  # fmt: skip
_NOT_TEXT = """
pdf doc docx rtf odt ods odp xls ppt pptx epub mobi ps png jpg jpeg gif svg tif tiff bmp webp ico mp3 mp4
wav ogg flac avi mov exe dll so jar whl pyc npy npz pkl rds rdata sav db sqlite 7z rar crc ds_store
""".split()  # noqa: SIM905
_OPENINGS = {
    "json": r'\{\s*"(?:[^"\n]|\\")*"\s*:|\[\s*\{\s*"',
    "wet": r"WARC/\d",
    "coca": r"(?:##|@@)\d{3,}\s",
    "conllu": r"(?:#.*\n)*1(?:-\d+)?(?:\t[^\t\n]*){9}\n",
    "vertical": r"(?:<.*>\n)+(?=[^<\n])(?:(?:<.*>|[^\s<]+(?:\t.*)?|)\n){3,20}+(?<=\n)(?![^<\t\n]* )",
    "wikiextractor": r"<(?i:doc)[\s>]",
    "html": r"(?:<\?xml.*?\?>\s*)?(?s:<!--.*?-->\s*)*+<(?i:!doctype\s+html|html)[\s>]",
    "xml": r"<\?xml\s|<(?:TEI|teiCorpus|bncDoc)\b",
}
_OPENING = re.compile(r"\s*+(?:" + "|".join(f"(?P<{name}>{rule})" for name, rule in _OPENINGS.items()) + ")")


def named(name: str) -> str:
    """The format that a user means by a name."""
    found = _ALIASES.get(name.lower(), name.lower())
    if found not in FORMATS:
        raise UsageError(f"--format {name}: not a known format; choose from {', '.join(FORMATS)}")
    return found


def by_suffix(name: str) -> str | None:
    """The format that a name shows: "binary" for a kind that is not read, None if it shows nothing."""
    base = name.rpartition("/")[2].lower()
    suffix = base.rpartition(".")[2] if "." in base else ""
    if suffix in _NOT_TEXT or base.startswith(("._", "~$")):
        return "binary"
    found = _ALIASES.get(suffix, suffix)
    return found if found in FORMATS else None


def identify(source: Source) -> str:
    if source.reading.format:
        return named(source.reading.format)
    found = by_suffix(source.name)
    if found == "binary" or source.head.startswith((b"%PDF-", b"{\\rtf")):
        raise InputError(source.name, "is a binary file or of a kind that is not read; save it as text")
    if found not in (None, "text") and not source.head:
        raise InputError(source.name, "is empty")
    if found not in (None, "text", "xml"):
        return found or "text"
    if source.head.startswith(b"PAR1\x15"):
        return "parquet"
    # Corpora of every kind are handed out as .txt, and verticals and rootless <doc> files as .xml.
    marked = source.utf8.peek(256).lstrip()[:1] in b"{[<#@W1"
    match = _OPENING.match(source.opening(16384)) if marked else None
    opening = match.lastgroup if match else None
    if found == "xml":
        return "vertical" if opening == "vertical" else "wikiextractor" if _is_wiki(source) else "xml"
    return opening or "text"


def _is_wiki(source: Source) -> bool:
    return re.match(r'\s*<doc id="[^"]*" url="', source.opening(200)) is not None


def reader(name: str) -> Callable[[Source], Iterator[Work]]:
    module, function = FORMATS[name]
    return getattr(import_module(f"mscspark.corpus.readers.{module}"), function)  # type: ignore[no-any-return]
