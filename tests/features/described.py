"""Clauses given by their subject, verb and traits, which is all that FCA reads."""

import numpy as np
import pyarrow as pa

from mscspark.clauses import CENTRE, MODALS, TRAITS, WIDTH, Clauses
from mscspark.vocabulary import word_keys

PLAIN = {
    "modal": "must", "subject": "you", "verb": "go", "right": "", "negated": False, "voice": "active",
    "aspect": "simple", "time": "present", "mood": "declarative", "person": 2, "animate": True,
}  # fmt: skip


def describe(*changes):
    """One clause for each dict of differences from "you must go". Each has a `left` of its own."""
    rows = [PLAIN | {"left": f"{number} "} | change for number, change in enumerate(changes)]
    text = {name: pa.array([row[name] for row in rows], pa.string()) for name in ("subject", "verb")}
    n = len(rows)
    return Clauses(
        words=pa.array([""]),
        keys=np.zeros(1, np.uint64),
        columns=pa.table({name: [row[name] for row in rows] for name in ("modal", "left", "right")} | text),
        document=np.arange(n),
        modal=np.array([MODALS.index(row["modal"]) for row in rows], np.uint8),
        window=np.zeros((n, WIDTH), np.int32),
        tags=np.zeros((n, WIDTH), np.uint8),
        subject_at=np.full(n, CENTRE),
        verb_at=np.full(n, CENTRE),
        subject_key=word_keys(text["subject"].fill_null("")),
        verb_key=word_keys(text["verb"].fill_null("")),
        traits=np.array([[TRAITS[name].index(row[name]) for name in TRAITS] for row in rows], np.uint8),
        context=np.zeros((n, 0), np.float32),
    )


COARSE = {"inference": "epistemic", "obligation": "deontic", "advice": "deontic"}


def sample(n, seed=0, noise=0.0):
    """Clauses and fine senses: inference if perfect or with a verb of state, else the modal's own sense."""
    random = np.random.default_rng(seed)
    rows, senses = [], []
    for number in range(n):
        row = {name: values[random.integers(len(values))] for name, values in _CHOICES.items()}
        inferred = row["aspect"] == "perfect" or row["verb"] in ("know", "seem", "hurt")
        own = "obligation" if row["modal"] == "must" else "advice"
        senses.append("inference" if inferred != (random.random() < noise) else own)
        rows.append(row | {"left": f"{seed} {number} "})
    return describe(*rows), senses


_CHOICES = {
    "modal": ("must", "should"),
    "subject": ("you", "we", "it", "tenant", None),
    "verb": ("know", "seem", "hurt", "pay", "sign", "go", "leave", "stop", None),
    "aspect": ("simple", "simple", "simple", "perfect"),
    "negated": (False, False, True),
    "animate": (True, False),
}
