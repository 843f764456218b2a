import json

import pytest
from gensim.models import KeyedVectors

from mscspark.training import word2vec
from mscspark.training.vectors import load_vectors

ANIMALS, DRINKS = ("cat", "dog", "fox"), ("tea", "milk", "wine")


@pytest.fixture
def corpus(tmp_path):
    texts = [f"The {animal} can't run in the wood, and it will bite." for animal in ANIMALS]
    texts += [f"We must pour a cup of {drink} for her to sip." for drink in DRINKS]
    (tmp_path / "corpus").mkdir()
    (tmp_path / "corpus/a.jsonl").write_text("".join(json.dumps({"text": t}) + "\n" for t in texts * 1500))
    return tmp_path / "corpus"


def test_vectors_group_words_by_their_company_whatever_the_shards(spark, cli, corpus, tmp_path):
    file = tmp_path / "new/words.bin"
    result = cli("vectors", corpus, "-o", file, "--dimensions", 16, "--threads", 1, "--shard-mb", 0.3)
    assert (result.code, result.out) == (0, f"Wrote 28 words with 16 dimensions to {file}\n")
    assert "Training on 117,000 tokens" in result.err
    vectors = KeyedVectors.load_word2vec_format(str(file), binary=True)
    assert {"ca", "n't", "the", ","} <= set(vectors.index_to_key)
    assert {word for word, _ in vectors.most_similar("cat", topn=2)} == {"dog", "fox"}
    assert load_vectors(file)[0].lookup(["tea"])[0] == pytest.approx(vectors["tea"], abs=0.02)


def test_skips_and_pruning_are_told(spark, cli, corpus, tmp_path, monkeypatch):
    (corpus / "b.jsonl").write_text('{"text": "It may rain."}\n{"text": broken\n')
    monkeypatch.setattr(word2vec, "capacity", lambda width: 10)
    result = cli("vectors", corpus, "-o", tmp_path / "words.vec.gz", "--epochs", 1)
    assert result.code == 3
    assert "b.jsonl, line 2" in result.err
    assert "Pruned the 18 rarest words" in result.out
    assert len(load_vectors(tmp_path / "words.vec.gz")[0]) == 10


def test_too_little_text_leaves_no_file(spark, cli, tmp_path):
    (tmp_path / "a.txt").write_text("It may rain.")
    result = cli("vectors", tmp_path / "a.txt", "-o", tmp_path / "words.bin")
    assert result.code == 2
    assert "too little text" in result.err
    assert not (tmp_path / "words.bin").exists()


def test_a_file_is_not_replaced_unasked(cli, corpus, tmp_path):
    (tmp_path / "mine.bin").write_text("mine")
    result = cli("vectors", corpus, "-o", tmp_path / "mine.bin")
    assert (result.code, (tmp_path / "mine.bin").read_text()) == (2, "mine")
    assert "--overwrite" in result.err
