"""LDOF beside DIS: small objects that jump, real footage at a low frame rate, and CPU time.

    python benchmarks/flow.py jumps [--seeds 20]
    python benchmarks/flow.py footage FOLDER... [--every 5]

A folder has a video.mp4 and masks.npz, or is as in cases.py.
"""

import argparse
import time
from itertools import islice, pairwise, product
from pathlib import Path

from cagewatch.runtime import use_one_thread

use_one_thread()

import cv2  # noqa: E402
import numpy as np  # noqa: E402

from cagewatch import open_video  # noqa: E402
from cagewatch.motion.dense import dense_flow  # noqa: E402
from cases import Case  # noqa: E402

METHODS = {name: dense_flow(name) for name in ("dis", "ldof")}
SIDE_PX, JUMP_PX, RECOVERED_PX = 20, 60, 2
SIZES = ((120, 160), (240, 320), (240, 427), (480, 640))
PAIRS = 8  # Of each masked video, and five times as many of each tracked one.


def texture(random, shape, grain_px, spread):
    noise = cv2.GaussianBlur(random.normal(size=shape).astype(np.float32), (0, 0), grain_px)
    return spread * noise / noise.std()


def jump(seed, size, coat, floor, pan_px):
    """Two pictures, the object's mask in the first, its shift, and the background's."""
    random = np.random.default_rng(seed)
    shift, pan = (
        r * np.array([np.cos(a), np.sin(a)])
        for r, a in zip((JUMP_PX, pan_px), random.uniform(0, 2 * np.pi, 2), strict=True)
    )
    room = np.array(size[::-1]) - SIDE_PX - 10 - abs(shift)
    start = 5 + np.maximum(-shift, 0) + random.uniform(0, room)
    wide = (size[0] + 100, size[1] + 100)
    ground = 128 + texture(random, wide, 12, 8 if floor == "noisy" else 20)
    if floor == "textured":
        ground += texture(random, wide, random.uniform(1, 3), 25)
    body = np.ones((SIDE_PX, SIDE_PX), np.float32)
    looks = 128 + texture(random, body.shape, random.uniform(1, 2.5), 45)
    if coat == "plain":
        body = cv2.ellipse(0 * body, ((9.5, 9.5), (SIDE_PX - 1, 12), random.uniform(0, 180)), 1, -1)
        looks = np.full_like(body, random.choice([40, 215]))

    def placed(layer, at):
        return cv2.warpAffine(layer, np.c_[np.eye(2), at], size[::-1])

    pictures = []
    for step in (0, 1):
        at = start + step * shift
        picture = placed(ground, step * pan - 50) * (1 - placed(body, at)) + placed(body * looks, at)
        picture += random.normal(0, 8 if floor == "noisy" else 2, size)
        pictures.append(picture.clip(0, 255).astype(np.uint8))
    return *pictures, placed(body, start) > 0.5, shift, pan


def timed(method, before, after):
    start = time.process_time()
    flow = method(before, after)
    return flow, 1000 * (time.process_time() - start)


def jumps(seeds: int) -> None:
    times = {}
    for coat, floor, pan_px in product(("textured", "plain"), ("textured", "noisy"), (0, 15)):
        errors = {name: [] for name in METHODS}
        for seed in range(seeds):
            size = SIZES[seed % len(SIZES)]
            before, after, mask, shift, pan = jump(seed, size, coat, floor, pan_px)
            for name, method in METHODS.items():
                flow, ms = timed(method, before, after)
                times.setdefault((size, name), []).append(ms)
                parts = flow[mask] - shift, flow[~mask] - pan
                errors[name].append([np.median(np.hypot(*part.T)) for part in parts])
        print(f"{coat:8} on {floor:8} pan {pan_px:2}", end="")
        for name, rows in errors.items():
            own, ground = np.transpose(rows)
            print(
                f" | {name} {sum(own < RECOVERED_PX):3} of {seeds},"
                f" object {np.median(own):5.2f} px, floor {np.median(ground):5.2f} px",
                end="",
            )
        print()
    for size in SIZES[:seeds]:
        dis, ldof = (np.median(times[size, name]) for name in METHODS)
        print(f"{size[1]}x{size[0]}: dis {dis:.1f} ms, ldof {ldof:.1f} ms of CPU, {ldof / dis:.1f} times")


def on_mask(flow, before, after):
    """The share of the object's pixels that the flow puts on the object."""
    rows, columns = np.nonzero(before)
    lands = (np.c_[columns, rows] + flow[rows, columns]).astype(np.float32)
    return cv2.remap(after, lands[:, None][:: len(lands) // 9999 + 1], None, cv2.INTER_NEAREST).mean()


def on_centre(flow, before, after, body_px):
    """Whether the flow takes the animal's centre to within a quarter of its length of the next."""
    shift = (
        np.median(cv2.getRectSubPix(flow[..., 0], (5, 5), before)),
        np.median(cv2.getRectSubPix(flow[..., 1], (5, 5), before)),
    )
    return np.hypot(*(np.add(before, shift) - after)) < body_px / 4


def masked_pairs(folder: Path, every: int):
    with np.load(folder / "masks.npz") as file:
        masks = file[file.files[0]]
    frames = islice(zip(open_video(folder / "video.mp4"), masks, strict=False), 0, every * PAIRS + 1, every)
    small = ((cv2.pyrDown(frame.image), np.uint8(mask[::2, ::2] > 0)) for frame, mask in frames)
    for (before, old), (after, new) in pairwise(small):
        if old.any():
            yield before, after, lambda flow, old=old, new=new: [on_mask(flow, old, new)]


def tracked_pairs(folder: Path, every: int):
    """Only pairs in which an animal moves by half its length or more."""
    case = Case(folder)
    truth = case.truth()
    frames = islice(enumerate(open_video(case.video)), 0, None, every)
    for (before, old), (after, new) in pairwise((f.image.copy(), truth.get(i, {})) for i, f in frames):
        moves = [(old[name], new[name]) for name in old.keys() & new.keys()]
        if moves := [move for move in moves if np.hypot(*np.subtract(*move)) >= case.body_px / 2]:
            yield (
                before,
                after,
                lambda flow, moves=moves: [on_centre(flow, *m, case.body_px) for m in moves],
            )


def footage(folders: list[Path], every: int) -> None:
    for folder in folders:
        pairs = masked_pairs if (folder / "masks.npz").exists() else tracked_pairs
        scores = {name: [] for name in METHODS}
        for before, after, score in islice(pairs(folder, every), 5 * PAIRS):
            for name, method in METHODS.items():
                scores[name] += score(method(before, after))
        told = ", ".join(f"{name} {np.mean(own):.3f}" for name, own in scores.items())
        print(f"{folder.name:26}{len(scores['dis']):3} moves: {told}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("jumps", "footage"))
    parser.add_argument("folders", type=Path, nargs="*")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--every", type=int, default=5, help="use only every Nth frame")
    args = parser.parse_args()
    if args.what == "jumps":
        jumps(args.seeds)
    else:
        footage(args.folders, args.every)


if __name__ == "__main__":
    main()
