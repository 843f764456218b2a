"""Find every English modal verb in a corpus and name its sense."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"
__all__ = ["label"]


def __dir__() -> list[str]:
    return ["__version__", "label", "spark"]


def __getattr__(name: str) -> Any:
    # Resolved on first use, so that the command line starts without NumPy, Arrow or Spark.
    if name == "label":
        return import_module("mscspark.api").label
    if name == "spark":
        return import_module("mscspark.spark")
    raise AttributeError(f"module 'mscspark' has no attribute {name!r}")
