"""Occurrences beside their documents' metadata, read a batch at a time."""

from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from mscspark import schema
from mscspark.errors import UsageError
from mscspark.output import Output, reading
from mscspark.study import CORPUS, NO_SENSE, Study, free_names, spelling

_LEADING = ("left", "form", "right", "modal", "sense", "fine_sense", "confidence", "fca_sense", "fca_rule")


def batches(dataset: ds.Dataset, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
    """A table in order. `Dataset.to_batches` would read ahead of a slow consumer without bound."""
    for path in dataset.files:
        yield from _file_batches(dataset, path, columns)


def occurrences(study: Study, columns: Sequence[str]) -> Iterator[pa.Table]:
    """Some columns that include `sense`, named as statistics name it, and `CORPUS`."""
    for name, output in study.outputs.items():
        for batch in batches(output.dataset("occurrences"), columns):
            senses = batch["sense"].fill_null(NO_SENSE)
            batch = batch.set_column(batch.column_names.index("sense"), "sense", senses)
            yield batch.append_column(CORPUS, pa.repeat(name, len(batch)))


class Stored:
    """A table as it is."""

    def __init__(self, dataset: ds.Dataset) -> None:
        self._dataset, self.schema = dataset, dataset.schema

    def __iter__(self) -> Iterator[pa.Table]:
        return batches(self._dataset)


class Concordance:
    """Every column of `occurrences`, the line first, then those of its document."""

    def __init__(self, study: Study) -> None:
        self._study = study
        stored = schema.occurrences(study.model["senses"])
        self._own = [*_LEADING, *(name for name in stored.names if name not in _LEADING)]
        self._metadata = [field for field in study.document_schema() if field.name != "doc_id"]
        own = [*map(stored.field, self._own), *[pa.field(CORPUS, pa.string())] * study.merged]
        names = free_names([field.name for field in self._metadata], [field.name for field in own])
        self.schema = pa.schema([*own, *map(pa.Field.with_name, self._metadata, names)])

    def __iter__(self) -> Iterator[pa.Table]:
        for name, output in self._study.outputs.items():
            dataset, documents = output.dataset("occurrences"), _Documents(output)
            for path in dataset.files:
                for batch in _file_batches(dataset, path, self._own):
                    rows = documents.rows(batch["doc_id"], path.rpartition("/")[2])
                    corpus = [pa.repeat(name, len(batch))] * self._study.merged
                    metadata = [_conform(rows, field) for field in self._metadata]
                    yield pa.table([*batch.columns, *corpus, *metadata], schema=self.schema)


class _Documents:
    """Finds the rows of `documents` for one file of `occurrences` at a time.

    They are in the file of the same name, but for a document cut across files, whose row is in the first.
    """

    def __init__(self, output: Output) -> None:
        self._location, self._dataset = output.location, output.dataset("documents")
        self._paths = self._dataset.files
        self._place = {path.rpartition("/")[2]: index for index, path in enumerate(self._paths)}
        self._name, self._own = "", self._dataset.schema.empty_table()
        self._cut = self._own

    def rows(self, doc_ids: pa.ChunkedArray, name: str) -> pa.Table:
        place = self._place.get(name, -1)
        if name != self._name:
            self._name, self._own = name, self._read(place)
        wanted = doc_ids.unique()
        known = pa.concat_tables([_having(self._own, wanted), _having(self._cut, wanted)])
        for back in range(1, len(self._paths)):
            missing = wanted.filter(pc.invert(pc.is_in(wanted, known["doc_id"])))
            if not len(missing):
                break
            self._cut = _having(self._read((place - back) % len(self._paths)), missing)
            known = pa.concat_tables([known, self._cut])
        found = pc.index_in(doc_ids, known["doc_id"])
        if found.null_count:
            raise UsageError(
                f"{self._location}: documents has no row for {doc_ids.filter(found.is_null())[0]}"
            )
        return known.take(found)

    def _read(self, place: int) -> pa.Table:
        path = self._paths[place]
        with reading(path), pq.ParquetFile(path, filesystem=self._dataset.filesystem) as file:
            return file.read()


def _file_batches(dataset: ds.Dataset, path: str, columns: Sequence[str] | None) -> Iterator[pa.Table]:
    with reading(path), pq.ParquetFile(path, filesystem=dataset.filesystem) as file:
        for batch in file.iter_batches(columns=columns):
            yield pa.Table.from_batches([batch])


def _having(documents: pa.Table, doc_ids: pa.Array) -> pa.Table:
    return documents.filter(pc.is_in(documents["doc_id"], doc_ids))


def _conform(rows: pa.Table, field: pa.Field) -> pa.Array:
    if not (name := spelling(field.name, rows.column_names)):
        return pa.nulls(len(rows), field.type)
    return rows[name].cast(field.type, safe=False)
