"""What the teacher reads: short texts, each with one marked token and any labels known for it."""

import json
import zlib
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json
from numpy.typing import NDArray

from mscspark.clauses import CENTRAL_MODALS, LEFT, RIGHT, TAGS, WIDTH
from mscspark.grammar.candidates import find_candidates
from mscspark.grammar.characters import Indices
from mscspark.grammar.lexicon import Lexicon
from mscspark.grammar.tokens import Tokens, tokenise
from mscspark.training.distil.network import FINE_SENSES
from mscspark.training.distil.rewrites import INFLECTED, REWRITES, Rewrite
from mscspark.training.treebank import read_paragraphs
from mscspark.vocabulary import Vocabulary

UNKNOWN = -100
"""The label that torch's losses pass over."""

_NO_WORDS = Vocabulary.of([])


@dataclass(frozen=True)
class Gold:
    """Items with labels. Pointers are columns of the window, the marked token's own for none."""

    items: pa.Table
    senses: NDArray[np.bool_]
    """Which fine senses are possible: all of them, where nothing is known."""
    tags: NDArray[np.integer]
    pointers: NDArray[np.integer]

    @classmethod
    def of_senses(cls, items: pa.Table, names: list[str]) -> "Gold":
        senses = np.array(names)[:, None] == np.array(FINE_SENSES)
        return cls(items, senses, np.full((len(items), WIDTH), UNKNOWN), np.full((len(items), 2), UNKNOWN))

    @classmethod
    def concat(cls, parts: list["Gold"]) -> "Gold":
        arrays = [np.concatenate([getattr(part, f.name) for part in parts]) for f in fields(cls)[1:]]
        return cls(pa.concat_tables([part.items for part in parts]), *arrays)

    def take(self, rows: Indices) -> "Gold":
        return Gold(self.items.take(rows), self.senses[rows], self.tags[rows], self.pointers[rows])


def read_corpus(folder: Path) -> pa.Table:
    """`text`, and `lot`: 0 to 23 by the document's id. Lots 0, 1, 12 and 13 are reserved for evaluation."""
    options = pyarrow.json.ReadOptions(block_size=1 << 26)
    files = [pyarrow.json.read_json(path, options) for path in sorted(folder.glob("*.jsonl.gz"))]
    table = pa.concat_tables([file.select(["id", "text"]) for file in files])
    return table.append_column("lot", [[zlib.crc32(name.encode()) % 24 for name in table["id"].to_pylist()]])


def tokens_of(texts: pa.Array | pa.ChunkedArray) -> Tokens:
    return tokenise(pa.chunked_array(texts).combine_chunks(), _NO_WORDS)


def locate(items: pa.Table) -> tuple[Tokens, Indices]:
    """The items' tokens, and each one's marked token."""
    tokens = tokens_of(items["text"])
    return tokens, tokens.covering(np.arange(len(items)), items["start"].to_numpy())


def _surroundings(tokens: Tokens, at: Indices, length: int = 1) -> tuple[pa.Array, pa.Array]:
    windows, slices = tokens.windows(at, LEFT, RIGHT), tokens.characters.slices
    stops = tokens.stops(at + length - 1)
    left, right = (
        slices(tokens.starts[windows.first], tokens.starts[at]),
        slices(stops, np.maximum(tokens.stops(windows.last), stops)),
    )
    return pc.replace_substring_regex(left, r"\s+", " "), pc.replace_substring_regex(right, r"\s+", " ")


def _items(left: pa.Array, middle: pa.Array, right: pa.Array) -> pa.Table:
    text = pc.binary_join_element_wise(left, middle, right, "")
    return pa.table({"text": text, "start": pc.utf8_length(left).cast(pa.int64())})


def cut_out(tokens: Tokens, at: Indices) -> pa.Table:
    """`text` and `start` of an item for each of these tokens."""
    left, right = _surroundings(tokens, at)
    return _items(left, tokens.characters.slices(tokens.starts[at], tokens.stops(at)), right)


def _inflected(lexicon: Lexicon, pattern: str) -> str:
    lemmas = lexicon.lemmas(lexicon.words, "verb")
    lexical = pc.invert(pc.is_in(lemmas, pa.array(["be", "have", "do"])))
    forms = lexicon.words.filter(pc.and_(pc.not_equal(lemmas, lexicon.words), lexical))
    return " ".join(forms.filter(pc.match_substring_regex(forms, pattern)).to_pylist())


