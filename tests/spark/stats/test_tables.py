"""Each table of `stats`, against the same figures counted in plain Python and measured by NLTK and SciPy."""

import datetime
import math
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from nltk.metrics import BigramAssocMeasures as Nltk
from pyspark.sql import functions as F
from scipy import stats

from mscspark.spark.stats import trends
from mscspark.spark.stats.groups import Key
from mscspark.spark.stats.ratios import Sums
from mscspark.study import STATS_TABLES
from tests.labelled_folder import speeches, studied, write_output

CELLS = ("o11", "o12", "o21", "o22")


@pytest.fixture(scope="module")
def out(spark, tmp_path_factory):
    return studied(tmp_path_factory)


def read(out, table):
    return pq.read_table(out / table).to_pylist()


@pytest.fixture(scope="module")
def documents(out):
    rows = read(out, "documents")
    for row in rows:
        row["group"] = row["year"] and row["year"] // 10 * 10, (row["genre"] or "").strip() or None
    return {row["doc_id"]: row for row in rows}


@pytest.fixture(scope="module")
def clauses(out, documents):
    return [row | {"group": documents[row["doc_id"]]["group"]} for row in read(out, "occurrences")]


def having(rows, **values):
    return [row for row in rows if all(value is None or row[name] == value for name, value in values.items())]


def sums(clauses, documents, modal, sense, measure):
    ids = [row["doc_id"] for row in documents]
    hits = Counter(row["doc_id"] for row in having(clauses, modal=modal, sense=sense))
    chances = Counter(row["doc_id"] for row in having(clauses, modal=modal if sense else None))
    y = np.array([hits[name] for name in ids], float)
    x = np.array(
        [row["words"] for row in documents] if measure == "per_million" else [chances[n] for n in ids]
    )
    return Sums(*(np.array(values.sum(), float) for values in (y, x, y * y, x * y, x * x)))


def stacked(rows):
    return Sums(
        *(np.array(values)[:, None] for values in zip(*(vars(row).values() for row in rows), strict=True))
    )


@pytest.mark.parametrize("table", ["counts", "totals"])
def test_counts_rates_and_shares(out, clauses, documents, table):
    everything = read(out, f"stats/{table}")
    assert len(everything) == 10 * (
        len({row["group"] for row in documents.values()}) if table == "counts" else 1
    )
    for cell in range(10):
        rows, modal, sense = everything[cell::10], everything[cell]["modal"], everything[cell]["sense"]
        groups = [(row["year"], row["genre"]) if table == "counts" else None for row in rows]
        for row, group in zip(rows, groups, strict=True):
            own = having(clauses, modal=modal, sense=sense, group=group)
            assert (row["count"], row["documents"]) == (len(own), len({clause["doc_id"] for clause in own}))
        members = [having(documents.values(), group=group) for group in groups]
        for measure, scale in (("per_million", 1e6), ("share", 1)):
            expected = stacked(sums(clauses, own, modal, sense, measure) for own in members)
            found = np.array([[row[measure + end] for end in ("", "_low", "_high")] for row in rows], float)
            np.testing.assert_allclose(found, scale * np.hstack([expected.ratio(), *expected.interval()]))


def test_document_counts_have_zeros_and_words(out, clauses, documents):
    rows = read(out, "stats/document_counts")
    expected = Counter((row["doc_id"], row["modal"], row["sense"]) for row in clauses)
    assert len(rows) == 60 * 4 > len(expected)
    for row in rows:
        own = documents[row["doc_id"]]
        assert row["count"] == expected[row["doc_id"], row["modal"], row["sense"]]
        assert (row["words"], (row["year"], row["genre"])) == (own["words"], own["group"])


def check_measures(row, mi, margins, total):
    cells = row["count"], margins, total
    assert [row[name] for name in CELLS] == [Nltk._contingency(*cells)[i] for i in (0, 2, 1, 3)]
    assert row[mi] == pytest.approx(Nltk.pmi(*cells), abs=1e-9)
    sign = 1 if row[mi] > 0 else -1
    assert row["log_likelihood"] == pytest.approx(sign * Nltk.likelihood_ratio(*cells), abs=1e-6)
    assert row["t_score"] == pytest.approx(Nltk.student_t(*cells), abs=1e-9)
    assert row["log_dice"] == pytest.approx(14 + math.log2(Nltk.dice(*cells)))


def check_counts(row, clauses):
    own = having(clauses, modal=row["modal"], sense=row["sense"], **{row["role"]: row["word"]})
    assert (row["count"], row["documents"]) == (len(own), len({clause["doc_id"] for clause in own}))


def test_corpus_wide_associations(out, clauses):
    words = {row["word"]: row["count"] for row in read(out, "word_counts")}
    rows = read(out, "stats/associations")
    for row in rows:
        check_counts(row, clauses)
        margins = len(having(clauses, modal=row["modal"], sense=row["sense"])), words[row["word"]]
        check_measures(row, "mi", margins, sum(words.values()))
    roles = ("subject", "verb")
    pairs = Counter(
        (c["modal"], s, r, c[r]) for c in clauses for s in (c["sense"], None) for r in roles if c[r]
    )
    found = {(row["modal"], row["sense"], row["role"], row["word"]) for row in rows}
    assert found == {pair for pair, count in pairs.items() if count >= 2}
    assert rows == sorted(rows, key=lambda r: (r["modal"], r["sense"] or "", r["role"], -r["log_likelihood"]))


def test_associations_in_a_group_take_margins_from_its_clauses(out, clauses):
    rows = read(out, "stats/group_associations")
    assert min(row["count"] for row in rows) == 2 and any(row["log_likelihood"] < -1 for row in rows)
    for row in rows:
        group = having(clauses, group=(row["year"], row["genre"]))
        check_counts(row, group)
        margins = (
            having(group, modal=row["modal"], sense=row["sense"]),
            having(group, **{row["role"]: row["word"]}),
        )
        if max(map(len, margins)) < len(group):
            check_measures(row, "clause_mi", tuple(map(len, margins)), len(group))


