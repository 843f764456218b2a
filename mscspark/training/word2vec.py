"""Train word2vec with gensim on a stream of tokenised text, which is spooled to disk and never held whole."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import pyarrow as pa
import pyarrow.compute as pc
from gensim.models import Word2Vec
from gensim.models.callbacks import CallbackAny2Vec

from mscspark import storage
from mscspark.errors import UsageError
from mscspark.training.vectors import capacity


@dataclass(frozen=True)
class Options:
    dimensions: int
    window: int
    min_count: int
    epochs: int
    skip_gram: bool
    threads: int


@dataclass(frozen=True)
class Spooled:
    """A temporary file of tokens parted by spaces, and their `word` and `count`."""

    path: Path
    counts: pa.Table

    @property
    def tokens(self) -> int:
        return pc.sum(self.counts["count"], min_count=0).as_py()


@contextmanager
def spool(batches: Iterable[tuple[bytes, pa.Table]]) -> Iterator[Spooled]:
    """Gather batches of lines and word counts."""
    counts = [pa.schema([("word", pa.string()), ("count", pa.int64())]).empty_table()]
    with tempfile.TemporaryDirectory(prefix="mscspark-") as scratch:
        path = Path(scratch, "tokens")
        with path.open("wb") as stream:
            for lines, words in batches:
                stream.write(lines)
                counts.append(words)
                if sum(map(len, counts[1:])) > len(counts[0]):
                    counts = [_summed(counts)]
        yield Spooled(path, _summed(counts))


def train_vectors(
    text: Spooled, file: str, options: Options, on_epoch: Callable[[int], object]
) -> tuple[int, int]:
    """Write the vectors, in binary if `file` is a `.bin`. Returns the words written and the words pruned."""
    frequent = text.counts.filter(pc.field("count") >= options.min_count)
    if len(frequent) < 2:
        raise UsageError(
            f"too little text for word vectors: of {text.tokens:,} tokens, "
            f"{len(frequent)} occur {options.min_count} times or more (see --min-count)"
        )
    kept = frequent.sort_by([("count", "descending"), ("word", "ascending")])[: capacity(options.dimensions)]
    model = Word2Vec(
        vector_size=options.dimensions,
        window=options.window,
        min_count=1,
        sg=options.skip_gram,
        workers=options.threads,
    )
    model.build_vocab_from_freq(dict(zip(*kept.to_pydict().values(), strict=True)))
    model.train(
        corpus_file=str(text.path),
        total_words=text.tokens,
        epochs=options.epochs,
        callbacks=[_Epochs(on_epoch)],
    )
    # gensim compresses by the name's last suffix, as `load_vectors` expects.
    suffixes = PurePosixPath(file).suffixes[-2:]
    draft = text.path.with_name("vectors" + "".join(suffixes))
    model.wv.save_word2vec_format(str(draft), binary=".bin" in suffixes)
    storage.write_bytes(file, draft.read_bytes())
    return len(kept), len(frequent) - len(kept)


def _summed(counts: list[pa.Table]) -> pa.Table:
    summed = pa.concat_tables(counts).group_by("word").aggregate([("count", "sum")])
    return pa.table({"word": summed["word"], "count": summed["count_sum"]})


class _Epochs(CallbackAny2Vec):
    def __init__(self, report: Callable[[int], object]) -> None:
        self._report, self._done = report, 0

    def on_epoch_end(self, model: Word2Vec) -> None:
        self._done += 1
        self._report(self._done)
