"""Answers the annotation pages: lists the videos, begins the work on one, and keeps a few open."""

import hashlib
import os
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from cagewatch.annotation.folder import VideoFolder
from cagewatch.annotation.proposals import Proposal, proposed_for
from cagewatch.annotation.starts import layout_of, rows_of
from cagewatch.annotation.tables import TablePaths
from cagewatch.annotation.workbench import Workbench, written_by
from cagewatch.annotation.workfile import About, WorkFile
from cagewatch.arena import UNNAMED, Arena
from cagewatch.capture.recording import Recording
from cagewatch.errors import InputError
from cagewatch.formats.atomic import refuse_clashes
from cagewatch.formats.file_names import legible

MOST_FILES = 5000  # Of videos and of tables that are listed.
MOST_OPEN = 4  # Each holds a decoder, and may be tracking.
FINGERPRINT_BYTES = 1 << 20


@dataclass(frozen=True)
class Start:
    """How new work begins. What is None was not asked for."""

    kind: Literal["tracker", "file", "blank"] | None = None
    tracks: Path | None = None
    animals: int | None = None
    fps: float | None = None

    def fits(self, about: About) -> bool:
        had = about.start, about.tracks and Path(about.tracks), len(about.animals), about.fps
        return all(asked in (None, own) for asked, own in zip(vars(self).values(), had, strict=True))


class _Beginning(BaseModel):
    kind: Literal["tracker", "file", "blank"]
    tracks: str = ""
    animals: int | None = None
    fps: float | None = None


class _Writing(BaseModel):
    name: str
    format: str
    animal: str
    replace: bool = False


