"""Draw speed against accuracy from the tables that `python -m benchmarks --results JSON` kept.

python -m benchmarks.chart JSON -o docs/speed-accuracy.svg
"""

import argparse
import json
from pathlib import Path

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, NullFormatter

from benchmarks.results import Row

Points = dict[str, tuple[float, float]]
_OURS, _OTHERS = "#0072b2", "#666666"


def draw(tables: dict[str, list[Row]], file: Path) -> None:
    # Gold trees are right by definition.
    parsers = [row for row in tables.get("Clauses", []) if "gold" not in row["Parser"]]
    senses = {
        f"{model} model": (tables[f"Speed of senses: {model}"][0]["Words/s"], row)
        for title, rows in tables.items()
        if (model := title.removeprefix("Senses: ")) != title
        for row in rows
        if row["Data"] == "MASC"
    }
    panels = {
        "Subjects right on EWT, %": {row["Parser"]: (row["Words/s"], row["Subject"]) for row in parsers},
        "Senses right on MASC, %": {name: (speed, row["Accuracy"]) for name, (speed, row) in senses.items()},
    }
    panels = {title: points for title, points in panels.items() if points}
    if not panels:
        raise SystemExit("the results have neither clauses nor senses on MASC")
    figure = Figure(figsize=(4.6 * len(panels), 3.4), layout="constrained")
    for (title, points), axes in zip(
        panels.items(), figure.subplots(1, len(panels), squeeze=False)[0], strict=True
    ):
        _panel(axes, title, points)
    for _, row in list(senses.values())[:1]:
        axes.axhline(row["Majority"], color=_OTHERS, linestyle=":")
        place = {"transform": axes.get_yaxis_transform(), "va": "bottom", "color": _OTHERS}
        axes.text(0.02, row["Majority"], "each modal's commonest sense", **place)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "mscspark"}):
        figure.savefig(file, metadata={"Date": None})


def _panel(axes: Axes, title: str, points: Points) -> None:
    axes.set_xscale("log")
    for rank, (name, point) in enumerate(sorted(points.items(), key=lambda item: -item[1][1])):
        colour = _OURS if name in ("built-in", "fast model") else _OTHERS
        axes.plot(*point, "o", color=colour, markersize=8)
        # Neighbours take turns above and below, so that their names do not collide.
        offset = (0, -17 if rank % 2 else 9)
        axes.annotate(name, point, xytext=offset, textcoords="offset points", ha="center", color=colour)
    speeds = [speed for speed, _ in points.values()]
    axes.set(xlabel="Words a second on one core", xlim=(min(speeds) / 5, max(speeds) * 5))
    axes.set_title(title, loc="left")
    axes.margins(y=0.25)
    axes.xaxis.set(major_formatter=EngFormatter(sep=""), minor_formatter=NullFormatter())
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("results", type=Path, metavar="JSON")
    parser.add_argument("-o", "--out", type=Path, default=Path("docs/speed-accuracy.svg"))
    given = parser.parse_args()
    draw(json.loads(given.results.read_text()), given.out)


if __name__ == "__main__":
    main()
