"""The window encoder as it is trained: residual dilated convolutions, two pointers and a context vector."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from mscspark.clauses import CENTRE, TAGS, WIDTH
from mscspark.grammar.tokens import SHAPES

FINE_SENSES = (
    "none", "ability", "feasibility", "volition", "habit", "permission", "obligation", "advice",
    "speculation", "tendency", "inference", "prediction", "hypothesis",
)  # fmt: skip

GIST_WIDTH, TOKEN_GIST_WIDTH = 192, 48
"""How many main components of the teacher's states the student learns, at the modal and at each token."""

UNIT = 24
"""Priors and gists have variance 1, and are stored in bytes times this."""

ATTENTION_HEADS = 4
"""The first two point at the verb and the subject; the others look where they like."""

Watcher = Callable[[str, Tensor], Tensor]
"""Sees each activation that is held in eight bits at run time."""


@dataclass(frozen=True)
class Shape:
    width: int
    layers: tuple[int, ...]
    """Each layer's dilation. 0 is a layer that tells every token about the modal and the whole window."""
    hidden: int = 512
    """The width of the layers that follow pooling. They run once a window, so their size costs little."""
    context: int = 64


class Outputs(NamedTuple):
    tags: Tensor
    pointers: Tensor
    context: Tensor
    senses: Tensor
    hidden: Tensor
    tokens: Tensor


class Convolution(nn.Module):
    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.dilation = dilation
        self.weight = nn.Parameter(torch.randn(width, 3 * width) * (3 * width) ** -0.5)
        self.norm = nn.BatchNorm2d(width)
        nn.init.constant_(self.norm.weight, 0.5)

    def forward(self, x: Tensor) -> Tensor:
        kernel = self.weight.view(len(self.weight), 1, 3, -1).permute(0, 3, 1, 2)
        y = functional.conv2d(
            x[:, None].permute(0, 3, 1, 2), kernel, None, 1, (0, self.dilation), (1, self.dilation)
        )
        return functional.relu(self.norm(y)).permute(0, 2, 3, 1)[:, 0]

    def folded(self) -> tuple[Tensor, Tensor]:
        """The kernel [out, in, 3] and bias that do the same without the normalisation."""
        gain = self.norm.weight / (self.norm.running_var + self.norm.eps).sqrt()
        kernel = (self.weight * gain[:, None]).view(len(gain), 3, -1).transpose(1, 2)
        return kernel, self.norm.bias - self.norm.running_mean * gain


class Mix(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.inner, self.outer = nn.Linear(2 * width, 2 * width), nn.Linear(2 * width, width)


class Network(nn.Module):
    """`priors` has a fixed vector for each row of the lexicon, and `suffixes` its ending's row."""

    def __init__(self, shape: Shape, priors: Tensor, suffixes: Tensor) -> None:
        super().__init__()
        width = shape.width
        self.shape = shape
        self.register_buffer("priors", priors, persistent=False)
        self.register_buffer("suffixes", suffixes, persistent=False)
        self.from_priors = nn.Sequential(nn.Linear(priors.shape[1], 512), nn.GELU(), nn.Linear(512, width))
        self.words = nn.Parameter(torch.zeros(len(priors), width))
        self.places = nn.Parameter(torch.randn(WIDTH, 1, width) * 0.1)
        self.shapes = nn.Parameter(torch.randn(1, len(SHAPES), width) * 0.1)
        self.layers = nn.ModuleList(Convolution(width, d) if d else Mix(width) for d in shape.layers)
        self.tags, self.pointers = nn.Linear(width, len(TAGS)), nn.Linear(width, ATTENTION_HEADS)
        self.hidden = nn.Linear((2 + ATTENTION_HEADS) * width, shape.hidden)
        self.inner, self.outer = (nn.Linear(shape.hidden, shape.hidden) for _ in range(2))
        self.context = nn.Linear(shape.hidden, shape.context)
        self.senses = nn.Linear(shape.context, len(FINE_SENSES))
        # These predict the teacher's gists, in training alone.
        self.gist, self.token_gists = nn.Linear(shape.hidden, GIST_WIDTH), nn.Linear(width, TOKEN_GIST_WIDTH)

    def word_table(self, rows: Tensor | None = None) -> Tensor:
        """A vector for each of some rows of the lexicon, or for all."""
        rows = torch.arange(len(self.words)) if rows is None else rows
        own = functional.embedding(torch.stack([rows, self.suffixes[rows]]), self.words)
        return self.from_priors(self.priors[rows] / UNIT) + own.sum(0)

    def place_table(self) -> Tensor:
        """A vector for each pair of place in the window and shape."""
        return (self.places + self.shapes).flatten(0, 1)

    def embed(self, rows: Tensor) -> Tensor:
        used, rows = rows.unique(return_inverse=True)
        return functional.embedding(rows, self.word_table(used))

    def forward(self, words: Tensor, shapes: Tensor, watch: Watcher = lambda _, x: x) -> Outputs:
        """`words` come from `embed`, which stands apart because its sizes vary and it cannot be compiled."""
        shaped = (
            shapes[:, :, None] == torch.arange(len(SHAPES), device=shapes.device)
        ).float() @ self.shapes[0]
        x = watch("x0", (words + self.places[:, 0]).to(shaped.dtype) + shaped)
        for number, layer in enumerate(self.layers, 1):
            if isinstance(layer, Mix):
                inner = watch(f"inner{number}", layer.inner(torch.cat([x[:, CENTRE], x.amax(1)], 1)).relu())
                change = layer.outer(inner)[:, None]
            else:
                change = layer(x)
            x = watch(f"x{number}", x + watch(f"change{number}", change))
        pointers = watch("pointers", self.pointers(x).transpose(1, 2))
        pooled = torch.cat([x[:, CENTRE], x.amax(1), (pointers.softmax(2) @ x).flatten(1)], 1)
        hidden = watch("pooled", self.hidden(pooled).relu())
        change = watch("outer", self.outer(watch("inner", self.inner(hidden).relu())))
        hidden = watch("hidden", hidden + change)
        context = self.context(functional.dropout(hidden, 0.1, self.training))
        return Outputs(watch("tags", self.tags(x)), pointers, context, self.senses(context), hidden, x)
