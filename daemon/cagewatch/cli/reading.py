"""The options with which commands choose tracks, and the reading that follows them."""

import math
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple, cast

import typer

from cagewatch.errors import InputError

if TYPE_CHECKING:
    from cagewatch.arena import Arena
    from cagewatch.behavior.settings import MeasureSettings
    from cagewatch.behavior.tracks import Layout, Tracks
    from cagewatch.behavior.worms.rows import WormRows
    from cagewatch.config import ArenaConfig, Config

SAME_CM = 0.05  # What rounding may leave between two calibrations that are the same.
SAME_WORM_CM = 0.0002
TIME_HELP = "A time such as 2026-03-01T18:00 (local) or 2026-03-01T17:00Z, or seconds."

ConfigOption = Annotated[
    Path | None, typer.Option("--config", help="A TOML file with zones, rules and scale.")
]
CameraOption = Annotated[
    str | None, typer.Option("--camera", help="Whose arenas to use, if there are several.")
]
TracksFps = Annotated[float | None, typer.Option("--fps", help="Frames a second, for tracks without times.")]
PxPerCm = Annotated[float | None, typer.Option("--px-per-cm", help="The scale; it overrides any other.")]
Start = Annotated[
    str | None, typer.Option("--start", metavar="TIME", help="The date and time at which time_s was 0.")
]
Arenas = Annotated[list[str] | None, typer.Option("--arena", help="Only this arena; may be repeated.")]
From = Annotated[str | None, typer.Option("--from", metavar="TIME", help=TIME_HELP)]
To = Annotated[str | None, typer.Option("--to", metavar="TIME", help="Up to, and without, this time.")]


class Moment(NamedTuple):
    seconds: float
    dated: bool


class Span(NamedTuple):
    first: Moment | None
    last: Moment | None
    seconds: tuple[float, float]
    """Infinite at an end that is not given."""


def _moment(option: str, text: str | None) -> Moment | None:
    if text is None:
        return None
    try:
        if text.replace(".", "", 1).isdecimal():
            return Moment(float(text), dated=False)
        when = datetime.fromisoformat(text)
        if when.timestamp() != when.replace(fold=1).timestamp():
            raise InputError(f"{option} {text}: the clocks changed then. Add the offset, such as +01:00.")
        return Moment(when.timestamp(), dated=True)
    except (ValueError, OverflowError):
        raise InputError(f"{option} {text}: not understood. {TIME_HELP}") from None


