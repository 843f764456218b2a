"""Where tokens start: at each word, each run of one punctuation mark, and each clitic."""

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from mscspark.grammar.characters import APOSTROPHE, LETTER, PUNCTUATION, Characters, Indices
from mscspark.vocabulary import Vocabulary, word_keys

Mask = NDArray[np.bool_]

_ONE_LETTER_CLITIC = np.isin(np.arange(256), list(b"sdmt"))
_LOWER = 0x20


def token_starts(characters: Characters, vocabulary: Vocabulary) -> Indices:
    """The first byte of every token. A word broken at a line's end is one token if `vocabulary` has it."""
    data, kinds = characters.data, characters.kinds
    in_word = kinds >> 1 == LETTER >> 1
    opens = kinds >= PUNCTUATION
    opens[1:] &= data[1:] != data[:-1]
    opens[1:] |= in_word[1:] > in_word[:-1]
    opens[:1] |= in_word[:1]
    _mark_clitics(characters, in_word, opens)
    return _mend_broken_words(characters, np.flatnonzero(opens), in_word, vocabulary)


def _mark_clitics(characters: Characters, in_word: Mask, opens: Mask) -> None:
    """Make 's, 'd, 'm, 'll, 've, 're and n't tokens, whether or not a space comes before them."""
    data = characters.data
    at = np.flatnonzero(characters.kinds == APOSTROPHE)
    after = at + 1 + (data[at] >= 0xC0) + (data[at] >= 0xE0)
    first, second = data[after] | _LOWER, data[after + 1] | _LOWER
    short = _ONE_LETTER_CLITIC[first] & in_word[after] & ~in_word[after + 1]
    long = ((first == ord("l")) & (second == ord("l"))) | (
        ((first == ord("v")) | (first == ord("r"))) & (second == ord("e"))
    )
    long &= ~in_word[after + 2]
    end = after + 1 + long
    quoted = ~in_word[at - 1] & (characters.kinds[end] == APOSTROPHE) & ~in_word[end + 1]
    clitic = (short | long) & ~quoted
    at, after, first = at[clitic], after[clitic], first[clitic]
    opens[at], opens[after] = True, False

    before = data[at[:, None] - np.arange(4, 0, -1)] | _LOWER
    negation = at[(first == ord("t")) & (before[:, 3] == ord("n"))]
    opens[negation], opens[negation - 1] = False, True
    # Eighteenth-century print has wou'd, cou'd and shou'd (or ſhou'd), which "thou'd" must not match.
    stem = before.view("S4").ravel()
    elided = np.strings.endswith(stem, b"wou") | np.strings.endswith(stem, b"cou")
    opens[at[(first == ord("d")) & (elided | (np.strings.endswith(stem, b"hou") & (stem != b"thou")))]] = (
        False
    )


def _mend_broken_words(
    characters: Characters, starts: Indices, in_word: Mask, vocabulary: Vocabulary
) -> Indices:
    data = characters.data
    hyphens = np.flatnonzero(data == ord("-"))
    hyphens = hyphens[in_word[hyphens - 1] & (data[hyphens + 1] <= ord(" "))]
    token = np.searchsorted(starts, hyphens)
    token = token[token + 1 < len(starts)]
    if not len(token):
        return starts
    text_end = characters.edges[np.searchsorted(characters.edges, starts[token], "right")]
    stops = np.minimum(np.append(starts, len(data))[token + 2], text_end)
    spans = pc.utf8_lower(characters.slices(starts[token - 1], stops))
    parts = pc.extract_regex(spans, r"^(?P<head>[a-zſ]+)-[ \t]*(?:\r\n?|\n)[ \t]*(?P<tail>[a-zſ]+)[\s_*]*$")
    whole = pc.binary_join_element_wise(parts.field("head"), parts.field("tail"), "")
    broken = token[vocabulary.find(word_keys(pc.replace_substring(whole, "ſ", "s"))) >= 0]
    return np.delete(starts, np.concatenate([broken, broken + 1]))
