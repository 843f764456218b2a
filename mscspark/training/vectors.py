"""Word vectors for the context embeddings: read a word2vec, GloVe or fastText file, pruned to a broadcast.

gensim's reader opens files by name only, parses a number at a time, and fails on GloVe's words with spaces.
"""

import io
import itertools
from collections.abc import Iterator
from typing import IO

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from mscspark.errors import InputError
from mscspark.features.vectors import Vectors
from mscspark.storage import Location, locate

BROADCAST_MB = 48
"""The most that a bundle's vectors may take, at one byte a number."""
MAX_WIDTH = 4096

_LINE_BYTES = 32 * MAX_WIDTH
_BLOCK = 8192
_EXPECTED = "expected a word2vec, GloVe or fastText .vec file"

Entries = tuple[list[str], NDArray[np.float32]]


def capacity(width: int) -> int:
    """How many words of this width a broadcast carries, with their keys and scales."""
    return (BROADCAST_MB << 20) // (width + 12)


def load_vectors(file: Location) -> tuple[Vectors, str]:
    """The vectors, and a line that tells the user what was kept.

    All these formats list the commonest words first, so pruning keeps the start and reads no further.
    """
    name = str(file)
    filesystem, path = locate(file)
    try:
        with io.BufferedReader(filesystem.open_input_stream(path), 2 * _LINE_BYTES) as stream:
            words, matrix, pruned = _read(stream, name)
    except FileNotFoundError:
        raise InputError(name, "no such file") from None
    except (OSError, pa.ArrowException) as error:
        raise InputError(name, f"cannot be read: {str(error).splitlines()[0]}") from error
    if not (finite := np.isfinite(matrix).all(axis=1)).all():
        raise InputError(name, f"the vector of {words[finite.argmin()]!r} is not finite")
    vectors = Vectors.of(words, matrix)
    note = f"{name}: {len(vectors):,} lower-cased words with {vectors.width} dimensions"
    return vectors, note + (f", pruned to the first that fit a {BROADCAST_MB} MB broadcast" if pruned else "")


def _read(stream: io.BufferedReader, name: str) -> tuple[list[str], NDArray[np.float32], bool]:
    first, _, rest = stream.peek().removeprefix(b"\xef\xbb\xbf").partition(b"\n")
    fields = first.split()
    has_header = len(fields) == 2 and all(field.isdigit() for field in fields)
    promised, width = map(int, fields) if has_header else (0, len(fields) - 1)
    if not (0 < width <= MAX_WIDTH and (has_header or _is_entry(first))):
        raise InputError(
            name, f"{_EXPECTED} of up to {MAX_WIDTH} dimensions, not a saved model or an archive"
        )
    limit = capacity(width)
    if promised and not _is_entry(rest.partition(b"\n")[0]):
        return *_read_binary(stream, name, min(promised, limit), width), promised > limit
    lines = _lines(stream, skip=has_header)
    words, matrix = _read_text(itertools.islice(lines, limit), name, width)
    pruned = next(lines, None) is not None
    if not pruned and len(words) < promised:
        raise InputError(
            name, f"is cut short: its header promises {promised:,} words and it has {len(words):,}"
        )
    return words, matrix, pruned


def _is_entry(line: bytes) -> bool:
    try:
        return bool([float(number) for number in line.split()[1:]])
    except ValueError:
        return False


def _read_binary(stream: IO[bytes], name: str, count: int, width: int) -> Entries:
    stream.readline()
    words, matrix = list[str](), np.empty((count, width), np.float32)
    for row in matrix:
        word = b"".join(itertools.takewhile(bool, iter(lambda: stream.read(1), b" ")))
        if len(numbers := stream.read(row.nbytes)) < row.nbytes:
            raise InputError(name, f"is damaged or cut short after {len(words):,} words; {_EXPECTED}")
        words.append(word.lstrip(b"\n").decode(errors="replace"))
        row[:] = np.frombuffer(numbers, "<f4")
    return words, matrix


def _lines(stream: IO[bytes], skip: int) -> Iterator[tuple[int, str]]:
    # word2vec cuts long words at a byte count, so real files hold some broken UTF-8.
    text = io.TextIOWrapper(stream, "utf-8-sig", errors="replace")
    for number, line in itertools.islice(enumerate(text, 1), skip, None):
        if line := line.rstrip().replace("\t", " "):
            yield number, line
    text.detach()


def _read_text(lines: Iterator[tuple[int, str]], name: str, width: int) -> Entries:
    words, blocks = [], []
    while block := list(itertools.islice(lines, _BLOCK)):
        try:
            own, matrix = _parse([line for _, line in block], width)
        except ValueError:
            number = next(number for number, line in block if not _parses(line, width))
            raise InputError(name, f"expected a word and {width} numbers", number) from None
        words += own
        blocks.append(matrix)
    if not words:
        raise InputError(name, "holds no vectors")
    return words, np.concatenate(blocks)


def _parse(lines: list[str], width: int) -> Entries:
    words = [line.rsplit(" ", width)[0] for line in lines]
    if any(line.count(" ") < width for line in lines) or any(_is_entry(word.encode()) for word in words):
        raise ValueError("too few or too many numbers")
    return words, np.loadtxt(
        lines, np.float32, comments=None, delimiter=" ", usecols=range(-width, 0), ndmin=2
    )


def _parses(line: str, width: int) -> bool:
    try:
        _parse([line], width)
    except ValueError:
        return False
    return True
