"""Tokens that may be modals. Spelling and the nearest words propose them; the encoder has the last word."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from mscspark.clauses import CENTRAL_MODALS, MODALS
from mscspark.grammar.characters import LETTER, Indices
from mscspark.grammar.tokens import Tokens
from mscspark.vocabulary import Vocabulary


class Form(NamedTuple):
    modal: str
    letters: int = 0
    """How many of the token's letters are the modal's; 0 for all."""
    negated: bool = False
    before: str = ""
    after: str = ""
    """If either is given, one of these words must stand next to the token on that side."""


ARCHAIC = {
    "can": "canst",
    "could": "couldst couldest cou'd",
    "may": "mayst mayest maist",
    "might": "mightst mightest",
    "shall": "shalt shal",
    "should": "shouldst shouldest shou'd shoulde",
    "would": "wouldst wouldest wou'd woulde",
    "ought": "oughtest oughtst oughta oughter",
}
_NOT = "n't 't"
_BARE_NEED = "to not n't only never hardly scarcely be have i we know fear worry apply"

FORMS = {
    **{modal: Form(modal) for modal in CENTRAL_MODALS},
    **{word: Form(modal) for modal, words in ARCHAIC.items() for word in words.split()},
    "'ll": Form("will"),
    "'d": Form("would"),
    "cannot": Form("can", 3, negated=True),
    "cant": Form("can", 3, negated=True),
    "wont": Form("will", 2, negated=True),
    "ca": Form("can", after=_NOT + " nt"),
    "wo": Form("will", after=_NOT + " nt"),
    "sha": Form("shall", after=_NOT),
    "won": Form("will", 2, after="'t"),
    "shan": Form("shall", 3, after="'t"),
    "wilt": Form("will", before="thou", after="thou"),
    **{word: Form("have to", after="to") for word in ("have", "has", "had", "having")},
    "hafta": Form("have to"),
    "got": Form("have got to", after="to ta"),
    "gotta": Form("have got to"),
    "need": Form("need to", after=_BARE_NEED),
    **{word: Form("need to", after="to") for word in ("needs", "needed", "needing")},
    **{word: Form("be going to", after="to") for word in ("going", "goin")},
    "gon": Form("be going to", after="na"),
    "gonna": Form("be going to"),
    "able": Form("be able to", after="to"),
    "unable": Form("be able to", negated=True, after="to"),
    "better": Form("had better", before="had 'd i you he she we they"),
    "supposed": Form("be supposed to", after="to"),
}

_WORDS = Vocabulary.of(list(FORMS))
_MODAL = np.array([MODALS.index(form.modal) for form in FORMS.values()], np.uint8)
_LETTERS = np.array([form.letters for form in FORMS.values()])
_NEGATED = np.array([form.negated for form in FORMS.values()])
_FREE = np.array([not (form.before or form.after) for form in FORMS.values()])
# One more entry than forms: the last stands for every other word.
_PROPOSED = {
    False: np.append(len(CENTRAL_MODALS) > _MODAL, False),
    True: np.append(len(MODALS) > _MODAL, False),
}
_NEIGHBOURS = sorted({word for form in FORMS.values() for word in f"{form.before} {form.after}".split()})
_NEIGHBOUR_WORDS = Vocabulary.of(_NEIGHBOURS)
_BEFORE = np.array([[word in form.before.split() for word in [*_NEIGHBOURS, ""]] for form in FORMS.values()])
_AFTER = np.array([[word in form.after.split() for word in [*_NEIGHBOURS, ""]] for form in FORMS.values()])
_PASSED_OVER = Vocabulary.of(["only", "really", "just", "also", "still", "always", "actually", "'", "much"])
_CA = list(FORMS).index("ca")

_JOINER = np.isin(np.arange(256), list(b"/\\._@=#-"))
_ADDRESS = r"://|^\W*www\.|\w@\w|\w\.(com|org|net|edu|gov|io|html?|php|pdf|txt|py|js)\b|^\W*/\w+/"


@dataclass(frozen=True)
class Candidates:
    tokens: Indices
    modal: NDArray[np.uint8]
    stops: Indices
    """The byte after the modal's form, which need not be the token's end."""
    negated: NDArray[np.bool_]
    """Whether the token itself holds a negation, as "cannot" does."""

    def take(self, rows: Indices) -> "Candidates":
        return Candidates(self.tokens[rows], self.modal[rows], self.stops[rows], self.negated[rows])


def find_candidates(tokens: Tokens, *, semi_modals: bool) -> Candidates:
    forms = _WORDS.find(tokens.types.keys)
    at = np.flatnonzero(_PROPOSED[semi_modals][forms].take(tokens.ids))
    forms = forms[tokens.ids[at]]
    kept = _FREE[forms]
    bound = np.flatnonzero(~kept)
    if len(bound):
        kept[bound] = _has_neighbour(tokens, at[bound], forms[bound])
    kept &= ~_in_address(tokens, at)
    at, forms = at[kept], forms[kept]

    characters, stops = tokens.characters, tokens.stops(at)
    # The n of "can't" belongs to both the modal and the negation.
    letters = np.where((forms == _CA) & (characters.kinds[stops] == LETTER), 3, _LETTERS[forms])
    cut = characters.places(characters.code_points(tokens.starts[at]) + letters)
    return Candidates(at, _MODAL[forms], np.where(letters > 0, cut, stops), _NEGATED[forms])


def _has_neighbour(tokens: Tokens, at: Indices, forms: Indices) -> NDArray[np.bool_]:
    window = tokens.windows(at, 2, 2).types
    words = _NEIGHBOUR_WORDS.find(tokens.types.keys[window])
    passed = tokens.types.among(_PASSED_OVER, window)
    before = _BEFORE[forms, words[:, 1]] | (passed[:, 1] & _BEFORE[forms, words[:, 0]])
    return before | _AFTER[forms, words[:, 3]] | (passed[:, 3] & _AFTER[forms, words[:, 4]])


def _in_address(tokens: Tokens, at: Indices) -> NDArray[np.bool_]:
    """Whether each token is part of a URL, a path, an e-mail address or a name like `can_read`."""
    data, kinds = tokens.characters.data, tokens.characters.kinds
    starts, stops = tokens.starts[at], tokens.stops(at)
    before = _JOINER[data[starts - 1]]
    after = _JOINER[data[stops]] & (kinds[stops + 1] == LETTER)
    inside = (after & (data[stops] == ord("_"))) | (
        (data[starts - 1] == ord("_")) & (kinds[starts - 2] == LETTER)
    )
    joined = np.flatnonzero(before | after)
    if len(joined):
        window = tokens.windows(at[joined], 16, 8)
        left = tokens.characters.slices(tokens.starts[window.first], starts[joined])
        right = tokens.characters.slices(starts[joined], tokens.stops(window.last))
        unspaced = pc.binary_join_element_wise(
            pc.replace_substring_regex(left, r"(?s)^.*\s", ""),
            pc.replace_substring_regex(right, r"(?s)\s.*", ""),
            "",
        )
        inside[joined] |= pc.match_substring_regex(unspaced, _ADDRESS).to_numpy(zero_copy_only=False)
    return inside
