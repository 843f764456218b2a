"""Spark's stack traces, cut down to the one line that says what went wrong."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from py4j.protocol import Py4JError, Py4JJavaError
from pyspark.errors import PySparkException

from mscspark import errors

_PYTHON_ERROR = re.compile(r"^ *([\w.]+(?:Error|Exception|Invalid)): (.+)$", re.MULTILINE)
_LOST_TASK = re.compile(r".*most recent failure: Lost task .*?\): ")


class SparkError(errors.MscsparkError):
    """Spark or one of its tasks failed, for a cause that may pass."""


@contextmanager
def explained() -> Iterator[None]:
    """Raise a failure of Spark or of a task as an `MscsparkError`."""
    try:
        yield
    except (Py4JJavaError, PySparkException) as error:
        raise _explain(str(error)) from error
    except (Py4JError, ConnectionRefusedError) as error:
        raise SparkError("Spark's Java process ended unexpectedly") from error


def _explain(trace: str) -> errors.MscsparkError:
    _, traceback, python = trace.partition("Traceback (most recent call last):")
    if raised := traceback and _PYTHON_ERROR.findall(python.partition("\n\tat ")[0]):
        kind, message = raised[-1]
        if kind == f"{errors.__name__}.MscsparkError":
            return SparkError(message)
        if kind.startswith(errors.__name__):
            return errors.UsageError(message)
        return SparkError(f"a Spark task failed: {kind}: {message}")
    lines = [line for line in trace.splitlines() if line and not line.startswith("An error occurred while")]
    return SparkError(f"Spark failed: {_LOST_TASK.sub('', lines[0]).removeprefix(': ')[:500]}")
