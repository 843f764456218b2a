"""The steps of the recipe. Each reads DATA and what earlier steps left in WORK, and writes to WORK."""

import json
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch
from numpy.typing import NDArray

from mscspark.clauses import MODALS
from mscspark.grammar.candidates import find_candidates
from mscspark.grammar.lexicon import Lexicon
from mscspark.training.distil import choosing, export, items, labels, student, teacher
from mscspark.training.distil.compress import compress
from mscspark.training.distil.items import Gold
from mscspark.training.distil.labels import Labels
from mscspark.training.distil.network import FINE_SENSES, Network, Shape
from mscspark.training.distil.quantised import in_int8

log = logging.getLogger(__name__)

TEACHER = "FacebookAI/roberta-base"
_CHUNK = 200_000 if torch.cuda.is_available() else 4000
_GOLD_SHARES = (0.025, 0.012, 0.03)
"""How often the student sees sense items, treebank modals and other verbs, beside the teacher's items."""
_HELD_OUT_LOT = 2
"""Documents that no student sees, so that their labels can fit and calibrate the SVMs."""


def _senses(data: Path, split: str) -> Gold:
    return items.sense_items(data / "senses" / "open" / f"{split}.jsonl")


def _trees(data: Path, split: str) -> tuple[Gold, Gold]:
    return items.tree_items(data / "treebank" / f"en_ewt-ud-{split}.conllu.gz")


def _dev_sets(data: Path) -> dict[str, Gold]:
    return {"senses dev": _senses(data, "dev"), "treebank dev": _trees(data, "dev")[0]}


def _usable_corpus(data: Path) -> pa.Table:
    corpus = items.read_corpus(data / "text")
    return corpus.filter(corpus["lot"].to_numpy() % 12 >= 2)


def _lexicon(work: Path) -> Lexicon:
    return Lexicon((work / "lexicon.parquet").read_bytes())


def _chunks(work: Path) -> list[Path]:
    """The files of labels, in order. Each is named for the number of items labelled by its end."""
    return sorted((work / "labels").glob("*.npz"), key=lambda path: int(path.stem))


def _done(work: Path) -> int:
    return max((int(path.stem) for path in _chunks(work)), default=0)


def _taught(work: Path) -> tuple[pa.Table, Labels]:
    """The items that the teacher has labelled so far, and its labels."""
    answers = Labels.concat([Labels(**np.load(path)) for path in _chunks(work)])
    return pq.read_table(work / "items.parquet")[: len(answers.senses)], answers


def words(data: Path, work: Path, seed: int = 0) -> None:
    """Train word vectors and write the lexicon. Needs NLTK's `wordnet` and `names` data."""
    from mscspark.training.distil.words import train_vectors, write_lexicon

    texts = items.read_corpus(data / "text")["text"].combine_chunks()
    vectors = train_vectors(texts, seed)
    vectors.save_word2vec_format(str(work / "vectors.bin"), binary=True)
    write_lexicon(texts, vectors, work / "lexicon.parquet")


def priors(
    work: Path, encoder: str = "FacebookAI/roberta-large", spacy_model: str = "en_core_web_lg"
) -> None:
    """Give each word that the student knows a starting vector."""
    from mscspark.training.distil.priors import write_priors

    write_priors(work, encoder, spacy_model)


def gather(data: Path, work: Path, seed: int = 0, share: float = 1.0) -> None:
    """Cut out the items that the teacher may label. SHARE below 1 makes a trial run."""
    corpus = _usable_corpus(data)
    corpus = corpus.filter(np.random.default_rng(seed).random(len(corpus)) < share)
    held_out, lexicon = corpus["lot"].to_numpy() == _HELD_OUT_LOT, _lexicon(work)
    natural, made = items.unlabelled(corpus["text"].filter(~held_out), lexicon, seed, share)
    kinds = {
        "held out": items.unlabelled(corpus["text"].filter(held_out), lexicon, seed, 0)[0],
        "natural": natural,
        "made": made,
        "gold": pa.concat_tables([_senses(data, "train").items, _trees(data, "train")[0].items]),
    }
    log.info("items: %s", {kind: len(table) for kind, table in kinds.items()})
    tables = [table.append_column("kind", pa.repeat(kind, len(table))) for kind, table in kinds.items()]
    pq.write_table(choosing.by_rarity(pa.concat_tables(tables), seed), work / "items.parquet")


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
    """Train the teachers, and label the first COUNT items. A repeated run goes on where it stopped."""
    torch.manual_seed(seed)
    model, saved = teacher.Teacher(encoder, frozen_layers), work / "teacher.pt"
    modals, verbs = _trees(data, "train")
    if not saved.exists():
        look_alikes = items.made_look_alikes(_usable_corpus(data)["text"][::8], _lexicon(work), seed, 40)
        trees = [modals] * (epochs - 1) + [_every(2, modals), _every(8, verbs)]
        teacher.train(
            model, Gold.concat([_senses(data, "train")] * epochs + trees + [look_alikes]), rate, seed
        )
        torch.save(model.state_dict(), saved)
    model.load_state_dict(torch.load(saved))
    if not torch.cuda.is_available():
        in_int8(model, work)
    reader, saved = labels.Reader(model.state_width).to(model.transformer.mark.device), work / "reader.pt"
    if not saved.exists():
        reader.fit(model, modals, verbs)
        torch.save(reader.state_dict(), saved)
    reader.load_state_dict(torch.load(saved))
    for name, dev in _dev_sets(data).items():
        log.info("teacher, %s: %s", name, labels.agreement(dev, *labels.label(model, reader, dev.items)[:3]))

    table = pq.read_table(work / "items.parquet")[:count].combine_chunks()
    (work / "labels").mkdir(exist_ok=True)
    for first in range(_done(work), len(table), _CHUNK):
        chunk = table[first : first + _CHUNK]
        np.savez(work / "chunk.npz", **labels.label(model, reader, chunk)._asdict())
        (work / "chunk.npz").rename(work / "labels" / f"{first + len(chunk)}.npz")


