"""From labelled items to a bundle: afresh, in the items' own senses, or by adapting another bundle."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mscspark.clauses import Clauses
from mscspark.errors import UsageError
from mscspark.features.vectors import Vectors
from mscspark.features.window import FeatureSet
from mscspark.models.bundle import Bundle
from mscspark.models.svm import Inventory
from mscspark.training.adapt import adapt_svms
from mscspark.training.evaluation import Answers, answers_of, card_entry, known_label
from mscspark.training.fca import fit_diagrams
from mscspark.training.fca_scale import Discretisation
from mscspark.training.fca_statistics import read_statistics
from mscspark.training.fit import Fitted, Recipe, Rows, fit_svms, folds
from mscspark.training.items import Examples, Item, groups, require_columns, weights
from mscspark.training.search import paper_recipe

MAX_SENSES = 200


@dataclass(frozen=True)
class FcaOptions:
    statistics: str | None = None
    """An output folder of `label` to take MI from."""
    word_margins: bool = False
    discretisation: Discretisation = "supervised"
    attributes: tuple[str, ...] = ()
    prune: bool = True

    def keywords(self, examples: Examples, inventory: Inventory) -> dict[str, Any]:
        """The keyword arguments of `fit_diagrams` and `validate_diagrams`."""
        require_columns(examples.items, self.attributes)
        statistics = None
        if self.statistics:
            statistics = read_statistics(self.statistics, examples.clauses, word_margins=self.word_margins)
        return {
            "coarse": inventory.coarse_of,
            "metadata": examples.metadata(self.attributes),
            "statistics": statistics,
            "discretisation": self.discretisation,
            "prune": self.prune,
        }


class Trained(NamedTuple):
    bundle: Bundle
    held_out: Answers
    """The answers for items of SVMs that were fitted without them."""


def senses_of(items: Sequence[Item]) -> tuple[Inventory, NDArray[np.str_]]:
    """The items' inventory, and the sense to fit for each: its fine sense, if every item has one."""
    use_fine = all(item.fine_sense for item in items)
    senses = [item.fine_sense if use_fine and item.fine_sense else item.sense for item in items]
    first: dict[str, Item] = {}
    for sense, item in zip(senses, items, strict=True):
        other = first.setdefault(sense, item)
        if other.sense != item.sense:
            place = f"{other.path}, line {other.line}"
            raise item.error(f"{sense!r} is a kind of {item.sense!r} here, but of {other.sense!r} in {place}")
    if len(first) > MAX_SENSES:
        raise UsageError(f"the labelled data has {len(first):,} senses; a model holds up to {MAX_SENSES}")
    return Inventory({sense: first[sense].sense for sense in sorted(first)}), np.array(senses)


def train(
    base: Bundle,
    examples: Examples,
    *,
    name: str,
    vectors: Vectors | None = None,
    paper: Sequence[FeatureSet] | None = None,
    encoder: str | None = None,
    fine_tune: bool = False,
    fca: FcaOptions = FcaOptions(),
) -> Trained:
    """A new bundle on the grammar of `base`. `paper` is a grid of features to search, in place of ours."""
    inventory, senses = senses_of(examples.items)
    diagrams = fit_diagrams(examples.clauses, senses.tolist(), **fca.keywords(examples, inventory))
    vectors = base.svms.vectors if vectors is None else vectors
    clauses, transformer, group = examples.clauses, None, groups(examples.items)
    labels = np.searchsorted(inventory.fine, senses)
    seen = unseen = np.arange(len(senses))
    if fine_tune:
        # A transformer knows the senses that it was tuned on, so only other items can calibrate and measure.
        seen, unseen = next(folds(labels, group, 5), (seen, unseen))
    if encoder:
        transformer, clauses = with_transformer(encoder, clauses, senses, seen, fine_tune)
    targets = np.zeros((len(senses), len(inventory.fine)))
    targets[unseen, labels[unseen]] = 1
    recipe = paper_recipe(clauses, senses, group, paper, vectors) if paper else Recipe()
    fitted = fit_svms(clauses, senses, group, inventory, vectors, recipe, calibrate_on=targets)
    card = {"name": name, "features": "paper" if paper else "default"}
    bundle = Bundle.of(
        encoder=base.encoder,
        lexicon=base.lexicon,
        svms=fitted.svms,
        diagrams=diagrams,
        transformer=transformer,
        card=card,
    )
    return _described(bundle, examples, fitted, unseen)


def with_transformer(
    name: str, clauses: Clauses, senses: NDArray[np.str_], rows: Rows, fine_tune: bool
) -> tuple[dict[str, bytes], Clauses]:
    """A transformer's files, fine-tuned on `rows` if at all, and the clauses with its context vectors."""
    from mscspark.models.transformer import Transformer
    from mscspark.training.transformer import prepare

    files, known = prepare(name, clauses.take(rows), senses[rows].tolist(), fine_tune=fine_tune)
    context = np.empty((len(clauses), known.shape[1]), np.float32)
    context[rows] = known
    if len(others := np.setdiff1d(np.arange(len(clauses)), rows)):
        context[others] = Transformer.from_files(files).encode(clauses.columns.take(others))
    return files, replace(clauses, context=context)


def adapt(base: Bundle, examples: Examples, *, name: str) -> Trained:
    """`base` with its SVMs corrected toward the examples. Its senses and diagrams stay as they are."""
    inventory = base.svms.inventory
    for item, modal in zip(examples.items, examples.modals, strict=True):
        if modal not in base.svms.modals:
            raise item.error(f"the model to adapt was not trained on {modal!r}; add --fresh for a new one")
    allowed = np.array([_allowed(inventory, item) for item in examples.items])
    fitted = adapt_svms(base.svms, examples.clauses, allowed, groups(examples.items), weights(examples.items))
    origin = {"name": base.card.get("name"), "fingerprint": base.fingerprint}
    card = base.card | {"name": name, "adapted_from": origin}
    return _described(base.replace(svms=fitted.svms, card=card), examples, fitted, np.arange(len(allowed)))


def _allowed(inventory: Inventory, item: Item) -> list[bool]:
    coarse, fine = known_label(inventory, item) or (None, None)
    fine = fine if inventory.has_fine else None
    allowed = [own == coarse and fine in (None, sense) for sense, own in inventory.coarse_of.items()]
    if not any(allowed):
        label = f"{coarse}/{fine}" if coarse else item.sense
        senses = ", ".join(dict.fromkeys([*inventory.coarse, *inventory.fine]))
        raise item.error(f"{label!r} is not a sense of the model ({senses}); for your own senses add --fresh")
    return allowed


def sources(items: Sequence[Item]) -> list[dict[str, Any]]:
    """A model card's `training`. Only file names, as a bundle may be shared."""
    counts = Counter(PurePath(item.path).name for item in items)
    return [{"data": name, "items": count} for name, count in counts.items()]


def _described(bundle: Bundle, examples: Examples, fitted: Fitted, scored: Rows) -> Trained:
    inventory = fitted.svms.inventory
    held_out = answers_of(inventory, replace(examples.take(scored), missed=[]), fitted.held_out[scored])
    card = bundle.card | {
        "coarse_of": dict(inventory.coarse_of),
        "training": [*bundle.card.get("training", []), *sources(examples.items)],
        "accuracy": [card_entry("its training items, cross-validated", held_out)],
    }
    return Trained(replace(bundle, card=card), held_out)
