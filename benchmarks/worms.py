"""Scores and times the worm tracker on simulated plates and on real worms. Times are CPU time.

Usage: OPENBLAS_NUM_THREADS=1 worms.py [PART ...] [--data DATA/worms] [--seeds 20] [--overlay FOLDER]
"""

import argparse
import math
import os
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from scipy.interpolate import make_interp_spline

from cagewatch import open_video
from cagewatch.arena import Arena
from cagewatch.motion.view import View
from cagewatch.simulation.plate import WormPlate
from cagewatch.tracking.worms.tracker import WormTracker
from cagewatch.values import MIDLINE_POINTS, Frame
from worms_scoring import Score, distances, length, score, share

FRAMES = 150
PLATES = {
    "plates": WormPlate(worms=12),  # Twice as crowded as csb1-crawl.
    "midway": WormPlate(worms=12, head_start_s=20),  # Some touch or are coiled in the first frame.
    "open": WormPlate(worms=24, open_edges=True),
    "small": WormPlate(worms=16, fps=1, width=320, height=240, body_px=30),
    "large": WormPlate(worms=3, width=1280, height=1024, body_px=350),
}
NEAR_REFERENCE = 0.03
BORDER_BODIES = 0.25  # A track may begin or end with a tip so near the edge.
COUNTS, BODIES_SQUARED_PER_WORM = (12, 25, 50, 100, 200), 5


def track(frames, count=None):
    """An observation for each frame, and the CPU seconds that the tracker took."""
    height, width = frames[0].image.shape
    tracker = WormTracker(Arena(animals=count, species="worm"), width, height, lambda stage: None)
    observations, start = [], time.process_time()
    for frame in frames:
        tracker.update(View(*frame))
        observations += tracker.settled()
    observations += tracker.settled(everything=True)
    return observations, time.process_time() - start


def score_plate(plate, frames=FRAMES, count=None, overlay=None):
    shots = list(plate.shots(frames / plate.fps))
    pictures = [shot.frame for shot in shots]
    observations, _ = track(pictures, count)
    draw(overlay, pictures, observations)
    return score(plate, shots, [each.midlines for each in observations])


def simulated(name, seeds, overlay=None):
    """Every fourth plate has bright worms."""
    total = Score()
    for seed in seeds:
        plate = replace(PLATES[name], seed=seed, bright=seed % 4 == 3)
        total += score_plate(plate, overlay=overlay and overlay / f"{name}-{seed}")
    return total


def wormpose(folder):
    """The frames and references, each crop in the middle of one size of picture, on its own background."""
    features = np.load(folder / "features.npz")
    crops = [cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in sorted(folder.glob("frames/*.png"))]
    size, fps = np.max([crop.shape for crop in crops], axis=0), float(features["framerate"])
    frames, references = [], []
    for index, (crop, skeleton) in enumerate(zip(crops, features["skeletons"], strict=True)):
        before = (size - crop.shape) // 2
        margins = np.column_stack([before, size - crop.shape - before])
        frames.append(Frame(np.pad(crop, margins, constant_values=np.median(crop)), index / fps))
        references.append(None if np.isnan(skeleton).any() else evenly(skeleton + before[::-1]))
    return frames, references


def evenly(points, count=MIDLINE_POINTS):
    along = np.append(0, np.cumsum(np.linalg.norm(np.diff(points, axis=0), axis=1)))
    return make_interp_spline(along, points, k=1)(np.linspace(0, along[-1], count))


def overlap(image, midline):
    """The share of the midline that is on dark pixels, and that of the worm's that its body covers."""
    _, dark = cv2.threshold(image, 0, 1, cv2.THRESH_BINARY_INV | cv2.THRESH_OTSU)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(dark)
    worm = np.argwhere(labels == 1 + stats[1:, cv2.CC_STAT_AREA].argmax())[:, ::-1]
    *_, radii = dense = evenly(np.column_stack([midline.points_px, midline.widths_px / 2]), 100).T
    apart = np.linalg.norm(worm[:, None] - dense[:2].T, axis=2)
    return (apart.min(axis=0) <= 1).mean(), (apart <= radii + 1).any(axis=1).mean()


