"""The steps of the recipe. Each reads DATA and what earlier steps left in WORK, and writes to WORK."""

import json
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import torch
from numpy.typing import NDArray

from mscspark.clauses import MODALS
from mscspark.grammar.candidates import find_candidates
from mscspark.grammar.lexicon import FIRST_WORD_ROW, Lexicon, suffix_rows
from mscspark.models.transformer import Transformer
from mscspark.training.distil import export, items, student, teacher
from mscspark.training.distil.compress import compress
from mscspark.training.distil.items import Gold
from mscspark.training.distil.network import FINE_SENSES, Network, Shape
from mscspark.training.distil.quantised import in_int8
from mscspark.training.distil.teacher import Labels

log = logging.getLogger(__name__)

TEACHER = "FacebookAI/roberta-base"
_CHUNK = 200_000 if torch.cuda.is_available() else 4000
_GOLD_SHARES = (0.04, 0.04, 0.06)
"""How often the student sees sense items, treebank modals and other verbs, beside the teacher's items."""
_HELD_OUT_LOT = 2
"""Documents that no student sees, so that their labels can fit and calibrate the SVMs."""


def _senses(data: Path, split: str) -> Gold:
    return items.sense_items(data / "senses" / "open" / f"{split}.jsonl")


def _trees(data: Path, split: str) -> tuple[Gold, Gold]:
    return items.tree_items(data / "treebank" / f"en_ewt-ud-{split}.conllu.gz")


def _usable_corpus(data: Path) -> pa.Table:
    corpus = items.read_corpus(data / "text")
    return corpus.filter(corpus["lot"].to_numpy() % 12 >= 2)


def _taught(work: Path) -> tuple[pa.Table, Labels]:
    """The items that the teacher has labelled so far, and its labels."""
    table = pq.read_table(work / "items.parquet")
    firsts = sorted(int(path.stem) for path in (work / "labels").glob("*.npz"))
    chunks = [Labels(**np.load(work / "labels" / f"{first}.npz")) for first in firsts]
    labels = Labels(*map(np.concatenate, zip(*chunks, strict=True)))
    rows = [np.arange(len(chunk.senses)) + first for first, chunk in zip(firsts, chunks, strict=True)]
    return table.take(np.concatenate(rows)), labels


def words(data: Path, work: Path, seed: int = 0) -> None:
    """Train word vectors and write the lexicon. Needs NLTK's `wordnet` and `names` data."""
    from mscspark.training.distil.words import train_vectors, write_lexicon

    texts = items.read_corpus(data / "text")["text"].combine_chunks()
    vectors = train_vectors(texts, seed)
    vectors.save_word2vec_format(str(work / "vectors.bin"), binary=True)
    write_lexicon(texts, vectors, work / "lexicon.parquet")


def gather(data: Path, work: Path, seed: int = 0, share: float = 1.0) -> None:
    """Cut out the items that the teacher will label. SHARE below 1 makes a trial run."""
    corpus = _usable_corpus(data)
    corpus = corpus.filter(np.random.default_rng(seed).random(len(corpus)) < share)
    held_out = corpus["lot"].to_numpy() == _HELD_OUT_LOT
    natural, made = items.unlabelled(corpus["text"].filter(~held_out), seed, share)
    kinds = {
        "held out": items.unlabelled(corpus["text"].filter(held_out), seed, 0)[0],
        "natural": natural,
        "made": made,
        "gold": pa.concat_tables([_senses(data, "train").items, _trees(data, "train")[0].items]),
    }
    log.info("items: %s", {kind: len(table) for kind, table in kinds.items()})
    tables = [table.append_column("kind", pa.repeat(kind, len(table))) for kind, table in kinds.items()]
    pq.write_table(items.by_priority(pa.concat_tables(tables), seed), work / "items.parquet")


