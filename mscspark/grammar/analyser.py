"""Texts to clauses: the one path that labelling and training share."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from mscspark.clauses import CENTRE, LEFT, MODALS, RIGHT, TRAITS, Clauses
from mscspark.grammar import traits
from mscspark.grammar.batches import BATCH_BYTES, Batch, batches
from mscspark.grammar.candidates import Candidates, find_candidates
from mscspark.grammar.characters import Indices
from mscspark.grammar.encoder import Encoder
from mscspark.grammar.lexicon import Lexicon, Role
from mscspark.grammar.tokens import Tokens, Windows, tokenise
from mscspark.schema import OCCURRENCES
from mscspark.vocabulary import Keys, word_keys

_MODALS = pa.array(MODALS)
_TRAIT_VALUES = {name: pa.array(values, OCCURRENCES.field(name).type) for name, values in TRAITS.items()}
# A batch of nothing but modals must not take more memory than one of prose.
_MAX_CANDIDATES = 30_000


class Syntax(NamedTuple):
    """The tags of each candidate's window, and the tokens of its verb and subject, or -1."""

    tags: NDArray[np.uint8]
    verb: Indices
    subject: Indices


class Parser(Protocol):
    """A back end whose syntax replaces the encoder's."""

    def __call__(self, batch: Batch, tokens: Tokens, candidates: Candidates, own: Syntax) -> Syntax: ...


@dataclass(frozen=True)
class Found:
    """The modals of one batch, and its words: `words[i]` of them are in text `rows[i]`."""

    clauses: Clauses
    rows: Indices
    words: Indices
    word_counts: pa.Table


