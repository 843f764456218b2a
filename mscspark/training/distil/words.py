"""The lexicon and word vectors, from a corpus, LemmInflect's dictionary and WordNet."""

from collections import Counter
from pathlib import Path
from tempfile import NamedTemporaryFile

import lemminflect
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from gensim.models import KeyedVectors, Word2Vec
from lemminflect.core.Lemmatizer import Lemmatizer
from nltk.corpus import names, wordnet
from sklearn.linear_model import LogisticRegression

from mscspark.clauses import TRAITS
from mscspark.grammar import lexicon
from mscspark.grammar.candidates import ARCHAIC, FORMS
from mscspark.grammar.tokens import SHAPES, tokenise
from mscspark.vocabulary import Vocabulary

KNOWN_WORDS = 30_000

READ_AS = {
    **{word: modal for modal, words in ARCHAIC.items() for word in words.split()},
    **{
        "wilt": "will",
        "thou": "you",
        "ye": "you",
        "thee": "you",
        "thy": "your",
        "hath": "has",
        "doth": "does",
    },
    **{"'t": "n't", "nt": "n't", "--": "—", "hafta": "gotta", "shan": "sha"},
}
"""Rare spellings that the encoder reads as a common word."""

# "lay" and "saw" are also past tenses, and "'s" is "has" too, but a verb's lemma must follow from its form.
VERB_LEMMAS = {"lay": "lay", "'s": "be", "'re": "be", "'m": "be", "'ve": "have", "bee": "be"}
_OWN_LEMMAS = "data media people this these those its his hers ours yours theirs us news does"
SUBJECT_LEMMAS = {"leaves": "leaf", "analyses": "analysis", "axes": "axis"} | {
    w: w for w in _OWN_LEMMAS.split()
}
_PRONOUNS = {
    True: """i we you he she who whoever thou ye u me him her us one people everyone everybody someone
    somebody anyone anybody nobody""",
    False: "it this there which what whatever whichever something anything nothing everything",
    None: "they them that these those some all both each either neither none many few most others any",
}
PRONOUN_ANIMACY = {word: animate for animate, words in _PRONOUNS.items() for word in words.split()}


def train_vectors(texts: pa.Array, seed: int) -> KeyedVectors:
    """Skip-gram vectors of the commonest words, commonest first."""
    with NamedTemporaryFile("w", encoding="utf-8") as lines:
        for first in range(0, len(texts), 500):
            words = tokenise(texts[first : first + 500], Vocabulary.of([])).word_lists()
            lines.writelines(line + "\n" for line in pc.binary_join(words, " ").to_pylist())
        lines.flush()
        return Word2Vec(
            corpus_file=lines.name,
            vector_size=100,
            sg=1,
            window=3,
            sample=1e-4,
            epochs=4,
            max_final_vocab=KNOWN_WORDS,
            seed=seed,
            workers=2,
        ).wv


def write_lexicon(texts: pa.Array, vectors: KeyedVectors, path: Path) -> None:
    counts, lower = _word_counts(texts)
    known = [word for word in dict.fromkeys([*vectors.index_to_key, *FORMS]) if word not in READ_AS]
    rows = {word: row for row, word in enumerate(known, lexicon.FIRST_WORD_ROW)}
    rows |= {word: rows[common] for word, common in READ_AS.items()}
    dictionary = {word.lower() for word in Lemmatizer()._getLemmaDict() if word.isalpha()}
    words = sorted(
        {*rows, *dictionary, *PRONOUN_ANIMACY, *(w for w, n in counts.items() if n > 2 and w.isalpha())}
    )
    subjects = [SUBJECT_LEMMAS.get(word) or _lemma(word, "NOUN", lower) for word in words]
    verbs = [VERB_LEMMAS.get(word) or _lemma(word, "VERB", lower) for word in words]
    animate = _animacy(dict(zip(words, subjects, strict=True)), vectors)
    columns = [
        words,
        [rows.get(word, 0) for word in words],
        *(
            [None if a == b else a for a, b in zip(lemmas, words, strict=True)]
            for lemmas in (subjects, verbs)
        ),
        [TRAITS["animate"].index(animate.get(word)) for word in words],
    ]
    pq.write_table(
        pa.table(columns, lexicon.SCHEMA),
        path,
        compression="zstd",
        compression_level=19,
        use_dictionary=False,
    )


def _word_counts(texts: pa.Array) -> tuple[Counter[str], Counter[str]]:
    """How often each word occurs, and how often in lower case, which a name seldom is."""
    counts: Counter[str] = Counter()
    lower: Counter[str] = Counter()
    for first in range(0, len(texts), 5000):
        tokens = tokenise(texts[first : first + 5000], Vocabulary.of([]))
        types = tokens.types
        for word, shape, count in zip(
            types.words.to_pylist(), types.shapes, np.bincount(tokens.ids).tolist(), strict=False
        ):
            counts[word] += count
            lower[word] += count * (SHAPES[shape] == "lower")
    return counts, lower


def _lemma(word: str, part: str, counts: Counter[str]) -> str:
    """The dictionary's lemma, or else the suffix rules', if the corpus has both words in lower case."""
    entries = lemminflect.getAllLemmas(word)
    if part in entries:
        return max(entries[part], key=lambda lemma: _evidence(lemma, word, part, counts))
    endings = ("s",) if part == "NOUN" else ("s", "ed", "ing")
    if len(word) < 5 or not word.endswith(endings) or not word.isalpha() or counts[word] < 2:
        return word
    guess = lemminflect.getAllLemmasOOV(word, part).get(part, [word])[0]
    return guess if counts[guess] * 20 >= counts[word] else word


def _evidence(lemma: str, word: str, part: str, counts: Counter[str]) -> int:
    """How often a lemma's other forms occur: "found" is far more often of "find" than of "found"."""
    forms = {form for forms in lemminflect.getAllInflections(lemma, part).values() for form in forms}
    return sum(counts[form] for form in forms - {word})


def _animacy(lemmas: dict[str, str], vectors: KeyedVectors) -> dict[str, bool | None]:
    """People and animals by WordNet's first sense; for words it lacks, by their vectors."""
    animate: dict[str, bool | None] = {}
    for word, lemma in lemmas.items():
        if senses := wordnet.synsets(lemma, "n"):
            animate[word] = senses[0].lexname() in ("noun.person", "noun.animal") or lemma in (
                "person",
                "human",
                "animal",
                "individual",
            )
    taught = [word for word in animate if word in vectors]
    model = LogisticRegression(max_iter=1000).fit(vectors[taught], [animate[word] for word in taught])
    chances = dict(zip(vectors.index_to_key, model.predict_proba(vectors.vectors)[:, 1], strict=True))
    given_names = {name.lower() for name in names.words()}
    for word in lemmas:
        chance = chances.get(word, np.nan)
        if word in given_names and (chance > 0.5 or word not in animate):
            animate[word] = True
        elif word not in animate and abs(chance - 0.5) > 0.1:
            animate[word] = bool(chance > 0.5)
    return animate | PRONOUN_ANIMACY
