import json
from math import log2

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from mscspark.errors import UsageError
from mscspark.schema import FORMAT_VERSION, WORD_COUNTS
from mscspark.training.fca import fit_diagrams
from mscspark.training.fca_statistics import Statistics, read_statistics
from tests.features.described import describe

VERBS = ["pay"] * 3 + ["know"] * 4 + ["hum"]
SENSES = ["deontic"] * 4 + ["epistemic"] * 4
CLAUSES = describe(*({"verb": verb} for verb in VERBS))


def write_output(folder, clauses, senses):
    occurrences = clauses.columns.append_column("sense", pa.array(senses, pa.string()))
    words = pa.table(
        [["pay", "paid", "the"], [5, 7, 988], ["pay", "paid", "the"], ["pay", "pay", "the"]],
        schema=WORD_COUNTS,
    )
    for table, parts in {"occurrences": [occurrences[:5], occurrences[5:]], "word_counts": [words]}.items():
        (folder / table).mkdir()
        for number, part in enumerate(parts):
            pq.write_table(part, folder / table / f"{number}.parquet")
    run = {"format_version": FORMAT_VERSION, "id": "test", "files": {"occurrences": 2, "word_counts": 1}}
    (folder / "run.json").write_text(json.dumps(run))
    return str(folder)


def test_mi_can_be_checked_on_paper():
    found = Statistics.of_items(CLAUSES.columns, SENSES).association("must", "verb", CLAUSES.columns)
    assert (found.senses, found.words.to_pylist()) == (["deontic", "epistemic"], ["know", "pay"])
    np.testing.assert_allclose(found.mi, [[log2(1 * 8 / (4 * 4)), log2(3 * 8 / (4 * 4))], [1, -np.inf]])


def test_an_item_is_subtracted_from_its_own_counts():
    of_items = (
        Statistics.of_items(CLAUSES.columns, SENSES).association("must", "verb", CLAUSES.columns).of_items
    )
    np.testing.assert_allclose(of_items[3], [-np.inf, log2(3 * 8 / (3 * 4))])
    np.testing.assert_allclose(of_items[4], [log2(1 * 8 / (3 * 4)), log2(2 * 8 / (3 * 4))])
    assert np.isnan(of_items[7]).all()


def test_a_frequent_words_mi_does_not_betray_an_items_sense():
    clauses = describe(*[{}] * 40)
    found = Statistics.of_items(clauses.columns, SENSES * 5).association("must", "subject", clauses.columns)
    assert (found.of_items == 0).all()


def test_only_an_item_that_is_in_the_corpus_is_subtracted_from_it(tmp_path):
    items = describe({"verb": "know", "left": "3 "}, {"verb": "know", "left": "elsewhere "})
    found = read_statistics(write_output(tmp_path, CLAUSES, SENSES), items).association(
        "must", "verb", items.columns
    )
    assert found.of_items[:, 0].tolist() == [-np.inf, -1]


def test_word_margins_give_the_mi_of_the_associations_table(tmp_path):
    statistics = read_statistics(write_output(tmp_path, CLAUSES, SENSES), describe({}), word_margins=True)
    found = statistics.association("must", "verb", CLAUSES.columns)
    assert found.mi[found.words.index("pay").as_py(), 0] == pytest.approx(log2(3 * 1000 / (4 * 12)))


def test_a_corpus_teaches_verbs_that_no_item_has(tmp_path):
    verbs, senses = ["pay", "know", "sign", "seem"] * 20, ["deontic", "epistemic"] * 40
    out = write_output(tmp_path, describe(*({"verb": verb, "right": "."} for verb in verbs)), senses)
    items = describe(*({"verb": verb} for verb in verbs[:2] * 10), {"modal": "ought"})
    diagrams = fit_diagrams(items, ["duty", "guess"] * 10 + ["duty"], statistics=read_statistics(out, items))
    asked = describe({"verb": "sign"}, {"verb": "seem"}, {"modal": "ought"})
    assert diagrams.predict(asked)["fca_sense"].to_pylist() == ["duty", "guess", "duty"]


def test_a_folder_with_no_senses_or_no_run_is_refused(tmp_path):
    with pytest.raises(UsageError, match="not an output of `label`"):
        read_statistics(str(tmp_path), CLAUSES)
    with pytest.raises(UsageError, match="no modal with a sense"):
        read_statistics(write_output(tmp_path, CLAUSES, [None] * 8), CLAUSES)