def test_distinctive_words(out, clauses):
    rows = read(out, "stats/distinctive")
    for row in rows:
        check_counts(row, clauses)
        kinds = Counter(
            (c["sense"] == row["sense"], c[row["role"]] == row["word"])
            for c in having(clauses, modal=row["modal"])
        )
        cells = np.array([[kinds[sense, word] for word in (True, False)] for sense in (True, False)])
        assert [row[name] for name in CELLS] == cells.ravel().tolist()
        expected = stats.chi2_contingency(cells, correction=False, lambda_="log-likelihood").statistic
        assert abs(row["log_likelihood"]) == pytest.approx(expected)
        odds = (cells[0, 0] + 0.5) * (cells[1, 1] + 0.5) / (cells[0, 1] + 0.5) / (cells[1, 0] + 0.5)
        assert row["log_odds_ratio"] == pytest.approx(math.log(odds))
    assert having(rows, modal="must", sense="deontic", role="verb")[0]["word"] == "pay"


def test_subject_verbs(out, clauses):
    names = ("modal", "sense", "subject", "negated", "verb")
    expected = Counter(tuple(row[name] for name in names) for row in clauses if row["subject"])
    found = {tuple(row[name] for name in names): row["count"] for row in read(out, "stats/subject_verbs")}
    assert found == {key: count for key, count in expected.items() if count >= 2}


def test_keyness_is_against_all_other_groups(out, clauses, documents):
    total, words = (
        len(having(clauses, modal="must", sense="deontic")),
        sum(d["words"] for d in documents.values()),
    )
    rows = having(read(out, "stats/keyness"), modal="must", sense="deontic")
    assert {(row["count"] + row["rest_count"], row["words"] + row["rest_words"]) for row in rows} == {
        (total, words)
    }
    assert max(rows, key=lambda row: row["log_likelihood"] * np.sign(row["log_ratio"]))["genre"] == "law"


def test_a_trend_for_each_genre_leaves_out_undated_documents(out, clauses, documents):
    rows = having(read(out, "stats/trends"), modal="must", sense="deontic", measure="per_million")
    assert [row["genre"] for row in rows] == ["law", "news", "talk", None]
    talks = [row for row in documents.values() if row["genre"] == "talk" and row["year"]]
    by_document = stacked(sums(clauses, [row], "must", "deontic", "per_million") for row in talks)
    series = trends.Series(np.array([0]), np.array([row["year"] // 10 for row in talks], float))
    for name, expected in trends.trend(by_document, series, trends.LOG).items():
        assert rows[2][name] == pytest.approx(expected.item())
    assert rows[2]["ratio_high"] < 1


def test_several_outputs_merge_exactly(cli, out, tmp_path):
    first, second = speeches()[:25], speeches()[25:]
    for number, entry in enumerate(second):
        entry["doc_id"] = f"d{number}"
        entry["metadata"] = {
            "Year": entry["metadata"]["year"] and str(entry["metadata"]["year"]),
            "genre": entry["metadata"]["genre"],
        }
    folders = write_output(tmp_path / "a", first, files=3), write_output(tmp_path / "b", second, files=1)
    assert cli("stats", *folders, "--by", "year:10", "--by", "genre", "--min-count", 2).code == 0
    for table in set(STATS_TABLES) - {"document_counts", "examples", "corrected_shares"}:
        assert read(folders[0], f"stats/{table}") == read(out, f"stats/{table}")
    assert Counter(row["corpus"] for row in read(folders[0], "stats/document_counts")) == {"a": 100, "b": 140}
    assert (
        "absent or out of date"
        in cli("export", folders[0], "--table", "counts", "-o", tmp_path / "a.csv").err
    )
    assert cli("export", *folders, "--table", "counts", "-o", tmp_path / "both.csv").code == 0


def test_bins(spark):
    day, utc = datetime.date, datetime.UTC
    late = datetime.datetime(1999, 12, 31, 23, 30)
    cases = [
        ([1909, -1, None], {"width": 10.0}, [1900, -10, None]),
        ([0.3, math.nan, math.inf], {"width": 0.1}, [0.3, None, None]),
        ([" 1915 ", "2020-03-04T10:00", "n.d."], {"width": 10.0}, [1910, 2020, None]),
        (["20/01/1789", "1.2.1990", "01-02-1990"], {"width": 10.0}, [None, None, None]),
        ([day(1789, 4, 30), None, None], {"monthly": True}, [day(1789, 4, 1), None, None]),
        ([late.replace(tzinfo=utc), None, None], {"width": 1.0}, [1999, None, None]),
        ([late, None, None], {}, [late.date(), None, None]),
        (["law", " ", ""], {}, ["law", None, None]),
        ([1.5, math.nan, None], {}, [1.5, None, None]),
    ]
    table = pa.table({f"c{index}": values for index, (values, _, _) in enumerate(cases)})
    keys = [Key("", field, **case[1]) for field, case in zip(table.schema, cases, strict=True)]
    kinds = ["long", "double", "string", "string", "date", "timestamp", "timestamp_ntz", "string", "double"]
    schema = ", ".join(map(" ".join, zip(table.column_names, kinds, strict=True)))
    spark.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
    try:
        frame = spark.createDataFrame(table.to_pylist(), schema)
        found = frame.select([key.value(F.col(key.field.name)) for key in keys]).collect()
    finally:
        spark.conf.unset("spark.sql.session.timeZone")
    assert [list(column) for column in zip(*found, strict=True)] == [expected for _, _, expected in cases]
