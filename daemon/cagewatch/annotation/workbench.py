"""One open video: its frames, its working file, and the reading and tracking that go on behind the page."""

import json
import threading
from array import array
from bisect import bisect_left
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

import av
import cv2
import numpy as np
from pydantic import BaseModel, StringConstraints, TypeAdapter

from cagewatch.annotation.edits import Edit
from cagewatch.annotation.overview import Overview
from cagewatch.annotation.positions import corrected
from cagewatch.annotation.proposals import Proposal
from cagewatch.annotation.starts import track_into
from cagewatch.annotation.tables import TablePaths, write_tables
from cagewatch.annotation.workfile import WorkFile
from cagewatch.behavior.tracks import STATES
from cagewatch.capture.recording import Recording
from cagewatch.capture.seeking import Index, Seeker
from cagewatch.errors import InputError
from cagewatch.formats.jpeg import base64_jpeg
from cagewatch.store.labelling import MAX_BEHAVIORS

MOST_PICTURES, MOST_PLACES = 32, 1024  # Frames in one answer.
POLL_S = 0.05  # For a frame that has yet to be read.
ROUNDING_S = 0.001  # Of the times of proposals.
DECODER = f"{av.ffmpeg_version_info} {cv2.__version__}"  # Another may give other checksums.
EDITS = TypeAdapter(list[Edit])


class Behavior(BaseModel):
    name: Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^\w[^+\p{C}]*$", max_length=60)]
    key: Annotated[str, StringConstraints(pattern=r"^[a-z0-9]?$")]


