"""Each command, API and input format on a usual input and one ten times larger, and the latency targets."""

import io
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, redirect_stderr, redirect_stdout
from functools import cache, partial
from pathlib import Path

from pyspark.sql import SparkSession

import mscspark
import mscspark.spark
from benchmarks import corpora, formats
from benchmarks.results import Options, Row, Table, timed
from mscspark import cli
from mscspark.errors import EXIT_SKIPPED
from mscspark.labeller import Labeller
from mscspark.models.bundle import Bundle
from mscspark.spark.session import session

EXAMPLES = Path(__file__).parents[1] / "examples/corpus"
SENTENCE = "You must be tired."
_USUAL_WORDS, _TWEET_CHARACTERS, _BOOK_WORDS = 5e5, 140, 5e4
_BARE_SPARK = """
from mscspark.spark.session import session
with session("local[2]") as spark:
    spark.sparkContext.parallelize(range(2), 2).map(abs).collect()
"""
_ON_CORPORA = ("label", "stats", "report", "export", "vectors", "mscspark.label", "mscspark.spark.label")


def run(options: Options) -> Iterator[Table]:
    with tempfile.TemporaryDirectory() as scratch:
        yield Table(
            "Latency",
            "Whole processes but for the warm call; the median of several runs where they are short.",
            list(_latencies(options, Path(scratch))),
        )
        yield Table(
            "Interfaces",
            "Commands on a corpus run in one process on a warm `local[2]` session, and `vectors` makes one "
            "pass. Tweets and books are the same text, cut differently. The other commands are whole "
            "processes. Formats are read and labelled on one core, in CPU seconds.",
            [*_on_items(options, Path(scratch)), *_on_corpora(options, Path(scratch)), *_on_formats(options)],
        )


def _process(*arguments: object, at_least: float = 0) -> float:
    command = [sys.executable, *map(str, arguments)]
    return timed(lambda: subprocess.run(command, stdout=subprocess.DEVNULL, check=True), at_least)[1]


def _command(*arguments: object) -> None:
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as said:
        try:
            cli.main(list(map(str, arguments)))
        except SystemExit as stopped:
            if stopped.code not in (0, EXIT_SKIPPED):
                raise RuntimeError(said.getvalue()) from None


def _latencies(options: Options, scratch: Path) -> Iterator[Row]:
    ours = partial(_process, "-m", "mscspark", at_least=2 * options.scale)

    def warm() -> float:
        mscspark.label([SENTENCE])
        return timed(lambda: mscspark.label([SENTENCE]), options.scale)[1]

    def examples() -> float:
        label = ours("label", EXAMPLES, "-o", scratch / "examples", "--master", "local[2]", at_least=0)
        return label - _process("-c", _BARE_SPARK)

    targets: dict[str, tuple[Callable[[], float], float]] = {
        "--help": (lambda: ours("--help"), 0.3),
        "explain": (lambda: ours("explain", SENTENCE), 1.5),
        "mscspark.label, warm, one sentence": (warm, 0.005),
        "example corpus, beyond a bare session's first Python job": (examples, 6.0),
    }
    for name in filter(options.wants, targets):
        seconds, target = targets[name][0](), targets[name][1]
        yield {"Case": name, "Seconds": seconds, "Target": target, "Met": "yes" if seconds < target else "no"}


def _row(name: str, shape: str, unit: str, runs: list[tuple[int, float]], target: float | None = None) -> Row:
    (size, seconds), (large_size, large_seconds) = runs
    return {
        "Interface": name,
        "Input": shape,
        "Unit": unit,
        "Usual": size,
        "Seconds": seconds,
        "Large": large_size,
        "Seconds, large": large_seconds,
        "Growth": large_seconds / seconds,
        "Target, large": target,
    }


