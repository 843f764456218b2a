"""The teacher: one pre-trained encoder, fine-tuned for senses, tags, verb and subject at once."""

import logging
import os
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.data import DataLoader

from mscspark.clauses import LEFT, RIGHT, TAGS, WIDTH
from mscspark.grammar.characters import Indices
from mscspark.models.transformer import Subwords, Transformer
from mscspark.training.distil.items import Gold, locate
from mscspark.training.distil.network import FINE_SENSES
from mscspark.training.transformer import schedule

log = logging.getLogger(__name__)


def chosen_layers(base: nn.Module, ids: Tensor, mask: Tensor) -> Tensor:
    """[n, subwords, 3 x hidden] The states half-way up, three quarters up and at the top."""
    states = base(input_ids=ids, attention_mask=mask, output_hidden_states=True).hidden_states
    return torch.cat([states[(len(states) - 1) * quarters // 4] for quarters in (2, 3, 4)], 2)


class Teacher(nn.Module):
    def __init__(self, name: str, frozen_layers: int = 0) -> None:
        super().__init__()
        self.transformer = Transformer(name).requires_grad_(False)
        self.transformer.base.encoder.layer[frozen_layers:].requires_grad_(True)
        self.states: Callable[[Tensor, Tensor], Tensor] = partial(chosen_layers, self.transformer.base)
        size = self.transformer.base.config.hidden_size
        self.state_width = 3 * size
        self.senses, self.tags = nn.Linear(size, len(FINE_SENSES)), nn.Linear(size, len(TAGS))
        self.query, self.pointers = nn.Linear(size, 512), nn.Sequential(nn.GELU(), nn.Linear(512, 2))
        self.key = nn.Linear(size, 512)
        self.to(self.transformer.mark.device)

    def prepare(self, items: pa.Table) -> tuple[Subwords, Tensor, Tensor]:
        """Subwords, the first and last subword of each of our tokens, and which tokens are real."""
        tokens, at = locate(items)
        wide = np.clip(at[:, None] + np.arange(-LEFT, RIGHT + 1), 0, len(tokens.ids) - 1)
        characters = tokens.characters
        places = characters.code_points(np.stack([tokens.starts[wide], tokens.stops(wide)], 2))
        places += np.array([0, -1]) - characters.code_points(characters.edges[:-1])[:, None, None]
        subwords = self.transformer.subwords(items["text"].to_pylist(), items["start"].to_pylist())
        ends = subwords.spans[:, :, 1].cummax(1).values.contiguous()
        parts = torch.searchsorted(ends, torch.from_numpy(places).flatten(1), right=True)
        real = tokens.windows(at, LEFT, RIGHT).types > 0
        return subwords, parts.clamp_max(ends.shape[1] - 1), torch.from_numpy(real)

    def window_states(self, subwords: Subwords, parts: Tensor) -> Tensor:
        """[n, WIDTH, state_width]"""
        device = self.transformer.mark.device
        with torch.autocast(device.type, torch.bfloat16):
            states = self.states(subwords.ids.to(device), subwords.mask.to(device))
        rows = torch.arange(len(states), device=device)[:, None]
        return states[rows, parts.to(device)].unflatten(1, (WIDTH, 2)).mean(2)

    def forward(self, subwords: Subwords, parts: Tensor, real: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        device = self.transformer.mark.device
        states = self.window_states(subwords, parts)[:, :, -self.senses.in_features :]
        with torch.autocast(device.type, torch.bfloat16):
            modal = states[:, LEFT]
            pointers = self.pointers(self.key(states) + self.query(modal)[:, None]).float()
            pointers = pointers.masked_fill(~real.to(device)[:, :, None], -1e4)
            return self.senses(modal).float(), self.tags(states).float(), pointers


def loaded(prepare: Callable[[Indices], Any], batches: list[Indices]) -> Iterable[Any]:
    """`prepare` of each batch, made ahead on spare cores."""
    workers = min(10, os.cpu_count() or 1) if torch.cuda.is_available() else 0
    return DataLoader(batches, batch_size=None, collate_fn=prepare, num_workers=workers)


def train(teacher: Teacher, gold: Gold, rate: float, seed: int, batch: int = 32) -> None:
    """One pass over `gold`, in which the caller has repeated each item as often as it should be seen.

    There is no dropout, and a batch holds items of like length: both save much time on a CPU.
    """
    device, random = teacher.eval().transformer.mark.device, np.random.default_rng(seed)
    lengths = pa.compute.utf8_length(gold.items["text"]).to_numpy()
    order = [rows[np.argsort(lengths[rows])] for rows in np.array_split(random.permutation(len(lengths)), 20)]
    batches = np.array_split(np.concatenate(order), len(lengths) // batch)
    random.shuffle(batches)
    own = [p for part, p in teacher.named_parameters() if ".base." not in part]
    groups = [{"params": teacher.transformer.base.parameters(), "lr": rate}, {"params": own, "lr": 1e-3}]
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.98), eps=1e-6, weight_decay=0.05, fused=True)
    rates = schedule(optimiser, len(batches))
    for step, (rows, inputs) in enumerate(
        zip(batches, loaded(lambda rows: teacher.prepare(gold.items.take(rows)), batches), strict=True)
    ):
        senses, tags, pointers = teacher(*inputs)
        allowed, gold_tags, gold_pointers = (
            torch.from_numpy(a[rows]).to(device) for a in (gold.senses, gold.tags, gold.pointers)
        )
        loss = (senses.logsumexp(1) - senses.masked_fill(~allowed, -1e4).logsumexp(1)).sum()
        loss += functional.cross_entropy(tags.transpose(1, 2), gold_tags, reduction="sum") / 30
        loss += functional.cross_entropy(pointers, gold_pointers, reduction="sum") / 2
        (loss / len(rows)).backward()
        nn.utils.clip_grad_norm_(teacher.parameters(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
        rates.step()
        if step % 200 == 0:
            log.info("teacher step %d of %d: loss %.3f", step, len(batches), loss.item() / len(rows))
