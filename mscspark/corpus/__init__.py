"""Files to documents: list the input, plan shards, and read each shard into batches.

On the driver:

    planned = plan(["corpus/"], reading, exclude=["out"])
    shards = position(planned.shards, mapper)

On any worker:

    for batch in read(shard, reading):
        labeller.label(batch.texts, batch.doc_ids, pieces=batch.pieces, ...)

Every file and record ends in some batch, as a text or as a row of `skipped`. Three things can be settled only
after the pass:

- A long plain text comes as several pieces, marked `cut` in `Batch.places` and perhaps in different shards.
  They share their `doc_id`, path and metadata: group them by `doc_id` and sum their words.
- `Batch.given_ids` may replace `Batch.doc_ids` if they prove unique in the whole corpus.
- Metadata columns and types differ from batch to batch: `unify` their schemas and `conform` each table.
"""

from mscspark.corpus.batches import Batch
from mscspark.corpus.metadata import conform, stack, unify
from mscspark.corpus.planning import Plan, plan
from mscspark.corpus.previews import Preview, preview
from mscspark.corpus.reading import read
from mscspark.corpus.shards import Shard, position
from mscspark.corpus.tables import Table, read_table, read_text

__all__ = [
    "Batch", "Plan", "Preview", "Shard", "Table",
    "conform", "plan", "position", "preview", "read", "read_table", "read_text", "stack", "unify",
]  # fmt: skip
