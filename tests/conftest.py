import os
from dataclasses import dataclass
from importlib.util import find_spec

import pytest

from mscspark.cli import main

# Tests reach only servers of their own. Spark's workers inherit this.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"


@pytest.fixture(scope="session")
def spark():
    """One session for the whole test run. Commands called through `cli` borrow it."""
    from mscspark.spark import nlp
    from mscspark.spark.session import session

    with session("local[2]", properties=nlp.with_jar({}) if find_spec("sparknlp") else None) as running:
        yield running


@dataclass
class Result:
    code: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Runs `mscspark ARGUMENTS...` in this process. Ask for `spark` too if the command needs it."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return Result(stopped.value.code, *capsys.readouterr())

    return run
