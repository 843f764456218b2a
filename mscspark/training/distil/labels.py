"""What the teachers say of each item."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from mscspark.clauses import CENTRE
from mscspark.grammar.characters import Indices
from mscspark.training.distil.items import UNKNOWN, Gold
from mscspark.training.distil.network import GIST_WIDTH, TOKEN_GIST_WIDTH, UNIT
from mscspark.training.distil.pointing import Pointing
from mscspark.training.distil.teacher import Teacher, loaded

_BATCH = 128


class Labels(NamedTuple):
    senses: NDArray[np.uint8]
    """Probabilities, in 255ths."""
    tags: NDArray[np.uint8]
    pointers: NDArray[np.uint8]
    gist: NDArray[np.int8]
    """The main components of the teacher's states at the modal. They tell far more than a sense does."""
    token_gists: NDArray[np.int8]

    @classmethod
    def concat(cls, parts: list["Labels"]) -> "Labels":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, rows: Indices) -> "Labels":
        return Labels._make(part[rows] for part in self)


class Reader(nn.Module):
    """What is fitted on the teacher's states once it is frozen: the clause teacher, and the gists' axes."""

    def __init__(self, state_width: int) -> None:
        super().__init__()
        self.pointing = Pointing(state_width)
        self.gist = nn.Linear(state_width, GIST_WIDTH)
        self.token_gists = nn.Linear(state_width, TOKEN_GIST_WIDTH)

    def fit(self, teacher: Teacher, modals: Gold, verbs: Gold) -> None:
        gold, count = Gold.concat([modals, verbs]), len(modals.items)
        batches = np.array_split(np.arange(len(gold.items)), len(gold.items) // _BATCH + 1)
        states, real = map(torch.cat, zip(*_states(teacher, gold.items, batches), strict=True))
        _project_on_main_components(self.gist, states[:count, CENTRE])
        _project_on_main_components(self.token_gists, states[:1200][real[:1200]])
        tags, pointers = (torch.from_numpy(part).to(states.device) for part in (gold.tags, gold.pointers))
        self.pointing.fit(states, real, tags, pointers, 1 + (torch.arange(len(states)) < count))


@torch.no_grad()
def _project_on_main_components(layer: nn.Linear, states: Tensor) -> None:
    mean, spread = states.float().mean(0), states.float().std(0)
    _, values, axes = torch.pca_lowrank((states - mean) / spread, layer.out_features, niter=4)
    layer.weight.copy_((axes / values * len(states) ** 0.5).T / spread)
    layer.bias.copy_(-layer.weight @ mean)


@torch.no_grad()
def _states(teacher: Teacher, items: pa.Table, batches: list[Indices]) -> Iterator[tuple[Tensor, Tensor]]:
    """Each batch's window states, and which of its tokens are real."""
    for subwords, parts, real in loaded(lambda rows: teacher.prepare(items.take(rows)), batches):
        states = teacher.window_states(subwords, parts)
        yield states, real.to(states.device)


@torch.no_grad()
def label(teacher: Teacher, reader: Reader, items: pa.Table) -> Labels:
    order, parts = np.argsort(pc.utf8_length(items["text"]).to_numpy(), kind="stable"), []
    for states, real in _states(teacher, items, np.array_split(order, len(order) // _BATCH + 1)):
        modal, (tags, pointers) = states[:, CENTRE].float(), reader.pointing.eval()(states, real)
        # Fine-tuning on few items leaves a teacher too sure; the student learns from its doubts.
        senses = (teacher.senses(modal[:, -teacher.senses.in_features :]) / 1.5).softmax(1)
        with torch.autocast(states.device.type, torch.bfloat16):
            token_gists = reader.token_gists(states)
        answers = (
            (senses * 255).round().byte(),
            (tags.argmax(2) * real).byte(),
            pointers.argmax(1).byte(),
            *(
                (gist.float() * UNIT).round().clamp(-127, 127).char()
                for gist in (reader.gist(modal), token_gists)
            ),
        )
        parts.append(Labels._make(part.cpu().numpy() for part in answers))
    return Labels.concat(parts).take(np.argsort(order))


def agreement(gold: Gold, senses: np.ndarray, tags: np.ndarray, pointers: np.ndarray) -> str:
    """How often the answers are right, where the right answer is known."""
    known = ~gold.senses.all(1)
    scores = {"sense": gold.senses[np.arange(len(gold.items)), senses.argmax(1)][known]}
    scores["tag"] = (tags == gold.tags)[(gold.tags != UNKNOWN) & (tags > 0)]
    for column, role in enumerate(("verb", "subject")):
        scores[role] = (pointers == gold.pointers)[known & (gold.pointers[:, column] != UNKNOWN), column]
    return ", ".join(f"{name} {100 * right.mean():.1f}" for name, right in scores.items() if np.size(right))