def rewritten(
    tokens: Tokens, lexicon: Lexicon, rewrite: Rewrite, count: int, random: np.random.Generator
) -> pa.Table:
    """At most `count` items. Each is cut to its own sentence, which the teacher reads sooner."""

    def among(words: str, at: Indices | slice) -> NDArray[np.bool_]:
        return (Vocabulary.of(words.split()).find(tokens.types.keys) >= 0)[tokens.ids[at]]

    words = (
        _inflected(lexicon, INFLECTED[rewrite.sources]) if rewrite.sources in INFLECTED else rewrite.sources
    )
    at = np.flatnonzero(among(words, slice(-2)))
    at = at[among(rewrite.before, at + 1) if rewrite.before else ~among("n't", at + 1)]
    at = at[among(rewrite.after, at - 1)] if rewrite.after else at
    at = random.permutation(np.repeat(at, 3))[:count]
    left, right = _surroundings(tokens, at, rewrite.tokens)
    left = pc.replace_substring_regex(left, r"^.*\w{3}[.?!] ([A-Z“\"]|$)", r"\1")
    right = pc.replace_substring_regex(right, r"^(.*?\w{3}[.?!]) [A-Z“\"].*", r"\1")
    sources = tokens.characters.slices(tokens.starts[at], tokens.stops(at))
    lemmas = lexicon.lemmas(pc.utf8_lower(sources), "verb")
    lefts, middles = [], []
    for before, source, lemma, pattern in zip(
        *(part.to_pylist() for part in (left, sources, lemmas)),
        random.choice(rewrite.replacements, len(at)),
        strict=True,
    ):
        new = pattern.format(source, lemma=lemma, stem=source[:-2])
        new = new.upper() if source.isupper() else new[0].upper() + new[1:] if source.istitle() else new
        lead, _, middle = new.rpartition("|")
        lefts.append((before.rstrip() if new[0] == "'" else before) + lead)
        middles.append(middle)
    return _items(pa.array(lefts, pa.string()), pa.array(middles, pa.string()), right)


def unlabelled(
    texts: pa.ChunkedArray, lexicon: Lexicon, seed: int, share: float = 1.0
) -> tuple[pa.Table, pa.Table]:
    """Every candidate of the texts, and `share` of the items that `REWRITES` asks for."""
    tokens, random = tokens_of(texts), np.random.default_rng(seed)
    made = [
        rewritten(tokens, lexicon, rewrite, round(rewrite.wanted * share), random) for rewrite in REWRITES
    ]
    distinct = pa.concat_tables(made).group_by(["text", "start"], use_threads=False).aggregate([])
    return cut_out(tokens, find_candidates(tokens, semi_modals=True).tokens), distinct


def made_look_alikes(texts: pa.ChunkedArray, lexicon: Lexicon, seed: int, each: int) -> Gold:
    tokens, random = tokens_of(texts), np.random.default_rng(seed)
    items = pa.concat_tables(
        [rewritten(tokens, lexicon, rewrite, each, random) for rewrite in REWRITES if rewrite.look_alike]
    )
    return Gold.of_senses(items, ["none"] * len(items))


def sense_items(path: Path) -> Gold:
    rows = [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]
    tokens, at = locate(pa.Table.from_pylist(rows))
    return Gold.of_senses(cut_out(tokens, at), [row["fine_sense"] for row in rows])


def tree_items(path: Path) -> tuple[Gold, Gold]:
    """A treebank's modal candidates, and its other finite verbs, whose subjects teach the same skill."""
    paragraphs = list(read_paragraphs(path))
    tokens = tokens_of(pa.array([paragraph.text for paragraph in paragraphs]))
    text = np.repeat(np.arange(len(paragraphs)), [len(paragraph.spans) for paragraph in paragraphs])
    ours = tokens.covering(
        text, np.array([start for paragraph in paragraphs for start, _ in paragraph.spans])
    )
    # A gold token such as "***" has none of ours, and so stays with the one before.
    ours = np.maximum.accumulate(ours)
    # Each of our tokens belongs to the first gold token that starts in it, or else to the one before.
    theirs = np.searchsorted(ours, np.arange(len(tokens.ids)))
    theirs -= ours.take(theirs, mode="clip") != np.arange(len(tokens.ids))
    gold_tags = np.array([tag for paragraph in paragraphs for tag in paragraph.tags])
    tags = np.array([TAGS.index(tag if tag in TAGS else "XX") for tag in gold_tags])[theirs]

    candidates = find_candidates(tokens, semi_modals=True)
    finite = np.setdiff1d(ours[np.isin(gold_tags, ["VBD", "VBP", "VBZ"])], candidates.tokens)
    at = np.concatenate([candidates.tokens, finite])
    windows, wide = (
        tokens.windows(at, LEFT, RIGHT),
        at[:, None] + np.arange(-LEFT, RIGHT + 1),
    )
    trees, firsts = (
        [paragraph.tree() for paragraph in paragraphs],
        np.searchsorted(text, np.arange(len(paragraphs))),
    )
    pointers = np.full((len(at), 2), LEFT)
    for row, gold in enumerate(theirs[at]):
        first = firsts[text[gold]]
        for role, target in enumerate(trees[text[gold]].verb_and_subject(gold - first)):
            if target is not None and windows.first[row] <= ours[first + target] <= windows.last[row]:
                pointers[row, role] += ours[first + target] - at[row]

    senses = np.ones((len(at), len(FINE_SENSES)), bool)
    central = np.flatnonzero(candidates.modal < len(CENTRAL_MODALS))
    senses[central] = (np.array(FINE_SENSES) == "none") != (tags[at[central]] == TAGS.index("MD"))[:, None]
    pointers[~senses[:, 1]] = UNKNOWN
    gold = Gold(
        cut_out(tokens, at),
        senses,
        np.where(windows.types > 0, tags.take(wide, mode="clip"), UNKNOWN),
        pointers,
    )
    return gold.take(np.arange(len(candidates.tokens))), gold.take(np.arange(len(candidates.tokens), len(at)))
