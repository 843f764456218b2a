import json
import pickle
import shutil
import subprocess
import sys

import pytest

from mscspark.errors import BundleError, UsageError
from mscspark.models.bundle import Bundle


@pytest.fixture(scope="module")
def shipped():
    return Bundle.load()


@pytest.fixture
def saved(shipped, tmp_path):
    shipped.replace(transformer={"weights/a.bin": b"a"}).save(tmp_path / "model")
    return tmp_path / "model"


def edit_manifest(folder, **changes):
    manifest = folder / "bundle.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | changes))


def test_the_fingerprint_follows_the_content_through_saving_and_pickling(shipped, saved):
    loaded = pickle.loads(pickle.dumps(Bundle.load(saved)))
    assert (loaded.transformer, loaded.card) == ({"weights/a.bin": b"a"}, shipped.card)
    assert loaded.senses == ("deontic", "dynamic", "epistemic")
    assert loaded.fingerprint != shipped.fingerprint
    assert loaded.replace(transformer={}).fingerprint == shipped.fingerprint


def test_a_sharing_bundle_stores_only_what_the_fast_one_lacks(saved, tmp_path):
    bundle = Bundle.load(saved)
    bundle.save(tmp_path / "shared", share=True)
    assert sorted(path.name for path in (tmp_path / "shared").iterdir()) == ["bundle.json", "transformer"]
    assert Bundle.load(tmp_path / "shared").files == bundle.files


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "svms.npz").write_bytes(b"cut"), "svms.npz has changed"),
        (lambda folder: (folder / "encoder.onnx").unlink(), "has no encoder.onnx"),
        (lambda folder: (folder / "bundle.json").unlink(), "not a model folder"),
        (shutil.rmtree, "no such folder"),
        (lambda folder: (folder / "bundle.json").write_text("[1"), "bundle.json cannot be read"),
        (lambda folder: edit_manifest(folder, format_version=2), "format 2; upgrade"),
        (lambda folder: edit_manifest(folder, files={"../x": ""}), "outside its folder"),
        (lambda folder: edit_manifest(folder, files={}), "does not list encoder.onnx"),
    ],
)
def test_damage_is_named(saved, damage, message):
    damage(saved)
    with pytest.raises(BundleError, match=message):
        Bundle.load(saved)


def test_saving_destroys_nothing_but_the_bundle_that_it_was_told_to(shipped, saved):
    (saved / "notes.txt").write_text("mine")
    with pytest.raises(UsageError, match="--overwrite"):
        shipped.save(saved)
    with pytest.raises(UsageError, match="is a file"):
        shipped.save(saved / "notes.txt", overwrite=True)
    with pytest.raises(UsageError, match="holds no model"):
        shipped.save(saved.parent, overwrite=True)
    with pytest.raises(UsageError, match="would mean the shipped model"):
        shipped.save("accurate")
    shipped.save(saved, overwrite=True)
    assert (saved / "notes.txt").read_text() == "mine"
    assert not (saved / "transformer/weights/a.bin").exists()
    assert Bundle.load(saved).fingerprint == shipped.fingerprint


def test_prediction_imports_no_training_library():
    code = """
import sys
from mscspark.models.bundle import Bundle
Bundle.load().svms
print(*{"sklearn", "scipy", "gensim", "torch"} & set(sys.modules), end="")
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout == b""
