import gzip
import json

import pytest

from mscspark.errors import InputError
from mscspark.grammar.analyser import Analyser
from mscspark.models.bundle import Bundle
from mscspark.training.items import Examples, groups, weights
from mscspark.training.labelled import read_items, read_sheet

SHEET = "left,form,right,reader_sense,modal,doc_id,start,model_sense,stratum,stratum_size\n"


@pytest.fixture(scope="module")
def analyser():
    bundle = Bundle.load()
    return Analyser(bundle.encoder, bundle.lexicon)


@pytest.fixture
def read(tmp_path):
    def run(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_items([tmp_path / name])

    return run


def starts(items, analyser):
    return Examples.of(items, analyser).clauses.columns["start"].to_pylist()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", json.dumps({"text": "Zoë must go.", "start": 4, "end": 8, "sense": "duty"})),
        ("a.jsonl", json.dumps({"text": "Zoë [[must]] go.", "sense": " duty "})),
        ("a.csv", "\ufeffMy labels\r\n\r\nText;Start;End;Sense\r\nZoë must go.;4.0;8;duty\r\n"),
        ("a.tsv", "text\tsense\nZoë [[must]] go.\tduty\n"),
        ("a.txt", "text\tstart\tend\tsense\nZoë must go.\t4\t8\tduty\n".encode("utf-16")),
        ("a.txt", "\nZoë [[must]] go.\tduty\t\r\n\r\n"),
        ("a.txt", '"Zoë [[must]] go."\t"duty."'),
        ("a.csv", "Sentence;Modal;Sense\nZoë must go.;MUST;duty\n"),
        ("a.csv", "left,form,right,sense,start\nZoë,must,go.,duty,907\n"),
        ("a.csv", "left,form,right,sense,reader_sense\nZoë ,must, go.,deontic,duty\nI ,can, go,dynamic,\n"),
        ("a.txt.gz", gzip.compress("Zoë must go.\tduty".encode())),
    ],
)
def test_every_format_gives_the_same_item(read, analyser, name, content):
    items = read(name, content)
    assert [(item.text, item.sense) for item in items] == [("Zoë must go.", "duty")]
    assert starts(items, analyser) == [4]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", 'text,sense\n"We\nmust.",x\nWe must.,\n', "line 4: has no sense"),
        ("a.csv", "text,start,sense\nWe must.,three,x\n", "line 2: start must be a whole number"),
        ("a.csv", "text,start,end,sense\nWe must.,3,70,x\n", "line 2: start 3 and end 70 are no span"),
        ("a.csv", "quote,sense\nWe must.,x\n", "has no column 'text', only quote, sense: name the columns"),
        ("a.jsonl", '{"text": "We must.", "sense": "x"}\n{"text": \n', "line 2"),
        ("a.jsonl", '{"text": 7, "sense": "x"}', "line 1: has no text"),
        ("a.txt", "We [[can]] and [[must]].\tx", "line 1: has more than one"),
        ("a.txt", "We must.\tx\n\nWe may.\n", "line 3: expected a sentence, a tab and a sense"),
        ("a.txt", "duty\tWe [[must]].", "line 1: expected a sentence, a tab and a sense"),
        ("a.txt", "", "holds no labelled items"),
        ("a.csv", SHEET + "We ,must, go,,must,d,3,deontic,s,9\n", "has no reader_sense filled in"),
        ("a.csv", SHEET + "I ,can,,a,can,d,3,x,s,9\nI ,can,,b,can,d,3,x,s,9\n", "line 3: repeats line 2"),
    ],
)
def test_a_bad_row_is_named_by_line(read, name, content, message):
    with pytest.raises(InputError, match=message):
        read(name, content)


