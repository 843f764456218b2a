"""Train the window encoder on the teacher's labels."""

import logging
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor
from torch.nn import functional

from mscspark.clauses import CENTRE, LEFT, RIGHT, TAGS, WIDTH
from mscspark.grammar.lexicon import FIRST_WORD_ROW, Lexicon
from mscspark.grammar.tokens import SHAPES
from mscspark.training.distil.items import Gold, locate
from mscspark.training.distil.labels import Labels
from mscspark.training.distil.network import GIST_WIDTH, TOKEN_GIST_WIDTH, UNIT, Network
from mscspark.training.transformer import schedule

log = logging.getLogger(__name__)

_LOWER, _TITLE, _UPPER = (SHAPES.index(name) for name in ("lower", "title", "upper"))
_STOP = TAGS.index(".")
_WORTH_COMPILING = 100
"""Steps. Compiling takes a minute, and on a CPU needs a C++ compiler."""


class Lessons(NamedTuple):
    rows: Tensor
    shapes: Tensor
    tags: Tensor
    pointers: Tensor
    senses: Tensor
    """Probabilities, or zeros where the sense is not known."""
    trust: Tensor
    """How much each of the two pointers counts."""
    gist: Tensor
    """Zeros where the teacher has not read the item."""
    token_gists: Tensor

    @classmethod
    def concat(cls, parts: list["Lessons"]) -> "Lessons":
        return cls(*(torch.cat(tensors) for tensors in zip(*parts, strict=True)))

    def take(self, rows: Tensor) -> "Lessons":
        return Lessons(*(part[rows] for part in self))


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
    senses, tags, pointers, *gists = map(torch.from_numpy, labels)
    senses = functional.normalize(senses.float(), p=1, dim=1)
    return Lessons(
        *windows(items, lexicon),
        tags.long(),
        pointers.long(),
        senses,
        (1 - senses[:, :1]).repeat(1, 2),
        *gists,
    )


def known(gold: Gold, lexicon: Lexicon) -> Lessons:
    """Lessons from labelled data, which teach only what their labels say."""
    senses, tags, pointers = map(torch.from_numpy, (gold.senses, gold.tags, gold.pointers))
    senses = (senses & (senses.sum(1, keepdim=True) == 1)).float()
    trust = (pointers >= 0).float()
    gists = (
        torch.zeros(len(tags), *size, dtype=torch.int8) for size in ([GIST_WIDTH], [WIDTH, TOKEN_GIST_WIDTH])
    )
    return Lessons(
        *windows(gold.items, lexicon), tags.clamp_min(0), pointers.clamp_min(0), senses, trust, *gists
    )


def weights(lessons: Lessons) -> Tensor:
    """How often to draw each item: more for a sense that is rare for its word, or a far subject."""
    pairs = lessons.rows[:, CENTRE] * lessons.senses.shape[1] + lessons.senses.argmax(1)
    _, pair, counts = pairs.unique(return_inverse=True, return_counts=True)
    far = (lessons.pointers[:, 1] - CENTRE).abs() > 3
    return counts[pair].clamp_min(500) ** -0.15 * (1 + 0.7 * far)


