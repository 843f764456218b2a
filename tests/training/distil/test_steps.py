"""The whole recipe, on a few hundred sentences and a tiny encoder."""

import gzip
import json
from itertools import product
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

transformers = pytest.importorskip("transformers")
pytest.importorskip("onnx")

from mscspark.grammar.analyser import Analyser  # noqa: E402
from mscspark.grammar.lexicon import Lexicon  # noqa: E402
from mscspark.models.bundle import Bundle  # noqa: E402
from mscspark.training.distil import items, steps  # noqa: E402
from mscspark.training.distil.rewrites import Rewrite  # noqa: E402
from mscspark.training.labelled import read_items  # noqa: E402

SHIPPED = Bundle.load()
SENSES = {
    "can": ("ability", "dynamic"),
    "must": ("obligation", "deontic"),
    "may": ("speculation", "epistemic"),
}
NOUNS, VERBS = (
    "dog man ship child nurse king bird clerk cat".split(),
    "go swim stay sing run wait eat fall".split(),
)
CLAUSES = list(product(NOUNS, SENSES, VERBS))


def text(noun, modal, verb):
    return f"the {noun} {modal} {verb} ."


def tree(sentence, *cells):
    rows = [
        "{}\t{}\t_\t{}\t{}\t_\t{}\t{}\t_\t_".format(number, word, *cell.split())
        for number, (word, cell) in enumerate(zip(sentence.split(), cells, strict=True), 1)
    ]
    return "\n".join(["# newpar", f"# text = {sentence}", *rows]) + "\n\n"


TREEBANK = tree("dogs ran", "NOUN NNS 2 nsubj", "VERB VBD 0 root") + "".join(
    tree(
        text(*clause), "DET DT 2 det", "NOUN NN 4 nsubj", "AUX MD 4 aux", "VERB VB 0 root", "PUNCT . 4 punct"
    )
    for clause in CLAUSES
)


def item(noun, modal, verb):
    start, (fine, coarse) = len(noun) + 5, SENSES[modal]
    return {"text": text(noun, modal, verb), "start": start, "fine_sense": fine, "sense": coarse}


def write(path: Path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(content.encode()) if path.suffix == ".gz" else content.encode())


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.fixture
def folder(tmp_path):
    write(
        tmp_path / "text/a.jsonl.gz", lines({"id": str(n), "text": text(*c)} for n, c in enumerate(CLAUSES))
    )
    for split in ("train", "dev"):
        write(tmp_path / f"senses/open/{split}.jsonl", lines(item(*clause) for clause in CLAUSES))
        write(tmp_path / f"treebank/en_ewt-ud-{split}.conllu.gz", TREEBANK)
    (tmp_path / "lexicon.parquet").write_bytes(SHIPPED.lexicon)
    rows = pq.read_table(tmp_path / "lexicon.parquet")["row"].to_numpy().max() + 1
    priors = np.random.default_rng(0).integers(-40, 40, (rows, 8), np.int8)
    np.savez(tmp_path / "priors.npz", priors=priors, suffixes=np.ones(rows, int))

    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "the", ".", *NOUNS, *SENSES, *VERBS]
    transformers.set_seed(0)
    transformers.BertTokenizer(vocab={word: n for n, word in enumerate(words)}).save_pretrained(
        tmp_path / "bert"
    )
    sizes = {"hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
    transformers.BertModel(transformers.BertConfig(vocab_size=len(words), **sizes)).save_pretrained(
        tmp_path / "bert"
    )
    return tmp_path


@pytest.mark.filterwarnings("ignore")
def test_the_recipe_teaches_a_student_its_clauses_and_goes_on_where_it_stopped(folder):
    def teach(count):
        steps.teach(folder, folder, str(folder / "bert"), frozen_layers=0, epochs=4, rate=1e-3, count=count)

    steps.gather(folder, folder)
    gathered = pq.read_table(folder / "items.parquet")
    teach(500)
    steps.learn(folder, folder, width=32, layers="1,0,2", steps=60, batch=32)
    analyser = Analyser((folder / "encoder.onnx").read_bytes(), SHIPPED.lexicon)
    columns = next(analyser.find(pa.array([text("king", "must", "wait")]))).clauses.columns
    assert columns.select(["subject", "verb"]).to_pylist() == [{"subject": "king", "verb": "wait"}]

    steps.sift(folder)
    sifted = pq.read_table(folder / "items.parquet")
    assert sifted[:500] == gathered[:500]
    assert sifted != gathered
    assert sorted(sifted["text"].to_pylist()) == sorted(gathered["text"].to_pylist())

    teach(700)
    assert sorted(path.stem for path in (folder / "labels").iterdir()) == ["500", "700"]
    steps.hold_out(folder, folder)
    for name in ("teacher.jsonl", "taught.jsonl"):
        taught = read_items([folder / name])
        assert {(one.text.split()[2], one.fine_sense) for one in taught} <= {
            (m, s[0]) for m, s in SENSES.items()
        }
        assert taught


def test_a_rewrite_puts_a_modal_before_any_verbs_lemma_and_keeps_one_sentence():
    tokens = items.tokens_of(
        pa.array(["It rained. Stress causes the pain, and is the cause. Nobody knows why."])
    )
    rewrite = Rewrite(0, "PRESENT", ["can {lemma}"], before="the")
    made = items.rewritten(tokens, Lexicon(SHIPPED.lexicon), rewrite, 1, np.random.default_rng(0))
    assert made.to_pylist() == [{"text": "Stress can cause the pain, and is the cause.", "start": 7}]
