"""The speed of reading and labelling the same documents in each format, as the table of docs/inputs.md.

    python benchmarks/formats.py CORPUS [--every 10] [--repeats 3]

CORPUS is a folder of .jsonl.gz with `id`, `genre` and `text`. It runs on one core without Spark, whose cost
does not depend on the format, and times are the least CPU time of the repeats.
"""

import argparse
import csv
import gzip
import json
import re
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterable
from functools import partial
from html import escape
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq

from mscspark import corpus
from mscspark.labeller import Labeller
from mscspark.models.bundle import Bundle
from mscspark.settings import Labelling, Reading

Document = dict[str, str]
Writer = Callable[[Path, list[Document]], object]
CELL_LENGTH = 32_000
"""Excel holds little more in a cell, so longer documents are parted, in every format alike."""


def sample(folder: Path, every: int) -> list[Document]:
    documents: list[Document] = []
    for file in sorted(folder.glob("*.jsonl.gz")):
        with gzip.open(file, "rb") as lines:
            for record in map(json.loads, list(lines)[::every]):
                text = re.sub(r"[\x00-\x08\x0b-\x1f]", " ", record["text"])
                for start in range(0, len(text), CELL_LENGTH):
                    part = text[start : start + CELL_LENGTH].lstrip("=#{[<")
                    documents.append(
                        {"id": str(1000 + len(documents)), "genre": record["genre"], "text": part}
                    )
    return documents


def sentences(document: Document) -> Iterable[list[str]]:
    parted = re.split(r"(?<=[.?!])\s+", document["text"])
    return filter(None, (re.findall(r"\w+(?:['’]\w+)*|\S", sentence) for sentence in parted))


def paragraphs(document: Document) -> str:
    return "".join(f"<p>{escape(paragraph, False)}</p>\n" for paragraph in document["text"].split("\n\n"))


def as_line(document: Document) -> str:
    return json.dumps(document, ensure_ascii=False) + "\n"


def as_wet(document: Document) -> str:
    headers = f"WARC/1.0\r\nWARC-Type: conversion\r\nContent-Length: {len(document['text'].encode())}"
    return f"{headers}\r\n\r\n{document['text']}\r\n\r\n"


def as_conllu(document: Document) -> str:
    line = "{}\t{}\t_\tX\tXX\t_\t0\tdep\t_\t_\n".format
    blocks = ("".join(line(*word) for word in enumerate(words, 1)) + "\n" for words in sentences(document))
    return f"# newdoc id = {document['id']}\n" + "".join(blocks)


def as_vertical(document: Document) -> str:
    blocks = ("".join(f"{escape(word)}\tXX\t_\n" for word in words) for words in sentences(document))
    return (
        f'<text id="{document["id"]}">\n' + "".join(f"<s>\n{block}</s>\n" for block in blocks) + "</text>\n"
    )


def as_bnc(document: Document) -> str:
    tagged = (
        "".join(f'<w c5="XX">{escape(word, False)} </w>' for word in words) for words in sentences(document)
    )
    return "<bncDoc><wtext>" + "".join(f"<s>{words}</s>\n" for words in tagged) + "</wtext></bncDoc>"


def one_file(name: str, render: Callable[[Document], str]) -> Writer:
    def write(folder: Path, documents: list[Document]) -> None:
        data = "".join(map(render, documents)).encode()
        (folder / name).write_bytes(gzip.compress(data, 6) if name.endswith(".gz") else data)

    return write


def file_each(suffix: str, render: Callable[[Document], str]) -> Writer:
    def write(folder: Path, documents: list[Document]) -> None:
        for document in documents:
            (folder / (document["id"] + suffix)).write_bytes(render(document).encode())

    return write


def write_csv(folder: Path, documents: list[Document], delimiter: str) -> None:
    with (folder / "all.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(documents[0]), delimiter=delimiter)
        writer.writeheader()
        writer.writerows(documents)


def write_xlsx(folder: Path, documents: list[Document]) -> None:
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.append(list(documents[0]))
    for document in documents:
        sheet.append(list(document.values()))
    book.save(folder / "all.xlsx")


def write_zip(folder: Path, documents: list[Document]) -> None:
    with zipfile.ZipFile(folder / "all.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for document in documents:
            archive.writestr(f"{document['id']}.txt", document["text"])


WRITERS: dict[str, Writer] = {
    "JSONL": one_file("all.jsonl", as_line),
    "Text, one file": one_file("all.txt", lambda document: document["text"] + "\n\n"),
    "Text, a file each": file_each(".txt", lambda document: document["text"]),
    "CSV": partial(write_csv, delimiter=","),
    "TSV": partial(write_csv, delimiter="\t"),
    "Parquet": lambda folder, documents: pq.write_table(
        pa.Table.from_pylist(documents), folder / "all.parquet"
    ),
    "JSONL in gzip": one_file("all.jsonl.gz", as_line),
    "Text in zip": write_zip,
    "JSON array": lambda folder, documents: (folder / "all.json").write_text(json.dumps(documents, indent=1)),
    "xlsx": write_xlsx,
    "WET": one_file("all.warc.wet.gz", as_wet),
    "WikiExtractor": one_file("wiki_00", lambda d: f'<doc id="{d["id"]}" url="">\n{d["text"]}\n</doc>\n'),
    "COCA": one_file("all.txt", lambda d: f"##{d['id']} {' '.join(d['text'].split())}\n"),
    "HTML": file_each(".html", lambda document: f"<html><body>{paragraphs(document)}</body></html>"),
    "TEI": file_each(".xml", lambda document: f"<TEI><text>{paragraphs(document)}</text></TEI>"),
    "BNC": file_each(".xml", as_bnc),
    "Vertical": one_file("all.vrt", as_vertical),
    "CoNLL-U": one_file("all.conllu", as_conllu),
}


def measure(folder: Path, labeller: Labeller) -> tuple[int, float, float]:
    """Words, seconds of reading, and seconds of reading and labelling."""
    reading, start = Reading(), time.process_time()
    shards = corpus.position(corpus.plan([folder], reading).shards)
    batches = [batch for shard in shards for batch in corpus.read(shard, reading)]
    read = time.process_time()
    words = sum(
        labeller.label(batch.texts, batch.doc_ids, pieces=batch.pieces).words.sum() for batch in batches
    )
    if faults := [row for batch in batches for row in batch.skipped.to_pylist()]:
        print(f"{len(faults)} skipped, such as {faults[0]}")
    return int(words), read - start, time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--every", type=int, default=10, help="take one document in so many")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    documents = sample(arguments.corpus, arguments.every)
    labeller = Labeller(Bundle.load(None), Labelling())
    print("| Format | Words | Reading, µs a word | Reading and labelling, words/s | Speed beside JSONL |")
    print("|---|---|---|---|---|")
    peer = 0.0
    for name, write in WRITERS.items():
        with tempfile.TemporaryDirectory() as scratch:
            write(Path(scratch), documents)
            if not peer:
                measure(Path(scratch), labeller)  # The first run of all pays for imports and fresh memory.
            runs = [measure(Path(scratch), labeller) for _ in range(arguments.repeats)]
        words, read, total = map(min, zip(*runs, strict=True))
        peer = peer or words / total
        print(
            f"| {name} | {words:,} | {read / words * 1e6:.3f} | {round(words / total, -3):,.0f} |"
            f" {words / total / peer:.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
