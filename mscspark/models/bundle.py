"""A model bundle: a folder of JSON, arrays and ONNX that `bundle.json` lists. Never a pickle."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from pyarrow import fs

from mscspark.errors import BundleError, UsageError
from mscspark.models.fca import Diagrams
from mscspark.models.svm import Svms
from mscspark.storage import Location, exists, locate, make_folder, read_bytes

FORMAT_VERSION = 1
MANIFEST = "bundle.json"
SHIPPED = Path(__file__).parent / "shipped"
_SHIPPED_NAMES = ("fast", "accurate")
_REQUIRED = ("encoder.onnx", "lexicon.parquet", "svms.json", "svms.npz", "vectors.npz")


@dataclass(frozen=True, eq=False, repr=False)
class Bundle:
    """The bytes of a model's files. Its parts are decoded on first use, and never pickled."""

    files: Mapping[str, bytes]
    card: dict[str, Any]
    """JSON: `name`, `training` data, and `accuracy` as a list of {data, items, accuracy, macro_f1}."""

    @classmethod
    def of(
        cls,
        *,
        encoder: bytes,
        lexicon: bytes,
        svms: Svms,
        diagrams: Diagrams | None = None,
        transformer: Mapping[str, bytes] | None = None,
        card: dict[str, Any],
    ) -> "Bundle":
        files = {"encoder.onnx": encoder, "lexicon.parquet": lexicon, **svms.to_files()}
        for folder, part in (("fca", diagrams.to_files() if diagrams else {}), ("transformer", transformer)):
            files |= {f"{folder}/{name}": data for name, data in (part or {}).items()}
        return cls(files, card)

    def replace(self, **parts: Any) -> "Bundle":
        """A bundle with some of the arguments of `of` changed."""
        names = ("encoder", "lexicon", "svms", "diagrams", "transformer", "card")
        return Bundle.of(**{name: getattr(self, name) for name in names} | parts)

    def __reduce__(self) -> tuple[Any, ...]:
        return Bundle, (self.files, self.card)

    @property
    def encoder(self) -> bytes:
        return self.files["encoder.onnx"]

    @property
    def lexicon(self) -> bytes:
        return self.files["lexicon.parquet"]

    @cached_property
    def svms(self) -> Svms:
        return Svms.from_files(self.files)

    @cached_property
    def diagrams(self) -> Diagrams | None:
        files = self._under("fca/")
        return Diagrams.from_files(files) if files else None

    @property
    def transformer(self) -> dict[str, bytes]:
        """The files of the transformer that gives the context vector; none for a fast bundle."""
        return self._under("transformer/")

    @property
    def senses(self) -> tuple[str, ...]:
        """The coarse senses."""
        return self.svms.inventory.coarse

    @cached_property
    def fingerprint(self) -> str:
        """Equal for two bundles only if they label alike."""
        return _digest(json.dumps(self._digests, sort_keys=True).encode())[:16]

    @cached_property
    def _digests(self) -> dict[str, str]:
        return {name: _digest(data) for name, data in self.files.items()}

    def refiner(self) -> "Bundle":
        """The bundle that takes this one's doubtful cases."""
        accurate = Bundle.load("accurate")
        if accurate.senses != self.senses:
            raise UsageError("--refine-below needs a model with the shipped senses; yours has its own")
        return accurate

    def _under(self, folder: str) -> dict[str, bytes]:
        return {name[len(folder) :]: data for name, data in self.files.items() if name.startswith(folder)}

    @classmethod
    def load(cls, path: Location | None = None) -> "Bundle":
        """Read a folder or URL, or a shipped bundle by its name: `fast` (the default) or `accurate`."""
        if path is None or path in _SHIPPED_NAMES:
            path = SHIPPED / (path or "fast")
        manifest = _read_manifest(path)
        files = {
            name: _read(SHIPPED / "fast" if name in manifest["shared"] else path, name)
            for name in manifest["files"]
        }
        bundle = cls(files, manifest["card"])
        for name, digest in bundle._digests.items():
            if digest != manifest["files"][name]:
                raise BundleError(f"{path}: the model is damaged: {name} has changed since it was saved")
        return bundle

    def save(self, path: Location, *, overwrite: bool = False, share: bool = False) -> None:
        """Write to a new or empty folder or, with `overwrite`, over another bundle.

        With `share`, files that the shipped fast bundle has too are left out and will be read from there.
        """
        old = check_destination(path, overwrite=overwrite)
        fast = _read_manifest(SHIPPED / "fast")["files"] if share else {}
        shared = sorted(name for name, digest in self._digests.items() if fast.get(name) == digest)
        manifest = {
            "format_version": FORMAT_VERSION,
            "card": self.card,
            "files": self._digests,
            "shared": shared,
        }
        files = {name: data for name, data in self.files.items() if name not in shared}
        files[MANIFEST] = json.dumps(manifest, indent=1, ensure_ascii=False).encode() + b"\n"
        try:
            _write(path, files, old)
        except OSError as error:
            raise UsageError(f"{path}: cannot write the model: {error}") from error