def score_coils(frames, references, observations):
    """Rows of (error, head right) where there is a reference, and of (length, on dark, covered) elsewhere."""
    usual = np.median([length(each) for each in references if each is not None])
    known, unknown = {}, {}
    for index, (frame, reference, seen) in enumerate(zip(frames, references, observations, strict=True)):
        worm = max(seen.midlines, key=lambda midline: length(midline.points_px), default=None)
        if reference is not None:
            ahead, behind = distances(worm.points_px, reference) if worm else (np.inf, np.inf)
            known[index] = min(ahead, behind), ahead < behind
        else:
            unknown[index] = (
                (length(worm.points_px) / usual, *overlap(frame.image, worm)) if worm else (0, 0, 0)
            )
    return known, unknown


def coils(data, overlay):
    frames, references = wormpose(data / "wormpose-coils")
    observations, _ = track(frames)
    draw(overlay and overlay / "coils", frames, observations)
    known, unknown = score_coils(frames, references, observations)
    errors, heads = np.array(list(known.values())).T
    lengths, on_dark, covered = np.array(list(unknown.values())).T
    plausible = (abs(lengths - 1) < 0.1) & (on_dark > 0.9) & (covered > 0.9)
    print(f"  within {NEAR_REFERENCE:.0%} of the reference: {share(errors <= NEAR_REFERENCE)}")
    print(f"  mean point distance {errors[np.isfinite(errors)].mean():.2%}, same head {heads.mean():.1%}")
    print(f"  without a reference, length within 10% and both overlaps over 90%: {share(plausible)}")
    for name, values in {"length": lengths, "midline on dark": on_dark, "dark covered": covered}.items():
        print(f"    {name}, percentiles 5, 50 and 95: {np.percentile(values, [5, 50, 95]).round(2)}")
    print(f"  tracks: {len(tracks_of(observations))}")
    print("  far frames:", *np.array(list(known))[errors > NEAR_REFERENCE][:60])
    print("  implausible frames:", *np.array(list(unknown))[~plausible][:60])


def tracks_of(observations):
    """For each number, its points by frame."""
    tracks = defaultdict(dict)
    for frame, observation in enumerate(observations):
        for midline in observation.midlines:
            tracks[midline.animal][frame] = midline.points_px
    return tracks


def border_gap(points, shape):
    return min(points.min(), (np.array(shape[::-1]) - 1 - points).min())


def breaks(observations, shape):
    """(frame, track, what, place) wherever a track begins, ends or has a gap, away from the border."""
    tracks, found = tracks_of(observations), []
    body_px = np.median([length(points) for own in tracks.values() for points in own.values()])
    for number, own in tracks.items():
        for frame, points in own.items():
            for step, what in ((-1, "begins"), (1, "ends")):
                inside = border_gap(points, shape) > BORDER_BODIES * body_px
                if inside and frame + step not in own and 0 <= frame + step < len(observations):
                    found.append((frame, number, what, points.mean(axis=0).round().tolist()))
    return sorted(found)


def length_variation(observations, shape):
    """For each track, the deviation of its length over its mean, while it is clear of the border."""
    tracks = tracks_of(observations).values()
    lengths = [[length(points) for points in own.values() if border_gap(points, shape) > 2] for own in tracks]
    return np.array([np.std(own) / np.mean(own) for own in lengths if len(own) >= 25])


def thinning_tables():
    """Zhang and Suen 1984: for each of two passes, whether a pixel with these eight neighbours stays."""
    around = np.arange(256)[:, None] >> np.arange(8) & 1  # Clockwise from north.
    edge = (around.sum(1) >= 2) & (around.sum(1) <= 6) & ((around < np.roll(around, -1, 1)).sum(1) == 1)
    n, e, s, w = around[:, ::2].T
    return [(~edge | (kept > 0)).astype(np.uint8) for kept in (e * s * (n + w), n * w * (e + s))]


def baseline(frames, body_px):
    """CPU seconds to threshold each frame and thin each blob. It keeps no identities and parts no worms."""
    tables, bits = thinning_tables(), np.array([[128, 1, 2], [64, 0, 4], [32, 16, 8]], np.float32)
    start = time.process_time()
    for image, _ in frames:
        dark = cv2.adaptiveThreshold(
            image, 1, cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY_INV, body_px | 1, 25
        )
        _, labels, stats, _ = cv2.connectedComponentsWithStats(dark)
        for label in 1 + np.flatnonzero(stats[1:, cv2.CC_STAT_AREA] > body_px**2 / 50):
            x, y, width, height, _ = stats[label]
            blob, area = np.pad(labels[y : y + height, x : x + width] == label, 1).astype(np.uint8), None
            while area != (area := cv2.countNonZero(blob)):
                for table in tables:
                    blob &= cv2.LUT(cv2.filter2D(blob, -1, bits), table)
    return time.process_time() - start


