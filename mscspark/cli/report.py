"""`mscspark report`."""

from typing import TYPE_CHECKING

from mscspark.cli import stats
from mscspark.cli.options import with_settings
from mscspark.errors import MscsparkError
from mscspark.settings import Running

if TYPE_CHECKING:
    from mscspark.study import Statistics


@with_settings
def command(
    outs: stats.Outs, *, by: stats.By = None, min_count: stats.MinCount = None, running: Running
) -> None:
    """Write OUT/report.html: charts, collocates and concordance lines in one file that works offline.

    It shows what `stats` last wrote, if that is up to date and grouped as asked, and else computes its own.

    Example: mscspark report out --by year:10
    """
    from mscspark import storage
    from mscspark.output import REPORT_FILE, REPORT_STATS_FOLDER
    from mscspark.report.page import render

    with stats.opened(outs, running) as (study, spark):
        kept, own = study.statistics(), study.statistics(REPORT_STATS_FOLDER)
        if kept and _made_with(kept, by or kept.about["by"], min_count or kept.about["min_count"]):
            statistics = kept
        elif own and _made_with(own, by or [], min_count or stats.MIN_COUNT):
            statistics = own
        else:
            statistics = stats.compute(
                study, spark, by or (), min_count, per_document=False, folder=REPORT_STATS_FOLDER
            )
    page = render(study, statistics, kept if kept and "corrected_shares" in kept else None)
    path = study.first.path(REPORT_FILE)
    try:
        storage.write_bytes(path, page)
    except OSError as error:
        raise MscsparkError(f"{path} was not written: {error.strerror or error}") from error
    print(f"Wrote {path} ({len(page) / 1e6:.1f} MB)")


def _made_with(statistics: "Statistics", by: list[str], min_count: int) -> bool:
    return bool(statistics.about["by"] == by and statistics.about["min_count"] == min_count)
