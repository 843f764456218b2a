"""Telling text that is plainly not English. Doubt always counts as English."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from mscspark.corpus.slices import slices
from mscspark.vocabulary import string_buffers

NOT_ENGLISH = "does not look like English; label it all the same with --any-language"

# Function words that the other languages here do not share, and theirs that English does not.
_ENGLISH = """
the and that with this you have from are not but they which would should could can must shall may might were
been what there their she his it it's i'm don't can't won't i'll your our when who how about if ye thou thee
thy hath doth shal wil
""".split()
_FOREIGN = """
que una para su como más pero sus fue este esta está est une qui dans pour pas sur avec il elle nous vous ce
sont mais je ne ist nicht ein eine zu mit sich auf für dem auch wir ich sie wird sind dass daß che è sono
gli nel alla anche più questo não uma com ao foi são você seu het een dat niet zijn voor ook wij maar och
att det som är för på inte jag til ikke er jeg har å się nie że na jest jak przez od po ze jako nebo sa ja
ei että oli ovat mutta myös kun az hogy nem egy és și în cu să pentru bir bu için ile çok yang dan dengan
untuk ini itu tidak dari của và là không có được các ang ng mga ya wa kwa katika quod quae sed ut
""".split()
# English borrows these in names, dishes and phrases, so they count only beside the others.
_PARTICLES = """
de la el los las en un con por del y le les des du et au à der das und den von im di della da em van op av
af og ve si se es
""".split()
_KNOWN = _ENGLISH + _PARTICLES + _FOREIGN
_SAMPLE_BYTES = 600
_JUDGED_LENGTH = 1 << 23
# For bytes, where Arrow reads a pattern as Latin-1: a foreign word, another script, or many accents.
_SIGN = "|".join(
    [
        "(?i: (?:" + "|".join(repr(word.encode())[2:-1] for word in _FOREIGN) + ") )",
        r"(?:[\xce-\xe0\xe3-\xed][\x80-\xbf]+){3}",
        r"(?:[\xc3-\xc5].*){8}",
    ]
)
# The first bytes, in UTF-8, of the letters of Greek, Cyrillic, Hebrew, Arabic and the scripts of Asia.
_OTHER_SCRIPT = np.isin(np.arange(256), [*range(0xCE, 0xE1), *range(0xE3, 0xEE)])
_LATIN = np.array([chr(byte).isalpha() and byte < 128 for byte in range(256)])


def foreign(texts: pa.Array) -> NDArray[np.bool_]:
    """Which texts are plainly not English."""
    verdicts = np.zeros(len(texts), bool)
    suspects = np.flatnonzero(_suspect(texts))
    if len(suspects):
        verdicts[suspects] = _judge(pc.utf8_slice_codeunits(texts.take(suspects), 0, _JUDGED_LENGTH))
    return verdicts


def _suspect(texts: pa.Array) -> NDArray[np.bool_]:
    """Whether the middle of each text holds a sign of another language. Nearly all English stops here."""
    data, edges = string_buffers(texts)
    spare = np.maximum(np.diff(edges) - _SAMPLE_BYTES, 0) // 2
    samples = slices(data, edges[:-1] + spare, edges[1:] - spare, pa.binary())
    return np.asarray(pc.match_substring_regex(samples, _SIGN))


def _sums(marks: NDArray[np.bool_], edges: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.diff(np.searchsorted(np.flatnonzero(marks), edges))


def _judge(texts: pa.Array) -> NDArray[np.bool_]:
    """Whether the signs of another language, over the whole text, far outweigh those of English."""
    tokens = pc.ascii_split_whitespace(pc.ascii_lower(texts))
    edges = tokens.offsets.to_numpy().astype(np.int64)
    known = np.asarray(pc.index_in(tokens.values, pa.array(_KNOWN)).fill_null(-1))
    is_foreign = known >= len(_ENGLISH)
    english, signs = _sums((known >= 0) & ~is_foreign, edges), _sums(is_foreign, edges)
    owner = np.searchsorted(edges, np.flatnonzero(is_foreign), "right") - 1
    owner, word = np.divmod(np.unique(owner * len(_KNOWN) + known[is_foreign]), len(_KNOWN))
    kinds = np.bincount(owner, minlength=len(texts))
    telling = np.bincount(owner[word >= len(_KNOWN) - len(_FOREIGN)], minlength=len(texts))
    by_words = (kinds >= 5) & (telling >= 2) & (signs >= 0.08 * np.diff(edges)) & (signs > 10 * english)
    data, edges = string_buffers(texts)
    letters, latin = _sums(_OTHER_SCRIPT[data], edges), _sums(_LATIN[data], edges)
    by_script = (letters >= 10) & (letters > latin) & (letters > 100 * english)
    # Polish, Czech, Turkish, Finnish and the like inflect instead of using function words.
    accents = _sums((data >= 0xC3) & (data <= 0xC5), edges)
    by_accents = (accents >= 30) & (accents >= 0.03 * latin) & (accents > 50 * english) & (telling >= 1)
    return np.asarray(by_words | by_script | by_accents)
