"""Reading a corpus as the job does, without Spark."""

import io
import json
import pickle
import tarfile
import zipfile
from dataclasses import dataclass, field

from mscspark import corpus
from mscspark.settings import Reading


@dataclass
class Result:
    documents: list = field(default_factory=list)
    skipped: list = field(default_factory=list)
    batches: list = field(default_factory=list)
    shards: int = 0

    def __getitem__(self, name):
        return [document[name] for document in self.documents]

    @property
    def faults(self):
        return [(row["record"], row["reason"]) for row in self.skipped]

    @property
    def lines(self):
        return sorted(row["record"] for row in self.skipped)

    def by_id(self):
        return {document["doc_id"]: document for document in self.documents}


def read(*inputs, trees=False, exclude=(), **settings):
    """Each document once, with the pieces of a cut one joined in order of their offsets."""
    reading = Reading(**settings)
    shards = pickle.loads(pickle.dumps(corpus.position(corpus.plan(inputs, reading, exclude=exclude).shards)))
    result = Result(shards=len(shards))
    result.batches = [batch for shard in shards for batch in corpus.read(shard, reading, trees=trees)]
    unified = corpus.unify(batch.metadata.schema for batch in result.batches)
    owned = {}
    for batch in result.batches:
        result.skipped += batch.skipped.to_pylist()
        for document, start, text in _rows(batch, corpus.conform(batch.metadata, unified)):
            if document["doc_id"] in owned:
                assert document["cut"]
            else:
                result.documents.append(document)
            owned.setdefault(document["doc_id"], []).append((start, text))
    for document in result.documents:
        parts = sorted(owned[document["doc_id"]])
        document["offset"], document["text"] = parts[0][0], ""
        for start, text in parts:
            assert start == document["offset"] + len(document["text"])
            document["text"] += text
    return result


def _rows(batch, metadata):
    assert (
        len(batch.texts) == len(batch.doc_ids) == len(batch.given_ids) == len(batch.places) == len(metadata)
    )
    for row, text in enumerate(batch.texts.to_pylist()):
        document = {
            **batch.places.slice(row, 1).to_pylist()[0],
            "doc_id": batch.doc_ids[row].as_py(),
            "given_id": batch.given_ids[row].as_py(),
            "metadata": {name: metadata[name][row].as_py() for name in metadata.column_names},
            "tree": batch.trees and batch.trees[row].as_py(),
        }
        start = 0
        if batch.pieces:
            offset, own_from, own_to = batch.pieces.slice(row, 1).to_pylist()[0].values()
            data = text.encode()
            start, text = offset + len(data[:own_from].decode()), data[own_from:own_to].decode()
        yield document, start, text


def write(folder, name, content):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def jsonl(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content in members.items() if isinstance(members, dict) else members:
            data = content.encode() if isinstance(content, str) else content
            info = tarfile.TarInfo(name)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return buffer.getvalue()


def workbook(path, **sheets):
    import openpyxl

    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path
