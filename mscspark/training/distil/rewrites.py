"""Ways to make new modals and look-alikes out of ordinary text, for the teacher to label.

A corpus has few of the rarer modals, senses and look-alikes. Putting "must be" for "is", or "can" for
"bottle", gives as many as are wanted, in natural surroundings.
"""

from typing import NamedTuple


class Rewrite(NamedTuple):
    wanted: int
    sources: str
    """The lower-cased tokens to replace, or one of `INFLECTED`."""
    replacements: list[str]
    """`|` marks a candidate that is not first. `{}` is the source, and `{lemma}` and `{stem}` come of it."""
    after: str = ""
    before: str = ""
    """If given, the token must come after, or before, one of these. Otherwise it never comes before "n't"."""
    tokens: int = 1
    look_alike: bool = False


INFLECTED = {"PRESENT": r"s$", "PAST": r"[^sg]$"}
"""Every inflected verb form that matches the pattern, but for the auxiliaries'."""

_MIX = {
    "can": 11,
    "could": 10,
    "must": 8,
    "may": 7,
    "should": 6,
    "might": 2,
    "shall": 2,
    "will": 2,
    "would": 2,
}
_MODALS = [modal for modal, share in _MIX.items() for _ in range(share)] + ["ought to"]
_NEGATIVE = [
    "can't", "can't", "cannot", "couldn't", "couldn't", "shouldn't", "mustn't", "won't", "wouldn't",
    "may not", "shan't",
]  # fmt: skip
_WITH_LEMMA = [modal + " {lemma}" for modal in _MODALS + _NEGATIVE[:7]]
_SEMI = [
    "have to", "had to", "'ve |got to", "gotta", "need to", "need not", "needn't", "'d |better",
    "had |better", "were |going to", "were |supposed to", "were |able to",
]  # fmt: skip
_PARTICIPLES = """called turned killed passed loved received observed appeared joined filled ordered proved
moved seemed answered armed fixed formed learned saved charmed"""
_WILLS = "desire intention willingness determination consent ambition courage judgment spirit opinion letter"
_COMPOUNDS = ["must-see", "must-have", "must-read", "can-do", "would-be", "will-power"]
_PRONOUNS = "i you we they"
_SUBJECTS = _PRONOUNS + " he she it that there who"
_DETERMINERS = "the a his her their my our your own its 's of free political great"
_OBJECTS = "the a an its his her their our your this these them him us me no any"
_VERBS = """be get see use make do go find take say think know have tell want need like try put give keep come
ask call look add feel hear start run remember believe understand work leave talk help read write love buy"""
_MEN = "john tom jack paul george james peter david henry joe jim charles robert michael"


def _nouns(word: str, sources: str, after: str = _DETERMINERS) -> Rewrite:
    return Rewrite(4000, sources, [word], after=after, look_alike=True)


REWRITES = [
    Rewrite(480_000, " ".join(_MIX), _MODALS),
    Rewrite(20_000, "ca wo could would should", _NEGATIVE, before="n't", tokens=2),
    Rewrite(240_000, "is are", [f"{modal} be" for modal in _MODALS + _NEGATIVE[:7]]),
    Rewrite(140_000, "was were", [f"{modal} {be}" for modal in _MODALS for be in ("be", "have been")]),
    Rewrite(80_000, "has have had", [f"{modal} have" for modal in _MODALS], after=_SUBJECTS),
    Rewrite(80_000, "do does did", _MODALS[:-1], before=_SUBJECTS + " not the a this"),
    Rewrite(50_000, "do does did", _NEGATIVE, before="n't", tokens=2),
    Rewrite(160_000, _VERBS, [modal + " {}" for modal in _MODALS + _NEGATIVE[:5]], after=_PRONOUNS),
    Rewrite(200_000, "PRESENT", _WITH_LEMMA, before=_OBJECTS),
    Rewrite(200_000, "PAST", _WITH_LEMMA, after="i you we they he she it who"),
    Rewrite(48_000, "can will should must", _SEMI, after=_PRONOUNS),
    Rewrite(20_000, "would had", ["'d"], after=_SUBJECTS),
    Rewrite(6000, "would will", ["'d", "'ll"]),
    Rewrite(6000, "ca", ["cant"], before="n't", tokens=2),
    Rewrite(6000, "wo", ["wont"], before="n't", tokens=2),
    Rewrite(3000, "did", ["'d"], after="where how why what when", look_alike=True),
    Rewrite(4000, _PARTICIPLES, ["{stem}|'d"], look_alike=True),
    _nouns("can", "bottle jar box bucket barrel carton basket kettle container bag pot tank jug", ""),
    _nouns("can", "freeze preserve store roast", "to"),
    _nouns("CAN", "usb serial ethernet i2c http tcp"),
    _nouns("will", _WILLS),
    _nouns("might", "strength power force weight authority"),
    _nouns("must", "necessity requirement prerequisite priority bonus plus mistake", "a absolute"),
    _nouns("wont", "habit custom tradition"),
    _nouns("wont", "accustomed inclined apt tempted", "is was are were"),
    _nouns("cant", "jargon hypocrisy nonsense rhetoric slang dialect propaganda", ""),
    _nouns("Will", _MEN, ""),
    _nouns("May", "mary jane anne johnson smith blair brown wilson katharine", ""),
    _nouns("May", "january february april june july september october november december", ""),
    Rewrite(5000, "popular important potential positive famous useful", _COMPOUNDS, "a the", look_alike=True),
]  # fmt: skip
