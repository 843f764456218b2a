"""What the report shows: a bounded selection from tables of any size."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from mscspark.report import lines
from mscspark.report.concordance import batches, occurrences
from mscspark.report.groups import ESTIMATES, grouped
from mscspark.report.lines import Requests, Row, clip
from mscspark.report.lowest import Lowest, luck
from mscspark.study import NO_SENSE, Statistics, Study

TOP = 12
MEASURES = ("log_likelihood", "mi", "log_dice", "t_score")
_CELLS = 100
"""Only so many modals and senses, the most frequent, get collocates."""
_AGREEMENTS = 3000
_SKIPPED = 50
_REASONS = 1000

Tables = dict[str, list[Row]]


def gather(study: Study, statistics: Statistics, corrected: Statistics | None) -> Tables:
    totals = statistics.table("totals").select(["modal", "sense", *ESTIMATES]).to_pylist()
    frequent = sorted((row for row in totals if row["modal"]), key=lambda row: -row["count"])[:_CELLS]
    cells = [(row["modal"], row["sense"]) for row in frequent]
    roles = [(*cell, role) for cell in cells for role in ("subject", "verb")]
    word, pair = ["modal", "sense", "role", "word"], ["modal", "sense", "subject", "negated", "voice", "verb"]
    return {
        "totals": totals,
        "corrected": corrected.table("corrected_shares").to_pylist() if corrected else [],
        **grouped(statistics, len(totals)),
        "collocates": _top(statistics, "associations", roles, MEASURES, [*word, "count", "documents"]),
        "distinctive": _top(statistics, "distinctive", roles, MEASURES[:1], [*word, "count", "share"]),
        "pairs": _top(statistics, "subject_verbs", cells, ["count"], [*pair, "documents"]),
        "agreement": _agreement(study),
        **_skipped(study),
    }


def draw_lines(study: Study, statistics: Statistics, tables: Tables) -> list[tuple[Row, list[Row]]]:
    """Each row that can be chosen, with a random sample of its occurrences."""
    everywhere, in_groups = Requests(), Requests()
    for row in tables["totals"]:
        if row["modal"] or row["sense"]:
            everywhere.add(row, modal=row["modal"], sense=row["sense"])
    for row in tables["agreement"]:
        if row["fca_sense"] not in (None, row["sense"]):
            everywhere.add(row, modal=row["modal"], sense=row["sense"], fca_sense=row["fca_sense"])
    for row in [*tables["collocates"], *tables["distinctive"]]:
        everywhere.add(row, modal=row["modal"], sense=row["sense"], **{row["role"]: row["word"]})
    for row in tables["pairs"]:
        everywhere.add(row, **{name: row[name] for name in row if name not in ("count", "documents")})
    for row in tables["counts"]:
        in_groups.add(row, group_id=row["group_id"], modal=row["modal"], sense=row["sense"])
    columns = [*lines.COLUMNS, "modal", "fca_sense", "subject", "verb", "negated", "voice"]
    corpus = ((batch, luck(batch, 0, list(study.outputs))) for batch in occurrences(study, columns))
    stored = batches(statistics.dataset("examples")) if tables["counts"] else ()
    return [*everywhere.draw(corpus), *in_groups.draw((batch, batch["luck"].to_numpy()) for batch in stored)]


def _top(
    statistics: Statistics, table: str, kinds: list[Any], measures: Sequence[str], columns: list[str]
) -> list[Row]:
    """The rows that are among the first `TOP` of their kind by any measure. A kind is the first columns."""
    if not kinds:
        return []
    best = {measure: Lowest(columns[: len(kinds[0])], dict.fromkeys(kinds, TOP)) for measure in measures}
    for batch in batches(statistics.dataset(table), [*columns, *measures]):
        for measure, lowest in best.items():
            lowest.offer(batch, -batch[measure].to_numpy().astype(float))
    rows = {tuple(row.values()): row for lowest in best.values() for row in lowest.table().to_pylist()}
    return list(rows.values())


def _agreement(study: Study) -> list[Row]:
    """For each modal, the SVM's senses against FCA's."""
    columns, counts = ["modal", "sense", "fca_sense"], Counter[tuple[Any, ...]]()
    for batch in occurrences(study, columns):
        counts.update(dict(_count(batch, columns)))
    rows = [dict(zip(columns, key, strict=True), count=n) for key, n in counts.most_common(_AGREEMENTS)]
    return [row for row in rows if row["sense"] != NO_SENSE]


def _skipped(study: Study) -> Tables:
    """The commonest reasons, and the first few records."""
    reasons, records = Counter[str](), list[Row]()
    for output in study.outputs.values():
        for batch in batches(output.dataset("skipped")):
            records += batch.slice(0, _SKIPPED - len(records)).to_pylist()
            # Reasons that differ only in a position or a size are one reason.
            general = pc.replace_substring_regex(batch["reason"], r"(^|[ (])\d[\d,]*", r"\1N")
            reasons.update({clip(key[0] or "", 300): n for key, n in _count(pa.table({"r": general}), ["r"])})
            reasons = Counter(dict(reasons.most_common(_REASONS)))
    counted = [{"reason": reason, "count": count} for reason, count in reasons.most_common(_SKIPPED)]
    return {"reasons": counted, "skipped": records}


def _count(rows: pa.Table, columns: list[str]) -> Iterator[tuple[tuple[Any, ...], int]]:
    for row in rows.group_by(columns, use_threads=False).aggregate([([], "count_all")]).to_pylist():
        yield tuple(row[name] for name in columns), row["count_all"]
