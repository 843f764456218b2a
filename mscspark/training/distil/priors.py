"""A fixed starting vector for each word that the student knows, so that it can read words it seldom sees."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import spacy
import torch
from gensim.models import KeyedVectors
from numpy.typing import NDArray
from torch.nn import functional

from mscspark.grammar.lexicon import FIRST_WORD_ROW, suffix_rows
from mscspark.models.transformer import Transformer
from mscspark.training.distil.network import UNIT

_ENCODER_COMPONENTS = 156


def write_priors(work: Path, encoder: str, spacy_model: str) -> None:
    """Our word2vec vectors, an encoder's input vectors and a spaCy model's, side by side."""
    ours = KeyedVectors.load_word2vec_format(work / "vectors.bin", binary=True)
    known = pq.read_table(work / "lexicon.parquet").filter(pc.field("row") > 0).to_pylist()
    # A rare spelling shares its row with the common one, which must come last.
    known.sort(key=lambda entry: -ours.key_to_index.get(entry["word"], 1 << 30))
    by_row = {entry["row"]: entry["word"] for entry in known}
    words = [by_row[row] for row in range(FIRST_WORD_ROW, max(by_row) + 1)]

    vocabulary = spacy.load(spacy_model).vocab
    theirs = np.array([vocabulary.get_vector(w if vocabulary.has_vector(w) else w.title()) for w in words])
    blocks = (
        np.array([ours[word] if word in ours else np.zeros(ours.vector_size) for word in words]),
        _input_vectors(Transformer(encoder), words),
        theirs / (np.linalg.norm(theirs, axis=1, keepdims=True) + 1e-6),
    )
    priors = np.hstack([(block - block.mean(0)) / block.std() for block in blocks])
    np.savez_compressed(
        work / "priors.npz",
        priors=np.pad(priors * UNIT, ((FIRST_WORD_ROW, 0), (0, 0))).clip(-127, 127).round().astype(np.int8),
        suffixes=np.concatenate([np.arange(FIRST_WORD_ROW), suffix_rows(pa.array(words))]),
    )


@torch.no_grad()
def _input_vectors(transformer: Transformer, words: list[str]) -> NDArray[np.float32]:
    """The main components of the summed vectors of each word's subwords."""
    encoded = transformer.tokeniser(
        [" " + word for word in words], add_special_tokens=False, padding=True, return_tensors="pt"
    )
    table = transformer.base.get_input_embeddings().weight.float().cpu()
    vectors = functional.embedding_bag(
        encoded["input_ids"], table, per_sample_weights=encoded["attention_mask"].float(), mode="sum"
    )
    vectors = functional.normalize(vectors, dim=1)
    vectors -= vectors.mean(0)
    return (vectors @ torch.linalg.svd(vectors.T @ vectors).U[:, :_ENCODER_COMPONENTS]).numpy()