def _every(step: int, gold: Gold) -> Gold:
    return gold.take(np.arange(0, len(gold.items), step))


def sift(work: Path, seed: int = 0) -> None:
    """Put first, among the items not yet labelled, those that the last student finds hard."""
    table, done = pq.read_table(work / "items.parquet"), _done(work)
    rest = choosing.by_doubt(table[done:], (work / "encoder.onnx").read_bytes(), _lexicon(work), seed)
    pq.write_table(pa.concat_tables([table[:done], rest]), work / "items.parquet")


def learn(
    data: Path,
    work: Path,
    width: int = 128,
    layers: str = "1,2,0,4,8,0,1",
    steps: int = 14_000,
    batch: int = 1024,
    seed: int = 0,
) -> None:
    """Train the student and export it. LAYERS lists dilations, with 0 for a layer that mixes the window."""
    torch.manual_seed(seed)
    lexicon, (table, taught), stored = _lexicon(work), _taught(work), np.load(work / "priors.npz")
    kinds, (modals, verbs) = table["kind"].to_numpy(), _trees(data, "train")
    # Any finite verb shows how to find a subject, but not how to find a modal's verb.
    verbs.pointers[:, 0] = items.UNKNOWN
    main = student.taught(table, taught, lexicon)
    weights = student.weights(main) * torch.from_numpy(
        np.select([kinds == "held out", kinds == "made"], [0, 0.8], 1)
    )
    gold = [student.known(part, lexicon) for part in (_senses(data, "train"), modals, verbs)]
    shares = [
        torch.full([len(g.rows)], share / len(g.rows)) for g, share in zip(gold, _GOLD_SHARES, strict=True)
    ]
    shape = Shape(width, tuple(map(int, layers.split(","))))
    network = Network(shape, torch.from_numpy(stored["priors"]), torch.from_numpy(stored["suffixes"]))
    network.to("cuda" if torch.cuda.is_available() else "cpu")
    chances = torch.cat([weights / weights.sum(), *shares])
    student.train(network, student.Lessons.concat([main, *gold]), chances, steps, batch)
    torch.save(network.cpu().state_dict(), work / "encoder.pt")
    sample = main.take(torch.randperm(len(table))[:2048])
    (work / "encoder.onnx").write_bytes(export.to_onnx(network, sample.rows, sample.shapes))

    rows = np.flatnonzero((kinds == "held out") & (taught.senses.argmax(1) > 0))
    senses = np.eye(len(FINE_SENSES), dtype=bool)[taught.senses[rows].argmax(1)]
    held_out = Gold(table.take(rows), senses, taught.tags[rows], taught.pointers[rows])
    for name, dev in (_dev_sets(data) | {"the teacher's held-out items": held_out}).items():
        log.info(
            "student, %s: %s", name, labels.agreement(dev, *student.answers(network, dev.items, lexicon))
        )


def hold_out(data: Path, work: Path) -> None:
    """Write the labels of natural modals: `teacher.jsonl`, held out, and `taught.jsonl`, the rest."""
    table, taught = _taught(work)
    lines = (data / "senses" / "open" / "train.jsonl").read_text(encoding="utf-8").split("\n")
    coarse = {row["fine_sense"]: row["sense"] for row in map(json.loads, filter(None, lines))}
    for kind, name in (("held out", "teacher.jsonl"), ("natural", "taught.jsonl")):
        chosen = (table["kind"].to_numpy() == kind) & (taught.senses[:, 0] < 128)
        with (work / name).open("w", encoding="utf-8") as file:
            for row in _labelled(table.filter(chosen), taught.senses[chosen, 1:]):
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
