"""`mscspark vectors`: word2vec from a corpus, for `train --vectors`."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING, Annotated

import typer

from mscspark.cli.options import with_settings
from mscspark.errors import EXIT_SKIPPED, InputError, MscsparkError, printable
from mscspark.settings import Reading, Running

if TYPE_CHECKING:
    import pyarrow as pa

    from mscspark.spark.vectors import Tokenised


@with_settings
def command(
    inputs: Annotated[list[str], typer.Argument(metavar="INPUT...", help="Files, folders or URLs.")],
    *,
    file: Annotated[
        str, typer.Option("--out", "-o", metavar="FILE", help="word2vec text; binary if it ends in .bin.")
    ],
    dimensions: Annotated[int, typer.Option(min=1, max=1024, metavar="N", help="Numbers in a vector.")] = 100,
    window: Annotated[int, typer.Option(min=1, max=100, metavar="N", help="Tokens on each side.")] = 5,
    min_count: Annotated[int, typer.Option(min=1, metavar="N", help="Leave out rarer words.")] = 5,
    epochs: Annotated[int, typer.Option(min=1, metavar="N", help="Passes over the corpus.")] = 5,
    skip_gram: Annotated[bool, typer.Option("--skip-gram", help="Train skip-gram, not CBOW.")] = False,
    threads: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Default: all cores. With 1, reruns are identical.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace FILE if it exists.")] = False,
    reading: Reading,
    running: Running,
) -> None:
    """Train word2vec on a corpus, with the tokens that `label` uses.

    The exit code is 3 if some input could not be read.

    Example: mscspark vectors examples/corpus -o words.bin
    """
    from mscspark import corpus
    from mscspark.cli.files import prepare_file
    from mscspark.models.bundle import Bundle
    from mscspark.spark.session import on_demand
    from mscspark.spark.vectors import tokenised
    from mscspark.training.vectors import BROADCAST_MB
    from mscspark.training.word2vec import Options, spool, train_vectors

    options = Options(dimensions, window, min_count, epochs, skip_gram, threads or os.cpu_count() or 1)
    skips: list[int] = []
    try:
        with ExitStack() as stack:
            # word2vec runs on the driver alone, so the executors go before it starts.
            with on_demand(running, "mscspark vectors", [*inputs, file, reading.metadata]) as spark:
                prepare_file(file, overwrite=overwrite)
                plan, lexicon = corpus.plan(inputs, reading, exclude=[file]), Bundle.load(None).lexicon
                batches = tokenised(spark(), plan, reading, lexicon)
                text = stack.enter_context(spool(_reported(batches, skips)))
            _tell(f"Training on {text.tokens:,} tokens")
            words, pruned = train_vectors(
                text, file, options, lambda done: _tell(f"Epoch {done} of {epochs}")
            )
    except OSError as error:
        raise MscsparkError(f"{file} was not written: {' '.join(str(error).split())}") from error
    print(f"Wrote {words:,} words with {dimensions} dimensions to {file}")
    if pruned:
        print(f"Pruned the {pruned:,} rarest words, to fit a {BROADCAST_MB} MB broadcast.")
    if any(skips):
        _tell(f"mscspark: {sum(skips):,} skipped")
        raise typer.Exit(EXIT_SKIPPED)


def _reported(batches: Iterable["Tokenised"], skips: list[int]) -> Iterator[tuple[bytes, "pa.Table"]]:
    """There is no `skipped` table here, so each skip is told as it arrives."""
    for batch in batches:
        skips.append(len(batch.skipped))
        for row in batch.skipped.to_pylist():
            _tell(f"Skipped {InputError(**row)}")
        yield batch.lines, batch.counts


def _tell(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)
