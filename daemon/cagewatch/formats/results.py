"""The files of one `track` command, which are published together or not at all."""

import json
from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack, closing
from pathlib import Path
from typing import NamedTuple, Protocol

from cagewatch.arena import Arena
from cagewatch.errors import InputError
from cagewatch.formats.atomic import Draft
from cagewatch.formats.drawing import TrackDrawing
from cagewatch.formats.overlay import OverlayVideo
from cagewatch.formats.records import event_record, probabilities_record
from cagewatch.formats.tracks import FORMATS, writing_tracks
from cagewatch.values import Array, Frame, Observation


class Targets(NamedTuple):
    tracks: Path | None
    events: Path | None
    overlay: Path | None

    def drafts(self, stack: ExitStack, lock: Path | None = None) -> list[Draft | None]:
        """Raises InputError if one cannot be written."""
        if self.events and self.events.suffix.lower() not in (".jsonl", ".json"):
            raise InputError(f"{self.events}: unknown format. End the name in .jsonl.")
        drafts = [stack.enter_context(Draft(target, lock)) if target else None for target in self]
        if self.tracks:
            ending_of(self.tracks)
        return drafts


class TracksWriter(Protocol):
    def add(self, video: str, frame: int, observation: Observation) -> None: ...


class Results:
    """`stack` deletes whatever has not been published when it closes."""

    def __init__(self, targets: Targets, arenas: Sequence[Arena], several: bool, stack: ExitStack) -> None:
        self._drafts = targets.drafts(stack)
        tracks, events, overlay = self._drafts
        self._writers = writers = stack.enter_context(ExitStack())
        self._overlay = writers.enter_context(closing(OverlayVideo(overlay))) if overlay else None
        self._table = writers.enter_context(_writing(tracks, arenas, several))
        self._events = writers.enter_context(events.path.open("w", encoding="utf-8")) if events else None
        self._drawing, self._several = TrackDrawing(arenas), several
        self.drawing = overlay is not None

    def add(self, video: str, index: int, observations: Sequence[Observation]) -> None:
        for observation in observations:
            self._table.add(video if self._several else "", index, observation)
        self.add_events(video, index, observations)

    def draw(
        self, index: int, frame: Frame, observations: Sequence[Observation], to_frame: Array | None
    ) -> None:
        if self._overlay:
            self._overlay.add(self._drawing.draw(index, frame, observations, to_frame), frame.time_s)

    def add_events(self, video: str, index: int, observations: Sequence[Observation]) -> None:
        if self._events:
            for observation in observations:
                records = [event_record(event, observation.arena, index) for event in observation.events]
                if observation.judgements:
                    records.append({"kind": "probabilities", **probabilities_record(observation, index)})
                for record in records:
                    print(json.dumps({"video": video, **record}, ensure_ascii=False), file=self._events)

    def publish(self, *, partial: bool) -> list[Path]:
        self._writers.close()
        return [draft.publish(partial=partial) for draft in self._drafts if draft]


def ending_of(tracks: Path) -> str:
    """That of the file which a link leads to."""
    for ending in (*FORMATS, ".wcon"):
        if tracks.resolve().name.lower().endswith(ending):
            return ending
    raise InputError(f"{tracks}: unknown format. End the name in .csv, .csv.gz, .parquet or .wcon.")


def _writing(
    draft: Draft | None, arenas: Sequence[Arena], several: bool
) -> AbstractContextManager[TracksWriter]:
    calibrated = [arena.calibration is not None for arena in arenas]
    if draft and ending_of(draft.target) == ".wcon":
        from cagewatch.formats.wcon_writer import writing_wcon

        return writing_wcon(draft.path, with_cm=all(calibrated))
    worms = any(arena.worms for arena in arenas)
    return writing_tracks(draft, with_cm=any(calibrated), with_video=several, with_midlines=worms)
