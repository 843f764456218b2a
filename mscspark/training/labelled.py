"""Read labelled items: tables with offsets or [[marks]], concordances, sheets, and EPOS_E's tab format."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import PurePath
from typing import Any

import pyarrow as pa
from pyarrow import fs

from mscspark import storage
from mscspark.clauses import CENTRAL_MODALS
from mscspark.corpus import Table, read_table, read_text
from mscspark.errors import InputError
from mscspark.training.items import NOT_A_MODAL, Item

_COLUMNS = ("text", "sentence", "start", "end", "sense", "fine_sense", "modal", "doc_id", "genre")
_LINE = ("left", "form", "right")
_SHEET_COLUMNS = (*_LINE, "reader_sense", "modal", "model_sense", "stratum_size")
_PUBLIC_SENSES = {"ep": "epistemic", "de": "deontic", "dy": "dynamic", "other": NOT_A_MODAL}

_TABLE_NAME = re.compile(r"\.(csv|jsonl?|ndjson|xlsx|parquet)(\.\w+)?$", re.IGNORECASE)
_HEADER = re.compile(r'(?:^|[\t,;{]) *"?(?:reader_)?sense"? *(?:[\t,;:]|$)', re.IGNORECASE)
_MARK = re.compile(r"\[\[([^\[\]]+)\]\]")
_FORMULA_GUARD = re.compile(r"^'(?=['\s]*[=+\-@])")
_CLITIC = re.compile(r"(?:n\W?t|t|ve)\b|\W|$", re.IGNORECASE)


def read_items(paths: Iterable[storage.Location]) -> list[Item]:
    """The items of files and folders, in order. A bad row is an `InputError` that names its line."""
    items = []
    for path in map(str, paths):
        found = [item for file in _files(path) for item in _read(file)]
        if not found:
            raise InputError(path, "holds no labelled items")
        items += found
    return _spelled_alike(items)


def read_sheet(path: storage.Location) -> pa.Table:
    """The filled-in rows of a sheet from `sample`, with their `line`."""
    items = _spelled_alike(_sheet_items(str(path), _table(path)))
    return pa.table(
        {
            "modal": [item.modal or "" for item in items],
            "model_sense": [_cell(item.columns, "model_sense") for item in items],
            "reader_sense": [item.sense for item in items],
            "stratum_size": [item.columns["stratum_size"] for item in items],
            "line": [item.line for item in items],
        }
    )


def _files(path: str) -> Iterator[str]:
    system, inner = storage.locate(path)
    kind = system.get_file_info(inner).type
    if kind == fs.FileType.NotFound:
        raise InputError(path, "no such file or folder")
    if kind != fs.FileType.Directory:
        yield path
        return
    for entry in storage.entries(path):
        # Editors and spreadsheets leave hidden and lock files beside the ones that they open.
        if not entry.base_name.lower().startswith((".", "~$", "readme", "licen")):
            yield from _files(f"{path.rstrip('/')}/{entry.base_name}")


def _read(path: str) -> list[Item]:
    if not _TABLE_NAME.search(path):
        numbered = enumerate(read_text(path).split("\n"), 1)
        lines = [(number, line.rstrip()) for number, line in numbered if line.strip()]
        if not any(_HEADER.search(line) and not _is_tabbed(line) for _, line in lines[:10]):
            return _tab_items(path, lines)
    table = _table(path)
    checked = "reader_sense" in table.columns
    if checked and {"model_sense", "stratum_size"} & {*table.columns}:
        return _sheet_items(path, table)
    lined = "form" in table.columns and "text" not in table.columns
    wanted = [*(_LINE if lined else ["text"]), "reader_sense" if checked else "sense"]
    _require(path, table, wanted, "name the columns text and sense, and mark each modal as [[must]]")
    rows = _checked_rows(path, table) if checked else table.rows
    return [(_line_item if lined else _text_item)(path, line, row) for line, row in rows]


def _table(path: storage.Location) -> Table:
    """The table with its names in lower case, "Fine sense" as `fine_sense` and `sentence` as `text`."""
    known = (*_COLUMNS, *_SHEET_COLUMNS)
    table = read_table(path, expect=known)
    changed: dict[str, str] = {}
    for name in table.columns:
        plain = re.sub(r"[ -]", "_", name.lower())
        new = "text" if plain == "sentence" else plain if plain in known else name.lower()
        if new not in (*table.columns, *changed.values()):
            changed[name] = new
    if not changed:
        return table
    rows = [(line, {changed.get(name, name): cell for name, cell in row.items()}) for line, row in table.rows]
    return Table([changed.get(name, name) for name in table.columns], rows)


def _require(path: str, table: Table, columns: Iterable[str], cure: str) -> None:
    if table.rows and (missing := [name for name in columns if name not in table.columns]):
        raise InputError(path, f"has no column {missing[0]!r}, only {', '.join(table.columns[:20])}: {cure}")


def _cell(row: Mapping[str, Any], name: str) -> str:
    """A cell as trimmed text. Several labels in a list are one sense, whatever their order."""
    value = row.get(name)
    if isinstance(value, list):
        return "+".join(sorted(str(part).strip() for part in value))
    return "" if value is None else " ".join(str(value).split())


def _whole_number(item: Item, name: str) -> int:
    cell = _cell(item.columns, name)
    # Spreadsheets show 1200 as 1,200 or 1.200, and data frames save 12 as 12.0.
    grouped = re.fullmatch(r"[1-9]\d{0,2}(?:[,.' ]\d{3})+", cell)
    if not (match := re.fullmatch(r"(\d{1,15})(?:[.,]0+)?", re.sub(r"\D", "", cell) if grouped else cell)):
        raise item.error(f"{name} must be a whole number from 0, not {cell[:40]!r}")
    return int(match[1])


def _item(path: str, line: int, text: object, row: Mapping[str, Any]) -> Item:
    sense, fine, modal = (_cell(row, name) for name in ("sense", "fine_sense", "modal"))
    if not isinstance(text, str) or not text.strip():
        raise InputError(path, "has no text", line)
    if not sense:
        raise InputError(path, "has no sense", line)
    return Item(path, line, text, sense, fine or None, modal=modal.lower() or None, turn=None, columns=row)


def _line_item(path: str, line: int, row: Mapping[str, Any]) -> Item:
    """A line of a concordance. Its `start` is an offset into the document, and of no use here."""
    left, form, right = (_FORMULA_GUARD.sub("", str(row.get(name) or "")) for name in _LINE)
    # Spreadsheets drop the spaces at the ends of some cells.
    left += " " * (left[-1:].isalnum() and form[:1].isalnum())
    joined = _CLITIC.match(right) or (form + right).lower().startswith("cannot")
    item = _item(path, line, left + form + " " * (not joined) + right, row)
    return replace(item, span=(len(left), len(left) + len(form)))


def _text_item(path: str, line: int, row: Mapping[str, Any]) -> Item:
    item = _item(path, line, row.get("text"), row)
    if not _cell(row, "start"):
        return _unmarked(item)
    start = _whole_number(item, "start")
    end = _whole_number(item, "end") if _cell(row, "end") else start + 1
    if not start < end <= (length := len(item.text)):
        raise item.error(f"start {start} and end {end} are no span of its text of {length} characters")
    return replace(item, span=(start, end))


def _unmarked(item: Item) -> Item:
    """The item with the [[marked]] word, if there is one, as its span."""
    marks = list(_MARK.finditer(item.text))
    if len(marks) > 1:
        raise item.error("has more than one [[mark]]; give each modal a row of its own")
    if not marks:
        return item
    start, end = marks[0].span()
    return replace(item, text=item.text[:start] + marks[0][1] + item.text[end:], span=(start, end - 4))


def _is_tabbed(line: str) -> bool:
    """Whether a line is a sentence and a label, and so no header, though it may hold the word "sense"."""
    return bool(_MARK.search(line)) or re.split(r"[\t,]", line)[-1] in _PUBLIC_SENSES


def _tab_items(path: str, lines: list[tuple[int, str]]) -> list[Item]:
    """The modal is the file name's, as in `blog__can.txt`. A repeated line means the next one in it."""
    name = PurePath(path).name
    modals = [word for word in re.split(r"[^a-z]+", name.lower()) if word in CENTRAL_MODALS]
    modal = modals[0] if len(modals) == 1 else None
    columns = {"genre": name.partition("__")[0]} if "__" in name else {}
    items, turns = [], Counter[str]()
    for line, content in lines:
        text, *fields = (_unquoted(cell).strip() for cell in content.split("\t"))
        if not fields or not text or _MARK.search(fields[-1]):
            raise InputError(path, "expected a sentence, a tab and a sense", line)
        item = Item(path, line, text, fields[-1], modal=modal, turn=turns[text], columns=columns)
        turns[text] += 1
        items.append(_indexed(item, fields[0]) if len(fields) > 1 else _unmarked(item))
    if all(item.sense.lower() in _PUBLIC_SENSES for item in items):
        return [replace(item, sense=_PUBLIC_SENSES[item.sense.lower()], public=True) for item in items]
    return items


