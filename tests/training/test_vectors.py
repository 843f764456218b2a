import bz2
import gzip

import numpy as np
import pyarrow as pa
import pytest

from mscspark.errors import InputError
from mscspark.training import vectors
from mscspark.training.vectors import load_vectors

WORDS = ["the", "must", "café", "7", '"']
MATRIX = np.array([[1, 0, -1], [0.5, 0.25, 0], [0, 0, 2], [-3, 1, 1], [0.1, 0.2, 0.3]], np.float32)
GLOVE = "".join(f"{word} {' '.join(map(str, row))}\n" for word, row in zip(WORDS, MATRIX, strict=True))
BINARY = b"5 3\n" + b"".join(
    word.encode() + b" " + row.tobytes() + b"\n" for word, row in zip(WORDS, MATRIX, strict=True)
)
FILES = {
    "glove.txt": GLOVE.encode(),
    "word2vec.txt": f"5 3\n{GLOVE}".encode(),
    "fasttext.vec": ("5 3\n" + GLOVE.replace("\n", " \n")).encode(),
    "notepad.txt": f"5 3\n{GLOVE}\n".replace("\n", "\r\n").encode("utf-8-sig"),
    "tabs.tsv": GLOVE.replace(" ", "\t").encode(),
    "word2vec.bin": BINARY,
    "binary-by-another-name.txt": BINARY,
    "word2vec.bin.gz": gzip.compress(BINARY),
    "glove.txt.bz2": bz2.compress(GLOVE.encode()),
    "glove.txt.zst": pa.compress(GLOVE.encode(), "zstd", asbytes=True),
    "fasttext.vec.gz": gzip.compress(f"5 3\n{GLOVE}".encode()),
}


def load(folder, name, data):
    (folder / name).write_bytes(data)
    return load_vectors(folder / name)


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_vectors(tmp_path, name):
    table, note = load(tmp_path, name, FILES[name])
    np.testing.assert_allclose(table.lookup(WORDS), MATRIX, atol=0.015)
    assert note.endswith("5 lower-cased words with 3 dimensions")


def test_words_with_spaces_or_broken_bytes_spoil_nothing(tmp_path):
    table, _ = load(tmp_path, "glove.txt", b"The 1 1\n. . . 2 2\ncaf\xc3 3 3\nthe 4 4\nend 5 5\n")
    assert table.lookup(["the", ".", "end"]).round().tolist() == [[1, 1], [0, 0], [5, 5]]


@pytest.mark.parametrize("name", ["glove.txt", "fasttext.vec", "word2vec.bin"])
def test_pruning_keeps_the_first_words_and_says_so(tmp_path, monkeypatch, name):
    monkeypatch.setattr(vectors, "capacity", lambda width: 2)
    table, note = load(tmp_path, name, FILES[name])
    assert table.lookup(WORDS).any(axis=1).tolist() == [True, True, False, False, False]
    assert "pruned" in note


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "expected a word2vec"),
        (b"0 3\n", "holds no vectors"),
        (b"Call me Ishmael.\n", "expected a word2vec"),
        (b"\x80\x04\x95\x00 pickle", "not a saved model"),
        (b"a 1 2\nb 1 2\nc 1\n", "line 3: expected a word and 2 numbers"),
        (b"a 1 2\n7 1\n", "line 2: expected a word and 2 numbers"),
        (b"a 1 2\nb 1 2 3\n", "line 2: expected a word and 2 numbers"),
        (b"2 2\na 1 2 3\nb 1 2 3\n", "line 2: expected a word and 2 numbers"),
        (b"2 2\na 1 2\nb 1 x\n", "line 3"),
        (b"a 1 2\nb nan 2\n", "'b' is not finite"),
        (b"3 2\na 1 2\n", "promises 3 words and it has 1"),
        (BINARY[:-9], "cut short"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, data, message):
    with pytest.raises(InputError, match=f"bad.txt.*{message}"):
        load(tmp_path, "bad.txt", data)


def test_a_missing_or_truncated_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.vec: no such file"):
        load_vectors(tmp_path / "absent.vec")
    with pytest.raises(InputError, match=r"cut\.vec\.gz: cannot be read"):
        load(tmp_path, "cut.vec.gz", FILES["fasttext.vec.gz"][:-20])
