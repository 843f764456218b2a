import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from mscspark.clauses import TRAITS
from mscspark.features.attributes import GRAMMAR, grammar_codes, pack, set_keys, shared, unpack
from tests.features.spelled import spell


@settings(derandomize=True, max_examples=40, deadline=None)
@given(arrays(bool, st.tuples(st.integers(1, 6), st.integers(1, 140))))
def test_bit_sets_behave_as_the_rows_they_pack(table):
    bits = pack(table)
    assert (unpack(bits, table.shape[1]) == table).all()
    assert (shared(bits, bits) == table.astype(int) @ table.T).all()
    assert len(set(set_keys(bits))) == len(np.unique(table, axis=0))


def test_every_value_of_every_trait_has_a_name():
    named = [(name, len(values)) for name, values in GRAMMAR.items()]
    assert named[: len(TRAITS)] == [(name, len(values)) for name, values in TRAITS.items()]


def test_order_and_complement_are_read_from_the_window():
    codes = grammar_codes(spell("*may <i >go .", "<you *may >take tea", "<it *may >rain"))
    assert [(GRAMMAR["order"][order], GRAMMAR["complement"][after]) for order, after in codes[:, -2:]] == [
        ("inverted", "no complement"),
        ("plain order", "noun complement"),
        ("plain order", "no complement"),
    ]
