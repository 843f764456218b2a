"""The binary attributes of a clause, as bit sets: the feature system of Yu, Li and Hong (2017).

A feature (the subject, the verb, a trait, a metadata column) has one value in a clause, and each value
stands for some attributes. A word stands for one MI range for each sense.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from mscspark.clauses import CENTRE, TAGS, WIDTH, Clauses
from mscspark.errors import UsageError
from mscspark.schema import CLASH_PREFIX
from mscspark.vocabulary import Keys, Vocabulary, scramble, word_keys

Bits = NDArray[np.uint64]
"""[n, words] A set of attributes in each row."""

_COMPLEMENTS = {
    "other complement": [],
    "no complement": ["", ".", ",", ":", "''", "-RRB-", "CC"],
    "noun complement": ["DT", "PDT", "CD", "NN", "NNS", "NNP", "NNPS", "PRP", "PRP$"],
    "adjective complement": ["JJ", "JJR", "JJS"],
    "preposition complement": ["IN", "RP", "TO"],
}
_COMPLEMENT_OF_TAG = np.argmax([np.isin(TAGS, tags) for tags in _COMPLEMENTS.values()], axis=0).astype(
    np.uint8
)

GRAMMAR = {
    "negated": ("affirmative", "negated"),
    "voice": ("no voice", "active", "passive"),
    "aspect": ("no aspect", "simple", "perfect", "progressive", "perfect progressive"),
    "time": ("present", "past", "future"),
    "mood": ("declarative", "interrogative", "exclamatory", "imperative"),
    "person": ("no person", "first person", "second person", "third person"),
    "animate": ("no animacy", "inanimate subject", "animate subject"),
    "order": ("plain order", "inverted"),
    "complement": tuple(_COMPLEMENTS),
}
"""The syntactic features and their values, in the order of `grammar_codes`. The first are `TRAITS`."""

ROLES = ("subject", "verb")
FEATURES = ROLES + tuple(GRAMMAR)
"""The features of every clause. A diagram's metadata columns follow them."""

_GRAMMAR_KEYS = word_keys(pa.array([value for values in GRAMMAR.values() for value in values]))
_GRAMMAR_STARTS = np.cumsum([0, *map(len, GRAMMAR.values())])[:-1]


def grammar_codes(clauses: Clauses) -> NDArray[np.uint8]:
    """[n, len(GRAMMAR)] The complement is judged by the tag that follows the verb."""
    after_verb = clauses.tags[np.arange(len(clauses)), np.minimum(clauses.verb_at + 1, WIDTH - 1)]
    return np.column_stack([clauses.traits, clauses.subject_at > CENTRE, _COMPLEMENT_OF_TAG[after_verb]])


def pack(incidence: NDArray[np.bool_]) -> Bits:
    padded = np.pad(incidence, ((0, 0), (0, -incidence.shape[1] % 64)))
    return np.ascontiguousarray(np.packbits(padded, axis=1, bitorder="little")).view(np.uint64)


def unpack(bits: Bits, attributes: int) -> NDArray[np.bool_]:
    octets = np.ascontiguousarray(bits).view(np.uint8)
    return np.unpackbits(octets, axis=1, count=attributes, bitorder="little").view(np.bool_)


def shared(first: Bits, second: Bits) -> NDArray[np.int16]:
    """[len(first), len(second)] How many attributes each pair of sets has in common."""
    common = np.zeros((len(first), len(second)), np.int16)
    for word in range(first.shape[1]):
        common += np.bitwise_count(first[:, word, None] & second[:, word])
    return common


def set_keys(bits: Bits) -> Keys:
    """One key for each set, so that sets of any width are looked up as words are."""
    keys = np.zeros(len(bits), np.uint64)
    for word in bits.T:
        keys = scramble(keys + word)
    return keys


def metadata_text(metadata: pa.Table, column: str) -> pa.Array:
    """A column as text, so that the year 1990 is one value whether it was read from JSON or CSV."""
    try:
        return metadata[column].cast(pa.string()).fill_null("").combine_chunks()
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
        kind = metadata[column].type
        raise UsageError(f"metadata column {column!r} holds {kind}: an attribute needs one value") from None


def value_keys(clauses: Clauses, metadata: pa.Table | None, columns: Sequence[str]) -> Keys:
    """[n, features] The key of each feature's value. A missing metadata column has no values."""
    keys = np.zeros((len(clauses), len(FEATURES) + len(columns)), np.uint64)
    keys[:, 0], keys[:, 1] = clauses.subject_key, clauses.verb_key
    keys[:, len(ROLES) : len(FEATURES)] = _GRAMMAR_KEYS[grammar_codes(clauses) + _GRAMMAR_STARTS]
    # A corpus may spell a column in any case, and one named like ours, such as `time`, is `meta_time`.
    given = {name.lower(): name for name in metadata.column_names} if metadata else {}
    for feature, column in enumerate(map(str.lower, columns), len(FEATURES)):
        if name := given.get(CLASH_PREFIX + column) or given.get(column):
            keys[:, feature] = word_keys(metadata_text(metadata, name))
    return keys


@dataclass(frozen=True)
class Scale:
    """The attributes that each value of each feature stands for, for one modal."""

    attributes: tuple[str, ...]
    feature: NDArray[np.uint16]
    """[values] An index into `FEATURES`, then the metadata columns."""
    value: pa.Array
    """[values] Each feature has one null, which stands for every value not listed."""
    bits: Bits

    def apply(self, keys: Keys) -> Bits:
        """The attributes of each row of `value_keys`."""
        listed, unlisted = self._index
        rows = listed.find(np.add(keys, np.arange(keys.shape[1], dtype=np.uint64)))
        return np.bitwise_or.reduce(self.bits[np.where(rows < 0, unlisted, rows).T], axis=0)

    def names(self, bits: Bits) -> list[str]:
        """The names of the attributes in one set."""
        held = np.flatnonzero(unpack(bits[None], len(self.attributes)))
        return list(dict.fromkeys(self.attributes[attribute] for attribute in held))

    @property
    def lexical(self) -> NDArray[np.bool_]:
        """Which attributes come from the subject's or the verb's lemma."""
        held = np.bitwise_or.reduce(self.bits[self.feature < len(ROLES)], axis=0, keepdims=True)
        return unpack(held, len(self.attributes))[0]

    @cached_property
    def _index(self) -> tuple[Vocabulary, NDArray[np.intp]]:
        listed = Vocabulary(word_keys(self.value.fill_null("\0")) + self.feature)
        return listed, np.flatnonzero(self.value.is_null().to_numpy(zero_copy_only=False))
