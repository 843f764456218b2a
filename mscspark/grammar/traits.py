"""Negation, voice, aspect, time, mood and person, by rule from a window's words, tags, subject and verb."""

from dataclasses import dataclass
from functools import cached_property, reduce
from operator import or_

import numpy as np
from numpy.typing import NDArray

from mscspark.clauses import CENTRAL_MODALS, CENTRE, MODALS, TAGS, TRAITS, WIDTH
from mscspark.grammar.boundaries import Mask
from mscspark.grammar.characters import Indices
from mscspark.vocabulary import Keys, Vocabulary

_CLASSES = {
    "other": "",
    "be": "be been",
    "being": "being",
    "get": "get got gotten getting",
    "have": "have 've of",
    "negator": "not n't 't nt never neither nowise",
    "no": "no",
    "longer": "longer",
    "only": "only merely",
    "comma": ", ( ) — --",
    "stop": ". ; ... ..",
    "question": "? ?? ???",
    "exclamation": "! !! !!!",
    "past": "had needed was were did",
    "if": "if unless",
    "wh": "what why how where when who which whom",
    "'d": "'d",
    "better": "better best",
    "to": "to",
    "first": "i we me us",
    "second": "you thou ye u ya",
}
_WORDS = Vocabulary.of([word for words in _CLASSES.values() for word in words.split()])
_WORD_CLASSES = np.array(
    [n for n, words in enumerate(_CLASSES.values()) for _ in words.split()] + [0], np.uint8
)
_CLASS = {name: number for number, name in enumerate(_CLASSES)}
_TAG = {name: number for number, name in enumerate(TAGS)}
_OPENS_NOUN_PHRASE = np.isin(TAGS, ["DT", "PRP$", "CD", "NN", "NNS", "NNP", "NNPS"])
_NOMINAL = np.isin(TAGS, ["NN", "NNS", "NNP", "NNPS", "PRP", "EX", "WDT"])
_MAY_BE_SUBJECT = ~np.isin(TAGS, ["", "MD", "VBZ", "VBP", "VBD", "CC", "TO", "POS", ".", ","])
_FUTURE = np.isin(MODALS, ["will", "shall", "be going to"])
_REMOTE = np.isin(MODALS, ["could", "would"])
_INVERTS_WITHOUT_ASKING = np.isin(MODALS, ["should", "may"])

# A set of window columns is an integer with bit c set for column c.
Columns = NDArray[np.uint32]
_BIT = np.append(np.uint32(1) << np.arange(WIDTH, dtype=np.uint32), np.uint32(0))
_BELOW = np.append(_BIT[:-1] - np.uint32(1), np.uint32(0))
_LEFT, _RIGHT = _BELOW[CENTRE], ~_BELOW[CENTRE + 1]


def _columns(mask: Mask) -> Columns:
    return np.packbits(mask.ravel(), bitorder="little").view("<u4")


def _last(columns: Columns) -> Indices:
    """The highest column of each set, or -1."""
    return np.frexp(columns)[1].astype(np.intp) - 1


def _first(columns: Columns) -> Indices:
    return _last(columns & -columns)


def _above(column: Indices) -> Columns:
    return ~(_BELOW[column] | _BIT[column])


@dataclass(frozen=True)
class _Clause:
    classes: NDArray[np.uint8]
    tags: NDArray[np.uint8]
    modal: NDArray[np.uint8]
    subject_at: Indices
    verb_at: Indices

    def words(self, *names: str) -> Columns:
        return reduce(or_, (_columns(self.classes == _CLASS[name]) for name in names))

    def tagged(self, *tags: str) -> Columns:
        return reduce(or_, (_columns(self.tags == _TAG[tag]) for tag in tags))

    @cached_property
    def semi(self) -> Mask:
        return self.modal >= len(CENTRAL_MODALS)

    @cached_property
    def scope(self) -> Columns:
        """The columns between the modal and its verb."""
        return _RIGHT & _BELOW[self.verb_at]

    @cached_property
    def solid(self) -> Columns:
        """Everything but adverbs, which may stand anywhere in a verb group."""
        return ~(self.tagged("RB", "RBR") | self.words("negator"))

    @cached_property
    def sentence(self) -> tuple[Columns, Indices]:
        """The columns of the modal's sentence, and that of its closing mark or -1."""
        marks = self.words("question", "exclamation") | (self.words("stop") & self.tagged(".", ":", ","))
        close = _first(marks & _RIGHT)
        inside = _above(_last(marks & _LEFT)) & np.where(close < 0, _LEFT | ~_LEFT, _BELOW[close])
        return inside & ~self.tagged(""), close


