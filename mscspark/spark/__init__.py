"""Everything that runs on Spark. `label` labels a DataFrame."""

from importlib import import_module
from typing import Any

__all__ = ["label"]


def __getattr__(name: str) -> Any:
    # Resolved on first use, so that a job's workers import only what the job needs.
    if name == "label":
        return import_module("mscspark.spark.dataframe").label
    raise AttributeError(f"module 'mscspark.spark' has no attribute {name!r}")
