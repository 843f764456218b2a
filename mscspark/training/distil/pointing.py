"""The clause teacher: a small transformer that reads the teacher's states and points at verb and subject.

The teacher is not told which token is the modal, nor how far another is from it, so its own pointers stray
where a window has two modals. This network knows each token's place, and is cheap enough to learn from
every finite verb of the treebank.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from mscspark.clauses import TAGS, WIDTH
from mscspark.training.transformer import schedule

_WIDTH, _EPOCHS, _BATCH = 192, 5, 64


class Pointing(nn.Module):
    def __init__(self, state_width: int) -> None:
        super().__init__()
        self.reduce = nn.Linear(state_width, _WIDTH)
        self.places = nn.Parameter(torch.randn(WIDTH, _WIDTH) * 0.3)
        layer = nn.TransformerEncoderLayer(_WIDTH, 4, 2 * _WIDTH, 0.0, batch_first=True, norm_first=True)
        self.layers = nn.TransformerEncoder(layer, 2, nn.LayerNorm(_WIDTH), enable_nested_tensor=False)
        self.tags, self.pointers = nn.Linear(_WIDTH, len(TAGS)), nn.Linear(_WIDTH, 2)

    def forward(self, states: Tensor, real: Tensor) -> tuple[Tensor, Tensor]:
        """Scores of tags, [n, WIDTH, tags], and of pointers, [n, WIDTH, 2]."""
        with torch.autocast(states.device.type, torch.bfloat16):
            x = functional.dropout(self.reduce(states), 0.2, self.training) + self.places
            x = self.layers(x, src_key_padding_mask=~real)
            return self.tags(x).float(), self.pointers(x).float().masked_fill(~real[:, :, None], -1e4)

    def fit(self, states: Tensor, real: Tensor, tags: Tensor, pointers: Tensor, repeats: Tensor) -> None:
        """Each item is seen `repeats` times in an epoch."""
        rows = torch.arange(len(states)).repeat_interleave(repeats)
        batches = [batch for _ in range(_EPOCHS) for batch in rows[torch.randperm(len(rows))].split(_BATCH)]
        optimiser = torch.optim.AdamW(self.train().parameters(), lr=1e-3, weight_decay=0.1, fused=True)
        rates = schedule(optimiser, len(batches))
        for batch in batches:
            tag_scores, pointer_scores = self(states[batch], real[batch])
            tagging = functional.cross_entropy(tag_scores.flatten(0, 1), tags[batch].flatten())
            (tagging + functional.cross_entropy(pointer_scores, pointers[batch])).backward()
            nn.utils.clip_grad_norm_(self.parameters(), 1.0)
            optimiser.step()
            optimiser.zero_grad()
            rates.step()
