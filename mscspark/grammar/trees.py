"""From a dependency tree to a modal's verb and subject."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

_SUBJECTS = ("nsubj", "csubj")


@dataclass(frozen=True)
class Tree:
    """Tokens with Universal Dependencies tags and relations. A root's head is -1."""

    upos: Sequence[str]
    heads: Sequence[int]
    relations: Sequence[str]

    @cached_property
    def _children(self) -> dict[int, list[int]]:
        children: dict[int, list[int]] = {}
        for token, head in enumerate(self.heads):
            children.setdefault(head, []).append(token)
        return children

    def _relation(self, token: int) -> str:
        return self.relations[token].partition(":")[0]

    def _dependents(self, token: int, *relations: str) -> list[int]:
        return [child for child in self._children.get(token, []) if self._relation(child) in relations]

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
        if self._relation(modal) == "conj" and self._relation(head) == "aux":
            token, head = head, self.heads[head]
        return head if self._relation(token) in ("aux", "cop", "advmod") and head >= 0 else modal

    def _verb(self, scope: int, modal: int) -> int | None:
        if copulas := [c for c in self._dependents(scope, "cop") if c > modal]:
            return copulas[0]
        if scope == modal:
            # In "can and will finish", the verb may hang on the second modal.
            shared = [c for c in self._dependents(modal, "conj") if self.upos[c] == "VERB"]
            return next((c for c in shared if self._shares_verb(modal, c)), None)
        return scope if self.upos[scope] in ("VERB", "AUX") else None

    def _shares_verb(self, modal: int, verb: int) -> bool:
        return (
            self.upos[modal] == "AUX"
            and bool(self._dependents(verb, "aux"))
            and not self._dependents(verb, *_SUBJECTS)
        )

    def _subject(self, clause: int, modal: int) -> int | None:
        subjects = self._dependents(clause, *_SUBJECTS)
        if found := [e for e in self._dependents(clause, "expl") if e < max(clause, modal)] or subjects:
            before = [subject for subject in found if subject < modal]
            return before[-1] if before else found[0]
        head = self.heads[clause]
        if (
            head >= 0
            and self._relation(clause) == "xcomp"
            and (objects := self._dependents(head, "obj", "iobj"))
        ):
            return objects[0]
        if head >= 0 and self._relation(clause) in ("conj", "xcomp"):
            return self._subject(head, modal)
        return None
