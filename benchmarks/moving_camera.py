"""Position error and drift from a moving camera, which is a window that moves over fixed-camera footage.

    python benchmarks/moving_camera.py FOLDER... [--seconds 30] [--overlays DIR]

Each folder is as in cases.py, and shows one animal. The reference is the fixed camera's track of the whole
picture. Drift is the error in the place of the window's centre.
"""

import argparse
import math
import time
from contextlib import ExitStack, closing
from itertools import takewhile
from pathlib import Path

from cagewatch.runtime import use_one_thread

use_one_thread()

import numpy as np  # noqa: E402
from scipy.ndimage import gaussian_filter1d  # noqa: E402

from cagewatch import Arena, Frame, Method, Pipeline, open_video  # noqa: E402
from cagewatch.behavior.scoring import Scoring  # noqa: E402
from cagewatch.behavior.settings import MeasureSettings  # noqa: E402
from cagewatch.behavior.tracks import Tracks  # noqa: E402
from cagewatch.formats.atomic import Draft  # noqa: E402
from cagewatch.formats.drawing import TrackDrawing  # noqa: E402
from cagewatch.formats.overlay import OverlayVideo  # noqa: E402
from cagewatch.motion.view import carried, warp  # noqa: E402
from cases import HIT, Case  # noqa: E402

SETTLE_S = 8.0  # Left out, since one of the real cameras shifts at first.


def windows(kind: str, times_s, path, shape) -> tuple[list, tuple[int, int]]:
    """For each frame, the matrix from the window to the whole picture; and the window's shape."""
    whole = np.array(shape[::-1])
    size = (whole * {"pan": 0.75, "shake": 0.88, "follow": 0.55}[kind]).astype(int) // 8 * 8
    room, turns = whole - size - 1, np.zeros(len(times_s))
    if kind == "pan":
        corners = room * (0.5 + 0.5 * np.sin(np.outer(times_s, (1.1, 0.7))))
    elif kind == "shake":
        noise = gaussian_filter1d(np.random.default_rng(0).normal(size=(len(times_s), 3)), 2, axis=0)
        noise /= abs(noise).max(axis=0)
        corners, turns = room * (0.5 + 0.3 * noise[:, :2]), 0.025 * noise[:, 2]
    else:
        corners = np.clip(gaussian_filter1d(path, 5, axis=0) - size / 2, 0, room)
    matrices = []
    for corner, turn in zip(corners, turns, strict=True):
        matrix = np.array(
            [[math.cos(turn), -math.sin(turn), 0], [math.sin(turn), math.cos(turn), 0], [0, 0, 1]]
        )
        matrix[:2, 2] = corner + size / 2 - carried(size / 2, matrix)
        matrices.append(matrix)
    return matrices, tuple(size[::-1])


def places(observations, x="x_px", y="y_px"):
    return np.array([(getattr(o.animals[0], x), getattr(o.animals[0], y)) for o in observations], float)


def distance_px(observations) -> float:
    tracks = Tracks.observed(observations)
    scoring = Scoring(MeasureSettings(), tracks.layout, bin_s=1e6)
    scoring.add(tracks)
    return float(scoring.finish()[0]["distance_px"].sum())


def run(folder: Path, kinds: list[str], seconds: float, overlays: Path | None) -> None:
    case = Case(folder)
    video = takewhile(lambda frame: frame.time_s < SETTLE_S + seconds, open_video(case.video))
    frames = [Frame(image.copy(), time_s) for image, time_s in video if time_s >= SETTLE_S]
    arenas = [Arena(animals=case.animals)]
    fixed = Pipeline(arenas, scored=False)
    fixed.learn(frames)
    reference = [fixed.update(*frame)[0] for frame in frames]
    path, times_s = places(reference), np.array([frame.time_s for frame in frames])
    known = np.isfinite(path[:, 0])
    filled = np.column_stack([np.interp(times_s, times_s[known], part[known]) for part in path.T])
    for kind in kinds:
        matrices, shape = windows(kind, times_s, filled, frames[0].image.shape)
        pipeline, drawing = Pipeline(arenas, method=Method(moving=True), scored=False), TrackDrawing(arenas)
        size, margin, spent_s = np.array(shape[::-1]), case.body_px / 2, 0.0
        observations, drifts, in_view, shown = [], [], [], []
        with ExitStack() as stack:
            if overlays:
                draft = stack.enter_context(Draft(overlays / f"{folder.name}-{kind}.mp4"))
                stack.callback(draft.publish)
                overlay = stack.enter_context(closing(OverlayVideo(draft, quick=True)))
            for index, (whole, matrix, place) in enumerate(zip(frames, matrices, path, strict=True)):
                frame, began_s = Frame(warp(whole.image, matrix, shape), whole.time_s), time.process_time()
                observations += pipeline.update(*frame)
                spent_s += time.process_time() - began_s
                found = carried(size / 2, matrices[0] @ pipeline.to_first)
                drifts.append(math.dist(found, carried(size / 2, matrix)))
                in_view.append(all(abs(carried(place, np.linalg.inv(matrix)) - size / 2) < size / 2 - margin))
                shown.append(carried(places(observations[-1:])[0], matrix @ pipeline.scene_to_frame))
                if overlays:
                    picture = drawing.draw(index, frame, observations[-1:], pipeline.scene_to_frame)
                    overlay.add(picture, frame.time_s)
        errors = np.hypot(*(carried(places(observations), matrices[0]) - path).T)[in_view]
        ours, theirs = (
            places(each, "heading_deg", "heading_deg")[in_view, 0] for each in (observations, reference)
        )
        print(
            f"{folder.name:16}{kind:7} held {np.mean(errors < HIT * case.body_px):6.1%} of {len(errors)}, "
            f"error {np.nanmedian(errors):.1f} px (95%: {np.nanquantile(errors, 0.95):.1f}), "
            f"in the frame {np.nanmedian(np.hypot(*(shown - path).T)[in_view]):.1f} px, "
            f"head agrees {np.mean(np.cos(np.radians(ours - theirs)) > 0):.0%}, "
            f"drift {drifts[-1]:.2f} px (worst {max(drifts):.2f}), "
            f"distance {distance_px(observations) / distance_px(reference):.2f} x, "
            f"disturbed {np.mean([each.disturbed for each in observations]):.1%}, "
            f"{len(frames) / spent_s:.0f} frames per CPU second"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--kinds", default="pan,shake,follow")
    parser.add_argument("--seconds", type=float, default=30)
    parser.add_argument("--overlays", type=Path)
    args = parser.parse_args()
    for folder in args.folders:
        run(folder, args.kinds.split(","), args.seconds, args.overlays)


if __name__ == "__main__":
    main()
