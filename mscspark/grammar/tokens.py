"""Tokens of a batch of texts, as integers.

A token's *type* is its bytes with the white space that follows. Types are far fewer than tokens, so all
string work is done once for each type, and everything else is indexing.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from mscspark.grammar.boundaries import Mask, token_starts
from mscspark.grammar.characters import APOSTROPHES, LETTER, SPACES, Characters, Indices
from mscspark.vocabulary import Keys, Vocabulary, string_buffers, word_keys

SHAPES = ("padding", "lower", "title", "upper", "number", "other", "joining hyphen")
REACH_BYTES = 800
"""No window reaches further from its modal. With `MAX_WORD`, this must stay well under `MARGIN_BYTES`."""
MAX_WORD = 100
"""A longer word counts as its first 100 characters."""

_CLITICS = {"nt": "n't", "ll": "'ll", "d": "'d", "ve": "'ve", "a": "'ve"}
_FUSED = [
    *((head, "nt") for head in "could would should must might may ought need sha do does did is was".split()),
    *((head, tail) for head in ("could", "would", "should", "must", "might") for tail in ("ve", "a")),
    *((head, "ll") for head in ("you", "they", "it", "that", "there", "this", "i")),
    *((head, "d") for head in ("you", "they", "he", "it", "that", "i")),
]
"""Contractions typed without their apostrophe."""
# "ill" and "id" are words too, so they are split only between a clause's start and a common verb or adverb.
_ALSO_WORDS = Vocabulary.of(["ill", "id"])
_OPENERS = Vocabulary.of(
    "and but so then if cos cause because think guess maybe now ok okay well yeah yes sure tomorrow".split()
)
_FOLLOWERS = Vocabulary.of(
    """be have do get go take try see let give send tell make call keep come put buy ask bring stay like love
    rather say recommend suggest prefer never probably just definitely always really""".split()
)
_FUSED_WORDS = Vocabulary.of([head + tail for head, tail in _FUSED])
_FUSED_HEADS = pa.array([head for head, _ in _FUSED])
_FUSED_TAILS = pa.array([_CLITICS[tail] for _, tail in _FUSED])
_FUSED_CUTS = np.array([len(head) for head, _ in _FUSED])
_RUNS_ON = Vocabulary.of([":", ",", ";", "—", "–", "-", "--", "and", "or"])


@dataclass(frozen=True)
class Types:
    """What is known of each type. Type 0 pads windows."""

    words: pa.Array
    keys: Keys
    sizes: NDArray[np.int32]
    """Bytes, less the white space."""
    shapes: NDArray[np.uint8]
    is_word: Mask
    ends_paragraph: Mask

    def among(self, vocabulary: Vocabulary, types: NDArray[np.int32]) -> Mask:
        return vocabulary.find(self.keys[types]) >= 0


@dataclass(frozen=True)
class Windows:
    """`types[i, left]` is anchor i. Tokens `first[i]` to `last[i]` surround it; the rest is padding."""

    types: NDArray[np.int32]
    first: Indices
    last: Indices


@dataclass(frozen=True)
class Tokens:
    """Token i starts at byte `starts[i]` and has type `ids[i]`."""

    characters: Characters
    starts: Indices
    ids: NDArray[np.int32]
    types: Types

    @cached_property
    def text_edges(self) -> Indices:
        """The first token of each text, then the number of tokens."""
        return np.searchsorted(self.starts, self.characters.edges)

    @cached_property
    def _passage_edges(self) -> Indices:
        """Like `text_edges`, with each blank line too, unless the sentence plainly runs on across it."""
        last = np.flatnonzero(self.types.ends_paragraph.take(self.ids[:-1]))
        lower_next = self.types.shapes[self.ids[last + 1]] == SHAPES.index("lower")
        runs_on = self.types.among(_RUNS_ON, self.ids[last]) | (
            self.types.is_word[self.ids[last]] & lower_next
        )
        return np.sort(np.concatenate([last[~runs_on] + 1, self.text_edges]))

    def stops(self, tokens: Indices) -> Indices:
        """The byte after each of these tokens."""
        return self.starts[tokens] + self.types.sizes[self.ids[tokens]]

    def texts_of(self, tokens: Indices) -> Indices:
        return np.searchsorted(self.text_edges, tokens, "right") - 1

    def covering(self, texts: Indices, offsets: Indices) -> Indices:
        """The last token that starts at or before code point `offsets[i]` of text `texts[i]`, or -1."""
        characters = self.characters
        places = characters.places(characters.code_points(characters.edges[texts]) + offsets)
        tokens = np.searchsorted(self.starts, places, "right") - 1
        return np.where(
            (tokens >= self.text_edges[texts]) & (places < characters.edges[texts + 1]), tokens, -1
        )

    def windows(self, anchors: Indices, left: int, right: int) -> Windows:
        """Up to `left` and `right` tokens around each anchor, within its paragraph."""
        passage = np.searchsorted(self._passage_edges, anchors, "right")
        first = np.maximum(anchors - left, self._passage_edges[passage - 1])
        last = np.minimum(anchors + right, self._passage_edges[passage] - 1)
        place = self.starts[anchors]
        far = np.flatnonzero(
            (self.starts[first] < place - REACH_BYTES) | (self.stops(last) > place + REACH_BYTES)
        )
        if len(far):
            place = place[far]
            first[far] = np.maximum(first[far], np.searchsorted(self.starts, place - REACH_BYTES))
            end = np.minimum(last[far], np.searchsorted(self.starts, place + REACH_BYTES) - 1)
            last[far] = np.maximum(end - (self.stops(end) > place + REACH_BYTES), anchors[far])
        tokens = anchors[:, None] + np.arange(-left, right + 1)
        types = self.ids.take(tokens, mode="clip")
        types *= (tokens >= first[:, None]) & (tokens <= last[:, None])
        return Windows(types, first, last)

    def count_words(self, first: Indices, stop: Indices) -> tuple[Indices, pa.Table]:
        """Words in each range of tokens (in order, apart), and a (word, count) table of them all."""
        ids = self.ids
        if (stop - first).sum() < len(ids):
            edges = np.concatenate([[0], np.column_stack([first, stop]).ravel(), [len(ids)]])
            ids = ids * np.repeat(np.arange(len(edges) - 1) % 2 == 1, np.diff(edges))
        others = np.flatnonzero(~self.types.is_word.take(ids))
        words = stop - first - (np.searchsorted(others, stop) - np.searchsorted(others, first))
        counts = np.bincount(ids, minlength=len(self.types.keys))
        kept = np.flatnonzero(self.types.is_word & (counts > 0))
        return words, pa.table({"word": self.types.words.take(kept), "count": counts[kept]})

    def word_lists(self) -> pa.ListArray:
        """Each text's tokens, lower-cased."""
        return pa.ListArray.from_arrays(self.text_edges.astype(np.int32), self.types.words.take(self.ids))