def teach(
    data: Path,
    work: Path,
    encoder: str = TEACHER,
    frozen_layers: int = 3,
    epochs: int = 2,
    rate: float = 7e-5,
    count: int = 2_000_000,
    seed: int = 0,
) -> None:
    """Fine-tune the teacher, and label the first COUNT items. A repeated run goes on where it stopped."""
    torch.manual_seed(seed)
    model, saved = teacher.Teacher(encoder, frozen_layers), work / "teacher.pt"
    if not saved.exists():
        modals, verbs = _trees(data, "train")
        look_alikes = items.made_look_alikes(_usable_corpus(data)["text"][::8], seed, 40)
        trees = [modals] * (epochs - 1) + [_every(2, modals), _every(8, verbs)]
        teacher.train(
            model, Gold.concat([_senses(data, "train")] * epochs + trees + [look_alikes]), rate, seed
        )
        torch.save(model.state_dict(), saved)
    model.load_state_dict(torch.load(saved))
    quickened = model.bfloat16() if torch.cuda.is_available() else in_int8(model, work)
    for name, dev in (("senses", _senses(data, "dev")), ("treebank", _trees(data, "dev")[0])):
        log.info("teacher, %s dev: %s", name, teacher.agreement(teacher.label(quickened, dev.items), dev))
    table = pq.read_table(work / "items.parquet")[:count].combine_chunks()
    (work / "labels").mkdir(exist_ok=True)
    for first in range(0, len(table), _CHUNK):
        if not (path := work / "labels" / f"{first}.npz").exists():
            np.savez(path, **teacher.label(quickened, table[first : first + _CHUNK])._asdict())


def _every(step: int, gold: Gold) -> Gold:
    return gold.take(np.arange(0, len(gold.items), step))


def priors(work: Path, encoder: str = "FacebookAI/roberta-large") -> None:
    """Give each word that the student knows a starting vector, from word2vec and an encoder's embeddings."""
    from gensim.models import KeyedVectors

    vectors = KeyedVectors.load_word2vec_format(work / "vectors.bin", binary=True)
    table = pq.read_table(work / "lexicon.parquet")
    known = table.filter(pc.field("row") > 0).to_pylist()
    # A rare spelling shares its row with the common one, which must come last.
    by_row = {
        entry["row"]: entry["word"]
        for entry in sorted(known, key=lambda e: -vectors.key_to_index.get(e["word"], 1 << 30))
    }
    spellings = [by_row[row] for row in range(FIRST_WORD_ROW, max(by_row) + 1)]
    counted = np.array(
        [vectors[word] if word in vectors else np.zeros(vectors.vector_size) for word in spellings]
    )
    counted = (counted - counted.mean(0)) / counted.std()
    both = np.hstack([counted, teacher.word_priors(Transformer(encoder), spellings, 156)])
    np.savez_compressed(
        work / "priors.npz",
        priors=np.pad(both * 24, ((FIRST_WORD_ROW, 0), (0, 0))).clip(-127, 127).round().astype(np.int8),
        suffixes=np.concatenate([np.arange(FIRST_WORD_ROW), suffix_rows(pa.array(spellings))]),
    )


