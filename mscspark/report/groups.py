"""Which groups a report has room for, and their rows of the statistics."""

import datetime
from collections import Counter
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from mscspark.report.concordance import batches
from mscspark.report.lines import Row, clip
from mscspark.study import Statistics

Key = tuple[Any, ...]

COMPARED = 20
"""Groups in the bar chart."""
SERIES = 12
_CELLS = 10_000
"""Rows of `counts` in the page."""

ESTIMATES = ["count", *(f"{name}{end}" for name in ("per_million", "share") for end in ("", "_low", "_high"))]
_KEYNESS = ["count", "log_likelihood", "log_ratio", "log_ratio_low", "log_ratio_high", "q"]
_TRENDS = ["measure", "periods", "count", "ratio", "ratio_low", "ratio_high", "p"]


def grouped(statistics: Statistics, cells: int) -> dict[str, list[Row]]:
    """`groups`, `counts`, `keyness` and `trends` for the largest groups, each of which has so many cells."""
    groups = _groups(statistics) if statistics.about["by"] else []
    room = max(_CELLS // cells, 1)
    largest = sorted(groups, key=lambda group: -group["words"])
    series = Counter[Key]()
    for group in groups:
        if group["time"] is not None:
            series[group["series"]] += group["words"]
    places = {name: place for place, (name, _) in enumerate(series.most_common(SERIES))}
    compared = largest[: min(COMPARED, room)]
    timed = [group for group in largest if group["time"] is not None and group["series"] in places]
    timed = sorted(timed, key=lambda group: places[group["series"]])[: room - len(compared)]
    for flag, chosen in (("compared", compared), ("timed", timed)):
        for group in chosen:
            group[flag] = True
    trends = _trends(statistics, {group["series"]: places[group["series"]] for group in timed})
    shown = [
        group | {"series": places.get(group["series"]), "series_label": _label(group["series"])}
        for group in groups
        if group["compared"] or group["timed"]
    ]
    return {
        "groups": shown,
        "counts": _rows(statistics, "counts", shown, ESTIMATES),
        "keyness": _rows(statistics, "keyness", compared, _KEYNESS),
        "trends": trends,
    }


def _groups(statistics: Statistics) -> list[Row]:
    table, time = statistics.table("groups"), statistics.about["time"]
    keys = _keys(table, len(statistics.about["by"]))
    rows = table.select(["group_id", "documents", "words"]).to_pylist()
    for row, key in zip(rows, keys, strict=True):
        others = list(key)
        moment = others.pop(time["key"]) if time else None
        row |= {"label": _label(key), "series": tuple(others), "compared": False, "timed": False}
        row["time"] = str(moment) if isinstance(moment, datetime.date) else moment
    sizes = Counter(row["series"] for row in rows if row["time"] is not None)
    return [row | {"periods": sizes[row["series"]]} for row in rows]


def _rows(statistics: Statistics, table: str, groups: list[Row], columns: list[str]) -> list[Row]:
    if table not in statistics or not groups:
        return []
    wanted = pa.array([group["group_id"] for group in groups], pa.int32())
    return [
        row
        for batch in batches(statistics.dataset(table), ["group_id", "modal", "sense", *columns])
        for row in batch.filter(pc.is_in(batch["group_id"], wanted)).to_pylist()
    ]


def _trends(statistics: Statistics, places: dict[Key, int]) -> list[Row]:
    found: list[Row] = []
    for batch in batches(statistics.dataset("trends")) if "trends" in statistics else ():
        series = pa.array(map(places.get, _keys(batch, len(statistics.about["by"]) - 1)), pa.int32())
        rows = batch.select(["modal", "sense", *_TRENDS]).append_column("series", series)
        found += rows.filter(series.is_valid()).to_pylist()
    return found


def _keys(table: pa.Table, number: int) -> list[Key]:
    columns = [c.cast(pa.float64()) if pa.types.is_decimal(c.type) else c for c in table.columns[:number]]
    return list(zip(*(column.to_pylist() for column in columns), strict=True)) or [()] * len(table)


def _label(key: Key) -> str:
    return " · ".join("(none)" if value is None else clip(str(value), 40) for value in key)
