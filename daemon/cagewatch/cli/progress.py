"""What a command says while it goes through a recording, and afterwards."""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

import typer

from cagewatch.formats.file_names import legible

if TYPE_CHECKING:
    from cagewatch.capture.recording import Recording
    from cagewatch.values import Frame


def frames_of(recording: "Recording", per_redraw: int) -> "Iterator[Frame]":
    """With a progress bar, on a terminal."""
    with typer.progressbar(
        recording,
        length=recording.expected_frames or None,
        label=recording.path.name,
        file=sys.stderr,
        hidden=not sys.stderr.isatty(),
        update_min_steps=per_redraw,
    ) as frames:
        yield from frames


def name_of(recording: "Recording") -> str:
    return legible(recording.path)


def summed_up(recording: "Recording", frames: int, time_s: float, findings: str) -> str:
    summary = f"{name_of(recording)}: {frames} frames over {time_s:.1f} s; {findings}"
    return f"{summary}; but {recording.damage}. Copy it again if you can." if recording.damage else summary
