import pyarrow as pa
import pytest

from mscspark.corpus.language import foreign
from tests.corpus.helpers import jsonl, read, write

SPANISH = "El alcalde dijo que la obra se hará en un año, pero los vecinos no están de acuerdo con el plan. "
OTHERS = [
    SPANISH,
    "Le maire a dit que les travaux du port seront finis dans un an, mais il ne sait pas avec quel argent.",
    "Der Bürgermeister will den Hafen nicht mit Steuern bauen, und das ist auch für die Stadt ein Problem.",
    "Hij zegt dat het werk aan de haven niet op tijd klaar is, maar er is een plan voor de winter.",
    "Burmistrz powiedział, że prace w porcie skończą się później. " * 5,
    "Мэр сказал, что работы в порту закончатся через год.",
    "市长说港口的工程将在一年内完成，但是居民不同意这个计划。",
]
ENGLISH = [
    "",
    "ok",
    "YOU MUST NOT PARK HERE",
    "lol u shud c dis 😂😂😂😂😂😂😂😂😂😂😂😂 #blessed @sam",
    "eggs, flour, crème de la crème, chili con carne, pâté en croûte",
    "Ludwig van Beethoven; Simone de Beauvoir; Otto von Bismarck; Leonardo da Vinci; Daphne du Maurier",
    "for (int i = 0; i < n; i++) { y = la[i] + de * un; es = se ; }  // must not overflow",
    "Thou ſhalt not ſteale, neither ſhall he that hath ought goe vnpuniſhed.",
    "She wrote “Мэр сказал, что работы в порту закончатся”, so it may take a year.",
    f"The sign read: {SPANISH} We could not follow it, but they said that it would be fine.",
    "α β γ δ ε ζ η θ ι κ λ μ must be positive",
    "┌──────────┐ ─────── ∑∑∑ — ok",
]


def test_only_plainly_foreign_text_is_marked():
    assert foreign(pa.array(["x", *OTHERS, *ENGLISH])[1:]).tolist() == [True] * len(OTHERS) + [False] * len(
        ENGLISH
    )


def test_a_foreign_record_is_reported_unless_asked_for(tmp_path):
    path = write(tmp_path, "a.jsonl", jsonl([{"text": SPANISH, "n": 1}, {"text": "You may.", "n": 2}]))
    result = read(path)
    assert (result["metadata"], result.lines) == ([{"n": 2}], [1])
    assert len(read(path, any_language=True).documents) == 2


@pytest.mark.parametrize("shard_mb", [None, 0.01])
def test_a_foreign_file_is_reported_once_however_it_is_cut(tmp_path, shard_mb):
    result = read(write(tmp_path, "a.txt", SPANISH * 1000), shard_mb=shard_mb)
    assert (result.documents, len(result.skipped)) == ([], 1)


@pytest.mark.parametrize("shard_mb", [None, 0.5])
def test_a_long_english_file_with_a_foreign_start_is_kept(tmp_path, shard_mb):
    text = SPANISH * 10_000 + "They said that it would be fine. " * 30_000
    assert read(write(tmp_path, "a.txt", text), shard_mb=shard_mb)["text"] == [text]
