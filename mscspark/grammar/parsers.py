"""The back ends that `--parser` names. Their trees replace the encoder's tags, subject and verb."""

from collections import deque
from collections.abc import Callable
from functools import cache, partial
from importlib.util import find_spec
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mscspark.clauses import CENTRE, LEFT, RIGHT, TAGS
from mscspark.errors import UsageError
from mscspark.grammar.analyser import Analyser, Parser, Syntax
from mscspark.grammar.batches import Batch
from mscspark.grammar.candidates import Candidates
from mscspark.grammar.characters import Indices
from mscspark.grammar.sentences import Sentences
from mscspark.grammar.tokens import REACH_BYTES, Tokens
from mscspark.grammar.trees import UNLABELLED, Tree
from mscspark.schema import TREE
from mscspark.settings import Labelling

SPACY_MODEL = "en_core_web_sm"

Parse = Callable[[pa.Array], pa.Array]
"""Gives the tree of each of some sentences."""

_TAGS = pa.array(TAGS[1:])
_CLASSES = {
    "AUX": "MD",
    "VERB": "VB VBD VBG VBN VBP VBZ",
    "NOUN": "NN NNS NNP NNPS ADD FW $",
    "PRON": "PRP WP WDT EX",
    "DET": "DT",
    "NUM": "CD",
    "ADP": "IN",
    "ADV": "RB RBR",
    "PART": "TO",
    "CCONJ": "CC",
}
_UPOS_OF_TAG = {tag: upos for upos, tags in _CLASSES.items() for tag in tags.split()}


def parser_for(settings: Labelling, trees: pa.Array | Parse | None) -> Parser | None:
    """`trees` holds one for each text, or else makes them on demand, as Spark NLP's JVM must."""
    if settings.parser is None:
        return None
    if settings.parser == "spacy":
        trees = partial(_parse_with_spacy, load_spacy(settings.parser_model or SPACY_MODEL))
    if trees is None:
        raise UsageError(f"the parser {settings.parser!r} needs trees, and none were given")
    return partial(_from_sentences if callable(trees) else _from_documents, trees)


def check(settings: Labelling) -> None:
    """Refuse a parser that cannot run, before any task is sent out."""
    if settings.parser_model and settings.parser not in ("spacy", "spark-nlp"):
        raise UsageError("--parser-model needs --parser spacy or --parser spark-nlp")
    if settings.parser == "spacy":
        load_spacy(settings.parser_model or SPACY_MODEL)
    if settings.parser == "spark-nlp":
        require("sparknlp", "spark-nlp")
        if not settings.parser_model:
            raise UsageError(
                "--parser spark-nlp needs --parser-model, a saved pipeline; `train-parser` makes one"
            )


def require(module: str, extra: str) -> None:
    if find_spec(module) is None:
        raise UsageError(f"{extra} is not installed; install mscspark with its [{extra}] extra")


@cache
def load_spacy(name: str) -> Any:
    require("spacy", "spacy")
    import spacy

    try:
        nlp = spacy.load(name, exclude=["ner", "lemmatizer"])
    except (OSError, ValueError, AttributeError) as error:
        raise UsageError(
            f"{name} is not an installed spaCy model or a folder with one; try `spacy download {SPACY_MODEL}`"
        ) from error
    assigned = {field for pipe in nlp.pipe_names for field in nlp.get_pipe_meta(pipe).assigns}
    if nlp.lang != "en" or "token.head" not in assigned or not assigned & {"token.tag", "token.pos"}:
        raise UsageError(f"the spaCy model {name} is not an English tagger and dependency parser")
    return nlp


def _parse_with_spacy(nlp: Any, sentences: pa.Array) -> pa.Array:
    docs = nlp.pipe(sentences.to_pylist(), batch_size=128)
    tables = [doc.to_array(["IDX", "LENGTH", "POS", "TAG", "HEAD", "DEP"]) for doc in docs]
    edges = np.cumsum([0, *map(len, tables)], dtype=np.int32)
    start, length, upos, tag, step, relation = np.concatenate(tables).T

    def names(hashes: Indices) -> pa.Array:
        distinct, inverse = np.unique(hashes, return_inverse=True)
        return pa.array([nlp.vocab.strings[value] for value in distinct.tolist()]).take(inverse)

    own = np.arange(edges[-1]) - np.repeat(edges[:-1], np.diff(edges))
    heads = np.where(step == 0, -1, own + step.astype(np.int64))
    columns = [start, start + length, names(upos), names(tag), heads, names(relation)]
    words = pa.StructArray.from_arrays(columns, [field.name for field in TREE.value_type])
    return pa.ListArray.from_arrays(edges, words.cast(TREE.value_type))


