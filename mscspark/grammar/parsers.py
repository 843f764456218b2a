"""The back ends that `--parser` names."""

import pyarrow as pa

from mscspark.errors import UsageError
from mscspark.grammar.analyser import Parser
from mscspark.settings import Labelling


def parser_for(settings: Labelling, trees: pa.Array | None) -> Parser | None:
    if settings.parser is None:
        return None
    raise UsageError(f"unknown parser {settings.parser!r}")
