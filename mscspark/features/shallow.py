"""Shallow features (SF of Li, Dehouck and Denis 2019), each a 64-bit key made by integer arithmetic.

The paper lists no collocation patterns, so these are the eleven of IMS (Zhong and Ng 2010), on which it
builds. Stored bundles depend on how keys are made here.
"""

import numpy as np

from mscspark.clauses import CENTRE, LEFT, TAGS, TRAITS, Clauses
from mscspark.features.window import FeatureSet, Window, offsets
from mscspark.vocabulary import Keys, Vocabulary, scramble

COLLOCATIONS = (
    (-2, -2), (-1, -1), (1, 1), (2, 2), (-2, -1), (-1, 1), (1, 2), (-3, -1), (-2, 1), (-1, 2), (1, 3),
)  # fmt: skip

_STOP_TEXT = """
    a an the this that these those some any each every all both either neither no such other own same
    i me my myself we us our ourselves you your yourself he him his himself she her herself it its itself
    they them their themselves who whom whose which what when where why how there here
    am is are was were be been being have has had having do does did doing 's 're 've 'm
    and or but nor so if then than because as while until not n't only very too just also more most
    of in on at by for with about against between into through during before after above below to from
    up down out off over under again once . , ; : ! ? ' " ` `` '' ( ) [ ] - --
"""
_STOP_WORDS = Vocabulary.of(_STOP_TEXT.split())


def _salts(count: int, kind: int) -> Keys:
    return scramble(scramble(np.arange(count, dtype=np.uint64) + np.uint64(kind << 32)))


_TAG_SALTS = _salts(2 * LEFT + 1, 1)
_SPAN_SALTS = _salts(len(COLLOCATIONS), 2)[:, None]
_SLOT_FACTORS = _salts(3, 3) | np.uint64(1)
_TRAIT_SALTS = _salts(len(TRAITS), 4)[:, None]
_ROLE_SALTS = _salts(2, 5)[:, None]
_SPANS = [[i for i in range(first, last + 1) if i] for first, last in COLLOCATIONS]
# Spans are listed shortest first, so those with a second or a third word are a tail of the list.
_SLOTS = [np.array([span[slot] for span in _SPANS if len(span) > slot]) for slot in range(3)]
_CODE_KEYS = _salts(256, 6)


def shallow_keys(clauses: Clauses, window: Window, features: FeatureSet) -> Keys:
    """[features, n] The key of each feature of each modal, or 0 where a place holds none."""
    places = offsets(features.reach)
    rows = window.rows(places)
    blocks = [
        _CODE_KEYS.take(window.tags[rows]) ^ _TAG_SALTS[places + LEFT, None],
        _content_words(window.words[rows]),
        _collocations(window),
    ]
    if features.encoder:
        blocks.append(_CODE_KEYS.take(clauses.traits.T) ^ _TRAIT_SALTS)
        blocks.append(np.stack([clauses.subject_key, clauses.verb_key]) ^ _ROLE_SALTS)
    return np.concatenate(blocks)


def _content_words(words: Keys) -> Keys:
    keep = _STOP_WORDS.find(words) < 0
    for place in range(1, len(words)):
        keep[place] &= (words[:place] != words[place]).all(axis=0)
    return words * keep


def _collocations(window: Window) -> Keys:
    keys = np.repeat(_SPAN_SALTS, window.words.shape[1], axis=1)
    for places, factor in zip(_SLOTS, _SLOT_FACTORS, strict=True):
        keys[-len(places) :] += window.words[window.rows(places)] * factor
    return keys


def window_words(clause: Clauses, window: Window) -> dict[int, str]:
    """The token at each offset from one modal, "" beyond its sentence."""
    reach = len(window.words) // 2
    tokens = clause.words.take(clause.window[0, CENTRE - reach : CENTRE + reach + 1]).to_pylist()
    return {at - reach: token if window.words[at, 0] else "" for at, token in enumerate(tokens)}


def shallow_names(clause: Clauses, window: Window, features: FeatureSet) -> list[str]:
    """What each row of `shallow_keys` stands for, in a batch of one modal."""
    places = offsets(features.reach)
    words = {at: word or "#" for at, word in window_words(clause, window).items()} | {0: "_"}
    tags = window.tags[window.rows(places), 0]
    names = [f"tag {TAGS[tag] or '#'} at {at:+}" for at, tag in zip(places, tags, strict=True)]
    names += [f'word "{words[at]}"' for at in places]
    for first, last in COLLOCATIONS:
        span = range(min(first, 0), max(last, 0) + 1)
        names.append('"' + " ".join(words[i] if first <= i <= last or not i else "*" for i in span) + '"')
    if features.encoder:
        traits = zip(TRAITS.items(), clause.traits[0], strict=True)
        names += [f"{trait}: {str(values[code]).lower()}" for (trait, values), code in traits]
        names += [f"{role}: {clause.columns[role][0].as_py() or 'none'}" for role in ("subject", "verb")]
    return names
