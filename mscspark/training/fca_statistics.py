"""How often each subject and verb meets each sense: the counts behind FCA's semantic attributes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from mscspark.clauses import Clauses
from mscspark.errors import UsageError
from mscspark.features.attributes import ROLES
from mscspark.features.mutual_information import Floats, mutual_information
from mscspark.output import Output

MIN_WORD_COUNT = 2
"""A word that met the modal less often is unseen."""
FREQUENT = 10
"""An item is subtracted only from the counts of a word that met the modal less often than this.

A frequent word fills a range by itself. Subtracting would push its items of one sense over a cut and not
the others, and the diagram would learn that in place of the grammar.
"""

_CONTEXT = 24
_KEYS = ["modal", "role", "word", "sense"]
_COLUMNS = ["modal", *ROLES, "left", "right"]


@dataclass(frozen=True)
class Association:
    """The MI of one modal's subjects or verbs with each sense. No subject or verb is the word ""."""

    senses: list[str]
    words: pa.Array
    mi: Floats
    """[words, senses]"""
    of_items: Floats
    """[items, senses] The MI of each training item's word without the item itself; NaN if then unseen."""


@dataclass(frozen=True)
class Statistics:
    counts: pa.Table
    """modal, role, word, sense, count."""
    own: pa.Table
    """place, sense, count: the occurrences that are training items too."""
    word_counts: pa.Table | None = None
    """The corpus's `word_counts`, when MI takes its margins from all words and not the modal's clauses."""

    @classmethod
    def of_items(cls, columns: pa.Table, senses: Sequence[str]) -> "Statistics":
        occurrences = columns.select(_COLUMNS).append_column("sense", pa.array(senses, pa.string()))
        return _count([occurrences], places(columns))

    def association(self, modal: str, role: str, items: pa.Table) -> Association:
        rows = self.counts.filter((pc.field("modal") == modal) & (pc.field("role") == role))
        senses = sorted(rows["sense"].unique().to_pylist())
        words = rows["word"].unique().sort()
        joint = _matrix(rows, "word", words, senses)
        sense_counts = joint.sum(axis=0)
        word_counts, total = self._margins(role, words, joint)

        item_places = places(items)
        distinct = item_places.unique()
        own = _matrix(self.own, "place", distinct, senses)[_positions(item_places, distinct)]
        at = _positions(items[role].fill_null(""), words)
        own[joint[at].sum(axis=1) >= FREQUENT] = 0
        rest = joint[at] - own
        of_items = mutual_information(rest, word_counts[at] - own.sum(axis=1), sense_counts, total)
        of_items[(at < 0) | (rest.sum(axis=1) < MIN_WORD_COUNT)] = np.nan

        seen = joint.sum(axis=1) >= MIN_WORD_COUNT
        mi = mutual_information(joint[seen], word_counts[seen], sense_counts, total)
        return Association(senses, words.filter(seen), mi, of_items)

    def _margins(self, role: str, words: pa.Array, joint: Floats) -> tuple[Floats, float]:
        with_modal = joint.sum(axis=1)
        if self.word_counts is None:
            return with_modal, with_modal.sum()
        at, counts = (
            _positions(self.word_counts[f"{role}_lemma"], words),
            self.word_counts["count"].to_numpy(),
        )
        return np.maximum(np.bincount(at + 1, counts, len(words) + 1)[1:], with_modal), counts.sum()


def read_statistics(out: str, clauses: Clauses, *, word_margins: bool = False) -> Statistics:
    """Count the senses in a folder that `label` wrote, noting which occurrences are among `clauses`."""
    output = Output.open(out)
    batches = output.dataset("occurrences").to_batches(
        [*_COLUMNS, "sense"], filter=pc.field("sense").is_valid()
    )
    statistics = _count((pa.table(batch) for batch in batches), places(clauses.columns))
    if not len(statistics.counts):
        raise UsageError(f"{out} holds no modal with a sense, so there is no MI to take from it")
    return replace(statistics, word_counts=output.table("word_counts")) if word_margins else statistics


def places(occurrences: pa.Table) -> pa.Array:
    """Names an occurrence by its clause and nearest text, which a quoted item shares with its source."""
    parts = [
        *(occurrences[column] for column in ("modal", *ROLES)),
        pc.utf8_slice_codeunits(occurrences["left"], -_CONTEXT),
        pc.utf8_slice_codeunits(occurrences["right"], 0, _CONTEXT),
    ]
    return pc.binary_join_element_wise(*parts, "\t", null_handling="replace").combine_chunks()


def _count(batches: Iterable[pa.Table], item_places: pa.Array) -> Statistics:
    counts = [pa.schema([*((key, pa.string()) for key in _KEYS), ("count", pa.int64())]).empty_table()]
    own = [pa.schema([("place", pa.string()), ("sense", pa.string()), ("count", pa.int64())]).empty_table()]
    for batch in batches:
        ones = np.ones(len(batch), np.int64)
        for role in ROLES:
            columns = [batch["modal"], pa.repeat(role, len(batch)), batch[role].fill_null(""), batch["sense"]]
            counts.append(pa.table([*columns, ones], schema=counts[0].schema))
        # Summing whenever the backlog outgrows the sums keeps memory near the size of the result.
        if sum(map(len, counts[1:])) > max(len(counts[0]), 1 << 20):
            counts = [_summed(counts)]
        found = pa.table([places(batch), batch["sense"], ones], schema=own[0].schema)
        own.append(found.filter(pc.is_in(found["place"], item_places)))
    return Statistics(_summed(counts), _summed(own))


def _summed(tables: list[pa.Table]) -> pa.Table:
    names = tables[0].column_names
    summed = pa.concat_tables(tables).group_by(names[:-1], use_threads=False).aggregate([("count", "sum")])
    return summed.select([*names[:-1], "count_sum"]).rename_columns(names)


def _positions(values: pa.Array, among: pa.Array) -> NDArray[np.int32]:
    return pc.index_in(values, among).fill_null(-1).to_numpy()


def _matrix(rows: pa.Table, column: str, values: pa.Array, senses: list[str]) -> Floats:
    """[values, senses] The counts of the rows whose value and sense are both listed."""
    matrix = np.zeros((len(values) + 1, len(senses) + 1))
    at = _positions(rows[column], values), _positions(rows["sense"], pa.array(senses, pa.string()))
    matrix[at] = rows["count"].to_numpy()
    return matrix[:-1, :-1]
