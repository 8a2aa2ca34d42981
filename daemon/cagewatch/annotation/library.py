"""The videos that may be annotated, and where their work goes. No path gets past it to another folder."""

import hashlib
import os
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote, unquote

from pydantic import BaseModel, ValidationError

from cagewatch.annotation.desk import Desk, written_by
from cagewatch.annotation.proposals import Proposal, proposed_for
from cagewatch.annotation.starts import layout_of, rows_of
from cagewatch.annotation.tables import Targets
from cagewatch.annotation.workfile import SUFFIX, About, WorkFile
from cagewatch.arena import UNNAMED, Arena
from cagewatch.capture.image_folder import is_image
from cagewatch.capture.opening import open_video
from cagewatch.capture.recording import Recording
from cagewatch.capture.source import VIDEO_SUFFIXES
from cagewatch.errors import InputError
from cagewatch.formats.atomic import refuse_clashes

MOST_FILES = 5000  # Of videos and of tables that are listed.
MOST_OPEN = 4
TABLES = (".csv", ".csv.gz", ".tsv", ".parquet", ".h5", ".slp")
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
    """A video is named by its path within the folder, quoted as in a URL, so that any bytes can be said."""

    def __init__(
        self,
        given: Path,
        out: Path | None = None,
        usual: Start = Start(),
        arena: str | None = None,
        proposals: Sequence[Proposal] = (),
    ) -> None:
        if not given.exists():
            raise InputError(f"{given}: there is no such file or folder. Check the path.")
        self._only = None if given.is_dir() else given.parent.resolve() / given.name
        self._folder = self._only.parent if self._only else given.resolve()
        self._out, self._usual, self._arena = (out or self._folder).resolve(), usual, arena
        self._proposals, self._desks, self._lock = proposals, dict[Path, Desk](), threading.RLock()

    def sole_video(self) -> str | None:
        """Its name, if what was given is a video or a folder of images, and so leaves nothing to choose."""
        videos = [*islice(self._videos(), 2)]
        if not videos:
            raise InputError(f"{self._folder}: it holds no videos or images. Give a video file itself.")
        return self._name(videos[0]) if videos == [self._only or self._folder] else None

    def listing(self) -> dict[str, Any]:
        videos, tables = [*islice(self._videos(), MOST_FILES + 1)], self._files(TABLES)
        return {
            "folder": _shown(self._folder.name),
            "more": len(videos) > MOST_FILES,
            "animals": self._usual.animals or 1,
            "fps": self._usual.fps,
            "blank": self._usual.kind == "blank",
            "videos": [
                self._entry(video)
                | {"images": video.is_dir(), "begun": os.path.lexists(self._work_path(video))}
                | {"proposals": len(proposed_for(video, (), self._proposals))}
                for video in videos[:MOST_FILES]
            ],
            "tables": [self._entry(table) for table in islice(tables, MOST_FILES)],
        }

    def begin(self, name: str, start: Start) -> None:
        """Opens the work that there is. Only one without any edit is given up for another start."""
        video = self._video(name)
        with self._lock:
            if (path := self._inside_out(self._work_path(video))).exists():
                work = WorkFile(path)
                # A tracks file may have been made anew, so it is read again while that loses nothing.
                if start.fits(work.about) and (work.latest() or not start.tracks):
                    self._desk(name)
                    return
                if work.latest():
                    raise InputError(
                        f"{path}: this work began with other animals, tracks or rate. Leave out those "
                        "options to go on with it, or give another --out to start anew."
                    )
            recording, arena = self._recording(video, start.fps), self._arena or UNNAMED
            animals = tuple(
                map(str, range(Arena(arena, 1 if start.animals is None else start.animals).listed))
            )
            if start.tracks:
                arena, animals = layout_of(start.tracks, self._arena)
                if start.animals not in (None, len(animals)):
                    raise InputError(f"{start.tracks}: it has {len(animals)} animals. Leave out --animals.")
            about = About(
                video=_shown(video.name),
                fingerprint=_fingerprint(recording),
                fps=start.fps,
                arena=arena,
                animals=animals,
                start=start.kind or "tracker",
                tracks=_shown(start.tracks or ""),
            )
            next(iter(recording))  # What cannot be shown leaves no file behind.
            behaviors = next((each.work.fact("behaviors") for each in reversed(self._desks.values())), None)
            if old := self._desks.pop(video, None):
                old.close()
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                WorkFile.create(
                    path, about, rows_of(start.tracks, self._arena, animals) if start.tracks else ()
                )
            except InputError as error:
                raise InputError(f"{error} --out names a folder for the work.") from None
            WorkFile(path).note(behaviors=behaviors)  # The next video of a study has the same ones.
            self._desk(name)

    def read(self, what: str, name: str, first: int, count: int) -> object:
        if what == "videos":
            return self.listing()
        desk = self._desk(name)
        match what:
            case "state":
                video = self._video(name)
                return desk.state() | {"title": self._entry(video)["title"], "stem": _shown(video.stem)}
            case "pictures":
                return desk.pictures(first, count)
            case "places":
                return desk.places(first, count)
        raise InputError(f"There is no {what} to read.")

    def change(self, what: str, name: str, body: object) -> object:
        try:
            match what:
                case "begin":
                    asked = _Beginning.model_validate(body)
                    tracks = self._table(asked.tracks) if asked.kind == "file" else None
                    self.begin(name, Start(asked.kind, tracks, asked.animals, asked.fps))
                case "edits":
                    self._desk(name).edit(body)
                case "undo" | "redo":
                    return self._desk(name).undo(again=what == "redo")
                case "behavior":
                    with self._lock:
                        self._desk(name).name_behavior(body)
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
        return self._proposed(self._video(name), self._desk(name).work)

    def close(self) -> None:
        with self._lock:
            while self._desks:
                self._desks.popitem()[1].close()

    def _write(self, name: str, asked: _Writing) -> dict[str, list[str]]:
        desk = self._desk(name)
        targets = Targets.named(self._work_path(self._video(name)).parent, asked.name, asked.format)
        start = desk.work.about.tracks
        refuse_clashes(map(self._inside_out, targets), [self._video(name), Path(start) if start else None])
        if not asked.animal.strip():
            raise InputError("Name the animal or the group, so that `train` can keep animals apart.")
        if (existing := [path.name for path in targets if path.exists()]) and not asked.replace:
            return {"existing": existing, "written": []}
        desk.write(targets, asked.animal.strip())
        return {"existing": [], "written": [_shown(path) for path in targets if path.exists()]}

    def _desk(self, name: str) -> Desk:
        video = self._video(name)
        with self._lock:
            if (desk := self._desks.pop(video, None)) is None:
                if not (path := self._inside_out(self._work_path(video))).exists():
                    raise InputError(f"{video.name}: no work on it has begun. Choose it from the list.")
                work = WorkFile(path)
                recording = self._recording(video, work.about.fps)
                if _fingerprint(recording) != work.about.fingerprint:
                    raise InputError(f"{path}: it is about another video of this name. Move it away.")
                desk = Desk(work, recording, self._proposed(video, work))
                if len(self._desks) >= MOST_OPEN:
                    self._desks.pop(next(iter(self._desks))).close()
            self._desks[video] = desk
            return desk

    def _proposed(self, video: Path, work: WorkFile) -> list[Proposal]:
        in_arena = [each for each in self._proposals if self._arena in (None, each.arena)]
        return proposed_for(video, {Path(work.about.tracks), *written_by(work)}, in_arena)

    def _recording(self, video: Path, fps: float | None) -> Recording:
        recording = open_video(video, fps)
        files = recording.files()
        if not files or (video.is_dir() and not all(map(self._is_inside, filter(Path.is_symlink, files)))):
            raise InputError(
                f"{video}: it points to files elsewhere. Give the video or the images themselves."
            )
        return recording

    def _videos(self) -> Iterator[Path]:
        return iter([self._only]) if self._only else self._files(VIDEO_SUFFIXES, image_folders=True)

    def _files(self, suffixes: tuple[str, ...], image_folders: bool = False) -> Iterator[Path]:
        for folder, folders, names in () if self._only else os.walk(self._folder):
            folders[:] = sorted(name for name in folders if name[0] != ".")
            if image_folders and len([*islice(filter(is_image, names), 2)]) > 1:
                yield Path(folder)
            fitting = sorted(name for name in names if name.lower().endswith(suffixes) and name[0] != ".")
            yield from filter(self._is_inside, (Path(folder, name) for name in fitting))

    def _video(self, name: str) -> Path:
        path = self._path(name)
        if path == self._only or (not self._only and self._is_inside(path)):
            return path
        raise InputError("There is no such video in the folder. Choose one from the list.")

    def _table(self, name: str) -> Path:
        path = self._path(name)
        if self._only or not self._is_inside(path):
            raise InputError("There are no such tracks in the folder. Choose some from the list.")
        return path.resolve()

    def _path(self, name: str) -> Path:
        return Path(os.path.normpath(self._folder / unquote(name, errors="surrogateescape")))

    def _is_inside(self, path: Path) -> bool:
        return os.path.exists(path) and all(
            each.is_relative_to(self._folder) for each in (path, path.resolve())
        )

    def _inside_out(self, path: Path) -> Path:
        if not Path(os.path.realpath(path)).is_relative_to(self._out):
            raise InputError(f"{path}: it is a link that leads out of the folder. Remove it.")
        return path

    def _work_path(self, video: Path) -> Path:
        folder = self._out / (video if video.is_dir() else video.parent).relative_to(self._folder)
        arena = "" if self._arena is None else f".{quote(self._arena, safe='')}"
        return folder / f"{video.name}{arena}{SUFFIX}"

    def _name(self, path: Path) -> str:
        return quote(os.fsencode(path.relative_to(self._folder)))

    def _entry(self, path: Path) -> dict[str, Any]:
        title = path.name if path == self._folder else path.relative_to(self._folder)
        return {"name": self._name(path), "title": _shown(title)}


def _shown(path: Path | str) -> str:
    return os.fsencode(path).decode(errors="replace")


def _fingerprint(recording: Recording) -> str:
    """It outlasts a copy or a move, and costs little however long the video is."""
    files = recording.files()
    with files[0].open("rb") as first:
        sizes = f"{len(files)} {files[0].stat().st_size} {files[-1].stat().st_size}"
        return hashlib.sha256(sizes.encode() + first.read(FINGERPRINT_BYTES)).hexdigest()