def tokenise(texts: pa.Array, vocabulary: Vocabulary) -> Tokens:
    """Tokenise up to 2 GB of text. `vocabulary` decides which words broken at a line's end are rejoined."""
    characters = Characters(texts)
    starts = token_starts(characters, vocabulary)
    # The empty string in front becomes type 0.
    edges = np.concatenate(
        [np.repeat(starts[:1] if len(starts) else len(characters.data), 1), starts, [len(characters.data)]],
        dtype=np.int32,
    )
    strings = pa.StringArray.from_buffers(len(edges) - 1, pa.py_buffer(edges), pa.py_buffer(characters.data))
    encoded = strings.dictionary_encode()
    ids = encoded.indices.to_numpy()[1:]
    return _split_fused(Tokens(characters, starts, ids, _describe(encoded.dictionary)))


def _flags(mask: pa.Array) -> Mask:
    return mask.to_numpy(zero_copy_only=False)


def _describe(spaced: pa.Array) -> Types:
    forms = pc.utf8_rtrim(spaced, SPACES)
    words = _normalise(forms)
    data, edges = string_buffers(forms)
    sizes = np.diff(edges).astype(np.int32)
    gaps = np.diff(string_buffers(spaced)[1]) - sizes
    lower, upper = _flags(pc.utf8_is_lower(forms)), _flags(pc.utf8_is_upper(forms))
    first = np.append(data, np.uint8(0))[edges[:-1]]
    shapes = np.select(
        [
            sizes == 0,
            lower,
            upper & (sizes > 1),
            _flags(pc.utf8_is_title(forms)) | (first - np.uint8(ord("A")) < 26),
            first - np.uint8(ord("0")) < 10,
            (first == ord("-")) & (sizes == 1) & (gaps == 0),
        ],
        [SHAPES.index(name) for name in ("padding", "lower", "upper", "title", "number", "joining hyphen")],
        SHAPES.index("other"),
    )
    characters = Characters(forms)
    is_word = np.logical_or.reduceat(characters.kinds == LETTER, characters.edges[:-1])
    ends_paragraph = np.zeros(len(forms), bool)
    wide = np.flatnonzero(gaps > 1)
    blank_line = r"\n[\s\x{a0}]*\n|\r[ \t]*\r([^\n]|$)|\x{2029}"
    ends_paragraph[wide] = _flags(pc.match_substring_regex(spaced.take(wide), blank_line))
    return Types(words, word_keys(words), sizes, shapes.astype(np.uint8), is_word, ends_paragraph)


