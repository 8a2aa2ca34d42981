"""The [arenas.NAME] sections."""

from typing import Annotated, ClassVar, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from cagewatch.arena import MAX_ANIMALS, MAX_WORMS, Arena, Species
from cagewatch.behavior.settings import MeasureSettings
from cagewatch.behavior.tbof import PRESETS as TBOF_PRESETS
from cagewatch.behavior.tbof import TBoFSettings
from cagewatch.calibration import Calibration, FloorCorners, KnownLength, Scale
from cagewatch.config.fields import ConfigPath, Count, Place, Positive, Section
from cagewatch.config.measures import PRESETS, MeasuresConfig
from cagewatch.config.shapes import ShapeConfig
from cagewatch.learning.settings import BehaviorSettings
from cagewatch.lens import Lens
from cagewatch.outlines import Outline

MAX_ARENAS = 96  # For each camera: a 96-well plate.


class GridConfig(Section):
    rows: Count = 1
    columns: Count = 1
    gap: Annotated[float, Field(ge=0, lt=1)] = 0.0
    wells: bool = False

    @model_validator(mode="after")
    def _within_limit(self) -> Self:
        if self.rows * self.columns > MAX_ARENAS:
            raise ValueError(f"a grid has at most {MAX_ARENAS} cells")
        return self


class KnownLengthConfig(Section):
    ends: tuple[Place, Place]
    cm: Positive

    @model_validator(mode="after")
    def _apart(self) -> Self:
        if self.ends[0] == self.ends[1]:
            raise ValueError("the two ends are the same point; mark both ends of the length")
        return self


class FloorConfig(Section):
    corners: tuple[Place, Place, Place, Place]
    size_cm: tuple[Positive, Positive]

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if not Outline(self.corners).is_quadrilateral:
            raise ValueError("list the four corners in order, going round the floor")
        return self


class ArenaConfig(MeasuresConfig, ShapeConfig):
    needs_shape: ClassVar[bool] = False

    camera: str | None = None
    species: Species = "rodent"
    animals: Count | None = None
    grid: GridConfig | None = None
    exclude: tuple[ShapeConfig, ...] = ()
    px_per_cm: Positive | None = None
    known_length: KnownLengthConfig | None = None
    floor: FloorConfig | None = None
    tbof: TBoFSettings = TBoFSettings()
    model: tuple[ConfigPath, ...] = ()
    probabilities: bool = False

    @field_validator("camera")
    @classmethod
    def _known_camera(cls, camera: str | None, info: ValidationInfo) -> str | None:
        # Checked here, and not on the whole config, so that it is listed along with every other mistake.
        cameras = (info.context or {}).get("cameras")
        if cameras is not None and camera is not None and camera not in cameras:
            raise ValueError(
                f"there is no [cameras.{camera}]. The cameras are: {', '.join(cameras) or 'none'}"
            )
        return camera

    @field_validator("animals")
    @classmethod
    def _not_too_many(cls, animals: int | None, info: ValidationInfo) -> int | None:
        if (animals or 0) > (MAX_ANIMALS if info.data.get("species") == "rodent" else MAX_WORMS):
            raise ValueError(f"give a count less than or equal to {MAX_ANIMALS}, or for worms to {MAX_WORMS}")
        return animals

    @field_validator("tbof", mode="before")
    @classmethod
    def _preset(cls, tbof: object) -> object:
        if isinstance(tbof, str) and tbof not in TBOF_PRESETS:
            raise ValueError(f"give a table of settings, or one of {', '.join(TBOF_PRESETS)}")
        return TBOF_PRESETS[tbof] if isinstance(tbof, str) else tbof

    @field_validator("model", mode="before")
    @classmethod
    def _one_or_several(cls, model: object) -> object:
        return [] if model is None else model if isinstance(model, list | tuple) else [model]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        self.one_of("px_per_cm", "known_length", "floor")
        if self.species == "worm":
            for key in ("tbof", "model", "probabilities", *PRESETS):
                if getattr(self, key) != ArenaConfig.model_fields[key].default:
                    raise ValueError(f"{key} is for rodents; remove it from an arena of worms")
        if self.tbof.unit == "cm" and not self._ruler():
            raise ValueError("tbof.unit is cm, so give px_per_cm, known_length or floor")
        if self.probabilities and not self.model:
            raise ValueError("probabilities come from a model; name one from `cagewatch train`")
        outline = self.outline()
        if self.grid and not (outline and outline.is_quadrilateral):
            raise ValueError("a grid needs a rectangle, or a polygon of four corners in order, to divide")
        for arena in self.build("arena", None):
            self.measures_in(arena)
        return self

    def build(self, name: str, lens: Lens | None) -> list[Arena]:
        """One arena, or one for each cell of a grid."""
        outline, grid = self.outline(), self.grid
        outlines = {name: outline}
        if grid and outline:
            cells = outline.cells(grid.rows, grid.columns, grid.gap, grid.wells)
            outlines = {f"{name}-{number:02}": cell for number, cell in enumerate(cells, start=1)}
        exclude = tuple(filter(None, (shape.outline() for shape in self.exclude)))
        ruler = self._ruler()
        calibration = Calibration(ruler, lens) if ruler else None
        return [
            Arena(name, self.animals, outline, exclude, calibration, self.species)
            for name, outline in outlines.items()
        ]

    def behavior(self, arena: Arena, every_frame: bool, awaited: frozenset[str]) -> BehaviorSettings:
        measures, calibrated = self.measures_in(arena), arena.calibration is not None
        return BehaviorSettings(
            self.tbof, self.model, measures, every_frame, calibrated, self.probabilities, awaited
        )

    def measures_in(self, arena: Arena) -> MeasureSettings:
        floor = Outline(self.floor.corners) if self.floor and not self.grid else arena.outline
        return self.settings(floor, arena.calibration.flat() if arena.calibration else None)

    def _ruler(self) -> Scale | KnownLength | FloorCorners | None:
        if self.floor:
            return FloorCorners(self.floor.corners, self.floor.size_cm)
        if self.known_length:
            return KnownLength(self.known_length.ends, self.known_length.cm)
        return Scale(self.px_per_cm) if self.px_per_cm else None
