"""The videos that may be annotated, and where their work goes. No path gets past it to another folder."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from urllib.parse import quote, unquote

from cagewatch.annotation.workfile import SUFFIX
from cagewatch.capture.image_folder import is_image
from cagewatch.capture.opening import open_video
from cagewatch.capture.recording import Recording
from cagewatch.capture.source import VIDEO_SUFFIXES
from cagewatch.errors import InputError
from cagewatch.formats.file_names import legible

TABLES = (".csv", ".csv.gz", ".tsv", ".parquet", ".h5", ".slp")


class VideoFolder:
    """A video is named by its path within the folder, quoted as in a URL, so that any bytes can be said.

    If what is `given` is a video, the folder seems to hold nothing else.
    """

    def __init__(self, given: Path, out: Path | None, arena: str | None) -> None:
        if not given.exists():
            raise InputError(f"{given}: there is no such file or folder. Check the path.")
        self._only = None if given.is_dir() else given.parent.resolve() / given.name
        self.path = self._only.parent if self._only else given.resolve()
        self._out, self._arena = (out or self.path).resolve(), arena

    def sole_video(self) -> str | None:
        """Its name, if what was given is a video or a folder of images, and so leaves nothing to choose."""
        videos = [*islice(self.videos(), 2)]
        if not videos:
            raise InputError(f"{self.path}: it holds no videos or images. Give a video file itself.")
        return self._name(videos[0]) if videos == [self._only or self.path] else None

    def recording(self, video: Path, fps: float | None) -> Recording:
        recording = open_video(video, fps)
        files = recording.files()
        if not files or (video.is_dir() and not all(map(self._is_inside, filter(Path.is_symlink, files)))):
            raise InputError(
                f"{video}: it points to files elsewhere. Give the video or the images themselves."
            )
        return recording

    def videos(self) -> Iterator[Path]:
        return iter([self._only]) if self._only else self._files(VIDEO_SUFFIXES, image_folders=True)

    def tables(self) -> Iterator[Path]:
        return self._files(TABLES)

    def _files(self, suffixes: tuple[str, ...], image_folders: bool = False) -> Iterator[Path]:
        for folder, folders, names in () if self._only else os.walk(self.path):
            folders[:] = sorted(name for name in folders if name[0] != ".")
            if image_folders and len([*islice(filter(is_image, names), 2)]) > 1:
                yield Path(folder)
            fitting = sorted(name for name in names if name.lower().endswith(suffixes) and name[0] != ".")
            yield from filter(self._is_inside, (Path(folder, name) for name in fitting))

    def video(self, name: str) -> Path:
        path = self._named(name)
        if path == self._only or (not self._only and self._is_inside(path)):
            return path
        raise InputError("There is no such video in the folder. Choose one from the list.")

    def table(self, name: str) -> Path:
        path = self._named(name)
        if self._only or not self._is_inside(path):
            raise InputError("There are no such tracks in the folder. Choose some from the list.")
        return path.resolve()

    def _named(self, name: str) -> Path:
        return Path(os.path.normpath(self.path / unquote(name, errors="surrogateescape")))

    def _is_inside(self, path: Path) -> bool:
        return os.path.exists(path) and all(each.is_relative_to(self.path) for each in (path, path.resolve()))

    def writable(self, path: Path) -> Path:
        """The same path, unless it leads out of the folder for the work."""
        if not Path(os.path.realpath(path)).is_relative_to(self._out):
            raise InputError(f"{path}: it is a link that leads out of the folder. Remove it.")
        return path

    def work_path(self, video: Path) -> Path:
        folder = self._out / (video if video.is_dir() else video.parent).relative_to(self.path)
        arena = "" if self._arena is None else f".{quote(self._arena, safe='')}"
        return folder / f"{video.name}{arena}{SUFFIX}"

    def _name(self, path: Path) -> str:
        return quote(os.fsencode(path.relative_to(self.path)))

    def entry(self, path: Path) -> dict[str, str]:
        title = path.name if path == self.path else path.relative_to(self.path)
        return {"name": self._name(path), "title": legible(title)}