def sentences_to_parse(analyser: Analyser, texts: pa.Array, **options: Any) -> pa.Array:
    """The distinct sentences that a `Parse` would be asked for by `analyser.find` with these options."""
    found = [pa.array([], pa.string())]

    def note(batch: Batch, tokens: Tokens, candidates: Candidates, own: Syntax) -> Syntax:
        if len(candidates.tokens):
            found.append(Sentences(tokens, candidates.tokens).texts)
        return own

    deque(analyser.find(texts, parser=note, **options), maxlen=0)
    return pc.unique(pa.concat_arrays(found))


def _from_sentences(parse: Parse, _: Batch, tokens: Tokens, candidates: Candidates, own: Syntax) -> Syntax:
    if not len(candidates.tokens):
        return own
    sentences = Sentences(tokens, candidates.tokens)
    trees = parse(sentences.texts)
    ours = sentences.tokens_at(_owners(trees), trees.flatten().field("start").to_numpy())
    return _syntax(trees, ours, sentences.of_anchor, tokens, candidates.tokens, own)


def _from_documents(
    trees: pa.Array, batch: Batch, tokens: Tokens, candidates: Candidates, own: Syntax
) -> Syntax:
    texts, which = np.unique(tokens.texts_of(candidates.tokens), return_inverse=True)
    trees = trees.take(batch.rows[texts])
    if trees.null_count:
        raise UsageError("a text with a modal has no dependency tree, which --parser input needs")
    text = texts[_owners(trees)]
    offsets = trees.flatten().field("start").to_numpy() - batch.offset[text]
    # A piece of a long text comes with the whole tree.
    ours = np.where(offsets < 0, -1, tokens.covering(text, np.maximum(offsets, 0)))
    return _syntax(trees, ours, which, tokens, candidates.tokens, own)


def _owners(trees: pa.Array) -> Indices:
    return np.repeat(np.arange(len(trees)), pc.list_value_length(trees).to_numpy())


def _syntax(
    trees: pa.Array, ours: Indices, which: Indices, tokens: Tokens, anchors: Indices, own: Syntax
) -> Syntax:
    """`ours` is the token in which each word of the trees starts, or -1; tree `which[i]` has anchor i.

    The encoder's answer stands where no word starts, as for the modal if a parser leaves "I'll" whole.
    """
    if not len(ours):
        return own
    words, owners, size = trees.flatten(), _owners(trees), len(tokens.ids) + 1
    windows, window = tokens.windows(anchors, LEFT, RIGHT), anchors[:, None] + np.arange(-LEFT, RIGHT + 1)
    wanted = pa.array((which[:, None] * size + window).ravel(), mask=windows.types.ravel() == 0)
    theirs = pc.index_in(wanted, pa.array(owners * size + ours))

    # A tag that is not the Penn Treebank's would mean nothing to the models.
    tags = pc.index_in(words.field("tag"), _TAGS).take(theirs).fill_null(-1).to_numpy() + 1
    tags = tags.reshape(window.shape)
    modals = theirs.fill_null(-1).to_numpy().reshape(window.shape)[:, CENTRE]
    parsed, tree = np.flatnonzero(modals >= 0), _forest(words, np.searchsorted(owners, owners))
    answers = [tree.verb_and_subject(modal) for modal in modals[parsed].tolist()]
    found = np.append(ours, -1)[np.nan_to_num(np.array(answers, float), nan=-1).astype(np.intp)]
    found, modal = found.reshape(-1, 2), anchors[parsed, None]
    # What lies further off may not be in this piece of the text, and rows must not depend on the cuts.
    near = np.abs(tokens.starts[found] - tokens.starts[modal]) <= REACH_BYTES
    roles = np.column_stack([own.verb, own.subject])
    roles[parsed] = np.where(near & (found != modal) & tokens.types.is_word[tokens.ids[found]], found, -1)
    return Syntax(np.where(tags > 0, tags, own.tags).astype(np.uint8), *roles.T)


def _forest(words: pa.StructArray, firsts: Indices) -> Tree:
    """Many trees as one, given the first word of each word's tree."""
    heads, upos = words.field("head").to_numpy(), words.field("upos")
    tags = words.field("tag").dictionary_encode()
    # Some taggers give universal classes as their tags.
    implied = pa.array([_UPOS_OF_TAG.get(tag, tag) for tag in tags.dictionary.to_pylist()]).take(tags.indices)
    columns = (
        pc.if_else(pc.is_in(upos, pa.array(UNLABELLED)), implied, upos),
        pa.array(np.where(heads < 0, -1, heads + firsts)),
        words.field("relation"),
    )
    return Tree(*(column.to_numpy(zero_copy_only=False) for column in columns))
