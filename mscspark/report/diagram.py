"""Draw a modal's structural partial-ordered attribute diagram as SVG, and write its context as `.cxt`."""

import re
import textwrap
from dataclasses import dataclass, field
from heapq import heappop, heappush
from html import escape
from itertools import count

import numpy as np
from numpy.typing import NDArray

from mscspark.errors import UsageError
from mscspark.models.fca import Diagrams
from mscspark.models.formal_context import Context, Node

NODES = 40
"""How many nodes are drawn unless more are asked for."""

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#777777")
_WIDTH, _INDENT, _LINE, _GAP, _CHARACTER, _BAR_X, _BAR = 920, 16, 15, 6, 6.6, 560, 120
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]")


@dataclass
class _Row:
    """A node as drawn, or a stand-in for the nodes that are not."""

    label: str
    counts: NDArray[np.int64]
    children: list["_Row"] = field(default_factory=list)
    folded: bool = False


def svg(diagrams: Diagrams, modal: str, *, nodes: int = NODES) -> str:
    """The diagram as an outline from the top node down, with its least telling branches folded."""
    context = _clarified(diagrams, modal)
    present = np.flatnonzero(context.counts.sum(axis=0))
    colours = {int(sense): COLOURS[sense % len(COLOURS)] for sense in present}
    title = f"{modal}: {context.counts.sum():,} samples, {len(context.intents):,} lines"
    parts = [_text(8, 18, title, 'font-weight="bold" font-size="14"')]
    x, y = 8.0, 40.0
    for sense, colour in colours.items():
        width = 30 + _CHARACTER * len(diagrams.senses[sense])
        x, y = (8.0, y + _LINE) if x + width > _WIDTH else (x, y)
        parts += [_box(x, y - 10, 11, colour), _text(x + 15, y, diagrams.senses[sense])]
        x += width
    height = _draw(_outline(context, nodes), 14, y + 28, diagrams.senses, colours, parts)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {height:g}" width="{_WIDTH}"'
        f' role="img" font-family="sans-serif" font-size="12" fill="#222" style="max-width:100%;height:auto">'
        f'<title>{escape(title)}</title><rect width="{_WIDTH}" height="{height:g}" fill="#fff"/>'
        f"{''.join(parts)}</svg>"
    )


def cxt(diagrams: Diagrams, modal: str) -> str:
    """The clarified context in Burmeister's format. An object's name is its number and its sense counts."""
    context = _clarified(diagrams, modal)
    objects = [
        f"{number}: " + ", ".join(f"{sense} {n}" for sense, n in zip(diagrams.senses, row, strict=True) if n)
        for number, row in enumerate(context.counts.tolist(), 1)
    ]
    names = [_CONTROLS.sub(" ", name) for name in (*objects, *context.attributes)]
    crosses = ["".join(row) for row in np.where(context.incidence, "X", ".").tolist()]
    return "\n".join(["B", "", str(len(objects)), str(len(context.attributes)), "", *names, *crosses, ""])


def _clarified(diagrams: Diagrams, modal: str) -> Context:
    if modal not in diagrams.by_modal:
        raise UsageError(f"the model has no diagram for {modal!r}; it has {', '.join(diagrams.by_modal)}")
    return diagrams.by_modal[modal].context.with_attributes_clarified()


def _outline(context: Context, limit: int) -> _Row:
    """Open the nodes with most samples of a minority sense first, since their children explain those."""
    order = count()
    waiting: list[tuple[int, int, Node, _Row]] = []
    opened: list[tuple[_Row, Node]] = []

    def show(node: Node) -> _Row:
        label = " + ".join(context.attributes[attribute] for attribute in node.attributes)
        row = _Row(label or "all samples", context.counts[node.objects].sum(axis=0))
        opened.append((row, node))
        for child in node.children:
            counts = context.counts[child.objects].sum(axis=0)
            heappush(waiting, (counts[row.counts.argmax()] - counts.sum(), next(order), child, row))
        return row

    top = show(context.spoad())
    while waiting and len(opened) < limit:
        *_, node, parent = heappop(waiting)
        parent.children.append(show(node))
    for row, node in opened:
        row.children.sort(key=lambda child: -child.counts.sum())
        if row.children and (hidden := len(node.children) - len(row.children)):
            rest = row.counts - sum(child.counts for child in row.children)
            row.children.append(_Row(f"{hidden} more branch{'es' * (hidden > 1)}", rest, folded=True))
        elif node.children and not row.children:
            row.label += f" ({len(node.objects):,} lines)"
    return top


def _draw(
    row: _Row, x: float, y: float, senses: tuple[str, ...], colours: dict[int, str], parts: list[str]
) -> float:
    """Add a row and those under it to `parts`, and return the height at which the next one goes."""
    best, total = int(row.counts.argmax()), row.counts.sum()
    fill = "#fff" if row.folded else colours[best]
    parts.append(f'<circle cx="{x:g}" cy="{y - 4:g}" r="4" fill="{fill}" stroke="{colours[best]}"/>')
    lines = textwrap.wrap(row.label, max(int((_BAR_X - x - 20) / _CHARACTER), 20))
    style = 'fill="#666" font-style="italic"' if row.folded else ""
    parts += [_text(x + 9, y + _LINE * i, line, style) for i, line in enumerate(lines)]
    edges = _BAR_X + _BAR * np.append(0, np.cumsum(row.counts)) / total
    parts += [_box(edges[i], y - 10, edges[i + 1] - edges[i], colours[i]) for i in colours if row.counts[i]]
    parts.append(_text(_BAR_X + _BAR + 8, y, f"{senses[best]}, {row.counts[best]:,} of {total:,}", style))
    below = y + _LINE * len(lines) + _GAP
    step = _INDENT if x < _BAR_X - 200 else 2
    for child in row.children:
        parts.append(f'<path d="M{x:g} {y:g}V{below - 4:g}h{step - 4}" fill="none" stroke="#999"/>')
        below = _draw(child, x + step, below, senses, colours, parts)
    return below


def _text(x: float, y: float, text: str, style: str = "") -> str:
    return f'<text x="{x:g}" y="{y:g}" {style}>{escape(_CONTROLS.sub(" ", text))}</text>'


def _box(x: float, y: float, width: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:g}" width="{width:.1f}" height="11" fill="{colour}"/>'