def _negated(clause: _Clause) -> Mask:
    negators = clause.words("negator") | (clause.words("no") & clause.words("longer") >> 1)
    negators &= ~(clause.words("only") >> 1)
    solid = clause.solid & ~_BIT[clause.subject_at] & ~clause.words("no")
    after = _first(solid & _RIGHT)
    beside = _RIGHT & np.where(after < 0, _RIGHT, _BELOW[after])
    # A "not" between two commas, as in "shall, if not paid, lapse", belongs to the aside.
    commas = clause.words("comma") & clause.scope
    aside = _above(_first(commas)) & _BELOW[_last(commas)]
    # "don't have to" and "never could" are negated from the left, but "whether or not will" is not.
    before = _LEFT & _above(_last(solid & _LEFT)) & np.where(clause.semi, _LEFT, _above(clause.subject_at))
    # In "have to not go" the negation is the verb's, not the semi-modal's; "need not go" has no "to".
    within = np.where(clause.semi, np.uint32(0), clause.scope & ~aside)
    return negators & (beside | within | before) > 0


def _voice_and_aspect(clause: _Clause) -> tuple[Mask, Mask, Mask]:
    """Passive, perfect and progressive, from the auxiliaries that lead up to the verb."""
    auxiliaries = clause.words("be", "being", "get", "have")
    chain = clause.scope & _above(_last(clause.scope & clause.solid & ~auxiliaries)) & auxiliaries
    # An aside may part the auxiliary from its verb: "shall be, on demand, repaid".
    chain = np.where(
        chain > 0, chain, clause.scope & _BELOW[_first(clause.words("comma") & clause.scope)] & auxiliaries
    )
    nearest, verb = _BIT[_last(chain)], _BIT[clause.verb_at]
    in_ing = clause.tagged("VBG") & verb > 0
    passive = (nearest & clause.words("be", "being", "get") > 0) & ~in_ing
    progressive = (in_ing & (chain & clause.words("be") > 0)) | (chain & clause.words("being") > 0)
    return passive, chain & clause.words("have") > 0, progressive


def _time(clause: _Clause, perfect: Mask) -> Indices:
    sentence, _ = clause.sentence
    solid = clause.solid & ~_BIT[clause.subject_at]
    tensed = clause.semi & (clause.words("past") & (_BIT[CENTRE] | _BIT[_last(solid & _LEFT)]) > 0)
    tensed &= clause.modal != MODALS.index("had better")
    narrated = (
        _REMOTE[clause.modal] & (clause.tagged("VBD") & sentence > 0) & (clause.words("if") & sentence == 0)
    )
    past = tensed | narrated | (perfect & ~_FUTURE[clause.modal])
    return np.where(
        past, TRAITS["time"].index("past"), _FUTURE[clause.modal] * TRAITS["time"].index("future")
    )


def _mood(clause: _Clause) -> Indices:
    sentence, close = clause.sentence
    words = sentence & ~clause.tagged("``", "''", "UH", "CC", ",", ":", "-LRB-", "RB")
    opener = _BIT[_first(words)]
    inverted = (clause.subject_at > CENTRE) & ~_INVERTS_WITHOUT_ASKING[clause.modal] & (close < 0)
    inverted &= opener & (_BIT[CENTRE] | clause.words("wh")) > 0
    # The window's edge may fall inside a long sentence, where a bare verb proves nothing.
    commands = opener & clause.tagged("VB") & _LEFT & np.where(sentence & _BIT[0], np.uint32(0), _LEFT) > 0
    return np.select(
        [
            inverted | (_BIT[close] & clause.words("question") > 0),
            _BIT[close] & clause.words("exclamation") > 0,
            commands,
        ],
        [TRAITS["mood"].index(mood) for mood in ("interrogative", "exclamatory", "imperative")],
    )


