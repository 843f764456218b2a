"""From a dependency tree to a modal's verb and subject.

The rules are written for Universal Dependencies. Other schemes' relations are renamed to fit, and where a
parser gives only heads, the few relations that matter are read off word classes and word order.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

UNLABELLED = ("", "_")

_SUBJECTS = ("nsubj", "csubj")
_VERBS = ("VERB", "AUX")
_NOMINALS = ("NOUN", "PROPN", "PRON", "NUM", "DET", "SYM")
# The names of spaCy's English models and of UD's first version. There "able" hangs on its copula as acomp.
_RENAMED = {
    "nsubjpass": "nsubj",
    "csubjpass": "csubj",
    "auxpass": "aux",
    "dobj": "obj",
    "dative": "iobj",
    "acomp": "xcomp",
}


@dataclass(frozen=True)
class Tree:
    """Tokens with universal word classes, heads and relations. A root's head is -1; there may be many."""

    upos: Sequence[str]
    heads: Sequence[int]
    relations: Sequence[str]

    def verb_and_subject(self, modal: int) -> tuple[int | None, int | None]:
        """The lexical verb or copula in the modal's scope, and the head of its subject."""
        clause = self._clause(modal)
        scope = clause
        if clause == modal:
            scope = next((c for c in self._dependents(modal, "xcomp") if c > modal), modal)
        return self._verb(scope, modal), self._subject(clause, modal)

    def _clause(self, modal: int) -> int:
        """The head of the modal's clause: the modal itself where the verb is left out."""
        token, head = modal, self.heads[modal]
        if head >= 0 and self._relation(modal) == "conj" and self._relation(head) == "aux":
            token, head = head, self.heads[head]
        return head if self._relation(token) in ("aux", "cop", "advmod") and head >= 0 else modal

    def _verb(self, scope: int, modal: int) -> int | None:
        if copulas := [c for c in self._dependents(scope, "cop") if c > modal]:
            return copulas[0]
        if scope == modal:
            # In "can and will finish", the verb may hang on the second modal.
            shared = [c for c in self._dependents(modal, "conj") if self.upos[c] == "VERB"]
            return next((c for c in shared if self._shares_verb(modal, c)), None)
        return scope if self.upos[scope] in _VERBS else None

    def _shares_verb(self, modal: int, verb: int) -> bool:
        return (
            self.upos[modal] == "AUX"
            and bool(self._dependents(verb, "aux"))
            and not self._dependents(verb, *_SUBJECTS)
        )

    def _subject(self, clause: int, modal: int) -> int | None:
        # A faulty parse may lead in a circle.
        seen = set()
        while clause not in seen:
            seen.add(clause)
            expletives = [e for e in self._dependents(clause, "expl") if e < max(clause, modal)]
            if found := expletives or self._dependents(clause, *_SUBJECTS):
                before = [subject for subject in found if subject < modal]
                return before[-1] if before else found[0]
            head, relation = self.heads[clause], self._relation(clause)
            if head < 0 or relation not in ("conj", "xcomp"):
                break
            if relation == "xcomp" and (objects := self._dependents(head, "obj", "iobj")):
                return objects[0]
            clause = head
        return None

    @cached_property
    def _by_head(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        heads = np.asarray(self.heads)
        order = np.argsort(heads, kind="stable")
        return order, np.searchsorted(heads[order], np.arange(len(heads) + 1))

    def _children(self, token: int) -> list[int]:
        order, edges = self._by_head
        return order[edges[token] : edges[token + 1]].tolist()

    def _dependents(self, token: int, *relations: str) -> list[int]:
        return [child for child in self._children(token) if self._relation(child) in relations]

    def _relation(self, token: int) -> str:
        label = self.relations[token].partition(":")[0]
        return self._guess(token) if label in UNLABELLED else _RENAMED.get(label, label)

    def _guess(self, token: int) -> str:
        head, upos = self.heads[token], self.upos[token]
        if head < 0:
            return "root"
        if token < head and token in (auxiliaries := self._auxiliaries(head)):
            return "cop" if token == auxiliaries[-1] and self.upos[head] not in _VERBS else "aux"
        if token == self._likely_subject(head):
            return "nsubj"
        if token < head:
            return "advmod" if upos == "ADV" else "dep"
        if self._has(token, "CCONJ"):
            return "conj"
        if upos == "VERB" and not self._has(token, "AUX"):
            return "xcomp"
        if self.upos[head] in _VERBS:
            return "obj" if self._is_bare(token) else "conj" if upos in _VERBS else "dep"
        return "dep"

    def _has(self, token: int, *classes: str) -> bool:
        return any(self.upos[child] in classes for child in self._children(token))

    def _is_bare(self, token: int) -> bool:
        """Whether the token heads a noun phrase that has no preposition."""
        return self.upos[token] in _NOMINALS and not self._has(token, "ADP")

    def _auxiliaries(self, head: int) -> list[int]:
        """The verbs before a head that have no arguments. In "be a broken toy", they end at the article."""
        found: list[int] = []
        for child in self._children(head):
            if child > head or (found and self.upos[child] == "DET" and self.upos[head] not in _VERBS):
                break
            if self.upos[child] in _VERBS and not self._has(child, *_NOMINALS, "PART"):
                found.append(child)
        return found

    def _likely_subject(self, head: int) -> int | None:
        """The last bare noun phrase before the verb or, as in "so can I", the first after a lone modal."""
        verbs = [head] if self.upos[head] in _VERBS else self._auxiliaries(head)
        if not verbs:
            return None
        bare = [child for child in self._children(head) if self._is_bare(child)]
        before = [child for child in bare if child < verbs[-1]]
        return before[-1] if before else bare[0] if bare and self.upos[head] == "AUX" else None
