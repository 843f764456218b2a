"""The bundles of a run: read on the driver, broadcast, and made into a `Labeller` once in each worker."""

import gc
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pyarrow as pa

from mscspark.models.bundle import Bundle
from mscspark.settings import Labelling

if TYPE_CHECKING:
    from mscspark.labeller import Labeller

_loaded: dict[tuple[str, Labelling], "Labeller"] = {}


@dataclass(frozen=True)
class Model:
    labelling: Labelling
    bundle: Bundle
    accurate: Bundle | None

    @classmethod
    def load(cls, labelling: Labelling) -> "Model":
        if labelling.parser or labelling.parser_model:
            from mscspark.grammar import parsers

            parsers.check(labelling)
        bundle = Bundle.load(labelling.model)
        return cls(labelling, bundle, None if labelling.refine_below is None else bundle.refiner())

    @property
    def fingerprint(self) -> str:
        return "+".join(bundle.fingerprint for bundle in (self.bundle, self.accurate) if bundle)

    def labeller(self) -> "Labeller":
        """This worker's labeller. It outlives the task and the job, until another model takes its place."""
        # Imported here, as the driver has no use for ONNX Runtime.
        from mscspark.labeller import Labeller

        key = (self.fingerprint, self.labelling)
        if key not in _loaded:
            _loaded.clear()
            # Spark runs a task on every core.
            pa.set_cpu_count(1)
            _loaded[key] = Labeller(self.bundle, self.labelling, self.accurate)
            # Spark collects garbage after each task, and would walk every imported module to do so.
            gc.freeze()
        return _loaded[key]