def _unquoted(cell: str) -> str:
    """Spreadsheets quote some cells. In tokenised text, a quotation mark has a space after it."""
    return cell[1:-1].replace('""', '"') if re.fullmatch(r'"(?! )(?:[^"]|"")+"', cell) else cell


def _indexed(item: Item, index: str) -> Item:
    """The `shall` files give the modal's token index, and end in a list of features and the label."""
    if not index.isdecimal():
        raise item.error("expected a sentence, a tab and a sense, but there are more tabs")
    spans = [token.span() for token in re.finditer(r"\S+", item.text)][int(index) :][:1]
    span = next((span for span in spans if item.text[slice(*span)].lower() == item.modal), None)
    return replace(item, sense=item.sense.rpartition(",")[2].strip(), span=span)


def _checked_rows(path: str, table: Table) -> list[tuple[int, dict[str, Any]]]:
    """The rows that a reader has filled in, with the reader's sense in place of the model's."""
    filled = [(line, row) for line, row in table.rows if _cell(row, "reader_sense")]
    if not filled:
        raise InputError(path, "has no reader_sense filled in")
    return [(line, row | {"sense": row["reader_sense"], "fine_sense": None}) for line, row in filled]


def _sheet_items(path: str, table: Table) -> list[Item]:
    """Each row stands for an equal part of its stratum."""
    _require(path, table, _SHEET_COLUMNS, "keep the columns that `mscspark sample` wrote")
    lines = _once_each([_line_item(path, line, row) for line, row in _checked_rows(path, table)])
    strata = [(item.modal, _cell(item.columns, "model_sense").lower()) for item in lines]
    filled, items = Counter(strata), []
    for item, stratum in zip(lines, strata, strict=True):
        if not (size := _whole_number(item, "stratum_size")):
            raise item.error("stratum_size must be at least 1")
        items.append(
            replace(item, weight=size / filled[stratum], columns={**item.columns, "stratum_size": size})
        )
    return items


def _once_each(items: list[Item]) -> list[Item]:
    """Two sheets pasted together share lines of their small strata, and a repeat is no further evidence."""
    first: dict[object, Item] = {}
    for item in items:
        place = item.value("doc_id"), item.value("start"), item.text
        other = first.setdefault(place if all(place) else item, item)
        if other.sense.casefold() != item.sense.casefold():
            raise item.error(f"repeats line {other.line} with another sense; keep one of the two")
    return list(first.values())


def _spelled_alike(items: list[Item]) -> list[Item]:
    """Senses that differ only in case, width or a full stop get their commonest spelling."""
    counts = Counter(sense for item in items for sense in (item.sense, item.fine_sense) if sense)
    usual = {NOT_A_MODAL: NOT_A_MODAL}
    spelling: dict[str | None, Any] = {None: None}
    for sense, _ in counts.most_common():
        plain = unicodedata.normalize("NFKC", sense).rstrip(".") or sense
        spelling[sense] = usual.setdefault(plain.casefold(), plain)
    if all(old == new for old, new in spelling.items()):
        return items
    return [replace(item, sense=spelling[item.sense], fine_sense=spelling[item.fine_sense]) for item in items]
