import pyarrow as pa
import pytest

from mscspark import corpus
from mscspark.errors import UsageError
from tests.corpus.helpers import jsonl, read, write


@pytest.mark.parametrize("shard_mb", [None, 0.0001])
def test_types_and_spellings_that_differ_between_files_lose_nothing(tmp_path, shard_mb):
    write(tmp_path, "a.jsonl", jsonl([{"text": "a", "year": 1990, "score": 1, "code": 7}]))
    write(tmp_path, "b.csv", "text,Year,score,code,extra\nb,unknown,2.5,007,x\n")
    assert read(tmp_path, shard_mb=shard_mb)["metadata"] == [
        {"year": "1990", "score": 1.0, "code": "7", "extra": None},
        {"year": "unknown", "score": 2.5, "code": "007", "extra": "x"},
    ]


def test_text_becomes_numbers_only_if_nothing_is_lost(tmp_path):
    result = read(write(tmp_path, "a.csv", "text,year,score,section\na,1990.0,2.5,1.1\nb,,3.0,1.10\n"))
    assert result["metadata"] == [
        {"year": 1990, "score": 2.5, "section": "1.1"},
        {"year": None, "score": 3.0, "section": "1.10"},
    ]


def test_names_that_clash_are_all_kept(tmp_path):
    record = {"text": "a", "Path": "p", "time": "t", "meta_time": "m", "Year": 1, "year": 2, "doc_id": "d"}
    result = read(write(tmp_path, "a.jsonl", jsonl([record])))
    assert result["given_id"] == ["d"]
    assert result["metadata"] == [
        {"meta_Path": "p", "meta_time": "t", "meta_time_2": "m", "Year": 1, "year_2": 2, "meta_doc_id": "d"}
    ]


def test_missing_and_repeated_ids_merge_nothing(tmp_path):
    result = read(write(tmp_path, "a.csv", "id,text\n01,a\n01,b\n,c\n"))
    assert result["given_id"] == ["01", "01", None]
    assert result["doc_id"] == ["a.csv#1", "a.csv#2", "a.csv#3"]


def test_a_table_conforms_to_the_unified_schema():
    tables = [
        pa.table({"a": [1], "none": [None]}),
        pa.table({"A": [True], "b": [1]}),
        pa.table({"x": [1, 2]}).select([]),
    ]
    unified = corpus.unify(table.schema for table in tables)
    assert unified == pa.schema({"a": pa.string(), "none": pa.string(), "b": pa.int64()})
    stacked = pa.concat_tables(corpus.conform(table, unified) for table in tables)
    assert stacked.to_pydict() == {
        "a": ["1", "true", None, None],
        "none": [None] * 4,
        "b": [None, 1, None, None],
    }


def test_folders_and_file_names_give_metadata(tmp_path):
    write(tmp_path, "us/w_fic_1990.txt", "a")
    write(tmp_path, "readme.txt", "b")
    assert read(tmp_path, name_pattern="{country}/w_{genre}_{year}.txt")["metadata"] == [
        {"folder": None, "country": None, "genre": None, "year": None},
        {"folder": "us", "country": "us", "genre": "fic", "year": 1990},
    ]


@pytest.mark.parametrize("name", ["a.txt", "a", "news/a.txt", ".\\news\\a.txt", " a.txt "])
def test_a_side_table_names_files_in_any_usual_way(tmp_path, name):
    write(tmp_path, "news/a.txt", "a")
    write(tmp_path, "news/b.txt", "b")
    side = write(tmp_path, "meta.csv", f"My corpus\n\nYear;FileName\n1990;{name}\n2000;absent.txt\n")
    result = read(tmp_path, metadata=str(side))
    assert ([row["Year"] for row in result["metadata"]], result.skipped) == ([1990, None], [])


@pytest.mark.parametrize(
    ("name", "content"),
    [("m.csv", "party,speech\nGreen,2\n"), ("m.jsonl", '{"party": "Green", "speech": 2.0}')],
)
def test_a_side_table_joins_on_ids(tmp_path, name, content):
    path = write(tmp_path, "a.jsonl", jsonl([{"id": 1, "text": "a"}, {"id": 2, "text": "b"}]))
    side = write(tmp_path, name, content)
    result = read(path, metadata=str(side), metadata_key="Speech")
    assert [row["party"] for row in result["metadata"]] == [None, "Green"]


@pytest.mark.parametrize(
    ("content", "key", "message"),
    [
        ("file,year\na.txt,1\na.txt,2\n", None, "line 3: repeats 'a.txt'"),
        ("file,year\nz.txt,1\n", None, "names no input file"),
        ("file,year\na.txt,1\n", "name", "has no column 'name'"),
        ("file,year\na.txt,1\n,2\n", None, "line 3: has nothing in its key column"),
    ],
)
def test_a_side_table_that_cannot_be_joined_is_refused(tmp_path, content, key, message):
    side = write(tmp_path, "meta.csv", content)
    with pytest.raises(UsageError, match=message):
        read(write(tmp_path, "a.txt", "a"), metadata=str(side), metadata_key=key)
