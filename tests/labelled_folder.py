"""Output folders built by hand, so that statistics and reports are tested on known senses."""

import json
import random
import re
import uuid
from collections import Counter, defaultdict
from contextlib import suppress

import pyarrow as pa
import pyarrow.parquet as pq

from mscspark import schema
from mscspark.cli import main

SENSES = ["deontic", "dynamic", "epistemic"]
CARD = {
    "coarse_of": {"obligation": "deontic", "ability": "dynamic", "inference": "epistemic"},
    "accuracy": [{"data": "a test set", "items": 1200, "accuracy": 0.875, "macro_f1": 0.7}],
}
FINE = {coarse: fine for fine, coarse in CARD["coarse_of"].items()}


def clause(subject, modal, verb, sense, **columns):
    return {"subject": subject, "modal": modal, "verb": verb, "sense": sense, **columns}


def document(doc_id, clauses, padding=0, **metadata):
    """Its text is a sentence for each clause, then `padding` times the word "so"."""
    return {"doc_id": doc_id, "clauses": clauses, "padding": padding, "metadata": metadata}


def speeches(count=60, seed=1):
    """Deontic must falls over the century, and is commonest in law. Some genres and years are missing."""
    dice, documents = random.Random(seed), []
    verbs = {"deontic": ["pay", "pay", "go"], "epistemic": ["be", "be", "go"], "dynamic": ["swim", "go"]}
    for number in range(count):
        genre, year = dice.choice(["law", "news", "talk", "talk", None, " "]), dice.randrange(1900, 2000)
        cells = [("must", "deontic")] * dice.randrange(1 + (2000 - year) // 8 * (3 if genre == "law" else 1))
        cells += dice.choices(
            [("must", "epistemic"), ("can", "dynamic"), ("can", "deontic")], k=dice.randrange(8)
        )
        clauses = [
            clause(dice.choice(["we", "tenant", "it", None]), modal, dice.choice(verbs[sense]), sense)
            | {
                "fca_sense": dice.choice([sense, sense, sense, "epistemic", None]),
                "negated": dice.random() < 0.2,
            }
            | {"confidence": dice.choice([0.5, 0.9, 0.99])}
            for modal, sense in cells
        ]
        year = year if number % 20 else None
        documents.append(document(f"d{number}", clauses, dice.randrange(100, 400), genre=genre, year=year))
    return documents


def write_output(folder, documents, *, files=2, skipped=(), fingerprint="by-hand"):
    occurrences, rows, words = [], [], Counter()
    for entry in documents:
        text, own = _spell(entry)
        tokens = re.findall(r"\w+", text)
        words.update(tokens)
        occurrences.append(own)
        path = f"{folder.name}/{entry['doc_id']}.txt"
        rows.append({"doc_id": entry["doc_id"], "path": path, "words": len(tokens), **entry["metadata"]})
    described = pa.Table.from_pylist(rows) if rows else schema.DOCUMENTS.empty_table()
    for part in range(files):
        own = [row for found in occurrences[part::files] for row in found]
        _write(folder, "occurrences", part, pa.Table.from_pylist(own, schema.occurrences(SENSES)))
        _write(folder, "documents", part, described.take(pa.array(range(part, len(rows), files), pa.int64())))
    counts = [{"word": w, "count": n, "subject_lemma": w, "verb_lemma": w} for w, n in words.items()]
    _write(folder, "word_counts", 0, pa.Table.from_pylist(counts, schema.WORD_COUNTS))
    _write(folder, "skipped", 0, pa.Table.from_pylist(list(skipped), schema.SKIPPED))
    senses = defaultdict(Counter)
    for row in (row for found in occurrences for row in found):
        senses[row["modal"]][row["sense"] or ""] += 1
    totals = {"documents": len(rows), "words": words.total(), "modals": sum(map(len, occurrences))}
    run = {
        "format_version": schema.FORMAT_VERSION,
        "id": uuid.uuid4().hex,
        "files": {"occurrences": files, "documents": files, "word_counts": 1, "skipped": 1},
        "settings": {"labelling": {"semi_modals": False}},
        "model": {
            "name": "by hand",
            "path": None,
            "fingerprint": fingerprint,
            "senses": SENSES,
            "card": CARD,
        },
        "totals": totals | {"skipped": len(skipped), "senses": senses},
    }
    (folder / "run.json").write_text(json.dumps(run))
    return folder


def _spell(entry):
    rows, sentences, offset = [], [], 0
    for given in entry["clauses"]:
        left, right = f"Now {given['subject'] or ''} ", f" {given['verb'] or ''}. "
        start, end = offset + len(left), offset + len(left) + len(given["modal"])
        row = {"doc_id": entry["doc_id"], "start": start, "end": end, "form": given["modal"]}
        row |= {"subject_start": given["subject"] and offset + 4, "verb_start": given["verb"] and end + 1}
        row |= {
            "fine_sense": FINE.get(given["sense"]),
            "confidence": 0.9,
            "negated": False,
            "voice": "active",
        }
        rows.append(row | {"left": left, "right": right} | given)
        sentences.append(left + given["modal"] + right)
        offset = end + len(right)
    return "".join(sentences) + "so " * entry["padding"], rows


def _write(folder, table, part, rows):
    (folder / table).mkdir(parents=True, exist_ok=True)
    pq.write_table(rows, folder / table / f"part-{part:05}.parquet")


def studied(temporary):
    """`speeches` with statistics by genre and decade, made once for all tests. None may change it."""
    folder = temporary.getbasetemp() / "speeches [1]"
    if not folder.exists():
        write_output(folder, speeches())
        with suppress(SystemExit):
            main(["stats", str(folder), "--by", "year:10", "--by", "Genre", "--min-count", "2"])
    return folder