class Analyser:
    def __init__(self, encoder: bytes, lexicon: bytes, *, batch_bytes: int = BATCH_BYTES) -> None:
        self.encoder, self.lexicon = Encoder(encoder), Lexicon(lexicon)
        self._batch_bytes = batch_bytes

    def find(
        self,
        texts: pa.Array,
        *,
        semi_modals: bool = False,
        pieces: pa.Table | None = None,
        parser: Parser | None = None,
    ) -> Iterator[Found]:
        """Every modal of the texts, in order, without the look-alikes."""
        for batch, tokens in self._tokenise(texts, pieces):
            candidates = find_candidates(tokens, semi_modals=semi_modals)
            owned = np.flatnonzero(_owned(batch, tokens, candidates.tokens))
            words, word_counts = tokens.count_words(*_own_tokens(batch, tokens))
            for at in range(0, max(len(owned), 1), _MAX_CANDIDATES):
                some = candidates.take(owned[at : at + _MAX_CANDIDATES])
                yield Found(
                    self._clauses(batch, tokens, some, parser, reject=True), batch.rows, words, word_counts
                )
                words, word_counts = np.zeros_like(words), word_counts[:0]

    def at(self, texts: pa.Array, starts: Indices) -> tuple[Clauses, NDArray[np.bool_]]:
        """The clause of the candidate at code point `starts[i]` of each text, and which have one."""
        parts, starts = [], np.asarray(starts)
        for batch, tokens in self._tokenise(texts if len(texts) else pa.array([""])):
            candidates = find_candidates(tokens, semi_modals=True)
            offsets = starts[batch.rows] - batch.offset if len(texts) else batch.offset
            wanted = tokens.covering(np.arange(len(batch.rows)), offsets)
            chosen = np.flatnonzero(
                np.isin(candidates.tokens, wanted) & _owned(batch, tokens, candidates.tokens)
            )
            parts.append(self._clauses(batch, tokens, candidates.take(chosen), None, reject=False))
        clauses = Clauses.concat(parts)
        return clauses, np.isin(np.arange(len(texts)), clauses.document)

    def candidates(self, texts: pa.Array, *, semi_modals: bool = False) -> pa.Table:
        """`document`, `start` and `modal` of every candidate, look-alikes included."""
        parts = [
            pa.table(
                {"document": np.empty(0, np.int64), "start": np.empty(0, np.int64), "modal": _MODALS[:0]}
            )
        ]
        for batch, tokens in self._tokenise(texts):
            found = find_candidates(tokens, semi_modals=semi_modals)
            text = tokens.texts_of(found.tokens)
            start = _offsets(batch, tokens, text, tokens.starts[found.tokens])
            table = pa.table(
                {"document": batch.rows[text], "start": start, "modal": _MODALS.take(found.modal)}
            )
            parts.append(table.filter(_owned(batch, tokens, found.tokens)))
        return pa.concat_tables(parts)

    def _tokenise(self, texts: pa.Array, pieces: pa.Table | None = None) -> Iterator[tuple[Batch, Tokens]]:
        if isinstance(texts, pa.ChunkedArray):
            texts = texts.cast(pa.large_string()).combine_chunks()
        for batch in batches(texts, pieces, self._batch_bytes):
            yield batch, tokenise(batch.texts, self.lexicon.vocabulary)

    def _clauses(
        self, batch: Batch, tokens: Tokens, candidates: Candidates, parser: Parser | None, *, reject: bool
    ) -> Clauses:
        types, windows = tokens.types, tokens.windows(candidates.tokens, LEFT, RIGHT)
        rows = self.lexicon.rows(types.words, types.keys)
        encoding = self.encoder.encode(rows.take(windows.types), types.shapes.take(windows.types))
        classes = traits.word_classes(types.keys).take(windows.types)
        if reject:
            kept = np.flatnonzero(
                traits.is_modal(encoding.modality, classes, encoding.tags, candidates.modal)
            )
            candidates, encoding, classes = candidates.take(kept), encoding.take(kept), classes[kept]
            windows = Windows(windows.types[kept], windows.first[kept], windows.last[kept])

        anchors = candidates.tokens
        pointers = (
            traits.lexical_verb(classes, encoding.tags, encoding.verb_at),
            traits.subject_head(encoding.subject_scores, encoding.tags),
        )
        syntax = Syntax(encoding.tags, *(_token(tokens, anchors, windows, at) for at in pointers))
        if parser is not None:
            syntax = parser(batch, tokens, candidates, syntax)
        verb_at, subject_at = (_column(anchors, windows, token) for token in (syntax.verb, syntax.subject))
        (subject, subject_key), (verb, verb_key) = (
            self._lemmas(tokens, syntax.subject, "subject"),
            self._lemmas(tokens, syntax.verb, "verb"),
        )

        codes = traits.verb_traits(classes, syntax.tags, candidates.modal, subject_at, verb_at)
        codes["negated"] |= candidates.negated
        codes |= {"person": traits.person(subject_key), "animate": self.lexicon.animacy(subject_key)}

        text, starts = tokens.texts_of(anchors), tokens.starts[anchors]
        slices = tokens.characters.slices
        columns = {
            "start": _offsets(batch, tokens, text, starts),
            "end": _offsets(batch, tokens, text, candidates.stops),
            "form": slices(starts, candidates.stops),
            "modal": _MODALS.take(candidates.modal),
            "subject": subject,
            "subject_start": pa.array(
                _offsets(batch, tokens, text, tokens.starts[syntax.subject]), mask=syntax.subject < 0
            ),
            "verb": verb,
            "verb_start": pa.array(
                _offsets(batch, tokens, text, tokens.starts[syntax.verb]), mask=syntax.verb < 0
            ),
            **{name: values.take(codes[name]) for name, values in _TRAIT_VALUES.items()},
            "left": slices(tokens.starts[windows.first], starts),
            "right": slices(candidates.stops, np.maximum(tokens.stops(windows.last), candidates.stops)),
        }
        return Clauses(
            words=types.words,
            keys=types.keys,
            columns=pa.table(columns),
            document=batch.rows[text],
            modal=candidates.modal,
            window=windows.types,
            tags=syntax.tags,
            subject_at=subject_at,
            verb_at=verb_at,
            subject_key=subject_key,
            verb_key=verb_key,
            traits=np.column_stack([codes[name] for name in TRAITS]).astype(np.uint8),
            context=encoding.context,
        )

    def _lemmas(self, tokens: Tokens, at: Indices, role: Role) -> tuple[pa.Array, Keys]:
        """The lemma of each token and its key: null and 0 for token -1."""
        types = np.where(at < 0, 0, tokens.ids[at])
        lemmas = self.lexicon.lemmas(tokens.types.words.take(types), role, tokens.types.keys[types])
        return pc.if_else(pa.array(at < 0), pa.scalar(None, pa.string()), lemmas), word_keys(lemmas)


def _own_tokens(batch: Batch, tokens: Tokens) -> tuple[Indices, Indices]:
    """The range of tokens that each text answers for: all but its margins."""
    edges = tokens.characters.edges
    first, stop = np.searchsorted(
        tokens.starts, np.minimum(edges[:-1] + np.array([batch.own_from, batch.own_to]), edges[1:])
    )
    return first, stop


def _owned(batch: Batch, tokens: Tokens, at: Indices) -> NDArray[np.bool_]:
    (first, stop), text = _own_tokens(batch, tokens), tokens.texts_of(at)
    return (at >= first[text]) & (at < stop[text])


def _offsets(batch: Batch, tokens: Tokens, text: Indices, places: Indices) -> Indices:
    """Bytes of the batch as code points of their documents."""
    characters = tokens.characters
    return (
        characters.code_points(places) + (batch.offset - characters.code_points(characters.edges[:-1]))[text]
    )


def _token(tokens: Tokens, anchors: Indices, windows: Windows, column: Indices) -> Indices:
    """The word that a pointer names. One at the modal itself, at padding or at punctuation names none."""
    is_word = tokens.types.is_word[windows.types[np.arange(len(column)), column]]
    return np.where(is_word & (column != CENTRE), anchors + column - CENTRE, -1)


def _column(anchors: Indices, windows: Windows, token: Indices) -> Indices:
    return np.where((token >= windows.first) & (token <= windows.last), token - anchors + CENTRE, CENTRE)