def _on_items(options: Options, scratch: Path) -> Iterator[Row]:
    lines = (options.data / "senses/open/train.jsonl").read_bytes().splitlines(keepends=True)
    step = max(1, round(1 / options.scale))
    files = {}
    for part in (lines[:: 10 * step], lines[::step]):
        files[len(part)] = scratch / f"{len(part)}.jsonl"
        files[len(part)].write_bytes(b"".join(part))
    ours = partial(_process, "-m", "mscspark")
    if options.wants("train"):
        runs = [(n, ours("train", file, "-o", scratch / f"model{n}")) for n, file in files.items()]
        yield _row("train", "open senses", "items", runs, target=60.0)
    if options.wants("evaluate"):
        yield _row("evaluate", "open senses", "items", [(n, ours("evaluate", f)) for n, f in files.items()])
    if options.wants("explain"):
        runs = [(n, ours("explain", " ".join([SENTENCE] * n))) for n in (1, 10)]
        yield _row("explain", "sentences", "modals", runs)


def _on_corpora(options: Options, scratch: Path) -> Iterator[Row]:
    if not (names := list(filter(options.wants, _ON_CORPORA))):
        return
    usual = _USUAL_WORDS * options.scale
    passages = corpora.passages(corpora.read_texts(options.data / "text"), 4000)
    with ExitStack() as stack:
        spark = cache(lambda: stack.enter_context(session("local[2]")))
        _steps(names, corpora.fill(passages, usual / 10), scratch / "warm-up", spark)
        for shape, reshape in (
            ("tweets", partial(corpora.passages, characters=_TWEET_CHARACTERS)),
            ("books", _books),
        ):
            inputs = [reshape(corpora.fill(passages, words)) for words in (usual, 10 * usual)]
            seconds = [_steps(names, texts, scratch / f"{shape}{n}", spark) for n, texts in enumerate(inputs)]
            sizes = list(map(corpora.count_words, inputs))
            for name in names:
                yield _row(
                    name, shape, "words", [(n, of[name]) for n, of in zip(sizes, seconds, strict=True)]
                )


def _books(passages: list[str]) -> list[str]:
    count = max(1, round(corpora.count_words(passages) / _BOOK_WORDS))
    return ["\n\n".join(passages[book::count]) for book in range(count)]


def _steps(
    names: list[str], texts: list[str], folder: Path, spark: Callable[[], SparkSession]
) -> dict[str, float]:
    """The seconds of each named interface on some texts."""
    folder.mkdir()
    files, out = corpora.write(texts, folder / "in").folder, folder / "out"

    def label_frame() -> None:
        frame = spark().read.json(str(files), "id string, group string, text string")
        mscspark.spark.label(frame).write.parquet(str(folder / "frame"))

    steps: dict[str, Callable[[], object]] = {
        "label": lambda: _command("label", files, "-o", out),
        "stats": lambda: _command("stats", out, "--by", "group"),
        "report": lambda: _command("report", out, "--by", "group"),
        "export": lambda: _command("export", out, "-o", folder / "lines.csv"),
        "vectors": lambda: _command("vectors", files, "-o", folder / "words.bin", "--epochs", 1),
        "mscspark.label": lambda: mscspark.label(texts),
        "mscspark.spark.label": label_frame,
    }
    if names != ["mscspark.label"]:
        spark()
    needed = ["label"] if {"stats", "report", "export"} & set(names) else []
    return {name: timed(steps[name])[1] for name in dict.fromkeys(needed + names)}


def _on_formats(options: Options) -> Iterator[Row]:
    if not (names := [name for name in formats.WRITERS if options.wants(f"format {name}")]):
        return
    labeller, every = Labeller(Bundle.load(None)), round(20 / options.scale)
    large = formats.sample(options.data / "text", every)
    for name in names:
        runs = []
        for documents in (large[::10], large):
            with tempfile.TemporaryDirectory() as folder:
                formats.WRITERS[name](Path(folder), documents)
                words, _, seconds = formats.measure(Path(folder), labeller)
            runs.append((words, seconds))
        yield _row(f"format {name}", "mixed", "words", runs)