def learn(
    data: Path,
    work: Path,
    output: str = "encoder.onnx",
    width: int = 128,
    layers: str = "1,2,0,4,1,0,2,1",
    steps: int = 5500,
    batch: int = 512,
    seed: int = 0,
) -> None:
    """Train the student and export it. LAYERS lists dilations, with 0 for a layer that mixes the window."""
    torch.manual_seed(seed)
    lexicon = Lexicon((work / "lexicon.parquet").read_bytes())
    (table, labels), stored = _taught(work), np.load(work / "priors.npz")
    kinds, (modals, verbs) = table["kind"].to_numpy(), _trees(data, "train")
    # Any finite verb shows how to find a subject, but not how to find a modal's verb.
    verbs.pointers[:, 0] = items.UNKNOWN
    parts = [
        student.taught(table, labels, lexicon),
        *(student.known(g, lexicon) for g in (_senses(data, "train"), modals, verbs)),
    ]
    weights = student.weights(parts[0]) * torch.from_numpy(
        np.select([kinds == "held out", kinds == "made"], [0, 0.8], 1)
    )
    shares = [
        weights / weights.sum(),
        *(
            torch.full([len(p.rows)], share / len(p.rows))
            for p, share in zip(parts[1:], _GOLD_SHARES, strict=True)
        ),
    ]
    lessons, chances = student.Lessons.concat(parts), torch.cat(shares)
    shape = Shape(width, tuple(map(int, layers.split(","))))
    network = Network(
        shape, torch.from_numpy(stored["priors"]).float() / 24, torch.from_numpy(stored["suffixes"])
    )
    student.train(network.to("cuda" if torch.cuda.is_available() else "cpu"), lessons, chances, steps, batch)

    held_out = np.flatnonzero(kinds == "held out")
    taught = Labels(*(part[held_out] for part in labels))
    as_gold = Gold(
        table.take(held_out),
        np.eye(len(FINE_SENSES), dtype=bool)[taught.senses.argmax(1)],
        taught.tags,
        taught.pointers,
    )
    as_gold = as_gold.take(np.flatnonzero(taught.senses.argmax(1)))
    for name, dev in (
        ("senses dev", _senses(data, "dev")),
        ("treebank dev", _trees(data, "dev")[0]),
        ("held out", as_gold),
    ):
        log.info(
            "%s, %s: %s", output, name, teacher.agreement(student.answers(network, dev.items, lexicon), dev)
        )
    torch.save(network.state_dict(), (work / output).with_suffix(".pt"))
    sample = torch.randperm(len(table))[:2048]
    (work / output).write_bytes(export.to_onnx(network.cpu(), lessons.rows[sample], lessons.shapes[sample]))


def hold_out(data: Path, work: Path) -> None:
    """Write the labels of natural modals: `teacher.jsonl`, held out, and `taught.jsonl`, the rest."""
    table, labels = _taught(work)
    lines = (data / "senses" / "open" / "train.jsonl").read_text(encoding="utf-8").split("\n")
    coarse = {row["fine_sense"]: row["sense"] for row in map(json.loads, filter(None, lines))}
    for kind, name in (("held out", "teacher.jsonl"), ("natural", "taught.jsonl")):
        chosen = (table["kind"].to_numpy() == kind) & (labels.senses[:, 0] < 128)
        with (work / name).open("w", encoding="utf-8") as file:
            for row in _labelled(table.filter(chosen), labels.senses[chosen, 1:]):
                file.write(json.dumps(row | {"sense": coarse[row["fine_sense"]]}) + "\n")


def _labelled(table: pa.Table, senses: NDArray[np.uint8]) -> Iterator[dict[str, Any]]:
    tokens, at = items.locate(table)
    found = find_candidates(tokens, semi_modals=True)
    found = found.take(np.flatnonzero(np.isin(found.tokens, at)))
    rows = tokens.texts_of(found.tokens)
    forms = tokens.characters.slices(tokens.starts[found.tokens], found.stops).to_pylist()
    for item, form, modal, counts in zip(
        table.take(rows).to_pylist(), forms, found.modal, senses[rows], strict=True
    ):
        yield {
            "text": item["text"],
            "start": item["start"],
            "end": item["start"] + len(form),
            "modal": MODALS[modal],
            "fine_sense": FINE_SENSES[1 + counts.argmax()],
            "probabilities": dict(
                zip(FINE_SENSES[1:], (counts / counts.sum()).round(3).tolist(), strict=True)
            ),
        }


def adapter(work: Path, encoder: str = TEACHER, rank: int = 16, seed: int = 0) -> None:
    """Shrink the teacher to low-rank updates of its public encoder, for the accurate model."""
    torch.manual_seed(seed)
    model = teacher.Teacher(encoder)
    model.load_state_dict(torch.load(work / "teacher.pt"))
    (work / "transformer").mkdir(exist_ok=True)
    for name, content in compress(model, rank).to_files().items():
        (work / "transformer" / name).write_bytes(content)
