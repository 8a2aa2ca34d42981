"""The models that an arena names: which is which, and whether each can run there."""

from dataclasses import asdict, dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from cagewatch.behavior.settings import MeasureSettings
from cagewatch.behavior.tbof import PRESETS, TBoFSettings
from cagewatch.behavior.tracks import NOSE, TAIL
from cagewatch.errors import InputError
from cagewatch.learning.classifying import load_any_model
from cagewatch.learning.frames.dataset import IDLE
from cagewatch.learning.frames.model import FrameModel
from cagewatch.learning.model import CohortModel

LEARNED = "learned:"  # Before a model's behavior, where it stands among the built-in ones.


class Models(NamedTuple):
    cohort: CohortModel | None
    frames: FrameModel | None


@dataclass(frozen=True)
class BehaviorSettings:
    """What one arena's behavior stage does. A cohort's model brings its own `tbof`."""

    tbof: TBoFSettings = PRESETS["default"]
    models: tuple[Path, ...] = ()
    """A cohort's model, a model of behaviors by frame, or one of each."""
    measures: MeasureSettings = field(default_factory=MeasureSettings)
    every_frame: bool = False
    """Score each frame before it is announced, and say in the observation what the animals are doing."""
    calibrated: bool = False
    """Whether the arena's places are known in cm."""
    probabilities: bool = False
    """Say in each observation what the model makes of the frame."""
    awaited: frozenset[str] = frozenset()
    """The model's behaviors that triggers wait for."""

    @property
    def judged_at_once(self) -> bool:
        return self.probabilities or bool(self.awaited)

    def load_models(self, animals: int) -> Models:
        """Raises InputError if one cannot be used, or not in this arena."""
        of_cohort, of_frames = None, None
        for path in self.models:
            model = _load(path, stamp(path))
            if isinstance(model, CohortModel) and of_cohort is None:
                of_cohort = model
                self._require_cohort_fit(model, path)
            elif not isinstance(model, CohortModel) and of_frames is None:
                of_frames = model
                self._require_frames_fit(model, path, animals)
            else:
                raise InputError(
                    f"The model {path} is the second of its kind. An arena takes one from `cohort` and one "
                    "from `train`, which learns any number of behaviors at once."
                )
        if self.judged_at_once and of_frames is None:
            raise InputError(
                "Probabilities, and triggers on learned behaviors, need a model from `cagewatch train`. "
                "Add one to the arena's model."
            )
        return Models(of_cohort, of_frames)

    def _require_cohort_fit(self, model: CohortModel, path: Path) -> None:
        if self.tbof not in (PRESETS["default"], model.tbof):
            ours, its = asdict(self.tbof), asdict(model.tbof)
            conflicts = "; ".join(
                f"{key} = {its[key]}, not {ours[key]}" for key in its if its[key] != ours[key]
            )
            raise InputError(
                f"The model {path} was trained with other T-BoF settings ({conflicts}) and would "
                "misread these histograms. Leave the settings out to use the model's own, or train it again."
            )
        if model.tbof.unit == "cm" and not self.calibrated:
            raise InputError(
                f"The model {path} measures in cm, but the arena has no calibration. Give the arena "
                "px_per_cm, known_length or floor."
            )

    def _require_frames_fit(self, model: FrameModel, path: Path, animals: int) -> None:
        if not model.scorer.causal:
            raise InputError(
                f"The model {path} looks ahead, so it cannot run live. Use it with `cagewatch classify`, "
                "or train another --kind."
            )
        if reason := model.misfit((NOSE, TAIL), animals, body=True, cm=self.calibrated, looks=True):
            raise InputError(f"The model {path} does not fit the arena's tracks: {reason}.")
        bouts = [name for name in model.task.behaviors if name != IDLE]
        if unknown := sorted(self.awaited.difference(bouts)):
            raise InputError(
                f"A trigger waits for {LEARNED}{unknown[0]}, which the model {path} does not know. "
                f"Its behaviors are: {', '.join(bouts)}."
            )


def stamp(path: Path) -> tuple[int, ...] | None:
    """Differs once the file has been written or replaced."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size


@lru_cache(maxsize=8)
def _load(path: Path, _stamp: object) -> CohortModel | FrameModel:
    """The arenas of a rack or a plate share one copy."""
    return load_any_model(path)