def word_classes(keys: Keys) -> NDArray[np.uint8]:
    """What the rules need to know of each word."""
    return _WORD_CLASSES[_WORDS.find(keys)]


def is_modal(
    modality: NDArray[np.float32],
    classes: NDArray[np.uint8],
    tags: NDArray[np.uint8],
    modal: NDArray[np.uint8],
) -> Mask:
    """The encoder's verdict on each candidate, unless the words and tags beside it plainly say otherwise."""
    own, after = classes[:, CENTRE], classes[:, CENTRE + 1]
    had_better = (own == _CLASS["'d"]) & (after == _CLASS["better"])
    going_to_town = (modal >= len(CENTRAL_MODALS)) & (after == _CLASS["to"])
    going_to_town &= _OPENS_NOUN_PHRASE[tags[:, CENTRE + 2]]
    return (modality >= 0.5) & ~had_better & ~going_to_town


def lexical_verb(classes: NDArray[np.uint8], tags: NDArray[np.uint8], verb_at: Indices) -> Indices:
    """Make a verb pointer agree with the tags, which the encoder gets right more often."""
    clause = _Clause(classes, tags, np.empty(0, np.uint8), verb_at, verb_at)
    solid, auxiliaries = clause.solid & ~clause.words("comma"), clause.words("be", "being", "get", "have")
    nearest = _first(solid & _RIGHT & ~clause.tagged("TO"))
    astray = _BIT[verb_at] & _RIGHT & clause.tagged("VB", "VBN", "VBG", "VBP", "VBZ", "VBD") == 0
    verb_at = np.where(astray & (_BIT[nearest] & clause.tagged("VB") > 0), nearest, verb_at)
    participles = clause.tagged("VBN", "VBG")
    for _ in range(3):
        following = _first(clause.solid & _above(verb_at))
        leads_on = (_BIT[verb_at] & _RIGHT & auxiliaries > 0) & (_BIT[following] & participles > 0)
        # "have" takes only a past participle: "may have lasting effects".
        leads_on &= (_BIT[verb_at] & clause.words("have") == 0) | (_BIT[following] & clause.tagged("VBN") > 0)
        verb_at = np.where(leads_on, following, verb_at)
    return verb_at


def subject_head(scores: NDArray[np.uint8], tags: NDArray[np.uint8]) -> Indices:
    """The best-scoring column that the tags allow. A modal that follows a noun or pronoun has a subject."""
    allowed = _MAY_BE_SUBJECT.take(tags)
    allowed[:, CENTRE] = ~_NOMINAL[tags[:, CENTRE - 1]]
    return np.where(allowed, scores + np.int16(1), 0).argmax(1)


def verb_traits(
    classes: NDArray[np.uint8],
    tags: NDArray[np.uint8],
    modal: NDArray[np.uint8],
    subject_at: Indices,
    verb_at: Indices,
) -> dict[str, NDArray[np.integer]]:
    """Indices into `TRAITS` for negated, voice, aspect, time and mood."""
    clause = _Clause(classes, tags, modal, subject_at, verb_at)
    passive, perfect, progressive = _voice_and_aspect(clause)
    has_verb = verb_at != CENTRE
    return {
        "negated": _negated(clause).astype(np.uint8),
        "voice": has_verb * (1 + passive),
        "aspect": has_verb * (1 + perfect + 2 * progressive),
        "time": _time(clause, perfect),
        "mood": _mood(clause),
    }


def person(subject_keys: Keys) -> NDArray[np.integer]:
    classes = word_classes(subject_keys)
    return np.select(
        [subject_keys == 0, classes == _CLASS["first"], classes == _CLASS["second"]], [0, 1, 2], 3
    )
