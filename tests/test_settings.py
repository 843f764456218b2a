import re
from pathlib import Path

import pytest

from mscspark.errors import UsageError
from mscspark.settings import Labelling, Reading, Running, declared, parse_toml


def test_the_commented_file_shows_every_setting_validly():
    text = (Path(__file__).parents[1] / "conf/settings.toml").read_text()
    assert parse_toml(text, "f") == {}
    values = parse_toml(re.sub(r"^# (?=[\w.]+ = |\[)", "", text, flags=re.MULTILINE), "f")
    assert values.keys() == {"spark", *declared(Reading, Labelling, Running)}


def test_names_may_be_spelled_as_flags_and_properties_as_spark_does():
    text = 'Semi-Modals = true\nshard_mb = 4\n[spark]\n"spark.speculation" = true\nexecutor.cores = 2'
    assert parse_toml(text, "f") == {
        "semi_modals": True,
        "shard_mb": 4.0,
        "spark": {"spark.speculation": "true", "spark.executor.cores": "2"},
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("text_colum = 'a'", "f: no setting is called text_colum; did you mean text_column?"),
        ("semi_modals = 'no'", "f: semi_modals must be true or false, not 'no'"),
        ("max_record_mb = true", "f: max_record_mb must be a whole number"),
        ("shard-mb = 1\nshard_mb = 2", "f: shard_mb is set twice"),
        ("[spark]\nsemi_modals = true", "f: semi_modals is not a Spark property"),
        ("\nmodel = ", "f: not TOML"),
    ],
)
def test_a_bad_file_is_named(text, message):
    with pytest.raises(UsageError, match=re.escape(message)):
        parse_toml(text, "f")


@pytest.mark.parametrize(
    ("group", "name", "value"),
    [
        (Reading, "shard_mb", 0),
        (Reading, "shard_mb", float("nan")),
        (Labelling, "parser", "stanza"),
        (Labelling, "refine_below", 80),
    ],
)
def test_a_value_out_of_range_is_refused(group, name, value):
    with pytest.raises(UsageError, match=f"--{name.replace('_', '-')} must be .* not '?{value}"):
        group(**{name: value})
