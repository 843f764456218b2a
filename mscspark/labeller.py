"""Documents to occurrences, for one batch. The job, the DataFrame API and `mscspark.label` all run this."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from mscspark import schema
from mscspark.clauses import Clauses
from mscspark.grammar.analyser import Analyser
from mscspark.grammar.parsers import Parse, parser_for
from mscspark.models.bundle import Bundle
from mscspark.settings import Labelling

if TYPE_CHECKING:
    from mscspark.models.transformer import Transformer

_NO_WORDS = pa.table({"word": pa.array([], pa.string()), "count": pa.array([], pa.int64())})


@dataclass(frozen=True)
class Labelled:
    occurrences: pa.Table
    document: NDArray[np.int64]
    """The index of each occurrence's text."""
    words: NDArray[np.int64]
    """The number of words in each text."""
    word_counts: pa.Table
    """`word` and `count`. A word may have several rows."""


class Labeller:
    """`accurate` is the bundle that takes the doubtful cases when `settings.refine_below` is set."""

    def __init__(
        self, bundle: Bundle, settings: Labelling | None = None, accurate: Bundle | None = None
    ) -> None:
        self.bundle, self.settings = bundle, settings or Labelling()
        self.analyser = Analyser(bundle.encoder, bundle.lexicon)
        self.schema = schema.occurrences(bundle.senses)
        self._refiner = None
        if self.settings.refine_below is not None:
            self._refiner = Labeller(accurate or bundle.refiner())

    def label(
        self,
        texts: pa.Array,
        doc_ids: pa.Array,
        *,
        pieces: pa.Table | None = None,
        metadata: pa.Table | None = None,
        trees: pa.Array | Parse | None = None,
    ) -> Labelled:
        """Label texts of any size. `pieces` (`schema.PIECES`), `metadata` and `trees` have a row a text."""
        occurrences, documents, word_counts = (
            [self.schema.empty_table()],
            [np.empty(0, np.int64)],
            [_NO_WORDS],
        )
        words = np.zeros(len(texts), np.int64)
        parser = parser_for(self.settings, trees)
        for found in self.analyser.find(
            texts, semi_modals=self.settings.semi_modals, pieces=pieces, parser=parser
        ):
            words[found.rows] += found.words
            word_counts.append(found.word_counts)
            if len(found.clauses):
                occurrences.append(self._occurrences(found.clauses, doc_ids, metadata))
                documents.append(found.clauses.document)
        return Labelled(
            pa.concat_tables(occurrences[1:] or occurrences),
            np.concatenate(documents),
            words,
            pa.concat_tables(word_counts),
        )

    def total_word_counts(self, tables: Iterable[pa.Table]) -> pa.Table:
        """The sum of some `Labelled.word_counts`, as `schema.WORD_COUNTS`."""
        table = pa.concat_tables([_NO_WORDS, *(table.select(_NO_WORDS.column_names) for table in tables)])
        encoded = table["word"].combine_chunks().dictionary_encode()
        counts = np.bincount(encoded.indices.to_numpy(), table["count"].to_numpy()).astype(np.int64)
        words, lemmas = encoded.dictionary, self.analyser.lexicon.lemmas
        return pa.table([words, counts, lemmas(words, "subject"), lemmas(words, "verb")], schema.WORD_COUNTS)

    def clauses_at(self, texts: pa.Array, starts: NDArray[np.intp]) -> tuple[Clauses, NDArray[np.bool_]]:
        """As `Analyser.at`, with the context vector that this bundle's SVMs expect."""
        clauses, present = self.analyser.at(texts, starts)
        return self.with_context(clauses), present

    def with_context(self, clauses: Clauses) -> Clauses:
        """The clauses with the transformer's context vector, if the bundle has a transformer."""
        return (
            replace(clauses, context=self._transformer.encode(clauses.columns))
            if self.bundle.transformer
            else clauses
        )

    @cached_property
    def _transformer(self) -> "Transformer":
        from mscspark.models.transformer import Transformer

        return Transformer.from_files(self.bundle.transformer)

    def _senses(self, clauses: Clauses) -> pa.Table:
        senses = self.bundle.svms.predict(self.with_context(clauses))
        if self._refiner is None:
            return senses
        doubtful = np.flatnonzero(senses["confidence"].to_numpy() < self.settings.refine_below)
        if not len(doubtful):
            return senses
        order = np.arange(len(clauses))
        order[doubtful] = len(clauses) + np.arange(len(doubtful))
        return pa.concat_tables([senses, self._refiner._senses(clauses.take(doubtful))]).take(order)

    def _occurrences(self, clauses: Clauses, doc_ids: pa.Array, metadata: pa.Table | None) -> pa.Table:
        parts = [clauses.columns, self._senses(clauses)]
        if (diagrams := self.bundle.diagrams) is not None:
            wanted = metadata.take(clauses.document) if metadata and diagrams.metadata_columns else None
            parts.append(diagrams.predict(clauses, wanted))
        columns = {name: part[name] for part in parts for name in part.column_names}
        columns["doc_id"] = doc_ids.take(clauses.document)
        return pa.table(
            [columns[f.name] if f.name in columns else pa.nulls(len(clauses), f.type) for f in self.schema],
            self.schema,
        )
