import numpy as np
import pytest

torch = pytest.importorskip("torch")
pytest.importorskip("onnx")

from mscspark.clauses import CENTRE, TAGS, WIDTH  # noqa: E402
from mscspark.grammar.encoder import Encoder  # noqa: E402
from mscspark.training.distil.export import to_onnx  # noqa: E402
from mscspark.training.distil.network import Network, Shape  # noqa: E402
from mscspark.training.distil.student import Lessons, augment  # noqa: E402


def test_the_int8_graph_follows_the_network_whatever_the_batch():
    torch.manual_seed(0)
    network = Network(Shape(32, (1, 0, 2), 48, 8), torch.randint(-40, 40, (100, 4)), torch.zeros(100).long())
    rows, shapes = torch.randint(1, 100, (70, WIDTH)), torch.randint(1, 7, (70, WIDTH))
    encoder = Encoder(to_onnx(network, rows, shapes))
    inputs = rows.int().numpy(), shapes.byte().numpy()
    together, expected = encoder.encode(*inputs), network(network.embed(rows), shapes)

    np.testing.assert_allclose(together.context, expected.context.detach(), atol=0.03)
    assert (together.tags == expected.tags.argmax(2).numpy()).mean() > 0.9
    assert (together.subject_scores.argmax(1) == expected.pointers[:, 1].argmax(1).numpy()).mean() > 0.85
    alone = encoder.encode(*(part[69:] for part in inputs))
    np.testing.assert_allclose(alone.context, together.context[69:], atol=1e-5)
    assert (alone.tags == together.tags[69:]).all()


def test_augmenting_keeps_the_modal_in_place_and_pointers_on_their_words():
    torch.manual_seed(0)
    rows = torch.arange(1, WIDTH + 1).repeat(500, 1)
    tags = torch.full_like(rows, TAGS.index("NN"))
    tags[:, [5, 25]], tags[:, [16, 20]] = TAGS.index("."), TAGS.index(",")
    pointers = torch.tensor([22, 14]).repeat(500, 1)
    lessons = Lessons(rows, torch.ones_like(rows), tags, pointers, None, None, None, rows[:, :, None])
    changed = augment(lessons, torch.arange(WIDTH + 1))

    assert (changed.pointers != pointers).any()
    assert (changed.rows[:, CENTRE] == CENTRE + 1).all()
    assert (changed.rows.gather(1, changed.pointers) == pointers + 1).all()
    assert (changed.token_gists[:, :, 0] == changed.rows)[changed.rows > 0].all()
