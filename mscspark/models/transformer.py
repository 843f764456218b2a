"""Context vectors from a Hugging Face encoder, frozen or adapted.

Fine-tuning trains low-rank updates (Hu et al. 2021, LoRA), so a bundle holds a few megabytes and the
encoder's name rather than a copy of it.
"""

import json
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from mscspark.errors import UsageError

try:
    import safetensors.torch
    import torch
    import transformers
    from torch import Tensor, nn
    from torch.nn.utils import parametrize
except ImportError as error:
    raise UsageError(
        f"this model needs {error.name}: install the extra with pip install '.[transformer]'"
    ) from None

MAX_SUBWORDS = 160
_BATCH = 32
_TIDYING = (
    (r"[\s\x{a0}]+", " "),
    (r" ([,.;:?!)]|n['’]t\b|['’](?:s|d|m|ll|ve|re)\b)", r"\1"),
    ("ſ", "s"),
)
"""Hard-wrapped, pre-tokenised and old text is put as the encoder saw text in pre-training."""


class Subwords(NamedTuple):
    ids: Tensor
    mask: Tensor
    marked: Tensor
    """Which subwords belong to the modal."""
    spans: Tensor
    """Each subword's code points."""

    def to(self, device: torch.device) -> "Subwords":
        return Subwords(*(part.to(device, non_blocking=True) for part in self))


class _LowRank(nn.Module):
    def __init__(self, weight: Tensor, rank: int) -> None:
        super().__init__()
        self.down = nn.Parameter(torch.randn(rank, weight.shape[1]) * weight.shape[1] ** -0.5)
        self.up = nn.Parameter(torch.zeros(weight.shape[0], rank))

    def forward(self, weight: Tensor) -> Tensor:
        return weight + self.up @ self.down


def marked_texts(columns: pa.Table) -> tuple[list[str], list[int]]:
    """Each clause's concordance line, and the code point at which its modal starts."""
    left = columns["left"]
    whole = pc.binary_join_element_wise(left, columns["form"], columns["right"], "")
    upto = pc.binary_join_element_wise(left, columns["form"], "")
    for pattern, replacement in _TIDYING:
        whole, upto = (pc.replace_substring_regex(part, pattern, replacement) for part in (whole, upto))
    starts = pc.subtract(pc.utf8_length(upto), pc.utf8_length(columns["form"]))
    return whole.to_pylist(), np.maximum(starts.to_numpy(), 0).tolist()


class Transformer(nn.Module):
    """With `rank` 0 the encoder is frozen; otherwise it is adapted and its vector has `width` numbers."""

    def __init__(self, name: str, *, rank: int = 0, width: int = 64) -> None:
        super().__init__()
        self.description = {"name": name, "rank": rank, "width": width}
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            self.tokeniser = transformers.AutoTokenizer.from_pretrained(name)
            self.base = transformers.AutoModel.from_pretrained(
                name, dtype=torch.float32, use_safetensors=True
            )
        except (OSError, ValueError) as error:
            raise UsageError(f"cannot load the encoder {name}: {str(error).splitlines()[0]}") from None
        self.base.requires_grad_(False)
        self.mark = nn.Parameter(torch.zeros(self.base.get_input_embeddings().embedding_dim))
        self.projection = nn.Linear(self.base.config.hidden_size, width) if rank else None
        for layer in self._linear_layers() if rank else ():
            parametrize.register_parametrization(layer, "weight", _LowRank(layer.weight, rank))
        self.to("cuda" if torch.cuda.is_available() else "cpu").eval()

    def _linear_layers(self) -> list[nn.Linear]:
        return [
            m for name, m in self.base.named_modules() if isinstance(m, nn.Linear) and "pooler" not in name
        ]

    def subwords(self, texts: Sequence[str], starts: Sequence[int]) -> Subwords:
        encoded = self.tokeniser(
            list(texts), padding=True, padding_side="right", return_offsets_mapping=True, return_tensors="np"
        )
        ids, mask, spans = (
            torch.from_numpy(encoded[k]) for k in ("input_ids", "attention_mask", "offset_mapping")
        )
        marked = torch.zeros_like(mask, dtype=torch.bool)
        marked[torch.arange(len(ids)), (spans[:, :, 1] > torch.tensor(starts)[:, None]).int().argmax(1)] = (
            True
        )
        if ids.shape[1] <= MAX_SUBWORDS:
            return Subwords(ids, mask, marked, spans)
        # A very long token on the left must not push the modal out of the encoder's view.
        first = torch.minimum(
            marked.int().argmax(1) - MAX_SUBWORDS // 2, mask.sum(1) - MAX_SUBWORDS
        ).clamp_min(0)
        kept = torch.arange(len(ids))[:, None], first[:, None] + torch.arange(MAX_SUBWORDS)
        return Subwords(ids[kept], mask[kept], marked[kept], spans[kept])

    def forward(self, subwords: Subwords) -> Tensor:
        """The modal's vector. A frozen encoder's upper layers are averaged: its last is too lexical."""
        marked = subwords.marked[:, :, None]
        inputs = self.base.get_input_embeddings()(subwords.ids) + marked * self.mark
        output = self.base(inputs_embeds=inputs, attention_mask=subwords.mask, output_hidden_states=True)
        states = torch.stack([(layer * marked).sum(1) for layer in output.hidden_states])
        return states[len(states) // 2 :].mean(0) if self.projection is None else self.projection(states[-1])

    @torch.no_grad()
    def encode(self, columns: pa.Table) -> NDArray[np.float32]:
        """The context vector for each row of `left`, `form` and `right`."""
        texts, starts = marked_texts(columns)
        width = self.base.config.hidden_size if self.projection is None else self.projection.out_features
        vectors = np.empty((len(texts), width), np.float32)
        order = np.argsort([len(text) for text in texts], kind="stable")
        with parametrize.cached():
            for first in range(0, len(order), _BATCH):
                rows = order[first : first + _BATCH]
                subwords = self.subwords([texts[row] for row in rows], [starts[row] for row in rows])
                vectors[rows] = self.eval()(subwords.to(self.mark.device)).cpu().numpy()
        return vectors

    def to_files(self) -> dict[str, bytes]:
        trained = {name: p.detach().half().cpu() for name, p in self.named_parameters() if p.requires_grad}
        return {
            "encoder.json": json.dumps(self.description).encode(),
            "weights.safetensors": safetensors.torch.save(trained),
        }

    @classmethod
    def from_files(cls, files: dict[str, bytes]) -> "Transformer":
        """A model for prediction alone, with the updates added into the encoder's weights."""
        model = cls(**json.loads(files["encoder.json"]))
        weights = safetensors.torch.load(files["weights.safetensors"])
        if {n: p.shape for n, p in model.named_parameters() if p.requires_grad} != {
            n: w.shape for n, w in weights.items()
        }:
            raise UsageError(
                f"the encoder {model.description['name']} is not the one this model was trained on"
            )
        model.load_state_dict(weights, strict=False)
        for layer in model._linear_layers() if model.projection is not None else ():
            parametrize.remove_parametrizations(layer, "weight")
        return model
