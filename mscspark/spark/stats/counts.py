"""Counts by document, and their sums by group, modal and sense."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from mscspark.spark.stats.corpus import DOCUMENT, Corpus
from mscspark.spark.stats.ratios import Floats, Sums
from mscspark.spark.versions import from_arrow, to_arrow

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

    def labels(self, rows: int) -> dict[str, pa.Array]:
        """The columns `modal` and `sense` for arrays of so many rows, ravelled."""
        order = np.tile(np.arange(len(self.cells)), rows)
        modals, senses = zip(*self.cells, strict=True)
        return {
            "modal": pa.array(modals, pa.string()).take(order),
            "sense": pa.array(senses, pa.string()).take(order),
        }


def count_documents(corpus: Corpus) -> DataFrame:
    """A row for each document with modals. `hits` has its count of each of `corpus.pairs`."""
    hits = [
        F.count_if((F.col("modal") == modal) & (F.col("sense") == sense)) for modal, sense in corpus.pairs
    ]
    counted = F.array(*hits).cast("array<long>").alias("hits")
    return corpus.clauses.groupBy(*DOCUMENT, "group_id", "words").agg(counted)


def count(corpus: Corpus, by_document: DataFrame) -> Counts:
    wider = {(m, s) for modal, sense in corpus.pairs for m in (modal, None) for s in (sense, None)}
    cells: list[Cell] = sorted({(None, None), *wider}, key=lambda cell: (cell[0] or "", cell[1] or ""))
    whole = [cells.index((modal if sense else None, None)) for modal, sense in cells]
    parts = [
        [index for index, (m, s) in enumerate(corpus.pairs) if modal in (m, None) and sense in (s, None)]
        for modal, sense in cells
    ]
    summed = to_arrow(_sums(by_document, parts, whole))
    shape = len(corpus.groups), len(cells)

    def dense(name: str) -> Floats:
        values = np.zeros(shape)
        values[summed["group_id"].to_numpy(), summed["cell"].to_numpy()] = summed[name].to_numpy()
        return values

    def of_group(name: str) -> Floats:
        return np.broadcast_to(corpus.groups[name].to_numpy().astype(float)[:, None], shape)

    y, yy = dense("y"), dense("yy")
    rates = Sums(y, of_group("words"), yy, dense("y_words"), of_group("squared_words"))
    return Counts(cells, dense("documents"), rates, Sums(y, y[:, whole], yy, dense("y_whole"), yy[:, whole]))


def cell_sizes(corpus: Corpus, counts: Counts, least: int) -> DataFrame:
    """group_id, modal, sense, size, and the group's `clauses`, for modals' cells of this size or more."""
    sizes, groups = counts.rates.y.astype(np.int64), np.arange(len(corpus.groups), dtype=np.int32)
    columns = {"size": sizes.ravel(), "clauses": np.repeat(sizes[:, 0], len(counts.cells))}
    table = pa.table(
        {"group_id": np.repeat(groups, len(counts.cells)), **counts.labels(len(groups)), **columns}
    )
    large = table.filter(columns["size"] >= least)
    return F.broadcast(from_arrow(corpus.spark, large.filter(large["modal"].is_valid())))


def document_counts(corpus: Corpus, by_document: DataFrame) -> DataFrame:
    """A row for each document and each sense of each modal, zeros included."""
    modals, senses = (F.lit([pair[side] for pair in corpus.pairs]).cast("array<string>") for side in (0, 1))
    documents = corpus.documents.join(by_document.select(*DOCUMENT, "hits"), list(DOCUMENT), "left")
    rows = documents.select("*", F.posexplode(modals).alias("pair", "modal"))
    sense, hits = F.get(senses, "pair").alias("sense"), F.expr("coalesce(hits[pair], 0) AS count")
    return rows.select("group_id", *DOCUMENT, "modal", sense, hits, "words")


def _sums(by_document: DataFrame, parts: list[list[int]], whole: list[int]) -> DataFrame:
    """Cell n is the sum of the pairs `parts[n]`, and a share of the cell `whole[n]`."""
    totals = ", ".join(" + ".join(["0d", *(f"hits[{pair}]" for pair in pairs)]) for pairs in parts)
    cells = by_document.selectExpr("group_id", "words", f"array({totals}) AS cells")
    found = cells.selectExpr("*", "posexplode(cells) AS (cell, y)").where("y > 0")
    return found.groupBy("group_id", "cell").agg(
        F.count("*").alias("documents"),
        F.expr("sum(y) AS y"),
        F.expr("sum(y * y) AS yy"),
        F.expr("sum(y * words) AS y_words"),
        F.expr(f"sum(y * cells[array({', '.join(map(str, whole))})[cell]]) AS y_whole"),
    )