def augment(batch: Lessons, suffixes: Tensor) -> Lessons:
    """Make the batch look like real text: sentences, headlines, no punctuation, odd case, unknown words."""
    rows, shapes, tags, pointers, senses, trust, gist, token_gists = batch
    columns = torch.arange(WIDTH, device=rows.device)

    def some(share: float, width: int = 1) -> Tensor:
        return torch.rand(len(rows), width, device=rows.device) < share

    stops = tags == _STOP
    earlier = (stops & (columns < CENTRE)).flip(1).cumsum(1).flip(1) > 0
    later = (stops & (columns > CENTRE)).cumsum(1) - stops.long() > 0
    headline = some(0.025)
    alone = headline | some(0.15)
    dropped = (earlier & (alone | some(0.1))) | (later & (columns > CENTRE) & (alone | some(0.1)))
    dropped |= (tags >= _STOP) & (tags != TAGS.index("XX")) & some(0.05)
    dropped |= headline & (stops | ((tags == TAGS.index("DT")) & (columns != CENTRE - 1)))
    kept = ~dropped | (columns == CENTRE)
    places = kept.cumsum(1)
    places = torch.where(kept, places - places[:, CENTRE, None] + CENTRE, WIDTH)
    rows, shapes, tags, sources = (
        functional.pad(torch.zeros_like(part), (0, 1)).scatter_(1, places, part)[:, :WIDTH].contiguous()
        for part in (rows, shapes, tags, columns.expand_as(rows))
    )
    token_gists = token_gists[torch.arange(len(rows), device=rows.device)[:, None], sources]
    pointers = places.gather(1, pointers)
    pointers = torch.where(pointers == WIDTH, CENTRE, pointers)

    cased = (shapes >= _LOWER) & (shapes <= _UPPER)
    for shape, chosen in ((_TITLE, headline), (_LOWER, some(0.08)), (_UPPER, some(0.03))):
        shapes = torch.where(cased & chosen, shape, shapes)
    forgotten = (rows > FIRST_WORD_ROW + 150) & (columns != CENTRE) & some(0.04, WIDTH)
    rows = torch.where(forgotten, suffixes[rows], rows)
    return Lessons(rows, shapes, tags, pointers, senses, trust, gist, token_gists)


def _loss(network: Network, words: Tensor, batch: Lessons, gist_weight: Tensor) -> Tensor:
    with torch.autocast(words.device.type, torch.bfloat16):
        outputs = network(words, batch.shapes)
        gist, token_gists = network.gist(outputs.hidden), network.token_gists(outputs.tokens)
    misses = 3 * (gist - batch.gist / UNIT).square().mean(1)
    misses += 2 * ((token_gists - batch.token_gists / UNIT).square().mean(2) * (batch.tags > 0)).mean(1)
    imitating = (misses * (batch.gist.abs().amax(1) > 0)).mean()
    pointing = functional.cross_entropy(
        outputs.pointers[:, :2].float().transpose(1, 2), batch.pointers, reduction="none"
    )
    tagging = functional.cross_entropy(
        outputs.tags.float().flatten(0, 1), batch.tags.flatten(), ignore_index=0
    )
    senses = functional.cross_entropy(outputs.senses.float(), batch.senses)
    return senses + 0.6 * (pointing * batch.trust).sum(1).mean() + 0.5 * tagging + gist_weight * imitating


def train(network: Network, data: Lessons, chances: Tensor, steps: int, batch: int) -> None:
    """Muon (Jordan et al. 2024) for the hidden matrices, AdamW for the rest.

    The gists count for less and less, so that a small network ends by spending itself on the answers.
    """
    device = network.words.device
    data, chances = Lessons(*(part.to(device) for part in data)), chances.to(device).double().cumsum(0)
    hidden = {
        p
        for name, p in network.named_parameters()
        if p.ndim == 2 and name.startswith(("layers", "hidden", "inner", "outer"))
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
    loss_of = torch.compile(_loss, dynamic=False, disable=steps < _WORTH_COMPILING)
    network.train()
    for step in range(steps):
        rows = torch.searchsorted(
            chances, torch.rand(batch, device=device, dtype=chances.dtype) * chances[-1]
        )
        lessons = augment(data.take(rows), network.suffixes)
        with torch.autocast(device.type, torch.bfloat16):
            words = network.embed(lessons.rows)
        loss = loss_of(network, words, lessons, torch.tensor(1 - 0.8 * step / steps, device=device))
        loss.backward()
        for optimiser, rate in zip(optimisers, rates, strict=True):
            optimiser.step()
            optimiser.zero_grad()
            rate.step()
        if step % (steps // 10) == 0:
            log.info("student step %d of %d: loss %.3f", step, steps, loss.item())
    network.eval()


@torch.no_grad()
def answers(network: Network, items: pa.Table, lexicon: Lexicon) -> tuple[np.ndarray, ...]:
    """Senses, tags and pointers, in the teacher's terms, so that one function scores both."""
    parts = []
    for rows, shapes in zip(*(part.split(256) for part in windows(items, lexicon)), strict=True):
        outputs = network(network.embed(rows), shapes)
        parts.append((outputs.senses, outputs.tags.argmax(2) * (rows > 0), outputs.pointers[:, :2].argmax(2)))
    return tuple(torch.cat(part).numpy() for part in zip(*parts, strict=True))