def _normalise(forms: pa.Array) -> pa.Array:
    """Lower-case, with one kind of quote and apostrophe, no long s or ligature, and no break within."""
    plain = pc.and_(
        pc.ascii_is_alnum(forms), pc.less_equal(pc.binary_length(forms), pa.scalar(MAX_WORD, pa.int32()))
    )
    odd = pc.invert(plain)
    words = forms.filter(odd)
    words = pc.replace_substring_regex(words, f"[{APOSTROPHES}]", "'")
    words = pc.replace_substring_regex(words, "[“”„‟«»]|''", '"')
    words = pc.replace_substring_regex(words, r"\x{ad}|-\s+", "")
    words = pc.utf8_normalize(pc.utf8_slice_codeunits(words, 0, MAX_WORD), "NFKC")
    return pc.replace_with_mask(pc.ascii_lower(forms), odd, pc.utf8_lower(words))


def _split_fused(tokens: Tokens) -> Tokens:
    """Give "couldnt" and "youll" the two tokens of "couldn't" and "you'll"."""
    types = tokens.types
    entries = _FUSED_WORDS.find(types.keys)
    if entries.max() < 0:
        return tokens
    fused, at = np.flatnonzero(entries >= 0), np.flatnonzero((entries >= 0).take(tokens.ids))
    before, word, after = tokens.windows(at, 1, 1).types.T
    opens = ~types.is_word[before] | types.among(_OPENERS, before)
    at = at[~types.among(_ALSO_WORDS, word) | (opens & types.among(_FOLLOWERS, after))]
    entries, which = entries[fused], np.searchsorted(fused, tokens.ids[at])
    # Equal for every token of a type, but only a token knows how many bytes its first letters take.
    cuts = tokens.characters.places(
        tokens.characters.code_points(tokens.starts[at]) + _FUSED_CUTS[entries][which]
    )
    cuts = np.minimum(cuts, tokens.stops(at))
    head_sizes = np.zeros(len(fused), np.int32)
    head_sizes[which] = cuts - tokens.starts[at]
    words = pa.concat_arrays([_FUSED_HEADS.take(entries), _FUSED_TAILS.take(entries)])
    tail_shapes = np.where(
        types.shapes[fused] == SHAPES.index("upper"), types.shapes[fused], SHAPES.index("lower")
    )
    types = Types(
        pa.concat_arrays([types.words, words]),
        np.concatenate([types.keys, word_keys(words)]),
        np.concatenate([types.sizes, head_sizes, types.sizes[fused] - head_sizes]),
        np.concatenate([types.shapes, types.shapes[fused], tail_shapes]),
        np.concatenate([types.is_word, np.ones(len(words), bool)]),
        np.concatenate([types.ends_paragraph, np.zeros(len(fused), bool), types.ends_paragraph[fused]]),
    )
    heads = len(tokens.types.keys) + which
    ids = np.insert(tokens.ids, at + 1, heads + len(fused))
    ids[at + np.arange(len(at))] = heads
    return Tokens(tokens.characters, np.insert(tokens.starts, at + 1, cuts), ids, types)
