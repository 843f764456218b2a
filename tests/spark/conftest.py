import pytest

from mscspark.spark.job import Request, prepare
from tests.spark.helpers import rows, write_corpus


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("corpus"))


@pytest.fixture(scope="session")
def clean_out(spark, corpus, tmp_path_factory):
    """The output of an undisturbed run on `corpus`. Tests must not change it."""
    out = tmp_path_factory.mktemp("clean") / "out"
    with prepare(Request([str(corpus)], str(out))) as job:
        job.run()
    return out


@pytest.fixture(scope="session")
def clean(clean_out):
    return rows(clean_out)
