import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from mscspark.errors import MscsparkError, UsageError
from mscspark.spark import tables
from mscspark.spark.failures import explained
from mscspark.spark.session import session


@pytest.mark.parametrize("name", ["b[1]", "id=a b: 100%20 #", "é: {c,d} *?\\"])
def test_a_folder_is_named_literally(spark, tmp_path, name):
    tables.write(spark.range(7), f"{tmp_path}/b1/t")
    tables.write(spark.range(3), f"{tmp_path}/{name}/t")
    assert {file.suffix for file in (tmp_path / name / "t").iterdir()} == {".parquet"}
    assert tables.read(spark, f"{tmp_path}/{name}/t").count() == 3


def test_an_empty_table_keeps_its_columns(spark, tmp_path):
    tables.write(tables.read_files(spark, [], pa.schema([("n", pa.int64())])), f"{tmp_path}/t")
    assert pq.read_table(tmp_path / "t").column_names == ["n"]


def test_a_running_session_is_borrowed_as_it_is(spark):
    with session("local[7]", properties={"spark.sql.shuffle.partitions": "77"}) as borrowed:
        assert borrowed is spark
    assert spark.sparkContext.master == "local[2]"
    assert spark.sql("SET spark.sql.shuffle.partitions").first().value == "2"


def test_a_failure_in_the_jvm_starts_with_its_cause(spark):
    with (
        pytest.raises(MscsparkError, match=r"^Spark failed: java\.io\.IOException: .*gone\.txt"),
        explained(),
    ):
        spark.sparkContext.parallelize([1], 1)._jrdd.pipe("./gone.txt").count()


@pytest.mark.parametrize(
    ("error", "code", "message"),
    [(UsageError("no column x"), 2, "no column x"), (OSError(28, "No space"), 1, "failed: .*No space")],
)
def test_a_failed_task_is_one_line(spark, error, code, message):
    def fail(_):
        raise error

    with pytest.raises(MscsparkError, match=f"{message}$") as raised, explained():
        tables.map_in_tasks(spark, fail, [1])
    assert raised.value.exit_code == code
    assert "\n" not in str(raised.value)
