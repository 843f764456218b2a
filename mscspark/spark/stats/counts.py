"""Counts by document, and their sums by group, modal and sense."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from mscspark.spark.stats.corpus import DOCUMENT, Corpus
from mscspark.spark.stats.ratios import Floats, Sums

Cell = tuple[str | None, str | None]
"""A modal and a sense. None stands for all."""


@dataclass(frozen=True)
class Counts:
    """Arrays with a row for each group and a column for each cell that occurs anywhere in the corpus."""

    cells: list[Cell]
    documents: Floats
    """Documents that hold the cell."""
    rates: Sums
    """Against words."""
    shares: Sums
    """A modal's sense against that modal; a modal, or a sense of all modals, against all modals."""

    def sizes(self) -> dict[tuple[str, str | None], int]:
        """The corpus's occurrences of each modal in each sense."""
        totals = zip(self.cells, self.rates.y.sum(axis=0), strict=True)
        return {(modal, sense): int(count) for (modal, sense), count in totals if modal and sense}

    def labels(self, rows: int) -> dict[str, pa.Array]:
        """The columns `modal` and `sense` for arrays of so many rows, ravelled."""
        order = np.tile(np.arange(len(self.cells)), rows)
        modals, senses = zip(*self.cells, strict=True)
        return {
            "modal": pa.array(modals, pa.string()).take(order),
            "sense": pa.array(senses, pa.string()).take(order),
        }


def count(corpus: Corpus) -> Counts:
    summed = _sums(corpus.clauses).toArrow()
    found = summed.group_by(["modal", "sense"]).aggregate([]).to_pydict()
    cells: list[Cell] = sorted(
        {(None, None), *zip(found["modal"], found["sense"], strict=True)},
        key=lambda cell: (cell[0] or "", cell[1] or ""),
    )
    names = pc.binary_join_element_wise(summed["modal"], summed["sense"], "/", null_handling="replace")
    column = pc.index_in(names, pa.array([f"{modal or ''}/{sense or ''}" for modal, sense in cells]))
    shape = len(corpus.groups), len(cells)

    def dense(name: str) -> Floats:
        values = np.zeros(shape)
        values[summed["group_id"].to_numpy(), column.to_numpy()] = summed[name].to_numpy()
        return values

    def of_group(name: str) -> Floats:
        return np.broadcast_to(corpus.groups[name].to_numpy().astype(float)[:, None], shape)

    y, yy = dense("y"), dense("yy")
    whole = [cells.index((modal if sense else None, None)) for modal, sense in cells]
    rates = Sums(y, of_group("words"), yy, dense("y_words"), of_group("squared_words"))
    return Counts(cells, dense("documents"), rates, Sums(y, y[:, whole], yy, dense("y_whole"), yy[:, whole]))


def document_counts(corpus: Corpus, counts: Counts) -> DataFrame:
    """A row for each document and each sense of each modal, zeros included."""
    pairs = pa.schema([("modal", pa.string()), ("sense", pa.string())])
    cells = pa.Table.from_pylist(
        [dict(zip(pairs.names, cell, strict=True)) for cell in counts.sizes()], pairs
    )
    grid = corpus.documents.crossJoin(F.broadcast(corpus.spark.createDataFrame(cells)))
    found = corpus.clauses.groupBy(*DOCUMENT, "modal", "sense").count()
    joined = grid.join(found.hint("shuffle_hash"), [*DOCUMENT, "modal", "sense"], "left").fillna({"count": 0})
    return joined.select("group_id", *DOCUMENT, "modal", "sense", "count", "words")


def with_totals(frame: DataFrame, column: str) -> DataFrame:
    """Each row twice: as it is, and with a null in the column to stand for all its values."""
    return frame.withColumn(column, F.explode(F.array(column, F.lit(None))))


def _sums(clauses: DataFrame) -> DataFrame:
    cell = [*DOCUMENT, "group_id", "words", "modal", "sense"]
    counted = with_totals(with_totals(clauses.groupBy(cell).count(), "modal"), "sense")
    by_document = counted.groupBy(cell).agg(F.sum("count").cast("double").alias("y"))
    # A total is never less than its parts, so the largest count in a window is the total.
    of_modal = F.max("y").over(Window.partitionBy(*DOCUMENT, "modal"))
    of_document = F.max("y").over(Window.partitionBy(*DOCUMENT))
    whole = F.when(F.col("sense").isNull(), of_document).otherwise(of_modal)
    return (
        by_document.withColumn("whole", whole)
        .groupBy("group_id", "modal", "sense")
        .agg(
            F.count("*").alias("documents"),
            F.expr("sum(y) AS y"),
            F.expr("sum(y * y) AS yy"),
            F.expr("sum(y * words) AS y_words"),
            F.expr("sum(y * whole) AS y_whole"),
        )
    )
