"""`mscspark train`."""

from collections import Counter
from dataclasses import replace
from pathlib import PurePath
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from mscspark.cli import scores
from mscspark.errors import EXIT_SKIPPED, UsageError

if TYPE_CHECKING:
    from mscspark.models.bundle import Bundle
    from mscspark.training.items import Examples
    from mscspark.training.train import FcaOptions, Trained


def _option(description: str, metavar: str | None = None) -> Any:
    return typer.Option(help=description, metavar=metavar, show_default=False)


def command(
    labelled: Annotated[
        list[str], typer.Argument(metavar="LABELLED", help="Labelled files, folders or filled-in sheets.")
    ],
    output: Annotated[str, typer.Option("--out", "-o", metavar="DIR", help="A new folder for the model.")],
    features: Annotated[
        Literal["default", "paper"], _option("`paper`: only Li et al.'s features.")
    ] = "default",
    embedding: Annotated[
        Literal["none", "av", "li", "ex"] | None, _option("With paper features: the weighting. Default: ex.")
    ] = None,
    modal_weighting: Annotated[
        bool, _option("With paper features: boost the subject and verb, or not.")
    ] = True,
    vectors: Annotated[str | None, _option("Word vectors: word2vec, GloVe or fastText .vec.", "FILE")] = None,
    encoder: Annotated[str | None, _option("Take the context vector from this transformer.", "NAME")] = None,
    fine_tune: Annotated[bool, typer.Option("--fine-tune", help="Fine-tune --encoder on the items.")] = False,
    model: Annotated[str | None, _option("Adapt this model. Default for a sheet: fast.", "DIR")] = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Train a new model even from a sheet.")] = False,
    statistics: Annotated[str | None, _option("FCA: take MI from this output of `label`.", "OUT")] = None,
    word_margins: Annotated[
        bool, typer.Option("--word-margins", help="FCA: take MI against all of OUT's word counts.")
    ] = False,
    discretisation: Annotated[
        Literal["supervised", "equal"], _option("FCA: how MI is cut. Default: supervised.")
    ] = "supervised",
    attribute: Annotated[list[str] | None, _option("FCA: a metadata column to use.", "COLUMN")] = None,
    no_prune: Annotated[
        bool, typer.Option("--no-prune", help="FCA: make every object a pattern, as in the paper.")
    ] = False,
    validate_fca: Annotated[str | None, _option("FCA: validate on `two-sets` or N folds.", "HOW")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a model that is in DIR.")] = False,
) -> None:
    """Train a model on labelled modals with any sense names, or adapt one to a filled-in sample sheet.

    Example: mscspark train examples/labelled.jsonl -o my-model
    """
    from mscspark.models.bundle import Bundle, check_destination
    from mscspark.training.evaluation import examples_for
    from mscspark.training.items import NOT_A_MODAL
    from mscspark.training.labelled import read_items
    from mscspark.training.search import grid
    from mscspark.training.train import FcaOptions, adapt, train
    from mscspark.training.vectors import load_vectors

    paper = features == "paper"
    _require(
        paper or (not embedding and modal_weighting),
        "--embedding and --no-modal-weighting need --features paper",
    )
    _require(not (paper and encoder), "--features paper uses no encoder; leave out one of the two")
    _require(encoder or not fine_tune, "--fine-tune needs --encoder")
    _require(statistics or not word_margins, "--word-margins needs --statistics")
    _require(not (model and fresh), "--model adapts a model and --fresh starts a new one; choose one")
    folds = None if validate_fca in (None, "two-sets") else _fold_count(validate_fca or "")
    check_destination(output, overwrite=overwrite)
    fca = FcaOptions(statistics, word_margins, discretisation, tuple(attribute or ()), not no_prune)

    read = read_items(labelled)
    adapting = model or (not fresh and any(item.weight for item in read))
    _require(
        not adapting or not (paper or vectors or encoder or validate_fca or fca != FcaOptions()),
        "an adapted model keeps its features, vectors, encoder and diagrams; to choose them, add --fresh",
    )
    base, name = Bundle.load(model), PurePath(output).name
    examples = examples_for(base, [item for item in read if item.sense != NOT_A_MODAL])
    scores.note_missed(examples.missed, "left out")
    if adapting:
        trained = adapt(base, examples, name=name)
    else:
        settings = (
            grid(None if embedding == "none" else embedding or "ex", modal_weighting) if paper else None
        )
        validation = _validation(examples, fca, folds) if validate_fca else None
        table, message = load_vectors(vectors) if vectors else (None, None)
        if message:
            print(message)
        trained = train(
            base,
            examples,
            name=name,
            vectors=table,
            paper=settings,
            encoder=encoder,
            fine_tune=fine_tune,
            fca=fca,
        )
        if validation:
            print(validation, end="\n\n")
    trained.bundle.save(output, overwrite=overwrite)

    _print_result(trained, base if adapting else None, examples)
    if left_out := sum(item.sense == NOT_A_MODAL for item in read):
        print(f"Items labelled none (not a modal), left out: {left_out:,}.")
    print(f"Saved {output}. Use it with: mscspark label INPUT -o OUT --model {output}")
    if examples.missed:
        raise typer.Exit(EXIT_SKIPPED)


def _require(condition: object, message: str) -> None:
    if not condition:
        raise UsageError(message)


def _fold_count(text: str) -> int:
    _require(
        text.isdecimal() and int(text) > 1, f"--validate-fca takes two-sets or 2 or more folds, not {text!r}"
    )
    return int(text)


def _validation(examples: "Examples", fca: "FcaOptions", folds: int | None) -> str:
    from mscspark.training.fca_validation import validate_diagrams
    from mscspark.training.train import senses_of

    inventory, senses = senses_of(examples.items)
    results = validate_diagrams(
        examples.clauses, senses.tolist(), folds=folds, **fca.keywords(examples, inventory)
    )
    measures = ("accuracy", "deviation", "coverage")
    rows = [
        [row["modal"], row["items"], *(scores.percent(row[m]) for m in measures)]
        for row in results.to_pylist()
    ]
    return "FCA validation, in percent:\n" + scores.table(["modal", "items", *measures], rows)


def _print_result(trained: "Trained", adapted: "Bundle | None", examples: "Examples") -> None:
    from mscspark.clauses import CENTRAL_MODALS, SEMI_MODALS
    from mscspark.training.evaluation import answer

    svms = trained.bundle.svms
    print(f"{'Adapted to' if adapted else 'Trained on'} {len(examples.items):,} items. Cross-validated %:")
    print(scores.modal_table(trained.held_out.score(resamples=0)))
    if adapted:
        before = answer(adapted, replace(examples, missed=[])).score(resamples=0)
        print(f"Before adapting, accuracy on these items was {scores.percent(before['accuracy'])}.")
    counts = Counter(item.sense for item in examples.items).most_common()
    print(f"Senses: {', '.join(f'{sense} ({count:,})' for sense, count in counts)}.")
    if not (
        adapted
        or svms.inventory.has_fine
        or all(item.fine_sense in (None, item.sense) for item in examples.items)
    ):
        print("Only some items have a fine_sense, so the model has no fine senses.")
    if single := [f"{modal} ({svm.senses[0]})" for modal, svm in svms.modals.items() if len(svm.senses) == 1]:
        print(f"Only one sense was seen, and will always be given, for: {', '.join(single)}.")
    if absent := [modal for modal in CENTRAL_MODALS + SEMI_MODALS if modal not in svms.modals]:
        print(f"No items, so `label` will list them with a null sense: {', '.join(absent)}.")