def check_destination(path: Location, *, overwrite: bool) -> set[str]:
    """Refuse a place where saving could destroy something; give the files of the bundle that is there."""
    if path in _SHIPPED_NAMES:
        raise UsageError(f"--model {path} would mean the shipped model; choose another name for yours")
    system, root = locate(path)
    kind = system.get_file_info(root).type
    if kind == fs.FileType.File:
        raise UsageError(f"{path} is a file; a model needs a new or empty folder")
    if kind == fs.FileType.NotFound or not system.get_file_info(fs.FileSelector(root)):
        return set()
    if system.get_file_info(f"{root}/{MANIFEST}").type != fs.FileType.File:
        raise UsageError(f"{path} is not empty and holds no model; choose a new or empty folder")
    if not overwrite:
        raise UsageError(f"{path} already holds a model; add --overwrite to replace it")
    manifest = _read_manifest(path)
    return set(manifest["files"]) - set(manifest["shared"])


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _read(path: Location, name: str) -> bytes:
    try:
        return read_bytes(f"{path}/{name}")
    except (FileNotFoundError, NotADirectoryError) as error:
        cause = f"not a model folder, or an incomplete one: it has no {name}"
        raise BundleError(f"{path}: {cause if exists(path) else 'no such folder'}") from error
    except OSError as error:
        raise BundleError(f"{path}: cannot read the model's {name}: {error}") from error


def _read_manifest(path: Location) -> dict[str, Any]:
    data = _read(path, MANIFEST)
    try:
        manifest = json.loads(data)
        if (version := manifest["format_version"]) > FORMAT_VERSION:
            raise BundleError(f"{path}: the model has format {version}; upgrade mscspark to read it")
        manifest = {key: manifest[key] for key in ("card", "files", "shared")}
        names = [PurePosixPath(name) for name in manifest["files"].keys()]  # noqa: SIM118 - refuses a list
    except BundleError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise BundleError(f"{path}: the model is damaged: {MANIFEST} cannot be read") from error
    if any(name.is_absolute() or ".." in name.parts for name in names):
        raise BundleError(f"{path}: the model is damaged: {MANIFEST} names a file outside its folder")
    if missing := [name for name in _REQUIRED if name not in manifest["files"]]:
        raise BundleError(f"{path}: the model is damaged: {MANIFEST} does not list {missing[0]}")
    return manifest


def _write(path: Location, files: Mapping[str, bytes], old: set[str]) -> None:
    """Write everything before replacing anything, so that a full disk leaves the old bundle whole."""
    system, root = locate(path)
    for name, data in files.items():
        make_folder(f"{path}/{name}".rpartition("/")[0])
        with system.open_output_stream(f"{root}/{name}.partial", compression=None) as file:
            file.write(data)
    for name in files:
        system.move(f"{root}/{name}.partial", f"{root}/{name}")
    for info in system.get_file_info([f"{root}/{name}" for name in old - set(files)]):
        if info.type == fs.FileType.File:
            system.delete_file(info.path)
