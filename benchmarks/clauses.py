"""Finding modals, verbs and subjects in raw text: the built-in encoder, each parser, and spaCy alone."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

import pyarrow as pa

from benchmarks.results import Options, Row, Table, timed
from mscspark.grammar.parsers import SPACY_MODEL, load_spacy
from mscspark.grammar.trees import Tree
from mscspark.labeller import Labeller
from mscspark.models.bundle import Bundle
from mscspark.schema import TREE
from mscspark.settings import Labelling
from mscspark.training.treebank import Paragraph, read_paragraphs

Span = tuple[int, int]
_COLUMNS = ("doc_id", "start", "modal", "verb_start", "subject_start")


class Found(NamedTuple):
    """A modal in one of some texts, and where its verb and subject start."""

    text: int
    start: int
    modal: str | None
    verb: int | None
    subject: int | None


Finder = Callable[[Sequence[str]], list[Found]]


def run(options: Options) -> Iterator[Table]:
    paragraphs = list(read_paragraphs(options.data / f"treebank/en_ewt-ud-{options.split}.conllu.gz"))
    texts, bundle = [paragraph.text for paragraph in paragraphs], Bundle.load(options.models[0])
    words = Labeller(bundle).label(pa.array(texts), pa.array(texts)).words.sum()
    rows = []
    with ExitStack() as stack:
        finders = {
            "built-in": lambda: _labeller(bundle),
            "--parser input (gold trees)": lambda: _labeller(bundle, "input", _trees(paragraphs)),
            "--parser spacy": lambda: _labeller(bundle, "spacy"),
            **({"--parser spark-nlp": lambda: _spark_nlp(options, stack)} if options.spark_nlp else {}),
            "spaCy alone": _spacy,
        }
        for name in filter(options.wants, finders):
            find = partial(finders[name](), texts)
            find()
            found, seconds = timed(find, options.scale)
            rows.append({"Parser": name, **score(paragraphs, found), "Words/s": float(words / seconds)})
    yield Table(
        "Clauses",
        f"EWT {options.split} from raw paragraphs, in percent. The gold modals are the "
        f"{sum(p.tags.count('MD') for p in paragraphs)} tokens tagged MD. Verb and subject are scored on "
        f"those found, against the clause rules on the gold tree. spaCy is {SPACY_MODEL}; alone, it parses "
        "all text and its MD tags are the modals. Speed is for one core, warm; only Spark NLP's includes "
        "Spark.",
        rows,
    )
    if options.split == "test":
        yield _hard_cases(options, {"built-in": _labeller(bundle), "spaCy alone": _spacy()})


def score(paragraphs: Sequence[Paragraph], found: Sequence[Found]) -> Row:
    """An answer is right if it starts inside the gold token, or if both are absent."""
    gold: dict[tuple[int, int], list[Span | None]] = {}
    modals = 0
    for text, paragraph in enumerate(paragraphs):
        tree = paragraph.tree()
        for token in (at for at, tag in enumerate(paragraph.tags) if tag == "MD"):
            spans = [None if at is None else paragraph.spans[at] for at in tree.verb_and_subject(token)]
            gold |= {(text, place): spans for place in range(*paragraph.spans[token])}
            modals += 1
    hits = [(one, gold[one.text, one.start]) for one in found if (one.text, one.start) in gold]
    return {
        "Precision": 100 * len(hits) / len(found),
        "Recall": 100 * len(hits) / modals,
        "Detection F1": 200 * len(hits) / (len(found) + modals),
        "Verb": 100 * sum(_within(one.verb, verb) for one, (verb, _) in hits) / len(hits),
        "Subject": 100 * sum(_within(one.subject, subject) for one, (_, subject) in hits) / len(hits),
    }


def _within(start: int | None, span: Span | None) -> bool:
    return start is span if start is None or span is None else span[0] <= start < span[1]


def _hard_cases(options: Options, finders: dict[str, Finder]) -> Table:
    lines = (options.data / "detection.jsonl").read_text(encoding="utf-8").splitlines()
    cases, rows = list(map(json.loads, lines)), []
    for name, find in finders.items():
        found, failed = find([case["text"] for case in cases]), []
        for text, case in enumerate(cases):
            gold = {modal["start"]: modal["modal"] for modal in case["modals"]}
            if {one.start: one.modal or gold.get(one.start) for one in found if one.text == text} != gold:
                failed.append(case["kind"])
        kinds = ", ".join(dict.fromkeys(failed)).replace("_", " ")
        rows.append({"System": name, "Right": len(cases) - len(failed), "Of": len(cases), "Fails on": kinds})
    return Table(
        "Hard cases of detection",
        "Model-written and model-labelled sentences. One is right if exactly its modals are found. "
        "spaCy need only give their places, not their lemmas.",
        rows,
    )


def _found(occurrences: pa.Table) -> list[Found]:
    rows = zip(*(occurrences[name].to_pylist() for name in _COLUMNS), strict=True)
    return [Found(int(text), *rest) for text, *rest in rows]


def _labeller(bundle: Bundle, parser: str | None = None, trees: pa.Array | None = None) -> Finder:
    labeller = Labeller(bundle, Labelling(parser=parser))

    def find(texts: Sequence[str]) -> list[Found]:
        ids = pa.array(map(str, range(len(texts))))
        return _found(labeller.label(pa.array(texts), ids, trees=trees).occurrences)

    return find


def _trees(paragraphs: Sequence[Paragraph]) -> pa.Array:
    columns = (zip(p.spans, p.upos, p.tags, p.heads, p.relations, strict=True) for p in paragraphs)
    return pa.array([[(*span, *rest) for span, *rest in tokens] for tokens in columns], TREE)


def _spark_nlp(options: Options, stack: ExitStack) -> Finder:
    from mscspark.spark import label, nlp
    from mscspark.spark.session import session

    spark = stack.enter_context(session("local[1]", properties=nlp.with_jar({})))
    # Made once, so that loading the pipeline is not timed.
    labelled = {}

    def find(texts: Sequence[str]) -> list[Found]:
        if (key := tuple(texts)) not in labelled:
            frame = spark.createDataFrame(list(enumerate(texts)), "id long, text string")
            labelled[key] = label(
                frame, model=options.models[0], parser="spark-nlp", parser_model=options.spark_nlp
            )
        return _found(pa.Table.from_pylist([r.asDict() for r in labelled[key].select(*_COLUMNS).collect()]))

    return find


def _spacy() -> Finder:
    nlp = load_spacy(SPACY_MODEL)

    def find(texts: Sequence[str]) -> list[Found]:
        found = []
        for text, doc in enumerate(nlp.pipe(texts)):
            heads = [-1 if token.head == token else token.head.i for token in doc]
            tree = Tree([token.pos_ for token in doc], heads, [token.dep_ for token in doc])
            for token in doc:
                if token.tag_ == "MD":
                    verb, subject = (
                        None if i is None else doc[i].idx for i in tree.verb_and_subject(token.i)
                    )
                    found.append(Found(text, token.idx, None, verb, subject))
        return found

    return find
