import concepts
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from mscspark.features.attributes import pack
from mscspark.models.formal_context import Context

quick = settings(derandomize=True, max_examples=40, deadline=None)
tables = arrays(bool, st.tuples(st.integers(1, 8), st.sampled_from([1, 3, 6, 70])))


def ours(table):
    return Context(tuple(f"m{i}" for i in range(table.shape[1])), pack(table), np.ones((len(table), 1), int))


def theirs(context):
    objects = [f"g{i}" for i in range(len(context.intents))]
    return concepts.Context(objects, context.attributes, context.incidence.tolist())


def lines(node, above=()):
    line = above + node.attributes
    placed = {item for child in node.children for item in child.objects}
    yield from ((item, sorted(line)) for item in node.objects if item not in placed)
    for child in node.children:
        yield from lines(child, line)


@quick
@given(tables, st.data())
def test_derivation_agrees_with_the_concepts_package(table, data):
    context = ours(table)
    reference = theirs(context)
    objects, attributes = (data.draw(st.lists(st.integers(0, size - 1), max_size=3)) for size in table.shape)
    assert tuple(f"m{i}" for i in context.intent(objects)) == reference.intension(f"g{i}" for i in objects)
    assert tuple(f"g{i}" for i in context.extent(attributes)) == reference.extension(
        f"m{i}" for i in attributes
    )


@quick
@given(tables)
def test_clarification_keeps_the_lattice_and_one_of_each_label(table):
    context = ours(table)
    clarified = context.with_objects_clarified().with_attributes_clarified()
    before, after = theirs(context).lattice, theirs(clarified).lattice
    assert len(after) == len(before)
    assert clarified.attributes == tuple(
        sorted((c.properties[0] for c in before if c.properties), key=context.attributes.index)
    )
    assert sorted(clarified.counts[:, 0]) == sorted(len(c.objects) for c in before if c.objects)
    assert all(len(c.objects) <= 1 and len(c.properties) <= 1 for c in after)


@quick
@given(tables)
def test_each_object_has_one_line_and_it_holds_exactly_its_attributes(table):
    context = ours(table).with_objects_clarified()
    assert sorted(lines(context.spoad())) == [
        (item, np.flatnonzero(row).tolist()) for item, row in enumerate(context.incidence)
    ]


def test_the_attribute_that_covers_most_samples_is_the_first_child():
    table = np.array([[1, 1, 0, 0], [1, 0, 1, 0], [1, 0, 1, 1]], bool)
    top = ours(table).spoad()
    assert top.attributes == (0,)
    assert [(child.attributes, child.objects.tolist()) for child in top.children] == [
        ((2,), [1, 2]),
        ((1,), [0]),
    ]
    weighted = Context(tuple("abcd"), pack(table), np.array([[5], [1], [1]]))
    assert weighted.spoad().children[0].attributes == (1,)


def test_equal_objects_with_different_senses_keep_their_counts():
    context = Context(
        ("a", "b"), pack(np.array([[0, 1], [1, 0], [1, 0]], bool)), np.eye(2, dtype=int)[[0, 0, 1]]
    )
    assert context.with_objects_clarified().counts.tolist() == [[1, 1], [1, 0]]
