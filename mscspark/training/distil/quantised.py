"""The teacher in int8 on ONNX Runtime, which labels nearly twice as fast as torch does on a CPU."""

from pathlib import Path

import onnxruntime
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from torch import Tensor, nn

from mscspark.training.distil.teacher import Teacher, chosen_layers

# Activations share one scale across a batch, so small batches lose less.
_BATCH = 6


class _States(nn.Module):
    def __init__(self, base: nn.Module) -> None:
        super().__init__()
        self.base = base

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        return chosen_layers(self.base, ids, mask)


def in_int8(teacher: Teacher, work: Path) -> None:
    base, whole, small = teacher.transformer.base, work / "teacher.onnx", work / "teacher-int8.onnx"
    base.set_attn_implementation("eager")
    # Tracing must see some padding, or it leaves the mask out.
    example = torch.full((2, 30), 5), (torch.arange(30) < torch.tensor([[25], [30]])).long()
    axes = {name: {0: "n", 1: "length"} for name in ("ids", "mask")}
    torch.onnx.export(
        _States(base).eval(), example, whole, input_names=list(axes), dynamic_axes=axes, dynamo=False
    )
    options = {"op_types_to_quantize": ["MatMul"], "extra_options": {"MatMulConstBOnly": True}}
    quantize_dynamic(whole, small, per_channel=True, weight_type=QuantType.QInt8, **options)
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = torch.get_num_threads()
    # That fused kernel is slower than the two that it replaces.
    session = onnxruntime.InferenceSession(small, settings, disabled_optimizers=["SkipLayerNormFusion"])

    def states(ids: Tensor, mask: Tensor) -> Tensor:
        lengths, found = mask.sum(1), torch.zeros(*ids.shape, teacher.state_width, dtype=torch.bfloat16)
        for rows in lengths.argsort().split(_BATCH):
            length = int(lengths[rows].max())
            feed = {"ids": ids[rows, :length].numpy(), "mask": mask[rows, :length].numpy()}
            found[rows, :length] = torch.from_numpy(session.run(None, feed)[0]).bfloat16()
        return found

    teacher.states = states
