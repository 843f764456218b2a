"""What every part of the benchmark is given, and the tables that it yields."""

import os
import platform
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import psutil

T = TypeVar("T")
Row = dict[str, Any]


@dataclass(frozen=True)
class Options:
    data: Path
    models: Sequence[str] = ("fast",)
    split: str = "test"
    corpora: Sequence[Path] = ()
    spark_nlp: str | None = None
    rows: str = ""
    scale: float = 1

    def wants(self, row: str) -> bool:
        return re.search(self.rows, row, re.IGNORECASE) is not None


@dataclass(frozen=True)
class Table:
    title: str
    method: str
    rows: list[Row]

    def markdown(self) -> str:
        columns = list(dict.fromkeys(name for row in self.rows for name in row))
        textual = [any(isinstance(row.get(name), str) for row in self.rows) for name in columns]
        lines = [
            columns,
            ["---" if text else "--:" for text in textual],
            *([_cell(row.get(name)) for name in columns] for row in self.rows),
        ]
        grid = "\n".join(f"| {' | '.join(line)} |" for line in lines)
        return f"## {self.title}\n\n{self.method}\n\n{grid}\n"


def _cell(value: object) -> str:
    if isinstance(value, float):
        value = float(f"{value:.3g}")
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:#.3g}" if value else "0"
    return "" if value is None else f"{value:,}" if isinstance(value, int) else str(value)


def hardware() -> str:
    info = Path("/proc/cpuinfo")
    described = info.read_text() if info.exists() else ""
    name = next(iter(re.findall(r"model name\s*: (.*)", described)), platform.processor())
    vnni = "with" if "avx512_vnni" in described else "without"
    versions = ", ".join(f"{package} {version(package)}" for package in ("pyspark", "onnxruntime", "spacy"))
    return (
        f"{os.cpu_count()} cores of {name} ({platform.machine()}, {vnni} AVX-512 VNNI), "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB; Python {platform.python_version()}, {versions}."
    )


def timed(work: Callable[[], T], at_least: float = 0) -> tuple[T, float]:
    """The result of some work and its median seconds, over as many runs as fill `at_least` seconds."""
    seconds: list[float] = []
    while True:
        began = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - began)
        if sum(seconds) >= at_least:
            return result, sorted(seconds)[(len(seconds) - 1) // 2]
