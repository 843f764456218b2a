"""The trained network as an int8 ONNX graph.

Scales are fixed here, since dynamic ones would make a label depend on its batch. Weights use seven bits,
since eight saturate on processors without VNNI. The graph is written directly, channels last throughout,
which spares the transposes and conversions that automatic quantisation leaves between layers.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from mscspark.clauses import CENTRE, WIDTH
from mscspark.grammar.tokens import SHAPES
from mscspark.training.distil.network import ATTENTION_HEADS, Mix, Network

_CONTRIB = "com.microsoft"


class _Bytes(NamedTuple):
    """A tensor of bytes that stand for (byte - zero) * scale."""

    name: str
    scale: float
    zero: int


class _Graph:
    def __init__(self, ranges: dict[str, tuple[float, float]]) -> None:
        self.ranges = ranges
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def constant(self, value: Any, dtype: type) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(value, dtype), f"c{len(self.constants)}"))
        return self.constants[-1].name

    def node(self, operator: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        output = output or f"n{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def grid(self, x: _Bytes) -> tuple[str, str]:
        return self.constant(x.scale, np.float32), self.constant(x.zero, np.uint8)

    def calibrated(self, name: str) -> _Bytes:
        low, high = self.ranges[name]
        return _Bytes(name, (high - low) / 255, round(-low * 255 / (high - low)))

    def reshape(self, x: _Bytes, *shape: int) -> _Bytes:
        return x._replace(name=self.node("Reshape", x.name, self.constant(shape, np.int64)))

    def look_up(self, table: Tensor, rows: str) -> _Bytes:
        scale = float(table.abs().max()) / 127
        stored = self.constant((table / scale + 128).round().numpy(), np.uint8)
        return _Bytes(self.node("Gather", stored, rows), scale, 128)

    def add(self, a: _Bytes, b: _Bytes, name: str) -> _Bytes:
        y = self.calibrated(name)
        self.node(
            "QLinearAdd",
            a.name,
            *self.grid(a),
            b.name,
            *self.grid(b),
            *self.grid(y),
            output=name,
            domain=_CONTRIB,
        )
        return y

    def convolve(self, x: _Bytes, kernel: Tensor, bias: Tensor, name: str, dilation: int = 0) -> _Bytes:
        """A convolution along axis 1. An output range that starts at zero makes it a ReLU as well."""
        y, scales = self.calibrated(name), kernel.abs().amax((1, 2)).clamp_min(1e-8) / 63
        self.node(
            "QLinearConv",
            x.name,
            *self.grid(x),
            self.constant((kernel / scales[:, None, None]).round().numpy(), np.int8),
            self.constant(scales.numpy(), np.float32),
            self.constant(np.zeros(len(scales)), np.int8),
            *self.grid(y),
            self.constant((bias / scales / x.scale).round().numpy(), np.int32),
            output=name,
            domain=_CONTRIB,
            channels_last=1,
            dilations=[max(dilation, 1)],
            pads=[dilation, dilation],
        )
        return y

    def linear(self, x: _Bytes, layer: nn.Linear, name: str) -> _Bytes:
        """Applied to the last axis, as one product over the whole batch: the result is [1, rows, out]."""
        return self.convolve(
            self.reshape(x, 1, -1, layer.in_features), layer.weight[:, :, None], layer.bias, name
        )

    def floats(self, x: _Bytes, output: str = "") -> str:
        return self.node("DequantizeLinear", x.name, *self.grid(x), output=output)

    def summary(self, x: _Bytes, *others: str) -> _Bytes:
        """[n, k, width]: the modal's vector, the maximum over the window, and any others."""
        modal = self.node("Gather", x.name, self.constant([CENTRE], np.int64), axis=1)
        peak = self.node("NhwcMaxPool", x.name, kernel_shape=[WIDTH], domain=_CONTRIB)
        return x._replace(name=self.node("Concat", modal, peak, *others, axis=1))

    def dense(self, x: str, layer: nn.Linear, output: str = "") -> str:
        product = self.node("MatMul", x, self.constant(layer.weight.T.numpy(), np.float32))
        return self.node("Add", product, self.constant(layer.bias.numpy(), np.float32), output=output)


def _ranges(network: Network, rows: Tensor, shapes: Tensor) -> dict[str, tuple[float, float]]:
    ranges = {}

    def watch(name: str, x: Tensor) -> Tensor:
        values = x.flatten().numpy()
        # Only the highest scores of a softmax matter, so their range need not reach far down.
        low, high = np.quantile(values, [0.3, 1] if name in ("tags", "pointers") else [1e-5, 1 - 1e-5])
        ranges[name] = (min(float(low), 0.0), max(float(high), 1e-3))
        return x

    network(network.embed(rows), shapes, watch)
    return ranges


@torch.no_grad()
def to_onnx(network: Network, rows: Tensor, shapes: Tensor) -> bytes:
    """Export a network that is on the CPU, with scales that suit the given windows."""
    graph, width = _Graph(_ranges(network.eval(), rows, shapes)), network.shape.width
    places = graph.node("Cast", "shapes", to=TensorProto.INT32)
    places = graph.node("Add", places, graph.constant(np.arange(WIDTH) * len(SHAPES), np.int32))
    x = graph.add(
        graph.look_up(network.word_table(), "rows"), graph.look_up(network.place_table(), places), "x0"
    )
    for number, layer in enumerate(network.layers, 1):
        if isinstance(layer, Mix):
            inner = graph.linear(graph.summary(x), layer.inner, f"inner{number}")
            change = graph.reshape(graph.linear(inner, layer.outer, f"change{number}"), -1, 1, width)
        else:
            kernel, bias = layer.folded()
            change = graph.convolve(x, kernel, bias, f"change{number}", layer.dilation)
        x = graph.add(x, change, f"x{number}")

    tags = graph.reshape(graph.linear(x, network.tags, "tags"), -1, WIDTH, network.tags.out_features)
    graph.node("Identity", tags.name, output="tag_scores")
    pointers = graph.reshape(graph.linear(x, network.pointers, "pointers"), -1, WIDTH, ATTENTION_HEADS)
    pointers = pointers._replace(
        name=graph.node("Transpose", pointers.name, perm=[0, 2, 1], output="pointer_scores")
    )
    attended = graph.node("MatMul", graph.node("Softmax", graph.floats(pointers)), graph.floats(x))
    pooled = graph.summary(x, graph.node("QuantizeLinear", attended, *graph.grid(x)))
    hidden = graph.linear(pooled, network.hidden, "pooled")
    change = graph.linear(graph.linear(hidden, network.inner, "inner"), network.outer, "outer")
    hidden = graph.reshape(graph.add(hidden, change, "hidden"), -1, network.shape.hidden)
    context = graph.dense(graph.floats(hidden), network.context, "context")
    senses = graph.node("Softmax", graph.dense(context, network.senses), output="senses")
    none = graph.node("Gather", senses, graph.constant(0, np.int64), axis=1)
    graph.node("Sub", graph.constant(1, np.float32), none, output="modality")

    value = helper.make_tensor_value_info
    inputs = [
        value("rows", TensorProto.INT32, ["n", WIDTH]),
        value("shapes", TensorProto.UINT8, ["n", WIDTH]),
    ]
    outputs = [value(name, TensorProto.UINT8, None) for name in ("tag_scores", "pointer_scores")]
    outputs += [value(name, TensorProto.FLOAT, None) for name in ("context", "senses", "modality")]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "window encoder", inputs, outputs, graph.constants),
        ir_version=9,
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_CONTRIB, 1)],
    )
    return model.SerializeToString()
