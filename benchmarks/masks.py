"""Scores and times `cagewatch segment` on sequences with true masks, beside a threshold on flow.

Usage: masks.py DATA/motion [--segmenter eigenmaps] [--flow ldof] [--soak FRAMES]
"""

import argparse
import itertools
import resource
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from cagewatch import open_video
from cagewatch.motion.moving import SceneSegmenter
from processes import CAGEWATCH, process

STILLS_FPS = 30


def sequence(folder):
    """The video's path, its rate if it needs one, and the true masks."""
    if (folder / "masks.npz").exists():
        return folder / "video.mp4", None, np.load(folder / "masks.npz")["masks"] > 0
    truth = [cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) > 0 for path in sorted(folder.glob("masks/*"))]
    return folder / "frames", STILLS_FPS, np.array(truth)


def mean_iou(masks, truth):
    """As DAVIS scores it: without the first and the last frame."""
    both, either = (masks & truth).sum(axis=(1, 2)), (masks | truth).sum(axis=(1, 2))
    return float(np.mean(np.where(either, both / np.maximum(either, 1), 1)[1:-1]))


def f1(masks, truth):
    return float(2 * (masks & truth).sum() / (masks.sum() + truth.sum()))


def segmented(video, fps, options):
    """The masks, and the CPU seconds of the whole command."""
    with tempfile.TemporaryDirectory() as out:
        cost = process(*CAGEWATCH, "segment", video, "-o", out, *options, *(["--fps", fps] if fps else []))
        masks = [cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) > 0 for path in sorted(Path(out).glob("*.png"))]
    return np.array(masks), cost.cpu_s


def baseline(video, fps):
    """Full-size DIS flow less its median, cut at Otsu's threshold."""
    start_s, search = time.process_time(), cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    pictures = [frame.image.copy() for frame in open_video(video, fps)]
    masks = [np.zeros(pictures[0].shape, bool)]
    for before, after in itertools.pairwise(pictures):
        flow = search.calc(after, before, None)
        speed = np.linalg.norm(flow - np.median(flow[::8, ::8], axis=(0, 1)), axis=2)
        levels = cv2.normalize(speed, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
        masks.append(cv2.threshold(levels, 0, 1, cv2.THRESH_OTSU)[1] > 0)
    return np.array(masks), time.process_time() - start_s


def soak(video, frames):
    """Plays a video to and fro."""
    pictures = [frame.image.copy() for frame in open_video(video, colour=True)]
    segmenter, start_s, part = SceneSegmenter(), time.process_time(), frames // 5
    for index, picture in zip(range(1, frames + 1), itertools.cycle(pictures + pictures[-2:0:-1])):
        segmenter.update(picture, index / 24)
        if index % part == 0:
            peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            each_ms = (time.process_time() - start_s) / part * 1e3
            print(f"{index} frames: {peak_mb:.1f} MB, {each_ms:.1f} ms each", flush=True)
            start_s = time.process_time()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--soak", type=int)
    arguments, options = parser.parse_known_args()
    cv2.setNumThreads(1)
    davis = sorted(arguments.data.glob("davis-*"))
    if arguments.soak:
        return soak(davis[0] / "video.mp4", arguments.soak)
    rows = []
    for folder in sorted(arguments.data.glob("bms-*")) + davis:
        video, fps, truth = sequence(folder)
        (masks, cpu_s), (plain, plain_s) = segmented(video, fps, options), baseline(video, fps)
        if folder in davis:
            rows.append((mean_iou(masks, truth), mean_iou(plain, truth), len(truth), cpu_s, plain_s))
            scores = f"IoU {rows[-1][0]:.3f}, baseline {rows[-1][1]:.3f}"
        else:
            scores = f"F1 {f1(masks, truth):.3f}, from the second frame {f1(masks[1:], truth[1:]):.3f}"
            scores += f", baseline {f1(plain, truth):.3f}"
        print(f"{folder.name}: {scores}; {len(truth) / cpu_s:.1f} frames per CPU second", flush=True)
    ours, theirs, frames, cpu_s, plain_s = np.mean(rows, axis=0)
    print(
        f"DAVIS: IoU {ours:.3f}, baseline {theirs:.3f}; {frames / cpu_s:.1f} frames per CPU second, ", end=""
    )
    print(f"{plain_s / cpu_s:.2f} times the baseline's")


if __name__ == "__main__":
    main()
