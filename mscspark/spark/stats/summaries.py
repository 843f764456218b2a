"""The tables with a row for each group and cell, from the sums that Spark made."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from mscspark.spark.stats import trends
from mscspark.spark.stats.counts import Counts
from mscspark.spark.stats.keyness import keyness
from mscspark.spark.stats.ratios import Floats, Sums

MILLION = 1e6
_DAYS_IN_YEAR = 365.2425


def by_group(counts: Counts) -> pa.Table:
    return _count_table(counts, counts.rates, counts.shares, counts.documents)


def totals(counts: Counts) -> pa.Table:
    def total(sums: Floats) -> Floats:
        return sums.sum(axis=0, keepdims=True)

    table = _count_table(counts, counts.rates.map(total), counts.shares.map(total), total(counts.documents))
    return table.drop_columns("group_id")


def keyness_table(counts: Counts) -> pa.Table:
    return _table(counts, np.arange(len(counts.documents)), keyness(counts.rates))


def trend_table(counts: Counts, keys: pa.Table, time: int, step: float) -> pa.Table:
    """Along column `time` of the groups' keys, in units of `step`. `group_id` is a series' first."""
    rows = np.flatnonzero(keys[time].is_valid())
    others = [column.take(rows).to_pylist() for column in keys.remove_column(time).columns]
    opens = [row == 0 or any(key[row] != key[row - 1] for key in others) for row in range(len(rows))]
    series = trends.Series(np.flatnonzero(opens), _as_number(keys[time].take(rows)) / step)
    parts = []
    for measure, sums, link in (
        ("per_million", counts.rates, trends.LOG),
        ("share", counts.shares, trends.LOGIT),
    ):
        timed = sums.map(lambda values: values[rows])
        columns = {
            "measure": np.full((len(series.starts), len(counts.cells)), measure),
            "periods": series.sum((timed.x > 0).astype(float)).astype(np.int64),
            "count": series.sum(timed.y).astype(np.int64),
            **trends.trend(timed, series, link),
        }
        parts.append(_table(counts, rows[series.starts], columns))
    return pa.concat_tables(parts)


def _count_table(counts: Counts, rates: Sums, shares: Sums, documents: Floats) -> pa.Table:
    (rate_low, rate_high), (share_low, share_high) = rates.interval(), shares.interval()
    columns = {
        "count": rates.y.astype(np.int64),
        "documents": documents.astype(np.int64),
        "words": rates.x.astype(np.int64),
        "per_million": rates.ratio() * MILLION,
        "per_million_low": rate_low * MILLION,
        "per_million_high": rate_high * MILLION,
        "share": shares.ratio(),
        "share_low": share_low,
        "share_high": share_high,
    }
    return _table(counts, np.arange(len(documents)), columns)


def _as_number(times: pa.ChunkedArray) -> Floats:
    if pa.types.is_date(times.type):
        return np.asarray(times.cast(pa.int32()), float) / _DAYS_IN_YEAR
    return np.asarray(times.cast(pa.float64(), safe=False))


def _table(counts: Counts, groups: np.ndarray, columns: Mapping[str, np.ndarray]) -> pa.Table:
    """NaN, which arithmetic needs, becomes null, which tables need."""
    values = {name: pa.array(array.ravel(), from_pandas=True) for name, array in columns.items()}
    return pa.table(
        {"group_id": np.repeat(groups, len(counts.cells)), **counts.labels(len(groups)), **values}
    )