class Workbench:
    """Its public methods answer the page, in plain values."""

    def __init__(self, work: WorkFile, recording: Recording, proposals: Sequence[Proposal]) -> None:
        self.work, self._recording, self._proposals = work, recording, proposals
        self._index, self._closing, self._fault = Index(), threading.Event(), ""
        self._overview, self._serial, self._overview_lock = Overview(), 0, threading.Lock()
        self._stamp = json.dumps([DECODER, max(file.stat().st_mtime_ns for file in recording.files())])
        self._read = work.fact("index_of") == self._stamp
        if self._read:
            for name, column in vars(self._index).items():
                column.frombytes(work.fact(f"index_{name}"))
        self._seeker = Seeker(recording, self._index)
        jobs = [] if self._read else [self._build_index]
        if self._is_tracking():
            jobs.append(lambda: track_into(work, recording, self._closing.is_set))
        self._threads = [threading.Thread(target=self._run, args=[job], daemon=True) for job in jobs]
        for thread in self._threads:
            thread.start()

    def close(self) -> None:
        self._closing.set()
        for thread in self._threads:
            thread.join()

    def state(self) -> dict[str, Any]:
        work, read, frames = self.work, self._read, len(self._index)
        latest, tracking = work.latest(), self._is_tracking()
        return {
            "width": self._seeker.width,
            "height": self._seeker.height,
            "animals": work.about.animals,
            "blank": work.about.start == "blank",
            "read": read,
            "frames": frames,
            "expected": frames if read else max(frames, self._recording.expected_frames),
            "tracking": tracking,
            "tracked": work.tracked_frames(),
            "fault": self._fault or self._misfit(),
            "damage": work.fact("damage") or "",
            "resume": (latest.first if latest.kind == "swap" else latest.stop) if latest else 0,
            "behaviors": self._behaviors(),
            **self._overviewed(),
            "proposals": [
                {"first": self._frame_at(each.start_s), "stop": self._frame_at(each.stop_s)}
                | {"start_s": each.start_s, "guess": each.guess}
                for each in self._proposals
            ],
        }

    def pictures(self, first: int, count: int) -> list[dict[str, Any]]:
        """Those that have been read so far."""
        return [
            {"time_s": self._index.times_s[frame], "jpeg": base64_jpeg(self._seeker.picture(frame))}
            for frame in range(first, min(first + min(count, MOST_PICTURES), len(self._index)))
        ]

    def places(self, first: int, count: int) -> list[list[list[Any]]]:
        """By frame and animal: x and y or None, the state, and whether a person said so."""
        columns = corrected(self.work, (first, first + min(count, MOST_PLACES)))
        x, y = (np.where(np.isfinite(columns[name]), columns[name], None) for name in ("x_px", "y_px"))  # type: ignore[call-overload]
        cells = (
            x,
            y,
            np.array([*map(str, STATES)], object)[columns["state"]],
            columns["by_person"].astype(object),
        )
        return np.stack(cells, axis=2).tolist()  # type: ignore[no-any-return]

    def edit(self, edits: object) -> None:
        checked, known = EDITS.validate_python(edits), {each["name"] for each in self._behaviors()}
        for edit in checked:
            if max(edit.animal or 0, edit.other or 0) >= len(self.work.about.animals):
                raise InputError("There is no such animal. Reload the page.")
            if edit.kind in ("label", "unlabel") and edit.behavior not in known:
                raise InputError(f"There is no behavior {edit.behavior[:60]!r}. Reload the page.")
            last = edit.first if edit.kind == "swap" else edit.stop - 1
            while last >= len(self._index) and not (self._read or self._fault or self._closing.wait(POLL_S)):
                pass  # The page has outlived a server that had read further.
            if last >= len(self._index):
                raise InputError(f"The video has no frame {last}. Reload the page.")
        self.work.add(checked)

    def undo(self, again: bool) -> dict[str, Any] | None:
        with self._overview_lock:
            edit = self.work.redo() if again else self.work.undo()
            self._overview, self._serial = Overview(), 0
        return edit.model_dump(include={"kind", "first"}) if edit else None

    def name_behavior(self, behavior: object) -> None:
        """Adds it or, if the name is known, changes its key."""
        new, known = Behavior.model_validate(behavior), {each["name"]: each for each in self._behaviors()}
        for name, each in known.items():
            if name != new.name and name.casefold() == new.name.casefold():
                raise InputError(f"There is {name!r} already. Spell it alike, or apart.")
            if name != new.name and new.key and each["key"] == new.key:
                raise InputError(f"The key {new.key} is that of {name!r}. Choose another.")
        if len(known := known | {new.name: new.model_dump()}) > MAX_BEHAVIORS:
            raise InputError(f"A video may have {MAX_BEHAVIORS} behaviors.")
        self.work.note(behaviors=json.dumps([*known.values()]))

    def write(self, targets: TablePaths, animal: str) -> None:
        if fault := self._fault or self._misfit():
            raise InputError(fault)
        if not self._read or self._is_tracking():
            raise InputError("The video is still being read or tracked. Your work is saved: write it then.")
        write_tables(self.work, np.array(self._index.times_s), targets, animal)
        self.work.note(written=json.dumps(sorted({*map(str, (*written_by(self.work), targets.tracks))})))

    def _overviewed(self) -> dict[str, Any]:
        """The page asks twice a second, so only the edits since then are read."""
        with self._overview_lock:
            overview = self._overview
            for serial, edit in self.work.edits(self._serial):
                overview.add(edit)
                self._serial = serial
            return {
                "bouts": [bout._asdict() for bout in overview.bouts()],
                "labelled": overview.labelled(),
                "corrected": overview.corrected(),
                "swaps": [*overview.swaps],
            }

    def _behaviors(self) -> list[dict[str, str]]:
        return list(json.loads(self.work.fact("behaviors") or "[]"))

    def _is_tracking(self) -> bool:
        return self.work.about.start == "tracker" and not self.work.fact("tracked")

    def _misfit(self) -> str:
        if self._read and (tracked := self.work.tracked_frames()) > len(self._index):
            return (
                f"{self.work.about.tracks}: it has {tracked} frames, and the video {len(self._index)}. "
                "Start again from the tracks of this video."
            )
        return ""

    def _frame_at(self, time_s: float) -> int:
        return bisect_left(self._index.times_s, time_s - ROUNDING_S)

    def _build_index(self) -> None:
        self._index.build(self._recording, self._closing.is_set)
        if not self._closing.is_set():
            columns: dict[str, array[Any]] = vars(self._index)
            kept = {f"index_{name}": column.tobytes() for name, column in columns.items()}
            self.work.note(index_of=self._stamp, damage=self._recording.damage, **kept)
            self._read = True

    def _run(self, job: Callable[[], None]) -> None:
        try:
            job()
        except (InputError, OSError) as error:
            self._fault = str(error)


def written_by(work: WorkFile) -> list[Path]:
    """The tracks files that have been written from it."""
    return [*map(Path, json.loads(work.fact("written") or "[]"))]