@dataclass(frozen=True)
class Reading:
    """Reads tracks as the options say, and finds the settings for each arena."""

    config_path: Path | None = None
    camera: str | None = None
    fps: float | None = None
    px_per_cm: float | None = None
    start: str | None = None
    arenas: list[str] | None = None
    first: str | None = None
    last: str | None = None
    _loaded: "dict[Path, list[Config]]" = field(default_factory=dict, init=False)
    _sections: "dict[Path, dict[str, tuple[Arena, ArenaConfig]]]" = field(default_factory=dict, init=False)
    _names: dict[Path, set[str]] = field(default_factory=dict, init=False)
    """The arenas met so far in each source."""

    def __post_init__(self) -> None:
        for option, number in (("--fps", self.fps), ("--px-per-cm", self.px_per_cm)):
            if number is not None and not 0 < number < math.inf:
                raise InputError(f"{option} {number:g}: give a positive number.")
        if self.camera and not self.config_path:
            raise InputError("--camera picks a camera of a config. Give --config too.")

    def span(self, path: Path) -> Span:
        """A data directory's seconds count from 1970, so only there can they be set against a date."""
        first, last = _moment("--from", self.first), _moment("--to", self.last)
        if first and last and first.dated != last.dated and not path.is_dir():
            raise InputError(f"{path}: give --from and --to both as dates or both in seconds.")
        if first and last and first.seconds >= last.seconds:
            raise InputError(
                f"--from {self.first} is not before --to {self.last}. Swap them, or write both the same way."
            )
        return Span(first, last, (first.seconds if first else -math.inf, last.seconds if last else math.inf))

    def tracks(self, path: Path) -> "Iterator[Tracks]":
        """Stretches of at least one frame. A source without any is an error."""
        from cagewatch.store.sources import open_tracks

        return cast("Iterator[Tracks]", self._read(path, open_tracks))

    def animals(self, path: Path) -> "Iterator[Tracks | WormRows]":
        """The same, but worms come with their midlines."""
        from cagewatch.store.sources import open_animals

        return self._read(path, open_animals)

    def rodents(self, path: Path) -> "Iterator[Tracks]":
        """For what would be wrong of a worm."""
        from cagewatch.behavior.tracks import Tracks

        found, plates = False, set()
        for each in self.animals(path):
            if isinstance(each, Tracks):
                found = True
                yield each
            elif not found:  # Rodents come first.
                raise InputError(
                    f"{path}: it holds worms, and this command's measures are those of rodents. "
                    "Use `cagewatch measure`, with --bin for a time course."
                )
            elif each.layout.arena not in plates:
                plates.add(each.layout.arena)
                print(f"{path}: the worms of {each.layout.arena} are left out.", file=sys.stderr)

    def _read(
        self, path: Path, opener: "Callable[..., Iterator[Tracks | WormRows]]"
    ) -> "Iterator[Tracks | WormRows]":
        from cagewatch.store.selecting import Selection

        start, (first, last, span) = _moment("--start", self.start), self.span(path)
        if start and not start.dated:
            raise InputError(f"--start {self.start}: give a date and time, such as 2026-03-01T18:00.")
        by_date = path.is_dir() or any(each.dated for each in (first, last) if each)
        selection, found = Selection(self.arenas or (), *(span if path.is_dir() else ())), False
        for tracks in opener(path, fps=self.fps, px_per_cm=self.px_per_cm, selection=selection):
            if start:
                tracks = replace(tracks, utc_s=start.seconds + tracks.time_s)
            if (first or last) and len(tracks):
                clock = tracks.utc_s if by_date else tracks.time_s
                if math.isnan(clock[0]):
                    raise InputError(f"{path}: it has no dates. Give --start, or --from and --to in seconds.")
                tracks = tracks[(span[0] <= clock) & (clock < span[1])]
            if len(tracks):
                found = True
                yield self._calibrated(path, tracks)
        if not found:
            remedy = "Choose a wider span; in a data directory, seconds count from 1970."
            raise InputError(
                f"{path}: it has no positions" + (f" in that time. {remedy}" if first or last else ".")
            )

    def config(self, path: Path) -> "Config":
        """For a data directory without --config, the settings that it last ran with."""
        return self._configs(path)[0]

    def settings(self, path: Path, layout: "Layout") -> "MeasureSettings":
        from cagewatch.behavior.settings import MeasureSettings
        from cagewatch.calibration import Calibration, Scale

        if (found := self._section(path, layout.arena)) is None:
            return MeasureSettings()
        arena, section = found
        if per_cm := 1.0 if layout.unit == "cm" else self.px_per_cm:
            arena = replace(arena, calibration=Calibration(Scale(per_cm)))
        try:
            return section.measures_in(arena)
        except ValueError as error:
            raise InputError(f"{self.config_path or path}: {error}.") from None

    def _configs(self, path: Path) -> "list[Config]":
        """The newest first."""
        from cagewatch.config import Config, load_config, parse_config
        from cagewatch.store.reading import stored_settings

        key = self.config_path or path
        if key not in self._loaded:
            if self.config_path:
                self._loaded[key] = [load_config(key)]
            else:
                tables = stored_settings(path, ("cameras", "arenas", "lights")) if path.is_dir() else []
                self._loaded[key] = [parse_config(table, str(path)) for table in tables] or [Config()]
        return self._loaded[key]

    def _sections_of(self, path: Path) -> "dict[str, tuple[Arena, ArenaConfig]]":
        """By arena, each as it was last. They are built once, as every stretch of every arena asks."""
        key = self.config_path or path
        if key not in self._sections:
            camera = self.config(path).camera_of(self.camera, self.config_path) if self.camera else None
            built = (each.sections_of(camera) for each in reversed(self._configs(path)))
            self._sections[key] = {name: section for each in built for name, section in each.items()}
        return self._sections[key]

    def _section(self, path: Path, name: str) -> "tuple[Arena, ArenaConfig] | None":
        """That of the same name. A config of one arena also serves tracks of one arena, whatever its name."""
        sections, names = self._sections_of(path), self._names.setdefault(path, set())
        names.add(name)
        if not self.config_path:
            return sections.get(name)
        if len(sections) == len(names) == 1:
            return next(iter(sections.values()))
        if self.config(path).arenas and (unknown := sorted(names - sections.keys())):
            raise InputError(
                f"{path}: its arena {unknown[0]} is none of those in {self.config_path}: "
                f"{', '.join(sections)}. Give it a section of that name, or choose with --arena or --camera."
            )
        return sections.get(name)

    def _calibrated(self, path: Path, tracks: "Tracks | WormRows") -> "Tracks | WormRows":
        import numpy as np

        from cagewatch.behavior.tracks import Tracks
        from cagewatch.calibration import on_floor

        if self.px_per_cm or not self.config_path or tracks.layout.unit == "cm":
            return tracks
        found = self._section(path, tracks.layout.arena)
        if not found or not (calibration := found[0].calibration):
            return tracks
        if calibration.lens:
            if (np.isfinite(tracks.centre) & np.isnan(tracks.centre_cm)).any():
                raise InputError(
                    f"{path}: a lens is corrected while tracking. Track with this config, or drop its lens."
                )
            return tracks
        centre_cm = on_floor(tracks.centre, calibration.flat())
        # Where the tracks were made with this calibration, their own numbers are those of the live result.
        if not isinstance(tracks, Tracks):
            kept = (abs(centre_cm - tracks.centre_cm) < SAME_WORM_CM)[tracks.known].all()
            return tracks if kept else tracks.calibrated(lambda places: on_floor(places, calibration.flat()))
        same = abs(centre_cm - tracks.centre_cm) < SAME_CM
        return replace(tracks, centre_cm=np.where(same, tracks.centre_cm, centre_cm))
