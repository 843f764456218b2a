"""Choose one modal's attributes, and find which of them each training item has."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from sklearn.tree import DecisionTreeClassifier

from mscspark.clauses import Clauses
from mscspark.features.attributes import (
    FEATURES,
    GRAMMAR,
    ROLES,
    Bits,
    Scale,
    grammar_codes,
    metadata_text,
    pack,
)
from mscspark.features.mutual_information import Floats, range_names, ranges
from mscspark.models.formal_context import Indices
from mscspark.training.fca_statistics import Association, Statistics

Discretisation = Literal["supervised", "equal"]

EQUAL_CUTS = [-0.5, 0.0, 0.5]
SUPERVISED_RANGES = 3
# Subtracting an item from its own counts moves its MI a little, in a way that betrays its sense.
# A split that may fall anywhere would learn that; one on a grid seldom can.
CUT_GRID = 0.25
NAMED_VERBS = 2
NAMED_METADATA_VALUES = 200


@dataclass(frozen=True)
class _Choice:
    """Attributes of which every clause has exactly one, decided by the value of one feature."""

    feature: int
    names: list[str]
    values: pa.Array
    of_values: Indices
    of_others: int
    of_items: Indices


def fit_scale(
    modal: str,
    clauses: Clauses,
    senses: Indices,
    metadata: pa.Table,
    statistics: Statistics,
    discretisation: Discretisation,
) -> tuple[Scale, Bits]:
    """The scale, and the items' attributes. Unlike `Scale.apply`, these leave each item out of its MI."""
    choices = [*_grammar(clauses), _verbs(clauses)]
    for role in ROLES:
        association = statistics.association(modal, role, clauses.columns)
        choices += _mi_ranges(role, association, senses, discretisation)
    for feature, column in enumerate(metadata.column_names, len(FEATURES)):
        choices.append(_commonest(feature, column, metadata_text(metadata, column), NAMED_METADATA_VALUES))
    intents = np.hstack([_one_hot(choice.of_items, choice) for choice in choices])
    return _scale(choices), pack(intents)


def supervised_cuts(mi: Floats, senses: Indices) -> list[float]:
    """The points of the grid that best part the senses, by entropy."""
    known = np.isfinite(mi)
    if not known.any():
        return []
    steps = np.floor(mi[known] / CUT_GRID)
    tree = DecisionTreeClassifier(
        criterion="entropy", max_leaf_nodes=SUPERVISED_RANGES, min_samples_leaf=10, random_state=0
    ).fit(steps[:, None], senses[known]).tree_  # fmt: skip
    return sorted(((np.floor(tree.threshold[tree.feature >= 0]) + 1) * CUT_GRID).tolist())


def _grammar(clauses: Clauses) -> Iterator[_Choice]:
    for (name, values), codes in zip(GRAMMAR.items(), grammar_codes(clauses).T, strict=True):
        yield _Choice(FEATURES.index(name), list(values), pa.array(values), np.arange(len(values)), 0, codes)


def _verbs(clauses: Clauses) -> _Choice:
    verbs = clauses.columns["verb"].fill_null("").combine_chunks()
    return _commonest(FEATURES.index("verb"), "verb", verbs, NAMED_VERBS)


def _commonest(feature: int, name: str, values: pa.Array, limit: int) -> _Choice:
    counted = pa.table(values.value_counts().flatten(), names=["value", "count"])
    named = counted.sort_by([("count", "descending"), ("value", "ascending")])["value"][
        :limit
    ].combine_chunks()
    names = [f'{name} "{value}"' if value else f"no {name}" for value in named.to_pylist()]
    of_items = pc.index_in(values, named).fill_null(len(named)).to_numpy()
    return _Choice(feature, [*names, f"other {name}"], named, np.arange(len(named)), len(named), of_items)


def _mi_ranges(
    role: str, association: Association, senses: Indices, discretisation: Discretisation
) -> Iterator[_Choice]:
    for sense, mi, of_items in zip(association.senses, association.mi.T, association.of_items.T, strict=True):
        cuts = EQUAL_CUTS if discretisation == "equal" else supervised_cuts(of_items, senses)
        names = range_names(role, sense, cuts)
        yield _Choice(
            FEATURES.index(role), names, association.words, ranges(mi, cuts), 0, ranges(of_items, cuts)
        )


def _scale(choices: list[_Choice]) -> Scale:
    features = range(max(choice.feature for choice in choices) + 1)
    listed = [
        pa.concat_arrays([choice.values for choice in choices if choice.feature == feature]).unique()
        for feature in features
    ]
    value = pa.concat_arrays([part for values in listed for part in (values, pa.nulls(1, pa.string()))])
    feature = np.repeat(features, [len(values) + 1 for values in listed]).astype(np.uint16)
    columns = []
    for choice in choices:
        at = pc.index_in(value, choice.values).fill_null(-1).to_numpy()
        chosen = np.append(choice.of_values, choice.of_others)[at]
        columns.append(_one_hot(chosen, choice) & (feature == choice.feature)[:, None])
    names = tuple(name for choice in choices for name in choice.names)
    return Scale(names, feature, value, pack(np.hstack(columns)))


def _one_hot(chosen: Indices, choice: _Choice) -> NDArray[np.bool_]:
    return chosen[:, None] == np.arange(len(choice.names))
