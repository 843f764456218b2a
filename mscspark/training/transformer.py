"""The transformer tier's side of `train --encoder`: context vectors, after fine-tuning if asked."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mscspark.clauses import Clauses
from mscspark.errors import UsageError
from mscspark.models.bundle import Bundle
from mscspark.models.transformer import Transformer, marked_texts, nn, torch

_RANK, _WIDTH, _EPOCHS, _BATCH = 4, 64, 4, 16


def schedule(optimiser: "torch.optim.Optimizer", steps: int) -> "torch.optim.lr_scheduler.LambdaLR":
    """Warm up for a twentieth of the steps, then fall to zero."""
    return torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / (steps / 20), 1 - step / steps)
    )


def prepare(
    name: str, clauses: Clauses, senses: Sequence[str], fine_tune: bool
) -> tuple[dict[str, bytes], NDArray[np.float32]]:
    """A bundle's transformer files and the clauses' context vectors. `accurate` names the shipped encoder."""
    if name == "accurate":
        if fine_tune:
            raise UsageError(
                "the accurate encoder is already fine-tuned: drop --fine-tune, or name a Hugging Face model"
            )
        files = Bundle.load("accurate").transformer
    else:
        name = str(Path(name).absolute()) if Path(name).is_dir() else name
        files = (_fine_tuned(name, clauses, senses) if fine_tune else Transformer(name)).to_files()
    return files, Transformer.from_files(files).encode(clauses.columns)


def _fine_tuned(name: str, clauses: Clauses, senses: Sequence[str]) -> Transformer:
    """Train low-rank updates so that the context vector predicts the senses."""
    torch.manual_seed(0)
    model, (texts, starts) = (
        Transformer(name, rank=_RANK, width=_WIDTH).train(),
        marked_texts(clauses.columns),
    )
    device, (classes, codes) = model.mark.device, np.unique(np.asarray(senses), return_inverse=True)
    head = nn.Linear(_WIDTH, len(classes), device=device)
    trained = [part for module in (model, head) for part in module.parameters() if part.requires_grad]
    optimiser = torch.optim.AdamW(trained, lr=1e-3, fused=True)
    batches = torch.cat([torch.randperm(len(codes)) for _ in range(_EPOCHS)]).split(_BATCH)
    rates = schedule(optimiser, len(batches))
    for rows in (batch.numpy() for batch in batches):
        subwords = model.subwords([texts[row] for row in rows], [starts[row] for row in rows]).to(device)
        with torch.autocast(device.type, torch.bfloat16, enabled=device.type == "cuda"):
            scores = head(model(subwords))
        nn.functional.cross_entropy(scores.float(), torch.from_numpy(codes[rows]).to(device)).backward()
        nn.utils.clip_grad_norm_(trained, 1.0)
        optimiser.step()
        optimiser.zero_grad()
        rates.step()
    return model.eval()
