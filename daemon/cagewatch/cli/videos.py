"""Tracks the videos that a manifest lists in place of tracks."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import typer

from cagewatch.capture.source import VIDEO_SUFFIXES
from cagewatch.cli.batch.stamps import files_of
from cagewatch.cli.track import track
from cagewatch.errors import InputError
from cagewatch.formats.manifest import Entry
from cagewatch.formats.mistakes import Mistakes
from cagewatch.store.layout import DATABASE


def with_videos_tracked(manifest: Path, entries: Sequence[Entry], folder: Path) -> list[Entry]:
    """The tracks are kept in `folder`, and used again while the video is unchanged."""
    videos = [entry for entry in entries if _is_video(entry.tracks)]
    if not videos:
        return list(entries)
    from cagewatch.capture.opening import open_video

    mistakes = Mistakes(manifest)
    for entry in videos:
        with mistakes.noted(entry.row):
            open_video(entry.tracks, entry.fps)
    mistakes.raise_any()
    folder.mkdir(parents=True, exist_ok=True)
    tracked = {entry.row: _tracked(entry, folder) for entry in videos}
    return [replace(entry, tracks=tracked.get(entry.row, entry.tracks)) for entry in entries]


def _is_video(path: Path) -> bool:
    return not (path / DATABASE).exists() if path.is_dir() else path.suffix.lower() in VIDEO_SUFFIXES


def _tracked(entry: Entry, folder: Path) -> Path:
    video, digest = entry.tracks, hashlib.sha256()
    for file in files_of(video):  # A folder's own time does not change when an image is written over.
        stat = file.stat()
        digest.update(ascii((file.resolve(), stat.st_size, stat.st_mtime_ns, entry.fps)).encode())
    tracks = folder / f"{video.stem[:50]}-{digest.hexdigest()[:8]}.parquet"
    if not tracks.exists():
        try:
            track([str(video)], tracks, fps=entry.fps)
        except typer.Exit:
            partial = tracks.rename(tracks.with_name(f"partial-{tracks.name}"))
            raise InputError(
                f"{video}: it is damaged. Copy it again, or list {partial} in its place."
            ) from None
    return tracks
