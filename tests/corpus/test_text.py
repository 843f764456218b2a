import gzip

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mscspark.corpus.readers import text as text_reader
from mscspark.schema import MARGIN_BYTES
from tests.corpus.helpers import read, write

STORY = "“I won’t go to the café,” she said.\nYou must be tired.\n"
HEADER = (
    "The Project Gutenberg eBook of X. You may copy it.\n\n*** START OF THE PROJECT GUTENBERG EBOOK X ***\n"
)
FOOTER = "*** END OF THE PROJECT GUTENBERG EBOOK X ***\nYou may charge a fee.\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_file_as_saved_gives_the_clean_text(tmp_path, encoding, end):
    result = read(write(tmp_path, "a.txt", STORY.replace("\n", end).encode(encoding)))
    assert (result["text"], result.skipped) == ([STORY], [])


def test_another_encoding_can_be_named(tmp_path):
    assert read(write(tmp_path, "a.txt", "Łódź may.".encode("cp1250")), encoding="cp1250")["text"] == [
        "Łódź may."
    ]


def test_undecodable_bytes_are_reported_and_the_rest_is_read(tmp_path):
    result = read(write(tmp_path, "a.txt", b"You \xe9 may."), encoding="utf-8")
    assert result["text"] == ["You \ufffd may."]
    assert "from character 4 on" in result.faults[0][1]


def test_a_stray_byte_does_not_garble_the_rest_of_a_utf8_file(tmp_path):
    result = read(write(tmp_path, "a.txt", STORY.encode() + b"\xe9 End."))
    assert result["text"] == [STORY + "\ufffd End."]
    assert len(result.faults) == 1


@pytest.mark.parametrize("control", ["\f", "\x1a", "\x1b[0m"])
def test_a_control_character_does_not_change_the_encoding(tmp_path, control):
    for text in (f"Go{control}", f"Go{control}" + "You may go. " * 100_000 + "I won’t."):
        assert read(write(tmp_path, "a.txt", text))["text"] == [text]


def test_an_empty_file_is_an_empty_document(tmp_path):
    assert read(write(tmp_path, "a.txt", ""))["text"] == [""]


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("shard_mb", [None, 0.01])
def test_gutenbergs_wrapper_is_left_out_and_offsets_still_count_it(tmp_path, end, shard_mb):
    body = STORY * 1000
    result = read(write(tmp_path, "a.txt", (HEADER + body + FOOTER).replace("\n", end)), shard_mb=shard_mb)
    assert (result["text"], result["offset"]) == ([body], [len(HEADER)])


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    unit=st.lists(
        st.sampled_from(["may", " ", "é", "’", "😀", "\r\n", "\n", "\r", "the "]), min_size=1, max_size=9
    ),
    repeats=st.integers(1, 9000),
    bom=st.booleans(),
    shard_mb=st.sampled_from([0.003, 0.02, 10]),
    packed=st.booleans(),
)
def test_pieces_tile_the_text_and_have_their_margins(tmp_path_factory, unit, repeats, bom, shard_mb, packed):
    data = ("You must " + "".join(unit) * repeats).encode("utf-8-sig" if bom else "utf-8")
    whole = data.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    path = write(tmp_path_factory.mktemp("text"), "a.txt", gzip.compress(data) if packed else data)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text_reader, "BLOCK_BYTES", 20_000)
        patch.setattr(text_reader, "HEAD_BYTES", 1000)
        result = read(path, shard_mb=shard_mb)
    assert (result["text"], result.skipped) == ([whole], [])
    for batch in result.batches:
        for text, piece in zip(
            batch.texts.to_pylist(), batch.pieces.to_pylist() if batch.pieces else (), strict=False
        ):
            assert whole[piece["offset"] :].startswith(text)
            assert piece["offset"] == 0 or piece["own_from"] >= MARGIN_BYTES
            assert (
                piece["offset"] + len(text) == len(whole)
                or len(text.encode()) - piece["own_to"] >= MARGIN_BYTES
            )


@pytest.mark.parametrize(
    "text",
    [
        "[1] You may go.\n",
        "{Aside} You may.\n",
        "<b>You</b> may.\n",
        "## 1990 notes\nYou may.\n",
        "1\tYou may.\n",
    ],
)
def test_prose_that_starts_with_a_mark_is_still_prose(tmp_path, text):
    assert read(write(tmp_path, "notes", text))["text"] == [text]
