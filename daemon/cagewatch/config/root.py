"""The whole config, and which arenas belong to which camera."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from cagewatch.arena import UNNAMED, Arena, Species, require_one_species
from cagewatch.capture.recorder import RecordSettings
from cagewatch.capture.source import PLATES, SIMULATED, Kind, Source, kind_of, scrubbed
from cagewatch.config.arenas import MAX_ARENAS, ArenaConfig
from cagewatch.config.cameras import CameraConfig
from cagewatch.config.daemon import DaemonConfig
from cagewatch.config.fields import Name, Section
from cagewatch.config.lights import LightsConfig, WelfareConfig
from cagewatch.config.outputs import MAX_OUTPUTS, MAX_TRIGGERS, OutputConfig, TriggerConfig
from cagewatch.config.wiring import awaited_in, check_wiring, is_watched, wiring_of
from cagewatch.errors import InputError
from cagewatch.learning.settings import BehaviorSettings
from cagewatch.method import USUAL, Method

MAX_CAMERAS = 64


class Config(Section):
    daemon: DaemonConfig = Field(default={}, validate_default=True)
    cameras: dict[Name, CameraConfig] = Field(default_factory=dict, max_length=MAX_CAMERAS)
    arenas: dict[Name, ArenaConfig] = Field(default_factory=dict)
    lights: LightsConfig = LightsConfig()
    welfare: WelfareConfig = WelfareConfig()
    outputs: dict[Name, OutputConfig] = Field(default_factory=dict, max_length=MAX_OUTPUTS)
    triggers: dict[Name, TriggerConfig] = Field(default_factory=dict, max_length=MAX_TRIGGERS)

    @model_validator(mode="after")
    def _arenas_are_placed(self) -> Self:
        for name, arena in self.arenas.items():
            if arena.camera not in self.cameras and (arena.camera or len(self.cameras) > 1):
                raise ValueError(f"arenas.{name}.camera: name one of {', '.join(self.cameras)}")
        names: Counter[str] = Counter()
        for camera in self.cameras or [UNNAMED]:
            arenas = self.arenas_of(camera)
            if len(arenas) > MAX_ARENAS:
                raise ValueError(f"cameras.{camera}: it has {len(arenas)} arenas; the limit is {MAX_ARENAS}")
            try:
                require_one_species(arenas, self.method_of(camera) == USUAL)
            except InputError as error:
                raise ValueError(f"cameras.{camera}: {str(error).rstrip('.')}") from None
            names.update(arena.name for arena in arenas)
        if twice := [name for name, count in names.items() if count > 1]:
            raise ValueError(
                f"arenas: two are called {twice[0]}, one of them after its camera or grid; rename one"
            )
        check_wiring(self)
        return self

    def with_animals(self, animals: int | None, species: Species | None = None) -> "Config":
        """The same config with so many animals, and such, in every arena; None changes nothing."""
        from cagewatch.config.loading import parse_config  # It needs this module.

        if animals is None and species is None:
            return self
        sections = {
            name: part for camera in self.cameras or [UNNAMED] for name, part in self._sections(camera)
        }
        changed = {}
        for name, part in sections.items():
            count, kind = part.animals if animals is None else animals, species or part.species
            Arena(animals=count, species=kind)  # Refuses an impossible count.
            changed[name] = part.model_dump() | {"animals": count, "species": kind}
        return parse_config(self.model_dump() | {"arenas": changed}, origin="command line")

    def without_passwords(self) -> "Config":
        """Fit to be stored or shown."""
        cameras = {
            name: camera.model_copy(update={"source": scrubbed(camera.source)})
            for name, camera in self.cameras.items()
        }
        outputs = {name: output.without_passwords() for name, output in self.outputs.items()}
        return self.model_copy(update={"cameras": cameras, "outputs": outputs})

    def only(self, camera: str) -> "Config":
        """The part that concerns one camera."""
        arenas = {name: part.model_copy(update={"camera": camera}) for name, part in self._sections(camera)}
        return self.model_copy(
            update={"cameras": {camera: self.cameras[camera]}, "arenas": arenas, **wiring_of(self, camera)}
        )

    def camera_of(self, asked: str | None, origin: object) -> str:
        """The camera whose arenas a recording shows."""
        cameras = list(self.cameras) or [UNNAMED]
        if asked not in cameras and (asked or len(cameras) > 1):
            raise InputError(f"{origin}: say with --camera whose arenas to use: {', '.join(cameras)}.")
        return asked or cameras[0]

    def fps_of(self, camera: str) -> float | None:
        """The rate of a recording that the camera stands for. A real camera's is a request, not a fact."""
        section = self.cameras.get(camera)
        return section.fps if section and kind_of(section.source) is not Kind.V4L2 else None

    def source_of(self, camera: str) -> Source:
        """Raises InputError if a password is not to be had."""
        return replace(self.cameras[camera].build(), centred=self.arenas_of(camera)[0].worms)

    def method_of(self, camera: str) -> Method:
        return self.cameras[camera].method() if camera in self.cameras else USUAL

    def sections_of(self, camera: str | None = None) -> dict[str, tuple[Arena, ArenaConfig]]:
        """By arena, for one camera or all."""
        cameras = [camera] if camera else self.cameras or [UNNAMED]
        return {arena.name: (arena, part) for each in cameras for arena, part in self._built(each)}

    def arenas_of(self, camera: str) -> list[Arena]:
        return [arena for arena, _ in self._built(camera)]

    def arenas_in_view(self, camera: str) -> list[Arena]:
        """Those that have to fit its picture. A camera that moves may come to its arenas later."""
        return [] if self.method_of(camera).moving else self.arenas_of(camera)

    def arena_names(self, camera: str) -> list[str]:
        return [arena.name for arena in self.arenas_of(camera)]

    def behavior_of(self, camera: str) -> dict[str, BehaviorSettings]:
        return {arena.name: self._behavior(arena, part) for arena, part in self._built(camera)}

    def model_mistakes(self) -> list[str]:
        """Reads the arenas' models, and says why any cannot run there."""
        mistakes = []
        for camera in self.cameras or [UNNAMED]:
            for name, part in self._sections(camera):
                for arena in part.build(name, None):
                    try:
                        self._behavior(arena, part).load_models(arena.listed)
                    except InputError as error:
                        mistakes.append(f"arenas.{name}.model: {error}")
        return [*dict.fromkeys(mistakes)]

    def video_folder(self, camera: str) -> Path:
        return self.daemon.data_dir / "video" / camera

    def recording_of(self, camera: str) -> RecordSettings | None:
        if not (record := self.cameras[camera].record):
            return None
        folder = self.video_folder(camera)
        return RecordSettings(
            folder, record.mode, record.segment_s, record.before_s, record.after_s, self.daemon.min_free_gb
        )

    def _behavior(self, arena: Arena, part: ArenaConfig) -> BehaviorSettings:
        return part.behavior(arena, is_watched(self, arena.name), awaited_in(self, arena.name))

    def _sections(self, camera: str) -> list[tuple[str, ArenaConfig]]:
        sections = [(name, arena) for name, arena in self.arenas.items() if arena.camera in (camera, None)]
        if camera not in self.cameras:
            return sections or [(camera, ArenaConfig())]
        worms = self.cameras[camera].source.startswith(tuple(SIMULATED + plate for plate in PLATES))
        return sections or [(camera, ArenaConfig(camera=camera, species="worm" if worms else "rodent"))]

    def _built(self, camera: str) -> Iterator[tuple[Arena, ArenaConfig]]:
        lens = self.cameras[camera].lens if camera in self.cameras else None
        for name, section in self._sections(camera):
            for arena in section.build(name, lens.build() if lens else None):
                yield arena, section
