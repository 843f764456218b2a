"""Time and memory of `label` on a corpus and on many times as much, printed as the tables of docs/scaling.md.

    python benchmarks/scale.py CORPUS SCRATCH [--times 10]

CORPUS is a folder of .jsonl.gz with `id` and `text`. Each further copy respells the long words, so that the
vocabulary keeps growing as a real corpus's does.
"""

import argparse
import gzip
import json
import os
import platform
import string
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import pyarrow as pa
import pyarrow.compute as pc

from mscspark.output import Output

MB = 1e6
PROJECTIONS = (("English Wikipedia", 5e9, 16), ("A trillion words", 1e12, 1000))
"""Name, words and cores."""


@dataclass(frozen=True)
class Measure:
    words: int
    vocabulary: int
    seconds: float
    counting_seconds: float
    peaks: Counter[str]
    shuffle_bytes: int
    output_bytes: int


def grow(corpus: Path, folder: Path, times: int) -> None:
    for file in sorted(corpus.glob("*.jsonl.gz")):
        with gzip.open(file, "rb") as lines:
            records = [json.loads(line) for line in lines]
        texts = pa.array([record["text"] for record in records])
        for copy in range(times):
            infix = string.ascii_lowercase[copy % 26] * -(-copy // 26)
            respelled = pc.replace_substring_regex(texts, r"\b(\pL{3})([a-z]{6})", rf"\1{infix}\2")
            with gzip.open(folder / f"{copy}-{file.name}", "wt", compresslevel=4) as sink:
                for record, text in zip(records, respelled.to_pylist(), strict=True):
                    print(json.dumps(record | {"id": f"{copy}-{record['id']}", "text": text}), file=sink)


def watch(driver: subprocess.Popen[bytes]) -> Counter[str]:
    """The peak resident memory of the driver, the JVM and the largest Python worker."""
    peaks, root = Counter[str](), psutil.Process(driver.pid)
    while driver.poll() is None:
        with suppress(psutil.NoSuchProcess):
            for process in (root, *root.children(recursive=True)):
                # By its program, as a process that the JVM has just forked is still as large as the JVM.
                role = "driver" if process == root else "worker" if "python" in process.exe() else "jvm"
                peaks[role] = max(peaks[role], process.memory_info().rss)
        time.sleep(0.25)
    return peaks


def shuffled(events: Path) -> int:
    logs = (file for file in events.rglob("events_*") if file.is_file())
    tasks = (json.loads(line).get("Task Metrics") for log in logs for line in log.read_text().splitlines())
    return sum(task["Shuffle Write Metrics"]["Shuffle Bytes Written"] for task in tasks if task)


def measure(inputs: list[Path], folder: Path, cores: int) -> Measure:
    out, events, config = folder / "out", folder / "events", folder / "settings.toml"
    events.mkdir(parents=True)
    log = f"enabled = true\ncompress = false\nrolling.enabled = true\ndir = {json.dumps(str(events))}"
    config.write_text(f'master = "local[{cores}]"\n[spark.eventLog]\n{log}')
    command = [sys.executable, "-m", "mscspark", "label", *map(str, [*inputs, "-o", out, "--config", config])]
    began = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as driver:
        peaks = watch(driver)
    seconds, output = time.monotonic() - began, Output.open(out)
    return Measure(
        words=output.run["totals"]["words"],
        vocabulary=output.dataset("word_counts").count_rows(),
        seconds=seconds,
        counting_seconds=output.run["timings"]["counting_seconds"],
        peaks=peaks,
        shuffle_bytes=shuffled(events),
        output_bytes=sum(file.stat().st_size for file in out.rglob("*.parquet")),
    )


def report(small: Measure, large: Measure, cores: int) -> None:
    rows = {
        "Words": lambda m: m.words,
        "Distinct words": lambda m: m.vocabulary,
        "Seconds, start to exit": lambda m: m.seconds,
        "Of which counting": lambda m: m.counting_seconds,
        "Driver's Python, peak MB": lambda m: m.peaks["driver"] / MB,
        "JVM, peak MB": lambda m: m.peaks["jvm"] / MB,
        "Largest Python worker, peak MB": lambda m: m.peaks["worker"] / MB,
        "Shuffle, MB": lambda m: m.shuffle_bytes / MB,
        "Output, MB": lambda m: m.output_bytes / MB,
    }
    print(f"`local[{cores}]` on {os.cpu_count()} cores of {platform.machine()}.\n")
    print("| | Corpus | Grown | Ratio |\n|---|--:|--:|--:|")
    for name, value in rows.items():
        print(f"| {name} | {value(small):,.0f} | {value(large):,.0f} | {value(large) / value(small):.1f} |")
    per_word = (large.seconds - small.seconds) * cores / (large.words - small.words)
    print("\n| Projection | Words | Core-hours | Cores | Hours | Memory, GB | Shuffle, GB | Output, GB |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for name, words, many in PROJECTIONS:
        hours, grown = words * per_word / 3600, words / large.words / 1e9
        print(
            f"| {name} | {words / 1e9:,.0f} billion | {hours:,.1f} | {many:,} | {hours / many:.2f} "
            f"| {2 * many:,} | {large.shuffle_bytes * grown:,.0f} | {large.output_bytes * grown:,.0f} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("scratch", type=Path, help="a folder with room for the grown corpus and its output")
    parser.add_argument("--times", type=int, default=10)
    parser.add_argument("--cores", type=int, default=2)
    given = parser.parse_args()
    given.scratch.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=given.scratch.absolute()) as name:
        folder = Path(name)
        grow(given.corpus, folder, given.times)
        files = sorted(folder.glob("*.jsonl.gz"))
        small = measure(sorted(folder.glob("0-*")), folder / "small", given.cores)
        report(small, measure(files, folder / "large", given.cores), given.cores)


if __name__ == "__main__":
    main()
