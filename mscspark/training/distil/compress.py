"""The teacher as low-rank updates of its public encoder: small enough to ship as the accurate model."""

import torch
from torch import nn

from mscspark.models.transformer import Transformer
from mscspark.training.distil.teacher import Teacher


@torch.no_grad()
def compress(teacher: Teacher, rank: int) -> Transformer:
    """Keep the main components of what fine-tuning changed. Sense scores are the context vector."""
    model = Transformer(teacher.transformer.description["name"], rank=rank, width=teacher.senses.out_features)
    tuned = dict(teacher.transformer.base.named_modules())
    for name, layer in model.base.named_modules():
        if isinstance(layer, nn.Linear) and hasattr(layer, "parametrizations"):
            update = layer.parametrizations.weight[0]
            left, values, right = torch.svd_lowrank(tuned[name].weight - layer.weight, 4 * rank, niter=4)
            update.up.copy_(left[:, :rank] * values[:rank].sqrt())
            update.down.copy_((right[:, :rank] * values[:rank].sqrt()).T)
    model.projection = teacher.senses
    return model