def test_public_files_name_the_modal_and_a_repeated_line_means_the_next(read, analyser):
    line = "In May we may go , as they may if they can ."
    items = read("blog__may.txt", f"{line}\tep\n{line} \tde\nIt may , sense , rain\tother\n")
    assert [item.sense for item in items] == ["epistemic", "deontic", "none"]
    assert starts(items, analyser) == [10, 27, 3]
    assert all(item.public and item.value("genre") == "blog" for item in items)
    assert list(groups(items)) == [0, 0, 1]


def test_shall_files_give_a_token_index_and_end_in_the_label(read, analyser):
    items = read("shall_fold1.txt", "I shall go and you shall stay\t5\t19\tshall,MD,none,de\n")
    assert (starts(items, analyser), items[0].sense) == ([19], "deontic")


def test_a_mark_may_hold_more_or_less_than_the_modal(read, analyser):
    lines = ["I[['ll]] go", "I'[[ll]] go", "[[I'll]] go", "We [[won't]] go", "We [[are going to]] win"]
    assert starts(read("a.txt", "".join(f"{line}\tx\n" for line in lines)), analyser) == [1, 1, 1, 3, 7]


def test_an_item_without_one_clear_modal_is_missed_by_line(read, analyser):
    items = read("a.txt", "We [[go]] if we can\tx\nWe can and must\tx\nWe must\tx\nWe go\tx\n")
    examples = Examples.of(items, analyser)
    assert [item.line for item in examples.items] == [3]
    assert [error.record for _, error in examples.missed] == [1, 2, 4]


def test_a_table_row_does_not_guess_between_two_of_one_modal(read, analyser):
    items = read("a.csv", "text,modal,sense\nWe must and you must,,x\nWe can and must,must,x\n")
    examples = Examples.of(items, analyser)
    assert examples.clauses.columns["start"].to_pylist() == [11]
    assert "line 2: the text has several modals" in str(examples.missed[0][1])


def test_other_columns_are_read_as_a_corpus_has_them(read):
    (item,) = read("a.csv", "text, sense, YEAR, Speaker\nWe must, x, 1990.0, Ann \n")
    assert (item.value("year"), item.value("SPEAKER")) == ("1990", "Ann")


def test_a_sheet_does_not_drown_other_items(read):
    sheet = read("sheet.csv", SHEET + "I ,can,,a,can,d,3,a,s,9000\nI ,may,,a,may,e,3,a,s,3000\n")
    assert weights(sheet + read("a.txt", "We must\tx")).tolist() == [1.5, 0.5, 1]


def test_senses_that_differ_in_case_or_in_the_order_of_a_set_are_one(read):
    senses = ["Duty", "duty", "ｄuty.", "duty", "None", ["b", "a"], ["a", "b"]]
    items = read("a.jsonl", "\n".join(json.dumps({"text": "We must", "sense": sense}) for sense in senses))
    assert [item.sense for item in items] == ["duty"] * 4 + ["none", "a+b", "a+b"]


def test_a_sheet_is_read_as_a_spreadsheet_saves_it_and_a_repeated_line_counts_once(read, tmp_path):
    rows = [
        '1990,must,go,Deontic,must,7,5,deontic,s,"1,200"',
        "'= x ,must,'- go, deontic ,must,7,9,deontic,s,1200",
        "We ,must, go,,must,7,9,deontic,s,1200",
        "I,'ll, go,volition,will,8,1,dynamic,s,5",
        "We ,can,not go,none,can,8,3,dynamic,s,5",
        "I,'ll, go,Volition,will,8,1,dynamic,s,5",
    ]
    items = read("sheet.csv", SHEET.replace("reader_sense", "Reader Sense") + "\n".join(rows))
    assert [(item.text, item.span, item.weight) for item in items] == [
        ("1990 must go", (5, 9), 600),
        ("= x must- go", (4, 8), 600),
        ("I'll go", (1, 4), 5),
        ("We cannot go", (3, 6), 5),
    ]
    table = read_sheet(tmp_path / "sheet.csv")
    assert table["stratum_size"].to_pylist() == [1200, 1200, 5, 5]
    assert table["line"].to_pylist() == [2, 3, 5, 6]
