"""Tokenise a corpus on the executors, and hand it to the driver a piece at a time for word2vec."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import SparkSession

from mscspark import corpus
from mscspark.grammar.lexicon import Lexicon
from mscspark.grammar.tokens import tokenise
from mscspark.settings import Reading
from mscspark.spark.tables import map_in_tasks, portable
from mscspark.vocabulary import Vocabulary, string_buffers

_FETCH_BYTES = 32 << 20


@dataclass(frozen=True)
class Tokenised:
    lines: bytes
    """A line for each text: its lower-cased tokens, parted by spaces."""
    counts: pa.Table
    """word, count. A word may repeat."""
    skipped: pa.Table


def tokenised(
    spark: SparkSession, plan: corpus.Plan, reading: Reading, lexicon: bytes
) -> Iterator[Tokenised]:
    """The corpus's batches in a fixed, shuffled order, so that word2vec does not end on a single genre."""
    shards = corpus.position(plan.shards, partial(map_in_tasks, spark))
    shared = spark.sparkContext.broadcast(lexicon)

    def work(shard: corpus.Shard) -> Iterator[tuple[int, Tokenised]]:
        vocabulary = Lexicon(shared.value).vocabulary
        for number, batch in enumerate(corpus.read(shard, reading)):
            order = zlib.crc32(f"{shard.index} {number}".encode())
            yield order, Tokenised(*lines_of(batch.texts, batch.pieces, vocabulary), batch.skipped)

    batches = spark.sparkContext.parallelize(shards, max(len(shards), 1)).flatMap(portable(work))
    # The driver fetches one partition at a time. The shuffle lets all shards be tokenised at once, and
    # bounds a partition however large a shard is.
    parts = 1 + sum(shard.size for shard in shards) // _FETCH_BYTES
    shuffled = batches.repartitionAndSortWithinPartitions(parts)  # type: ignore[call-overload]
    return (batch for _, batch in shuffled.toLocalIterator(prefetchPartitions=True))


def lines_of(texts: pa.Array, pieces: pa.Table | None, vocabulary: Vocabulary) -> tuple[bytes, pa.Table]:
    """`Tokenised.lines` and `counts` for a batch, without the margins of its pieces."""
    tokens = tokenise(texts.fill_null(""), vocabulary)
    words = tokens.types.words
    # Neither gensim nor a vector file can hold a word that is empty or has a space in it.
    kept = pc.match_substring_regex(words, r"^[^\p{Z}\p{Cc}]+$").to_numpy(zero_copy_only=False)[tokens.ids]
    if pieces is not None:
        text = tokens.texts_of(np.arange(len(tokens.ids)))
        place = tokens.starts - tokens.characters.edges[text]
        kept &= (place >= pieces["own_from"].to_numpy()[text]) & (place < pieces["own_to"].to_numpy()[text])
    ids, edges = tokens.ids[kept], np.append(0, np.cumsum(kept))[tokens.text_edges]
    lines = pc.binary_join(pa.ListArray.from_arrays(edges.astype(np.int32), words.take(ids)), " ")
    counts = np.bincount(ids, minlength=len(words))
    data, _ = string_buffers(pc.binary_join_element_wise(lines, "", "\n"))
    return data.tobytes(), pa.table({"word": words, "count": counts}).filter(counts > 0)
