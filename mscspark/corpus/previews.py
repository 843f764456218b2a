"""What a run would read, shown before it starts."""

import itertools
from collections import Counter
from dataclasses import dataclass
from typing import Any

from mscspark.corpus.batches import Batch, Batcher, Origin
from mscspark.corpus.files import File
from mscspark.corpus.items import find_column, id_columns
from mscspark.corpus.planning import Plan, format_by_name
from mscspark.corpus.reading import items
from mscspark.corpus.shards import Part
from mscspark.schema import CLASH_PREFIX
from mscspark.settings import Reading

_OPENED_FILES, _TRIED_ITEMS = 10, 1000


@dataclass(frozen=True)
class Preview:
    files: int
    bytes: int
    shards: int
    formats: dict[str, int]
    """The number of files of each format, going by name for all but the sample."""
    sample: list[tuple[str, str]]
    """The first few files, from the folder that holds the input, and their formats."""
    skipped: list[tuple[str, int | None, str]]
    """The first rows of `skipped` that were met on the way."""
    text_column: str | None = None
    """This and the rest describe the first document, if the sample holds one."""
    id_column: str | None = None
    metadata: dict[str, Any] | None = None
    doc_id: str | None = None
    text: str | None = None


def preview(plan: Plan, reading: Reading) -> Preview:
    files = {part.location: part.problem for shard in plan.shards for part in shard.parts}
    named = {location: format_by_name(File(location), reading) or "by content" for location in files}
    kinds = {location: "skipped" if kind == "binary" else kind for location, kind in named.items()}
    sample, skipped = [], []
    first: dict[str, Any] = {}
    for location, problem in itertools.islice(files.items(), _OPENED_FILES):
        origin, batch = _first_batch(Part(location, problem), plan, reading)
        kinds[location] = (origin and origin.format) or ("skipped" if batch.skipped else kinds[location])
        name = location[plan.shards[0].root :] or location
        sample.append((name.encode(errors="backslashreplace").decode(), kinds[location]))
        skipped += [(row["path"], row["record"], row["reason"]) for row in batch.skipped[:10].to_pylist()]
        if origin and len(batch.texts) and not first:
            first = _describe(origin, batch, reading)
    return Preview(
        plan.files, plan.bytes, len(plan.shards), Counter(kinds.values()), sample, skipped[:10], **first
    )


def _first_batch(part: Part, plan: Plan, reading: Reading) -> tuple[Origin | None, Batch]:
    batcher = Batcher(reading, plan.shards[0].side_table, trees=False)
    first = None
    for origin, item in itertools.islice(items(part, plan.shards[0].root, reading), _TRIED_ITEMS):
        first = first if first and first.format else origin
        batcher.add(origin, item)
        if batcher.is_full:
            break
    return first, batcher.flush()


def _describe(origin: Origin, batch: Batch, reading: Reading) -> dict[str, Any]:
    names = [name.removeprefix(CLASH_PREFIX) for name in batch.metadata.column_names]
    given, at = batch.given_ids[0].as_py(), find_column(names, id_columns(reading))
    return {
        "text_column": origin.text_column,
        "id_column": None if at is None or given is None else names[at],
        "metadata": {name: batch.metadata[name][0].as_py() for name in batch.metadata.column_names},
        "doc_id": given or batch.doc_ids[0].as_py(),
        "text": batch.texts[0].as_py(),
    }
