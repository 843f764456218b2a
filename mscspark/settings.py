"""Each setting of `label`, declared once with its type, default and help."""

from dataclasses import dataclass, field
from typing import Any


def _setting(default: Any, description: str) -> Any:
    return field(default=default, metadata={"help": description})


@dataclass(frozen=True)
class Reading:
    """How files become documents."""

    format: str | None = _setting(None, "Read every file as this format, whatever its name.")
    text_column: str | None = _setting(None, "The column, or dotted JSON field, that holds the text.")
    id_column: str | None = _setting(None, "The column that names each document. Default: id, if present.")
    metadata: str | None = _setting(None, "A side table with one row of metadata for each file or document.")
    metadata_key: str | None = _setting(None, "The side table's column of file names or document ids.")
    name_pattern: str | None = _setting(None, "Metadata in file and folder names, as w_{genre}_{year}.txt.")
    document_tag: str | None = _setting(None, "The XML or vertical element that holds one document.")
    encoding: str | None = _setting(None, "The files' encoding, if not UTF-8, UTF-16 or Windows-1252.")
    any_language: bool = _setting(False, "Label documents that do not look like English too.")
    max_record_mb: int = _setting(256, "Skip a record larger than this.")
    shard_mb: float | None = _setting(None, "Text in one task. Default: chosen from the size of the input.")


@dataclass(frozen=True)
class Labelling:
    """How documents become occurrences."""

    model: str | None = _setting(
        None, "A bundle folder from `train`, or `accurate`. Default: the fast model."
    )
    semi_modals: bool = _setting(False, "Also label have to, need to, be going to and the like.")
    parser: str | None = _setting(None, "Take tags, subject and verb from spark-nlp, spacy or input.")
    parser_model: str | None = _setting(None, "The spaCy model or saved Spark NLP pipeline to parse with.")
    refine_below: float | None = _setting(None, "Send senses of lower confidence to the accurate model.")
