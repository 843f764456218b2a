"""Train and evaluate on MiST (Henning et al. 2022) with its own split, each set of labels as one sense.

python benchmarks/mist.py MIST_DIR [options of `mscspark train`]
"""

import csv
import json
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any


def items(document: str, name: str) -> Iterator[dict[str, Any]]:
    """A file has a line for each token, its labels in the second column, and a blank between sentences."""
    for sentence in document.replace("\r", "").split("\n\n"):
        rows = [line.split("\t") for line in sentence.split("\n") if "\t" in line]
        tokens = [row[0] for row in rows]
        for at, (token, labels, *_) in enumerate(rows):
            if labels != "_":
                start = sum(len(before) + 1 for before in tokens[:at])
                span = {"start": start, "end": start + len(token)}
                yield {"text": " ".join(tokens), **span, "sense": labels, "doc_id": name}


def convert(mist: Path, folder: Path) -> None:
    with (mist / "split_info.csv").open(encoding="utf-8") as file:
        in_test = {
            row[""]: row["standard_train_test_split:in_testset"] == "True" for row in csv.DictReader(file)
        }
    parts: dict[str, list[str]] = {"train": [], "test": []}
    with tarfile.open(mist / "instance-wise.tar.gz") as archive:
        for member in sorted(archive, key=lambda member: member.name):
            if data := archive.extractfile(member):
                path = Path(member.name)
                name = f"{path.parts[1]}_{path.stem}"
                rows = (item | {"genre": path.parts[1]} for item in items(data.read().decode(), name))
                parts["test" if in_test[name] else "train"] += map(json.dumps, rows)
    for part, lines in parts.items():
        (folder / f"{part}.jsonl").write_text("\n".join(lines) + "\n", encoding="utf-8")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        convert(Path(sys.argv[1]), Path(folder))
        command = [sys.executable, "-m", "mscspark"]
        subprocess.run([*command, "train", f"{folder}/train.jsonl", "-o", f"{folder}/model", *sys.argv[2:]])
        sys.exit(
            subprocess.run(
                [*command, "evaluate", f"{folder}/test.jsonl", "--model", f"{folder}/model"]
            ).returncode
        )


if __name__ == "__main__":
    main()
