"""Planning a run on the driver, and refusing at once what could only fail later."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from mscspark import storage
from mscspark.corpus import annotations, archives, formats, shards
from mscspark.corpus.files import File, describe, list_files
from mscspark.corpus.items import Document, Item, Records, Skip, find_column, listed
from mscspark.corpus.reading import items
from mscspark.corpus.shards import Part, Shard
from mscspark.errors import UsageError
from mscspark.settings import Reading

_PROBED_FILES, _PROBED_ITEMS = 20, 200


@dataclass(frozen=True)
class Plan:
    shards: list[Shard]
    fingerprint: dict[str, tuple[int, int]]
    """The size and modification time of each file, the side table included."""
    files: int
    bytes: int


def plan(
    inputs: Sequence[storage.Location], reading: Reading, *, exclude: Sequence[storage.Location] = ()
) -> Plan:
    """Shards that depend only on the input and the settings. Nothing in `exclude` is read."""
    if reading.format:
        formats.named(reading.format)
    if reading.metadata and not storage.exists(reading.metadata):
        raise UsageError(f"{reading.metadata}: no such file")
    side = [describe(reading.metadata)] if reading.metadata else []
    files, root = list_files(inputs, [*exclude, *(file.location for file in side)])
    _check_columns(files, root, reading)
    _check_names(files, reading)
    planned = [
        Shard(index, parts, size, root, side[0].location if side else None)
        for index, (parts, size) in enumerate(shards.cut(files, reading))
    ]
    fingerprint = {file.location: (file.size, file.modified) for file in files + side}
    return Plan(planned, fingerprint, len(files), sum(file.size for file in files))


def format_by_name(file: File, reading: Reading) -> str | None:
    if archives.ARCHIVE_SUFFIX.search(file.location):
        return "archive"
    if reading.format:
        return formats.named(reading.format)
    return formats.by_suffix(archives.COMPRESSED_SUFFIX.sub("", file.location))


def _check_columns(files: Sequence[File], root: int, reading: Reading) -> None:
    """Refuse a text or id column that none of the first tables has. Other files may well lack it."""
    kinds = [format_by_name(file, reading) for file in files]
    tables = [file for file, kind in zip(files, kinds, strict=True) if kind in formats.TABULAR]
    probed = (tables or files)[:_PROBED_FILES]
    lacks_text = lacks_id = None
    for path, item in itertools.chain.from_iterable(_first_items(file, root, reading) for file in probed):
        if isinstance(item, Skip):
            if item.columns is not None:
                lacks_text = lacks_text or f"{path}: {item.reason}"
            continue
        names = list(item.metadata) if isinstance(item, Document) else item.metadata.column_names
        if not reading.id_column or find_column(names, [reading.id_column]) is not None:
            return
        lacks_id = lacks_id or f"{path}: has no column {reading.id_column!r} (its others: {listed(names)})"
    # A folder of texts may well hold a table that is not a corpus.
    only_tables = len(probed) == len(files) or set(kinds) <= {*formats.TABULAR, "binary"}
    if refusal := lacks_id or (lacks_text if reading.text_column or only_tables else None):
        raise UsageError(refusal)


def _first_items(file: File, root: int, reading: Reading) -> Iterator[tuple[str, Item]]:
    found = items(Part(file.location, file.problem), root, replace(reading, any_language=True))
    for origin, item in itertools.islice(found, _PROBED_ITEMS):
        yield origin.path, item
        if isinstance(item, Records) or (isinstance(item, Document) and item.cut):
            return


def _check_names(files: Sequence[File], reading: Reading) -> None:
    """Refuse a name pattern or side table that can match nothing."""
    example = files[0].location
    if reading.name_pattern:
        pattern = annotations.NamePattern(reading.name_pattern)
        if not any(pattern.values(f.location) or archives.ARCHIVE_SUFFIX.search(f.location) for f in files):
            raise UsageError(f"--name-pattern {reading.name_pattern}: matches no file, such as {example}")
    if reading.metadata:
        side = annotations.side_table(reading.metadata, reading)
        names_a_file = any(side.row_of_file(file.location) is not None for file in files)
        if not names_a_file and not _may_have_ids(files, reading):
            raise UsageError(
                f"{reading.metadata}: its column {side.key!r} names no input file, such as {example};"
                " choose the column of file names with --metadata-key"
            )


def _may_have_ids(files: Sequence[File], reading: Reading) -> bool:
    if any(format_by_name(file, reading) not in ("text", "binary") for file in files):
        return True
    firsts = (
        next(items(Part(file.location, file.problem), 0, reading), None) for file in files[:_PROBED_FILES]
    )
    return any(first and first[0].format not in ("text", None) for first in firsts)
