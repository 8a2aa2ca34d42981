"""`cagewatch segment`."""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from cagewatch.cli import DAMAGED
from cagewatch.cli.options import FlowOption, Fps, SegmenterOption, given
from cagewatch.cli.progress import frames_of, summed_up
from cagewatch.runtime import starting_up


def segment(
    video: Annotated[str, typer.Argument(help="A video file or an image folder.")],
    out: Annotated[Path, typer.Option("--out", "-o", help="A folder for 00000.png, ... and overlay.mp4.")],
    fps: Fps = None,
    flow: FlowOption = None,
    segmenter: SegmenterOption = None,
    overlay: Annotated[bool, typer.Option(help="Also write a video with the masks drawn in.")] = True,
) -> None:
    """Cut what moves out of its background, even if the camera moves too: a mask for each frame."""
    with ExitStack() as stack:
        with starting_up():
            import numpy as np

            from cagewatch.capture.opening import open_video
            from cagewatch.formats.atomic import refuse_clashes
            from cagewatch.formats.masks import OVERLAY, MaskFolder

            refuse_clashes([out, out / OVERLAY], [Path(video)])
            recording = open_video(video, fps, colour=True)
            masks = MaskFolder(out, overlay, stack)
            from cagewatch.motion.moving import SceneSegmenter

        scene, frames, share = SceneSegmenter(**given(flow=flow, segmenter=segmenter)), 0, 0.0
        for frame in frames_of(recording, per_redraw=1):
            mask = scene.update(*frame).mask
            masks.add(frame, mask)
            frames, share = frames + 1, share + np.count_nonzero(mask) / mask.size
        print(summed_up(recording, frames, frame.time_s, f"foreground {share / frames:.1%}"), file=sys.stderr)
        written = masks.publish(partial=bool(recording.damage))
    if recording.damage:
        print(f"What could be read is in {written}.", file=sys.stderr)
        raise typer.Exit(DAMAGED)