def crawl(data, overlay):
    start = time.process_time()
    frames = [Frame(image.copy(), time_s) for image, time_s in open_video(data / "csb1-crawl/video.mp4")]
    decoding_s, shape = time.process_time() - start, frames[0].image.shape
    observations, seconds = track(frames)
    plain_s = baseline(frames, 80)
    draw(overlay and overlay / "crawl", frames, observations)
    found, variation = breaks(observations, shape), length_variation(observations, shape)
    counts = [len(each.midlines) for each in observations]
    print(f"  {len(tracks_of(observations))} tracks, {min(counts)} to {max(counts)} worms in a frame")
    print(
        "  away from the border:",
        *(f"{what} {sum(each[2] == what for each in found)}" for what in ("begins", "ends")),
    )
    print(f"  deviation of a worm's length: median {np.median(variation):.1%}, worst {variation.max():.1%}")
    print(f"  {len(frames) / seconds:.1f} frames/s, {len(frames) / (seconds + decoding_s):.1f} with decoding")
    print(f"  threshold and skeleton: {len(frames) / plain_s:.1f} frames/s; ratio {seconds / plain_s:.1f}")
    for frame, number, what, place in found:
        print(f"    frame {frame}: track {number} {what} at {place}")


def cost():
    """The picture grows with the worms, so that they meet equally often."""
    for count in COUNTS:
        side = round(60 * math.sqrt(BODIES_SQUARED_PER_WORM * count))
        frames = list(WormPlate(worms=count, width=side, height=side, body_px=60).frames(10))
        observations, seconds = track(frames)
        each_ms, ratio = 1000 * seconds / len(frames) / count, seconds / baseline(frames, 60)
        print(
            f"  {count:3} worms, {len(observations[-1].midlines):3} tracked: {each_ms:.2f} ms for each worm "
            f"and frame, {ratio:.1f} times threshold and skeleton"
        )


def draw(folder, frames, observations):
    """A picture for each frame, with each midline, its number, and a dot on its head."""
    if folder is None:
        return
    folder.mkdir(parents=True, exist_ok=True)
    for index, (frame, observation) in enumerate(zip(frames, observations, strict=True)):
        zoom = max(1, round(640 / len(frame.image)))
        picture = cv2.cvtColor(cv2.resize(frame.image, None, fx=zoom, fy=zoom), cv2.COLOR_GRAY2BGR)
        for midline in observation.midlines:
            colour = (
                np.random.default_rng(midline.animal)
                .permutation([255, 0, midline.animal * 97 % 256])
                .tolist()
            )
            points = ((midline.points_px + 0.5) * zoom).astype(np.int32)
            cv2.polylines(picture, [points], False, colour, 1, cv2.LINE_AA)
            cv2.circle(picture, points[0].tolist(), 2, colour, -1)
            cv2.putText(picture, str(midline.animal), (points[0] + 4).tolist(), 0, 0.4, colour)
        cv2.imwrite(str(folder / f"{index:04}.png"), picture)


def main():
    parts = [*PLATES, "coils", "crawl", "cost"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"Any of {', '.join(parts)}; by default all.")
    parser.add_argument("--data", type=Path, default=Path(os.environ.get("CAGEWATCH_DATA", "."), "worms"))
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--overlay", type=Path, help="Draw the tracked frames into this folder.")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"there is no part {min(unknown)}")
    cv2.setNumThreads(1)
    for part in options.parts or parts:
        print(part, flush=True)
        if part in PLATES:
            total = simulated(
                part, range(options.first_seed, options.first_seed + options.seeds), options.overlay
            )
            print(total)
            for failure in total.failures:
                print("    seed {} worm {} frame {}: {}".format(*failure))
        elif part == "cost":
            cost()
        else:
            {"coils": coils, "crawl": crawl}[part](options.data, options.overlay)


if __name__ == "__main__":
    main()
