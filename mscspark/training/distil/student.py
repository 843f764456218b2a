"""Train the window encoder on the teacher's labels."""

import logging
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor, nn
from torch.nn import functional

from mscspark.clauses import CENTRE, LEFT, RIGHT, TAGS, WIDTH
from mscspark.grammar.lexicon import FIRST_WORD_ROW, Lexicon
from mscspark.grammar.tokens import SHAPES
from mscspark.training.distil.items import Gold, locate
from mscspark.training.distil.network import Network
from mscspark.training.distil.teacher import Labels
from mscspark.training.transformer import schedule

log = logging.getLogger(__name__)

_LOWER, _TITLE, _UPPER = (SHAPES.index(name) for name in ("lower", "title", "upper"))
_STOP = TAGS.index(".")


class Lessons(NamedTuple):
    rows: Tensor
    shapes: Tensor
    tags: Tensor
    pointers: Tensor
    senses: Tensor
    """Probabilities, or zeros where the sense is not known."""
    trust: Tensor
    """How much each of the two pointers counts."""

    @classmethod
    def concat(cls, parts: list["Lessons"]) -> "Lessons":
        return cls(*(torch.cat(tensors) for tensors in zip(*parts, strict=True)))


def windows(items: pa.Table, lexicon: Lexicon) -> tuple[Tensor, Tensor]:
    """The encoder's two inputs."""
    rows, shapes = [], []
    for first in range(0, len(items), 100_000):
        tokens, at = locate(items[first : first + 100_000])
        types = tokens.windows(at, LEFT, RIGHT).types
        rows.append(lexicon.rows(tokens.types.words, tokens.types.keys)[types])
        shapes.append(tokens.types.shapes[types])
    return torch.from_numpy(np.concatenate(rows)).long(), torch.from_numpy(np.concatenate(shapes)).long()


def taught(items: pa.Table, labels: Labels, lexicon: Lexicon) -> Lessons:
    senses, tags, pointers = map(torch.from_numpy, labels)
    senses = functional.normalize(senses.float(), p=1, dim=1)
    return Lessons(
        *windows(items, lexicon), tags.long(), pointers.long(), senses, (1 - senses[:, :1]).repeat(1, 2)
    )


def known(gold: Gold, lexicon: Lexicon) -> Lessons:
    """Lessons from labelled data, which teach only what their labels say."""
    senses, tags, pointers = map(torch.from_numpy, (gold.senses, gold.tags, gold.pointers))
    senses = (senses & (senses.sum(1, keepdim=True) == 1)).float()
    trust = (pointers >= 0).float()
    return Lessons(*windows(gold.items, lexicon), tags.clamp_min(0), pointers.clamp_min(0), senses, trust)


def weights(lessons: Lessons) -> Tensor:
    """How often to draw each item: more for a sense that is rare for its word."""
    pairs = lessons.rows[:, CENTRE] * lessons.senses.shape[1] + lessons.senses.argmax(1)
    _, pair, counts = pairs.unique(return_inverse=True, return_counts=True)
    return counts[pair].clamp_min(500) ** -0.3


