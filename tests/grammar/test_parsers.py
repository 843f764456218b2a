import numpy as np
import pyarrow as pa
import pytest

from mscspark.clauses import CENTRE, TAGS
from mscspark.errors import UsageError
from mscspark.grammar import parsers
from mscspark.grammar.analyser import Analyser
from mscspark.labeller import Labeller
from mscspark.models.bundle import Bundle
from mscspark.schema import TREE
from mscspark.settings import Labelling
from tests.grammar.parses import trees

INPUT = Labelling(parser="input")
# Wrong on purpose, so that no answer below can be the encoder's.
ODD = "Dogs/NNS/6/nsubj cats/NNS/6/obl must/MD/6/aux eat/VB/6/advcl and/CC/4/cc sleep/VBG/0/root ././6/punct"
ODD_TEXT = "Dogs cats must eat and sleep."


@pytest.fixture(scope="module")
def bundle():
    return Bundle.load(None)


def clauses(bundle, settings, text, tree=None):
    labelled = Labeller(bundle, settings).label(pa.array([text]), pa.array(["1"]), trees=tree)
    return [(row["form"], row["subject"], row["verb"]) for row in labelled.occurrences.to_pylist()]


def find(bundle, texts, tree, **options):
    analyser = Analyser(bundle.encoder, bundle.lexicon, **options)
    return [found.clauses for found in analyser.find(pa.array(texts), parser=parsers.parser_for(INPUT, tree))]


def test_a_tree_replaces_the_tags_subject_and_verb(bundle):
    text = f"😀 é\n\n{ODD_TEXT}"
    (found,) = find(bundle, [text], trees(text, "😀/NFP/0/root é/FW/1/dep", ODD))
    (row,) = found.columns.to_pylist()
    assert (row["subject"], row["subject_start"]) == ("dog", text.index("Dogs"))
    assert (row["verb"], row["verb_start"]) == ("sleep", text.index("sleep"))
    tags = [TAGS[tag] for tag in found.tags[0, CENTRE - 3 : CENTRE + 6]]
    assert tags == ["", "NNS", "NNS", "MD", "VB", "CC", "VBG", ".", ""]


def test_tags_of_another_tag_set_leave_the_encoders(bundle):
    text = "We must go."
    tree = trees(text, "We/PRON/3/nsubj must/AUX/3/aux go/VERB/0/root")
    (own,) = Analyser(bundle.encoder, bundle.lexicon).find(pa.array([text]))
    (found,) = find(bundle, [text], tree)
    assert np.array_equal(found.tags, own.clauses.tags)
    assert found.columns["verb"].to_pylist() == ["go"]


def test_a_modal_that_the_parser_did_not_part_from_its_subject_keeps_the_encoders_clause(bundle):
    text = "I'll call you."
    tree = trees(text, "I'll/NNP/2 call/NN/0 you/PRP/2")
    assert clauses(bundle, INPUT, text, tree) == clauses(bundle, Labelling(), text) != []


def test_a_subject_beyond_the_window_is_named(bundle):
    text = "Dogs" + " very" * 30 + " must eat."
    tree = trees(text, "Dogs/NNS/33/nsubj " + "very/RB/33/advmod " * 30 + "must/MD/33/aux eat/VB/0/root")
    assert clauses(bundle, INPUT, text, tree) == [("must", "dog", "eat")]


def test_rows_do_not_depend_on_where_a_text_is_cut(bundle):
    text = f"é {ODD_TEXT}\n\n" * 600
    tree = trees(text, *[ODD] * 600)
    whole, cut = find(bundle, [text], tree), find(bundle, [text], tree, batch_bytes=3001)
    assert len(cut) > len(whole) == 1
    assert pa.concat_tables(part.columns for part in cut).equals(whole[0].columns)
    assert set(whole[0].columns["verb"].to_pylist()) == {"sleep"}


def test_only_a_text_with_a_modal_needs_a_tree(bundle):
    nothing = pa.nulls(1, TREE)
    assert clauses(bundle, INPUT, "No modal here.", nothing) == []
    with pytest.raises(UsageError, match="no dependency tree"):
        clauses(bundle, INPUT, "We must go.", nothing)


def test_a_parser_gets_each_modals_sentence_once_on_one_line(bundle):
    text = "It rained. Dr. Li said we\n  must go, as they’ll _soon_ leave! Fine then. We must go.\n\nThe end"
    texts = pa.array([text, None, "We must go."])
    sentences = parsers.sentences_to_parse(Analyser(bundle.encoder, bundle.lexicon), texts)
    assert sentences.to_pylist() == ["Dr. Li said we must go, as they'll soon leave!", "We must go."]


def test_a_parse_of_the_tidied_sentence_points_into_the_text(bundle):
    text = "Yes indeed. Dogs \r\n  cats must eat and   sleep."
    (found,) = find(bundle, [text], lambda sentences: trees(sentences[0].as_py(), ODD))
    assert found.columns.select(["subject_start", "verb_start"]).to_pylist() == [
        {"subject_start": text.index("Dogs"), "verb_start": text.index("sleep")}
    ]


def test_spacy_parses_with_a_model_in_a_folder(bundle, tmp_path):
    spacy = pytest.importorskip("spacy")
    from spacy.training import Example

    from tests.grammar.parses import words

    forms, tags, heads, relations = map(list, zip(*words(ODD), strict=True))
    heads = [at if head < 0 else head for at, head in enumerate(heads)]
    spacy.util.fix_random_seed(0)
    nlp = spacy.blank("en")
    nlp.to_disk(tmp_path / "blank")
    nlp.add_pipe("tagger")
    nlp.add_pipe("parser", config={"min_action_freq": 1})
    gold = {
        "words": forms,
        "tags": tags,
        "heads": heads,
        "deps": [r.replace("root", "ROOT") for r in relations],
    }
    examples = [Example.from_dict(nlp.make_doc(ODD_TEXT), gold)]
    optimiser = nlp.initialize(lambda: examples)
    for _ in range(40):
        nlp.update(examples, sgd=optimiser)
    nlp.to_disk(tmp_path / "odd")

    settings = Labelling(parser="spacy", parser_model=str(tmp_path / "odd"))
    assert clauses(bundle, settings, f"Yes indeed. {ODD_TEXT}") == [("must", "dog", "sleep")]
    assert clauses(bundle, settings, "No modal here.") == []
    with pytest.raises(UsageError, match="not an English tagger and dependency parser"):
        parsers.check(Labelling(parser="spacy", parser_model=str(tmp_path / "blank")))
    with pytest.raises(UsageError, match="nowhere is not an installed spaCy model"):
        parsers.check(Labelling(parser="spacy", parser_model="nowhere"))


def test_a_model_without_its_parser_is_refused():
    with pytest.raises(UsageError, match="--parser-model needs --parser"):
        parsers.check(Labelling(parser_model="ewt"))
