"""Frames per CPU second of `cagewatch track --as-live`, beside decoding alone and a MOG2 tracker.

    python benchmarks/speed.py VIDEO

Then the pipeline's own cost as the picture and the head count grow. VIDEO shows one dark animal.
"""

import argparse
import tempfile
import time
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from cagewatch import Arena, Frame, Pipeline, open_video
from processes import CAGEWATCH, process

BASELINE_FRAMES = SCALING_FRAMES = 2400


def command_rate(video: Path) -> float:
    """Start-up included."""
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "tracks.csv")
        spent_s = process(*CAGEWATCH, "track", video, "--as-live", "-o", table).cpu_s
        return (len(table.read_text().splitlines()) - 1) / spent_s


def rate(work: Iterable[object]) -> float:
    began_s = time.thread_time()
    return sum(1 for _ in work) / (time.thread_time() - began_s)


def mog2(video: Path) -> Iterator[object]:
    """The usual live recipe at its cheapest: no start-up, no filter and no output."""
    model = cv2.createBackgroundSubtractorMOG2(detectShadows=False)
    for image, _ in islice(open_video(video), BASELINE_FRAMES):
        moving = cv2.medianBlur(model.apply(image), 3)
        outlines = cv2.findContours(moving, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        yield outlines and cv2.moments(max(outlines, key=cv2.contourArea))


def pipeline_ms(frames: Iterable[Frame], animals: int = 1) -> float:
    pipeline, spent_s = Pipeline([Arena(animals=animals)]), []
    for frame in islice(frames, SCALING_FRAMES):
        began_s = time.thread_time()
        pipeline.update(*frame)
        spent_s.append(time.thread_time() - began_s)
    return 1000 * float(np.mean(spent_s))


def in_1080p(video: Path, enlarge: bool) -> Iterator[Frame]:
    for image, time_s in open_video(video):
        if enlarge:
            image = cv2.resize(image, (image.shape[1] * 1080 // image.shape[0], 1080))
        margins = ((0, 1080 - image.shape[0]), (0, 1920 - image.shape[1]))
        yield Frame(np.pad(image, margins, constant_values=16), time_s)


def four_at_once(video: Path) -> Iterator[Frame]:
    """Four stretches of the video, laid over each other."""
    stretches = [islice(open_video(video), n * SCALING_FRAMES, None) for n in range(4)]
    for frames in zip(*stretches, strict=False):
        yield Frame(np.minimum.reduce([frame.image for frame in frames]), frames[0].time_s)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    video = parser.parse_args().video
    cv2.setNumThreads(1)
    ours, decoding, baseline = command_rate(video), rate(open_video(video)), rate(mog2(video))
    print(f"frames per CPU second: cagewatch {ours:.0f}, MOG2 {baseline:.0f}, decoding alone {decoding:.0f}")
    print(f"{ours / baseline:.1f} times as fast as MOG2, at {decoding / ours:.1f} times the cost of decoding")
    plain = pipeline_ms(open_video(video))
    print(f"pipeline alone: {plain:.2f} ms a frame")
    for name, cost in (
        ("enlarged to 1080p", pipeline_ms(in_1080p(video, enlarge=True))),
        ("padded to 1080p", pipeline_ms(in_1080p(video, enlarge=False))),
        ("four animals", pipeline_ms(four_at_once(video), animals=4)),
    ):
        print(f"  {name}: {cost:.2f} ms, {cost / plain:.1f} times")


if __name__ == "__main__":
    main()
