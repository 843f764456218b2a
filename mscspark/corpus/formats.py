"""The formats, and how a file's name and first lines choose among them."""

import re
from collections.abc import Callable, Iterator
from importlib import import_module

from mscspark.corpus.items import SYSTEM_FILE, Work
from mscspark.corpus.source import Source
from mscspark.corpus.streams import HEAD_BYTES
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
SLOW = ("xlsx", "conllu", "vertical", "xml", "html")
"""Formats that take about as long to read as to label."""

_ALIASES = {
    "txt": "text", "ndjson": "jsonl", "jsonlines": "jsonl", "tab": "tsv", "xlsm": "xlsx", "pq": "parquet",
    "warc": "wet", "coha": "coca", "conll-u": "conllu", "vert": "vertical", "vrt": "vertical",
    "cwb": "vertical", "tei": "xml", "bnc": "xml", "htm": "html", "xhtml": "html",
}  # fmt: skip
_NOT_TEXT = """
pdf doc docx rtf odt ods odp xls ppt pptx epub mobi ps png jpg jpeg gif svg tif tiff bmp webp ico mp3 mp4
wav ogg flac avi mov exe dll so jar whl pyc npy npz pkl rds rdata sav db sqlite 7z rar crc
""".split()
_SYSTEM_NAME = re.compile(r"(?i)\._.*|~\$.*|\.ds_store|thumbs\.db|desktop\.ini")
_OPENINGS = {
    "json": r'\{\s*"(?:[^"\n]|\\")*"\s*:|\[\s*\{\s*"',
    "coca": r"(?:##|@@)\d{3,}\s",
    "conllu": r"(?:#.*\n)*1(?:-\d+)?(?:\t[^\t\n]*){9}\n",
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
    if suffix in _NOT_TEXT or _SYSTEM_NAME.fullmatch(base):
        return "binary"
    found = _ALIASES.get(suffix, suffix)
    return found if found in FORMATS else None


def identify(source: Source) -> str:
    if _SYSTEM_NAME.fullmatch(source.name.rpartition("/")[2]):
        raise InputError(source.name, SYSTEM_FILE)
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
    if source.head.startswith((b"WARC/1.", b"WARC/0.")):
        return "wet"
    # Corpora of every kind are handed out as .txt, and verticals and rootless <doc> files as .xml.
    shown = _by_content(source)
    if found == "xml" and shown != "vertical":
        return "wikiextractor" if re.match(r'\s*<doc id="[^"]*" url="', source.opening(200)) else "xml"
    return shown


def _by_content(source: Source) -> str:
    head = source.utf8.peek(HEAD_BYTES)
    if head[:256].lstrip()[:1] in b"{[<#@1":
        opening = source.opening(16384)
        if _is_vertical(opening):
            return "vertical"
        if match := _OPENING.match(opening):
            return str(match.lastgroup)
    # A file that was split by size, or damaged, starts in the middle of a record.
    if b'\n{"' in head:
        lines = [line for line in head.splitlines()[1:50] if line.strip()]
        if sum(line.startswith(b'{"') for line in lines) > 0.8 * len(lines):
            return "json"
    return "wikiextractor" if b'\n<doc id="' in head and b"\n</doc>" in head else "text"


def _is_vertical(opening: str) -> bool:
    """Whether the lines are tags and single tokens, with the columns or structures of a corpus."""
    if not opening.lstrip().startswith("<") or not re.search(r"\S\t|\n<(?:s|p|text)[ >]", "\n" + opening):
        return False
    lines = [line.strip() for line in opening.splitlines()[:100] if line.strip()]
    others = [line for line in lines if not re.fullmatch("<[^<]*>", line)]
    tokens = sum(bool(re.fullmatch(r"(?:[^\s<]+|<)(?:\t.*)?", line)) for line in others)
    return tokens > 0.9 * len(others)


def reader(name: str) -> Callable[[Source], Iterator[Work]]:
    module, function = FORMATS[name]
    return getattr(import_module(f"mscspark.corpus.readers.{module}"), function)  # type: ignore[no-any-return]
