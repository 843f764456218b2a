import json
import math
import os
import random
import socket
import subprocess
import sys
import time
from collections import Counter
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pyarrow as pa
import pytest

from mscspark.output import TABLES, Output

ROOT = Path(__file__).parents[2]
SENTENCES = (
    "The {} must sign the form before Friday.",
    "A {} can't have left so early!",
    "Could the {} swim when she was young?",
    "It’ll rain in May, said the {}, of his own free will.",
    "Every {} should be told, and we won't wait.",
    "The {} opened a café 🙂 and signed the forms.",
)
NOUNS = ("tenant", "judge", "pilot", "teacher", "child", "farmer")


def prose(seed, sentences):
    chance = random.Random(seed)
    return " ".join(chance.choice(SENTENCES).format(chance.choice(NOUNS)) for _ in range(sentences))


def write_jsonl(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def write_corpus(folder, files=6, documents=40):
    for file in range(files):
        ids = (f"d{file}-{number}" for number in range(documents))
        write_jsonl(folder / f"{file}.jsonl", ({"id": i, "text": prose(i, 12), "year": file} for i in ids))
    return folder


def ordered(table):
    keys = [field.name for field in table.schema if not pa.types.is_floating(field.type)]
    return table.sort_by([(key, "ascending") for key in keys])


def rows(out):
    output = Output.open(out)
    return {table: ordered(output.table(table)) for table in TABLES}


def assert_equal(found, expected):
    assert found.column_names == expected.column_names
    for field in expected.schema:
        values = expected[field.name].to_pylist()
        close = pytest.approx(values, abs=1e-4) if pa.types.is_floating(field.type) else values
        assert found[field.name].to_pylist() == close, field.name


def assert_same(found, expected, ignore=()):
    for name, table in expected.items():
        columns = [column for column in table.column_names if column not in ignore]
        assert_equal(found[name].select(columns), table.select(columns))


def worked_associations(occurrences, word_counts):
    """The definition of `associations`, in plain Python."""
    total, cells, modals, words = sum(row["count"] for row in word_counts), Counter(), Counter(), Counter()
    for role in ("subject", "verb"):
        for row in word_counts:
            words[role, row[f"{role}_lemma"]] += row["count"]
        for row in occurrences:
            for sense in {row["sense"], None}:
                modals[row["modal"], sense, role] += 1
                cells[row["modal"], sense, role, row[role]] += 1
    return {
        key: (n, m, w, total, pytest.approx(math.log2(n * total / (m * w))))
        for key, n in cells.items()
        if key[3] is not None
        for m, w in [(modals[key[:3]], words[key[2:]])]
    }


def keyed(associations):
    found = {tuple(row.values())[:4]: tuple(row.values())[4:] for row in associations}
    assert len(found) == len(associations)
    return found


def markers(out):
    return sorted(Path(out).glob("_unfinished/*/done/*.json"))


def five_moments(out):
    """Conditions that come true in turn, from the plan to the last table, in a run of small shards."""
    return [
        lambda: (out / "_unfinished/plan.json").exists(),
        lambda: markers(out),
        lambda: len(markers(out)) >= 7,
        lambda: any(out.glob("_unfinished/*/counts-*")),
        lambda: any(out.glob("_unfinished/*/counts-*/associations")),
    ]


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def wait_for(condition, process, seconds=300):
    deadline = time.monotonic() + seconds
    while not condition():
        assert process.poll() is None, "the process ended first"
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)


def environment(**more):
    """For a command of this Python's environment, which talks on the loopback address only."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("PYSPARK_")}
    return inherited | {"PATH": path, "SPARK_LOCAL_IP": "127.0.0.1"} | more


@contextmanager
def running(*command, log=os.devnull, cwd=None, **variables):
    """A process that is killed at the end, with all that it started."""
    with Path(log).open("w") as sink:
        process = subprocess.Popen(
            list(map(str, command)), stdout=sink, stderr=sink, cwd=cwd, env=environment(**variables)
        )
    try:
        yield process
    finally:
        with suppress(psutil.NoSuchProcess):
            for child in (
                psutil.Process(process.pid).children(recursive=True) if process.poll() is None else ()
            ):
                with suppress(psutil.NoSuchProcess):
                    child.kill()
        process.kill()
        process.wait()
