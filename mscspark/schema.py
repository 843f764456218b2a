"""The Arrow schema of each table that `label` writes."""

from collections.abc import Iterable

import pyarrow as pa

FORMAT_VERSION = 1
"""The version of an output folder, recorded in its `run.json`."""

CLASH_PREFIX = "meta_"
"""Goes before a metadata column that is named like one of ours."""
PROBABILITY_PREFIX = "p_"

OCCURRENCES = pa.schema(
    [
        ("doc_id", pa.string()),
        ("start", pa.int64()),
        ("end", pa.int64()),
        ("form", pa.string()),
        ("modal", pa.string()),
        ("sense", pa.string()),
        ("fine_sense", pa.string()),
        ("confidence", pa.float32()),
        ("fca_sense", pa.string()),
        ("fca_rule", pa.string()),
        ("subject", pa.string()),
        ("subject_start", pa.int64()),
        ("verb", pa.string()),
        ("verb_start", pa.int64()),
        ("negated", pa.bool_()),
        ("voice", pa.string()),
        ("aspect", pa.string()),
        ("time", pa.string()),
        ("mood", pa.string()),
        ("person", pa.int32()),
        ("animate", pa.bool_()),
        ("left", pa.string()),
        ("right", pa.string()),
    ]
)
"""The columns that every bundle gives; `occurrences` adds the bundle's own."""

DOCUMENTS = pa.schema([("doc_id", pa.string()), ("path", pa.string()), ("words", pa.int64())])
"""The input's metadata columns follow these."""

WORD_COUNTS = pa.schema(
    [
        ("word", pa.string()),
        ("count", pa.int64()),
        ("subject_lemma", pa.string()),
        ("verb_lemma", pa.string()),
    ]
)

ASSOCIATIONS = pa.schema(
    [
        ("modal", pa.string()),
        ("sense", pa.string()),
        ("role", pa.string()),
        ("word", pa.string()),
        ("count", pa.int64()),
        ("modal_count", pa.int64()),
        ("word_count", pa.int64()),
        ("total", pa.int64()),
        ("mi", pa.float64()),
    ]
)

SKIPPED = pa.schema([("path", pa.string()), ("record", pa.int64()), ("reason", pa.string())])

PIECES = pa.schema([("offset", pa.int64()), ("own_from", pa.int64()), ("own_to", pa.int64())])
"""Where a text sits in a document that was cut.

`offset` counts the document's code points before the text. The text answers for the tokens that start in
its UTF-8 bytes [`own_from`, `own_to`); the rest is margin, read as context only.
"""

MARGIN_BYTES = 4096
"""The margin on each side of a piece that makes its rows independent of where the cut fell."""

TREE = pa.list_(
    pa.struct(
        [
            ("start", pa.int64()),
            ("end", pa.int64()),
            ("upos", pa.string()),
            ("tag", pa.string()),
            ("head", pa.int32()),
            ("relation", pa.string()),
        ]
    )
)
"""A text's parse. Offsets are code points; `head` indexes the same list, and is -1 for a root."""


def occurrences(senses: Iterable[str]) -> pa.Schema:
    """`OCCURRENCES` and one probability column for each coarse sense of a bundle."""
    return pa.schema([*OCCURRENCES, *(pa.field(PROBABILITY_PREFIX + s, pa.float32()) for s in senses)])
