"""The steps of the recipe. Each reads DATA and what earlier steps left in WORK, and writes to WORK."""

import json
import logging
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import torch

from mscspark.clauses import LEFT, MODALS, RIGHT
from mscspark.grammar.candidates import find_candidates
from mscspark.grammar.lexicon import FIRST_WORD_ROW, Lexicon, suffix_rows
from mscspark.models.transformer import Transformer, marked_texts
from mscspark.training.distil import export, items, student, teacher
from mscspark.training.distil.items import Gold
from mscspark.training.distil.network import FINE_SENSES, Network, Shape
from mscspark.training.distil.quantised import in_int8
from mscspark.training.distil.teacher import Labels
from mscspark.training.transformer import adapt

log = logging.getLogger(__name__)

TEACHER = "FacebookAI/roberta-base"
_CHUNK = 4000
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
    return pa.concat_tables(table[first : first + _CHUNK] for first in firsts), labels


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
    steps: int = 10_000,
    batch: int = 4096,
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


def _concordance(table: pa.Table) -> pa.Table:
    """`left`, `form` and `right` as the labeller would give them, with the item's `row` and `modal`."""
    tokens, at = items.locate(table)
    found = find_candidates(tokens, semi_modals=True)
    found = found.take(np.flatnonzero(np.isin(found.tokens, at)))
    window, slices, starts = (
        tokens.windows(found.tokens, LEFT, RIGHT),
        tokens.characters.slices,
        tokens.starts[found.tokens],
    )
    return pa.table(
        {
            "row": tokens.texts_of(found.tokens),
            "modal": pa.array(MODALS).take(found.modal),
            "left": slices(tokens.starts[window.first], starts),
            "form": slices(starts, found.stops),
            "right": slices(found.stops, np.maximum(tokens.stops(window.last), found.stops)),
        }
    )


def hold_out(data: Path, work: Path) -> None:
    """Write the held-out modals with their teacher's labels, as `teacher.jsonl`."""
    table, labels = _taught(work)
    held_out = table["kind"].to_numpy() == "held out"
    table, senses = table.filter(held_out), labels.senses[held_out]
    lines = (data / "senses" / "open" / "train.jsonl").read_text(encoding="utf-8").split("\n")
    coarse = {row["fine_sense"]: row["sense"] for row in map(json.loads, filter(None, lines))}
    with (work / "teacher.jsonl").open("w", encoding="utf-8") as file:
        for line in _concordance(table).to_pylist():
            chances, item = (
                senses[line["row"]].astype(float),
                table[line["row"] : line["row"] + 1].to_pylist()[0],
            )
            if chances[0] < chances.sum() / 2:
                probabilities = dict(
                    zip(FINE_SENSES[1:], (chances[1:] / chances[1:].sum()).round(3).tolist(), strict=True)
                )
                fine = FINE_SENSES[1 + chances[1:].argmax()]
                row = {"text": item["text"], "start": item["start"], "end": item["start"] + len(line["form"])}
                row |= {
                    "modal": line["modal"],
                    "sense": coarse[fine],
                    "fine_sense": fine,
                    "probabilities": probabilities,
                }
                file.write(json.dumps(row) + "\n")


def adapter(work: Path, encoder: str = TEACHER, steps: int = 1200, batch: int = 256, seed: int = 0) -> None:
    """Distil the teachers into low-rank updates of the public encoder, for the accurate model."""
    table, labels = _taught(work)
    lessons = student.taught(table, labels, Lexicon((work / "lexicon.parquet").read_bytes()))
    chances = (
        student.weights(lessons).double().numpy()
        * (table["kind"].to_numpy() != "held out")
        * (labels.senses[:, 0] < 128)
    )
    rows = np.random.default_rng(seed).choice(
        len(table), steps * batch, replace=False, p=chances / chances.sum()
    )
    lines = _concordance(table.take(rows))
    targets = lessons.senses.numpy()[rows[lines["row"].to_numpy()]]
    texts, starts = marked_texts(lines)
    texts = [text.lower() if number % 12 == 0 else text for number, text in enumerate(texts)]
    model = adapt(encoder, texts, starts, targets, np.array_split(np.arange(len(lines)), steps), seed)
    (work / "transformer").mkdir(exist_ok=True)
    for name, content in model.to_files().items():
        (work / "transformer" / name).write_bytes(content)


def contexts(work: Path, labelled: list[Path]) -> None:
    """Cache the accurate encoder's vector for each line of some labelled files, which is slow without a GPU."""
    model = Transformer.from_files(
        {path.name: path.read_bytes() for path in (work / "transformer").iterdir()}
    )
    for path in labelled:
        rows = [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]
        lines = _concordance(
            pa.Table.from_pylist([{"text": row["text"], "start": row["start"]} for row in rows])
        )
        vectors = np.full((len(rows), model.description["width"]), np.nan, np.float16)
        vectors[lines["row"].to_numpy()] = model.encode(lines)
        np.save(work / f"contexts-{path.stem}.npy", vectors)
