"""Timed inputs of a chosen size and shape, cut from a real corpus. Words are counted between spaces."""

import json
import random
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

from isal import igzip

from mscspark import corpus
from mscspark.settings import Reading

_FILES = 8


@dataclass(frozen=True)
class Sample:
    folder: Path
    words: int


def read_texts(path: Path) -> list[str]:
    reading = Reading()
    shards = corpus.position(corpus.plan([str(path)], reading).shards)
    batches = (batch for shard in shards for batch in corpus.read(shard, reading))
    return [text for batch in batches for text in batch.texts.to_pylist() if text]


def count_words(texts: Sequence[str]) -> int:
    return sum(len(text.split()) for text in texts)


def passages(texts: Sequence[str], characters: int) -> list[str]:
    """The texts cut at spaces and shuffled, so that a small sample is as rich in modals as the whole."""
    pattern = re.compile(rf"(?s).{{1,{characters}}}(?:\s|$)")
    cut = [passage for text in texts for passage in pattern.findall(text) if not passage.isspace()]
    random.Random(0).shuffle(cut)
    return cut


def fill(texts: Sequence[str], words: float) -> list[str]:
    """The first texts, repeated if need be, that make up so many words."""
    taken, source = [], cycle(texts)
    while words > 0:
        taken.append(next(source))
        words -= len(taken[-1].split())
    return taken


def write(texts: Sequence[str], folder: Path) -> Sample:
    """Files of equal size, so that no core waits for another."""
    folder.mkdir()
    ordered = sorted(enumerate(texts), key=lambda item: -len(item[1]))
    for file in range(min(_FILES, len(texts))):
        with igzip.open(folder / f"{file}.jsonl.gz", "wt", encoding="utf-8") as sink:
            for number, text in sorted(ordered[file::_FILES]):
                record = {"id": str(number), "group": f"g{number % 5}", "text": text}
                print(json.dumps(record, ensure_ascii=False), file=sink)
    return Sample(folder, count_words(texts))
