"""The report as one HTML file. Corpus text reaches it only as JSON, and the script shows it only as text."""

import math
from html import escape
from importlib.resources import files
from string import Template
from typing import Any

from mscspark import __version__
from mscspark.errors import BundleError
from mscspark.models.bundle import Bundle
from mscspark.report import diagram, findings, lines
from mscspark.report.lines import Row, clip, to_json
from mscspark.study import NO_SENSE, Statistics, Study

MAX_BYTES = 9_500_000
_ASSETS = files("mscspark.report") / "assets"
_SCRIPTS = ("elements.js", "charts.js", "sections.js")
_LENGTHS = {"reason": 300, "path": 300}


def render(study: Study, statistics: Statistics, corrected: Statistics | None = None) -> bytes:
    """`corrected` holds the table `corrected_shares`, which does not depend on the grouping."""
    tables = findings.gather(study, statistics, corrected)
    drawn = findings.draw_lines(study, statistics, tables)
    for row, _ in drawn:
        row["lines"] = []
    about = _about(study, statistics)
    template = Template((_ASSETS / "page.html").read_text("utf-8"))
    parts = {
        "title": escape(about["title"]),
        "style": (_ASSETS / "page.css").read_text("utf-8"),
        "plotly": (files("plotly") / "package_data" / "plotly.min.js").read_text("utf-8"),
        "script": "\n".join((_ASSETS / name).read_text("utf-8") for name in _SCRIPTS),
    }

    def page(shown: list[list[Any]]) -> bytes:
        data = {**about, "tables": {name: _pack(rows) for name, rows in tables.items()}, "lines": shown}
        return template.substitute(parts, data=to_json(data)).encode()

    return page(lines.fit(drawn, MAX_BYTES - len(page([]))))


def _about(study: Study, statistics: Statistics) -> dict[str, Any]:
    totals = [output.run["totals"] for output in study.outputs.values()]
    model, found = study.model, {sense for _, sense in study.sense_counts()}
    senses = [*model["senses"], NO_SENSE]
    return {
        "title": clip(" + ".join(study.outputs), 200),
        "version": __version__,
        **{name: sum(run[name] for run in totals) for name in ("documents", "words", "modals", "skipped")},
        **{name: statistics.about[name] for name in ("by", "time", "min_count")},
        "group_count": statistics.dataset("groups").count_rows(),
        "metadata": [clip(name, 60) for name in study.document_schema().names[3:23]],
        "senses": [{"name": name, "index": index} for index, name in enumerate(senses) if name in found],
        "colours": diagram.COLOURS,
        "top": findings.TOP,
        "model": {"name": model["name"], "fingerprint": model["fingerprint"]},
        "accuracy": model["card"].get("accuracy", []),
        **_diagrams(study),
    }


def _diagrams(study: Study) -> dict[str, Any]:
    """Those of the model that labelled the corpus, if it is still where it was."""
    try:
        bundle = Bundle.load(study.model["path"])
    except (BundleError, OSError):
        bundle = None
    if not bundle or bundle.fingerprint != study.model["fingerprint"].partition("+")[0]:
        return {"diagrams": {}, "no_diagram": "The model has moved or changed since it labelled this corpus."}
    modals = {modal for modal, _ in study.sense_counts()}
    drawn = bundle.diagrams
    svgs = {modal: diagram.svg(drawn, modal) for modal in drawn.by_modal if modal in modals} if drawn else {}
    return {"diagrams": svgs, "no_diagram": "The model has no diagram for this modal."}


def _pack(rows: list[Row]) -> dict[str, Any]:
    """A table without its keys on every row."""
    columns = list(dict.fromkeys(name for row in rows for name in row))
    return {"columns": columns, "rows": [[_short(name, row.get(name)) for name in columns] for row in rows]}


def _short(name: str, value: Any) -> Any:
    if isinstance(value, str):
        return clip(value, _LENGTHS.get(name, 80))
    if isinstance(value, float) and name != "time":
        return float(f"{value:.5g}") if math.isfinite(value) else None
    return value
