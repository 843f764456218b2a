"""`mscspark label`."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mscspark.cli.options import with_settings
from mscspark.errors import EXIT_SKIPPED, printable
from mscspark.settings import Labelling, Reading, Running, flag

if TYPE_CHECKING:
    from mscspark.spark.job import Job, Progress

_SKIPS_SHOWN = 5
_LOG_SECONDS = 120


@with_settings
def command(
    inputs: Annotated[list[str], typer.Argument(metavar="INPUT...", help="Files, folders or URLs.")],
    *,
    out: Annotated[str, typer.Option("--out", "-o", metavar="OUT", help="The folder or URL to write.")],
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the tables in OUT.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would be read, and stop.")] = False,
    reading: Reading,
    labelling: Labelling,
    running: Running,
) -> None:
    """Label every modal in a corpus, and write tables of Parquet under OUT.

    Repeat an interrupted command to resume it. The exit code is 3 if some input could not be read.

    Example: mscspark label examples/corpus -o out
    """
    began = time.monotonic()
    from mscspark.spark.job import Request, prepare

    with prepare(Request(inputs, out, reading, labelling, running, overwrite)) as job:
        if dry_run:
            _preview(job)
            return
        with _progress_bar() as progress:
            run = job.run(progress)
    _summarise(run, out, time.monotonic() - began)
    if run["totals"]["skipped"]:
        _list_skipped(out, run["totals"]["skipped"])
        raise typer.Exit(EXIT_SKIPPED)


@contextmanager
def _progress_bar() -> Iterator["Progress"]:
    from rich.console import Console
    from rich.progress import Progress, TimeElapsedColumn

    console = Console(stderr=True)
    if not console.is_terminal:
        yield _progress_lines()
        return
    columns = (*Progress.get_default_columns(), TimeElapsedColumn())
    with Progress(*columns, console=console, transient=True, refresh_per_second=4) as bar:
        task = bar.add_task("", total=1)
        yield lambda step, share: bar.update(task, description=step, completed=min(share, 0.99))


def _progress_lines() -> "Progress":
    """For a log file: nothing in a short run, and a line now and then in a long one."""
    due = time.monotonic() + _LOG_SECONDS

    def report(step: str, share: float) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + _LOG_SECONDS
            print(f"{step}: {share:.0%} labelled", file=sys.stderr, flush=True)

    return report


def _summarise(run: dict[str, Any], out: str, seconds: float) -> None:
    totals, timings = run["totals"], run["timings"]
    words, documents = _count(totals["words"], "word"), _count(totals["documents"], "document")
    print(f"{_count(totals['modals'], 'modal')} in {words} of {documents}, written to {out}")
    by_modal = sorted(totals["senses"].items(), key=lambda item: -sum(item[1].values()))
    name_width, count_width = max(map(len, totals["senses"]), default=0), len(f"{totals['modals']:,}")
    for modal, senses in by_modal:
        count, ranked = sum(senses.values()), sorted(senses.items(), key=lambda item: -item[1])
        shares = ", ".join(f"{sense or 'no sense'} {n / count:.0%}" for sense, n in ranked)
        print(f"  {modal:<{name_width}} {count:>{count_width},}  {shares}")
    speed = (totals["words"] - timings["resumed_words"]) / seconds
    print(f"{seconds:.1f} s on {run['spark']['master']}: {speed:,.0f} words a second, start-up included")
    if timings["resumed_shards"]:
        print(f"Resumed: {timings['resumed_shards']:,} of {totals['shards']:,} shards were already labelled.")
    if run["ids_repeat"]:
        print("The input's ids repeat, so each doc_id is made from path and record.")
    for name, lacking in totals["unmatched"].items():
        some, first = _count(lacking["documents"], "document"), printable(lacking["first"])
        print(f"{flag(name)} has nothing for {some}, such as {first}: its columns are null there.")
    if unknown := [modal for modal, senses in by_modal if "" in senses]:
        print(f"The model was not trained on {', '.join(unknown)}: sense is null there.")


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _list_skipped(out: str, count: int) -> None:
    from mscspark import output
    from mscspark.corpus.items import SYSTEM_FILE

    print(f"mscspark: {count:,} skipped, listed in {out}/skipped", file=sys.stderr)
    rows = output.dataset(f"{out}/skipped").head(10_000).to_pylist()
    for row in sorted(rows, key=lambda row: row["reason"] == SYSTEM_FILE)[:_SKIPS_SHOWN]:
        print(f"  {_skip(**row)}", file=sys.stderr)


def _skip(path: str, record: int | None, reason: str) -> str:
    return printable(f"{path}: {reason}" if record is None else f"{path}, record {record}: {reason}")


def _preview(job: "Job") -> None:
    from mscspark import corpus

    seen = corpus.preview(job.plan, job.request.reading)
    rows = [
        (
            "Input",
            f"{_count(seen.files, 'file')}, {seen.bytes / 1e6:,.1f} MB, {_count(seen.shards, 'shard')}",
        ),
        ("Formats", ", ".join(f"{name} ({files:,})" for name, files in seen.formats.items())),
        *(("File", f"{path} ({name})") for path, name in seen.sample),
        ("Text column", seen.text_column),
        ("Id column", seen.id_column),
        ("Model", job.model.bundle.card.get("name")),
        ("Output", job.request.out),
        ("First document", seen.doc_id),
        *(("  Metadata", f"{name} = {value}") for name, value in (seen.metadata or {}).items()),
        ("  Text", seen.text),
        *(("Skipped", _skip(*row)) for row in seen.skipped[:_SKIPS_SHOWN]),
    ]
    for name, value in rows:
        if value is not None:
            print(f"{name + ':':<16}{printable(value)[:300]}")