def augment(batch: Lessons, suffixes: Tensor) -> Lessons:
    """Make the batch look like real text: single sentences, no punctuation, odd case, unknown words."""
    rows, shapes, tags, pointers, *unchanged = batch
    columns = torch.arange(WIDTH, device=rows.device)

    def some(share: float, width: int = 1) -> Tensor:
        return torch.rand(len(rows), width, device=rows.device) < share

    stops = tags == _STOP
    earlier = (stops & (columns < CENTRE)).flip(1).cumsum(1).flip(1) > 0
    later = (stops & (columns > CENTRE)).cumsum(1) - stops.long() > 0
    alone = some(0.3)
    dropped = (earlier & (alone | some(0.1))) | (later & (columns > CENTRE) & (alone | some(0.1)))
    dropped |= (tags >= _STOP) & (tags != TAGS.index("XX")) & some(0.05)
    kept = ~dropped | (columns == CENTRE)
    places = kept.cumsum(1)
    places = torch.where(kept, places - places[:, CENTRE, None] + CENTRE, WIDTH)
    rows, shapes, tags = (
        functional.pad(torch.zeros_like(part), (0, 1)).scatter_(1, places, part)[:, :WIDTH]
        for part in (rows, shapes, tags)
    )
    pointers = places.gather(1, pointers)
    pointers = torch.where(pointers == WIDTH, CENTRE, pointers)

    cased = (shapes >= _LOWER) & (shapes <= _UPPER)
    for shape, share in ((_LOWER, 0.08), (_UPPER, 0.03), (_TITLE, 0.015)):
        shapes = torch.where(cased & some(share), shape, shapes)
    forgotten = (rows > FIRST_WORD_ROW + 150) & (columns != CENTRE) & some(0.06, WIDTH)
    return Lessons(torch.where(forgotten, suffixes[rows], rows), shapes, tags, pointers, *unchanged)


def loss_of(network: Network, batch: Lessons) -> Tensor:
    with torch.autocast(batch.rows.device.type, torch.bfloat16):
        outputs = network(batch.rows, batch.shapes)
    pointing = functional.cross_entropy(
        outputs.pointers[:, :2].float().transpose(1, 2), batch.pointers, reduction="none"
    )
    tagging = functional.cross_entropy(
        outputs.tags.float().flatten(0, 1), batch.tags.flatten(), ignore_index=0
    )
    senses = functional.cross_entropy(outputs.senses.float(), batch.senses)
    return senses + 0.5 * (pointing * batch.trust).sum(1).mean() + 0.5 * tagging


def train(network: Network, data: Lessons, chances: Tensor, steps: int, batch: int) -> None:
    """Muon (Jordan et al. 2024) for the hidden matrices, AdamW for the rest."""
    device = network.words.device
    data, chances = Lessons(*(part.to(device) for part in data)), chances.to(device).double().cumsum(0)
    hidden = {
        p for name, p in network.named_parameters() if p.ndim == 2 and name.startswith(("layers", "hidden"))
    }
    others = [p for p in network.parameters() if p not in hidden and p is not network.words]
    optimisers = [
        torch.optim.Muon(
            [p for p in network.parameters() if p in hidden],
            lr=4e-3,
            weight_decay=0.05,
            adjust_lr_fn="match_rms_adamw",
        ),
        torch.optim.AdamW(
            [{"params": others}, {"params": [network.words], "weight_decay": 0.2}],
            lr=3e-3,
            weight_decay=0.02,
            fused=True,
        ),
    ]
    rates = [schedule(optimiser, steps) for optimiser in optimisers]
    network.train()
    for step in range(steps):
        rows = torch.searchsorted(
            chances, torch.rand(batch, device=device, dtype=chances.dtype) * chances[-1]
        )
        loss = loss_of(network, augment(Lessons(*(part[rows] for part in data)), network.suffixes))
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        for optimiser, rate in zip(optimisers, rates, strict=True):
            optimiser.step()
            optimiser.zero_grad()
            rate.step()
        if step % (steps // 10) == 0:
            log.info("student step %d of %d: loss %.3f", step, steps, loss.item())
    network.eval()


@torch.no_grad()
def answers(network: Network, items: pa.Table, lexicon: Lexicon) -> Labels:
    """The student's answers in the teacher's terms, so that one function scores both."""
    rows, shapes = (part.to(network.words.device) for part in windows(items, lexicon))
    outputs = network(rows, shapes)
    parts = (
        outputs.senses.softmax(1) * 255,
        outputs.tags.argmax(2) * (rows > 0),
        outputs.pointers[:, :2].argmax(2),
    )
    return Labels(*(part.byte().cpu().numpy() for part in parts))
