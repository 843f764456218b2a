"""`mscspark explain`: why each modal of a short text gets its sense. It starts no JVM."""

import sys
import textwrap
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mscspark.errors import UsageError

if TYPE_CHECKING:
    import pyarrow as pa

    from mscspark.clauses import Clauses
    from mscspark.models.fca import Diagrams
    from mscspark.models.svm import Svms

Section = tuple[str, list[str]]

_WIDTH, _LABEL = 100, 12


def command(
    text: Annotated[str, typer.Argument(metavar="TEXT", help="A sentence or two in quotes; - reads stdin.")],
    model: Annotated[
        str | None, typer.Option(metavar="DIR", help="A bundle folder from `train`, or `accurate`.")
    ] = None,
    semi_modals: Annotated[
        bool, typer.Option("--semi-modals", help="Also explain have to, need to, be going to and the like.")
    ] = False,
    top: Annotated[int, typer.Option(min=1, metavar="N", help="Show this many features.")] = 6,
    attribute: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN=VALUE", help="Metadata that the model's FCA uses.")
    ] = None,
) -> None:
    """Show each modal's clause, sense probabilities, weightiest features and FCA pattern.

    Example: mscspark explain "You must be tired."
    """
    _start_arrow_without_pandas()
    import pyarrow as pa

    from mscspark.labeller import Labeller
    from mscspark.models.bundle import Bundle

    try:
        texts = pa.array([sys.stdin.read() if text == "-" else text], pa.string())
    except UnicodeError:
        raise UsageError("the text is not valid UTF-8") from None
    bundle = Bundle.load(model)
    labeller = Labeller(bundle)
    values = _metadata(attribute or [], bundle.diagrams)
    blocks = []
    for found in labeller.analyser.find(texts, semi_modals=semi_modals):
        if not len(found.clauses):
            continue
        clauses = labeller.with_context(found.clauses)
        metadata = pa.table({name: [value] * len(clauses) for name, value in values.items()})
        parts = _clauses(clauses), _svm(bundle.svms, clauses, top), _fca(bundle.diagrams, clauses, metadata)
        blocks += [_block([*clause, *svm, *fca]) for clause, svm, fca in zip(*parts, strict=True)]
    hint = "" if semi_modals else " For have to, need to and the like, add --semi-modals."
    print("\n\n".join(blocks) or f"No modal found.{hint}")


def _start_arrow_without_pandas() -> None:
    """Arrow's first array imports pandas if it can, which would double this command's time.

    It has no switch for that, and its compiled import takes a None in `sys.modules` for the module.
    """
    import pyarrow as pa

    class NoPandas:
        def find_spec(self, name: str, *_: object) -> None:
            if name == "pandas":
                raise ModuleNotFoundError(name)

    sys.meta_path.insert(0, NoPandas())  # type: ignore[arg-type]
    try:
        pa.array([])
    finally:
        del sys.meta_path[0]


def _metadata(pairs: list[str], diagrams: "Diagrams | None") -> dict[str, str]:
    columns = diagrams.metadata_columns if diagrams else ()
    for pair in pairs:
        if "=" not in pair or pair.partition("=")[0] not in columns:
            known = f"its columns are {', '.join(columns)}" if columns else "it has no metadata columns"
            raise UsageError(f"--attribute {pair}: expected COLUMN=VALUE for this model, and {known}")
    return dict(pair.partition("=")[::2] for pair in pairs)


def _clauses(clauses: "Clauses") -> Iterator[list[Section]]:
    for row in clauses.columns.to_pylist():
        roles = [f'{role} "{row[role]}"' if row[role] else f"no {role}" for role in ("subject", "verb")]
        traits = [
            "negated" if row["negated"] else "affirmative",
            *(row[name] for name in ("voice", "aspect", "time", "mood")),
            {1: "first person", 2: "second person", 3: "third person"}.get(row["person"]),
            {True: "animate", False: "inanimate"}.get(row["animate"]),
        ]
        yield [
            ("Text", [" ".join(f"{row['left']}[[{row['form']}]]{row['right']}".split())]),
            ("Clause", [", ".join([f'modal "{row["modal"]}"', *roles]), ", ".join(filter(None, traits))]),
        ]


def _svm(svms: "Svms", clauses: "Clauses", top: int) -> Iterator[list[Section]]:
    for number, row in enumerate(svms.predict(clauses).to_pylist()):
        if row["sense"] is None:
            yield [("Sense", ["no sense: the model was not trained on this modal"])]
            continue
        chances, weights = svms.explain(clauses, number)
        chosen = row["fine_sense"] or row["sense"]
        sections = [("Sense", [row["sense"] + (f" ({chosen})" if row["fine_sense"] else "")])]
        sections.append(("Probability", _probabilities(row, chances, svms)))
        if weights:
            rival = next(sense for sense in chances if sense != chosen)
            lines = [f"{weight:+.2f}  {name}" for name, weight in weights[:top]]
            sections.append(("Features", [f"log odds of {chosen} over {rival}", *lines]))
        yield sections


def _probabilities(row: dict[str, Any], chances: dict[str, float], svms: "Svms") -> list[str]:
    from mscspark.schema import PROBABILITY_PREFIX

    coarse_of = svms.inventory.coarse_of
    totals = {coarse_of[fine]: row[PROBABILITY_PREFIX + coarse_of[fine]] for fine in chances}
    lines = []
    for sense in sorted(totals, key=lambda sense: -totals[sense]):
        parts = ", ".join(f"{fine} {p:.2f}" for fine, p in chances.items() if coarse_of[fine] == sense)
        lines.append(f"{totals[sense]:.2f}  {sense}" + (f" ({parts})" if svms.inventory.has_fine else ""))
    return lines


def _fca(diagrams: "Diagrams | None", clauses: "Clauses", metadata: "pa.Table") -> Iterator[list[Section]]:
    if diagrams is None:
        yield from [[]] * len(clauses)
        return
    answers = diagrams.predict(clauses, metadata).to_pylist()
    for answer, match in zip(answers, diagrams.explain(clauses, metadata), strict=True):
        if match is None:
            yield [("FCA sense", ["no sense: no pattern is similar enough"])]
            continue
        how = f"similarity {match.similarity:.2f}" if match.missing else "exact match"
        samples = ", ".join(f"{count:,} {sense}" for sense, count in match.counts.items())
        yield [
            ("FCA sense", [answer["fca_sense"]]),
            ("FCA rule", [answer["fca_rule"]]),
            ("FCA pattern", [f"{how}; its samples are {samples}", " + ".join(match.pattern)]),
            ("Not matched", [" + ".join(match.missing)] if match.missing else []),
        ]


def _block(sections: list[Section]) -> str:
    lines = []
    for label, texts in sections:
        # A terminal would obey control characters in the text.
        clean = ("".join(c if c.isprintable() else " " for c in text) for text in texts)
        wrapped = [line for text in clean for line in textwrap.wrap(text, _WIDTH - _LABEL)]
        lines += [f"{'' if i else label:<{_LABEL}} {line}" for i, line in enumerate(wrapped)]
    return "\n".join(lines)
