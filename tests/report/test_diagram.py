import re
from xml.etree import ElementTree

import concepts
import pyarrow as pa
import pytest

from mscspark.errors import UsageError
from mscspark.report.diagram import cxt, svg
from mscspark.training.fca import fit_diagrams
from tests.features.described import COARSE, describe, sample


@pytest.fixture(scope="module")
def diagrams():
    return fit_diagrams(*sample(600, noise=0.1), coarse=COARSE)


def elements(picture, tag):
    return list(ElementTree.fromstring(picture).iter(f"{{http://www.w3.org/2000/svg}}{tag}"))


def test_a_small_diagram_shows_every_node_with_its_counts():
    clauses = describe({"aspect": "perfect"}, {"aspect": "perfect"}, {}, {}, {})
    fitted = fit_diagrams(clauses, ["guess", "guess", "order", "order", "order"])
    texts = [text.text for text in elements(svg(fitted, "must"), "text")]
    assert texts[0] == "must: 5 samples, 2 lines"
    assert texts[-5:] == ["order, 3 of 5", "simple", "order, 3 of 3", "perfect", "guess, 2 of 2"]


def test_a_large_diagram_is_folded_and_loses_no_sample(diagrams):
    picture = svg(diagrams, "must", nodes=12)
    circles = elements(picture, "circle")
    assert sum(circle.get("fill") != "#fff" for circle in circles) == 12
    depths = [float(circle.get("cx")) for circle in circles]
    totals = [int(total) for total in re.findall(r"\d of (\d+)</text>", picture)]
    leaves = [total for total, at, then in zip(totals, depths, [*depths[1:], 0], strict=True) if then <= at]
    assert sum(leaves) == totals[0] == diagrams.by_modal["must"].context.counts.sum()


def test_users_names_stay_text():
    names = ["<script>&", "two\nlines\0"]
    fitted = fit_diagrams(describe({}, {}), names, metadata=pa.table({"<b>": names}))
    assert '<b> "<script>&"' in [text.text for text in elements(svg(fitted, "must"), "text")]
    assert '<b> "two lines "' in concepts.Context.fromstring(cxt(fitted, "must"), "cxt").properties


def test_the_concepts_package_reads_the_context(diagrams):
    read = concepts.Context.fromstring(cxt(diagrams, "should"), "cxt")
    context = diagrams.by_modal["should"].context.with_attributes_clarified()
    assert read.properties == context.attributes
    assert [list(row) for row in read.bools] == context.incidence.tolist()


def test_a_modal_without_a_diagram_is_named(diagrams):
    with pytest.raises(UsageError, match="no diagram for 'can'; it has must, should"):
        svg(diagrams, "can")