class Library:
    """A `name` is that of a video in its `VideoFolder`."""

    def __init__(
        self,
        given: Path,
        out: Path | None = None,
        usual: Start = Start(),
        arena: str | None = None,
        proposals: Sequence[Proposal] = (),
    ) -> None:
        self._folder, self._usual, self._arena = VideoFolder(given, out, arena), usual, arena
        self._proposals, self._benches, self._lock = proposals, dict[Path, Workbench](), threading.RLock()

    def sole_video(self) -> str | None:
        return self._folder.sole_video()

    def listing(self) -> dict[str, Any]:
        videos, tables = [*islice(self._folder.videos(), MOST_FILES + 1)], self._folder.tables()
        return {
            "folder": legible(self._folder.path.name),
            "more": len(videos) > MOST_FILES,
            "animals": self._usual.animals or 1,
            "fps": self._usual.fps,
            "blank": self._usual.kind == "blank",
            "videos": [
                self._folder.entry(video)
                | {"images": video.is_dir(), "begun": os.path.lexists(self._folder.work_path(video))}
                | {"proposals": len(proposed_for(video, (), self._proposals))}
                for video in videos[:MOST_FILES]
            ],
            "tables": [self._folder.entry(table) for table in islice(tables, MOST_FILES)],
        }

    def begin(self, name: str, start: Start) -> None:
        """Opens the work that there is. Only one without any edit is given up for another start."""
        video = self._folder.video(name)
        with self._lock:
            if (path := self._folder.writable(self._folder.work_path(video))).exists():
                work = WorkFile(path)
                # A tracks file may have been made anew, so it is read again while that loses nothing.
                if start.fits(work.about) and (work.latest() or not start.tracks):
                    self._bench(name)
                    return
                if work.latest():
                    raise InputError(
                        f"{path}: this work began with other animals, tracks or rate. Leave out those "
                        "options to go on with it, or give another --out to start anew."
                    )
            recording, arena = self._folder.recording(video, start.fps), self._arena or UNNAMED
            animals = tuple(
                map(str, range(Arena(arena, 1 if start.animals is None else start.animals).listed))
            )
            if start.tracks:
                arena, animals = layout_of(start.tracks, self._arena)
                if start.animals not in (None, len(animals)):
                    raise InputError(f"{start.tracks}: it has {len(animals)} animals. Leave out --animals.")
            about = About(
                video=legible(video.name),
                fingerprint=_fingerprint(recording),
                fps=start.fps,
                arena=arena,
                animals=animals,
                start=start.kind or "tracker",
                tracks=legible(start.tracks or ""),
            )
            next(iter(recording))  # What cannot be shown leaves no file behind.
            behaviors = next((each.work.fact("behaviors") for each in reversed(self._benches.values())), None)
            if old := self._benches.pop(video, None):
                old.close()
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                WorkFile.create(
                    path, about, rows_of(start.tracks, self._arena, animals) if start.tracks else ()
                )
            except InputError as error:
                raise InputError(f"{error} --out names a folder for the work.") from None
            WorkFile(path).note(behaviors=behaviors)  # The next video of a study has the same ones.
            self._bench(name)

    def read(self, what: str, name: str, first: int, count: int) -> object:
        if what == "videos":
            return self.listing()
        bench = self._bench(name)
        match what:
            case "state":
                video = self._folder.video(name)
                return bench.state() | {
                    "title": self._folder.entry(video)["title"],
                    "stem": legible(video.stem),
                }
            case "pictures":
                return bench.pictures(first, count)
            case "places":
                return bench.places(first, count)
        raise InputError(f"There is no {what} to read.")

    def change(self, what: str, name: str, body: object) -> object:
        try:
            match what:
                case "begin":
                    asked = _Beginning.model_validate(body)
                    tracks = self._folder.table(asked.tracks) if asked.kind == "file" else None
                    self.begin(name, Start(asked.kind, tracks, asked.animals, asked.fps))
                case "edits":
                    self._bench(name).edit(body)
                case "undo" | "redo":
                    return self._bench(name).undo(again=what == "redo")
                case "behavior":
                    with self._lock:
                        self._bench(name).name_behavior(body)
                case "write":
                    return self._write(name, _Writing.model_validate(body))
                case _:
                    raise InputError(f"There is no {what} to change.")
        except ValidationError as error:
            mistake = error.errors()[0]
            if mistake["loc"] == ("name",) and what == "behavior":
                raise InputError("A name starts with a letter or digit, has no +, and is short.") from None
            raise InputError(f"{'.'.join(map(str, mistake['loc']))}: {mistake['msg']}.") from None
        return None

    def proposed(self, name: str) -> list[Proposal]:
        return self._proposed(self._folder.video(name), self._bench(name).work)

    def close(self) -> None:
        with self._lock:
            while self._benches:
                self._benches.popitem()[1].close()

    def _write(self, name: str, asked: _Writing) -> dict[str, list[str]]:
        bench = self._bench(name)
        targets = TablePaths.named(
            self._folder.work_path(self._folder.video(name)).parent, asked.name, asked.format
        )
        start = bench.work.about.tracks
        refuse_clashes(
            map(self._folder.writable, targets), [self._folder.video(name), Path(start) if start else None]
        )
        if not asked.animal.strip():
            raise InputError("Name the animal or the group, so that `train` can keep animals apart.")
        if (existing := [path.name for path in targets if path.exists()]) and not asked.replace:
            return {"existing": existing, "written": []}
        bench.write(targets, asked.animal.strip())
        return {"existing": [], "written": [legible(path) for path in targets if path.exists()]}

    def _bench(self, name: str) -> Workbench:
        video = self._folder.video(name)
        with self._lock:
            if (bench := self._benches.pop(video, None)) is None:
                if not (path := self._folder.writable(self._folder.work_path(video))).exists():
                    raise InputError(f"{video.name}: no work on it has begun. Choose it from the list.")
                work = WorkFile(path)
                recording = self._folder.recording(video, work.about.fps)
                if _fingerprint(recording) != work.about.fingerprint:
                    raise InputError(f"{path}: it is about another video of this name. Move it away.")
                bench = Workbench(work, recording, self._proposed(video, work))
                if len(self._benches) >= MOST_OPEN:
                    self._benches.pop(next(iter(self._benches))).close()
            self._benches[video] = bench
            return bench

    def _proposed(self, video: Path, work: WorkFile) -> list[Proposal]:
        in_arena = [each for each in self._proposals if self._arena in (None, each.arena)]
        return proposed_for(video, {Path(work.about.tracks), *written_by(work)}, in_arena)


def _fingerprint(recording: Recording) -> str:
    """It outlasts a copy or a move, and costs little however long the video is."""
    files = recording.files()
    with files[0].open("rb") as first:
        sizes = f"{len(files)} {files[0].stat().st_size} {files[-1].stat().st_size}"
        return hashlib.sha256(sizes.encode() + first.read(FINGERPRINT_BYTES)).hexdigest()
