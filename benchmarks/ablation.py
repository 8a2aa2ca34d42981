"""What each stage contributes, and whether confidence predicts error, on videos with known positions.

    python benchmarks/ablation.py FOLDER... [--every N] [--frames N]

Each folder is as in cases.py. Videos are tracked as they would be live, and scored from the first frame.
"""

import argparse
import math
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from functools import partial
from itertools import islice, pairwise, product
from pathlib import Path
from unittest.mock import patch

from cagewatch.runtime import use_one_thread

use_one_thread()

import numpy as np  # noqa: E402
from scipy.optimize import linear_sum_assignment  # noqa: E402

from cagewatch import Arena, Method, Pipeline, open_video  # noqa: E402
from cagewatch.motion.segmentation import Segmentation  # noqa: E402
from cagewatch.motion.trajectories import Trajectories  # noqa: E402
from cagewatch.tracking import ldof_tracker  # noqa: E402
from cagewatch.tracking.kalman import SPEED, Motion  # noqa: E402
from cases import HIT, Case  # noqa: E402


def stay_put(motion, step_s, length):
    """In place of a prediction: the last position, with the doubt of an animal at its usual speed."""
    motion.vx = motion.vy = 0.0
    motion.doubt += SPEED * length * min(step_s, 1)


def believe(motion, x, y, error):
    motion.x, motion.y, motion.doubt = x, y, min(error, motion.doubt)


VARIANTS = {
    "everything": nullcontext,
    "no flow": lambda: patch.object(Trajectories, "seed", lambda *_: None),
    "no label propagation": lambda: patch.object(Segmentation, "update", lambda *_: None),
    "no Kalman filter": lambda: patch.multiple(Motion, predict=stay_put, see=believe, feel=lambda *_: None),
    "LDOF and Kalman": nullcontext,
    "LDOF, free to stray": lambda: patch.object(ldof_tracker, "ASTRAY", math.inf),
}


def run(folder: Path, variant: str, every: int, frames: int | None) -> dict:
    case = Case(folder)
    truth = case.truth()
    method = Method(tracker="ldof") if variant.startswith("LDOF") else Method()
    pipeline, video = Pipeline([Arena(animals=case.animals)], method=method), case.video
    errors, partner, tally = [], {}, Counter()
    with VARIANTS[variant]():
        for index, frame in enumerate(islice(open_video(video, fps=1 if video.is_dir() else None), frames)):
            if index % every:
                continue
            start = time.process_time()
            (observation,) = pipeline.update(*frame)
            tally.update(frames=1, cpu_ms=1000 * (time.process_time() - start))
            tally["losses"] += sum(event.kind == "lost" for event in observation.events)
            told = [a for a in observation.animals if a.x_px is not None]
            true = {name: complex(*place) for name, place in truth.get(index, {}).items()}
            gaps = abs(np.subtract.outer(list(true.values()), [complex(a.x_px, a.y_px) for a in told]))
            tally["missed"] += len(true)
            tally["positions"] += len(true)
            for row, column in zip(*linear_sum_assignment(gaps), strict=True):
                name, animal, error = list(true)[row], told[column], gaps[row, column] / case.body_px
                errors.append((animal.confidence, error))
                tally["missed"] -= error <= HIT
                if error <= HIT and animal.state == "seen":
                    tally["switches"] += partner.get(name, animal.animal) != animal.animal
                    partner[name] = animal.animal
    return {"tally": tally, "errors": errors}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--every", type=int, default=1, help="use only every Nth frame")
    parser.add_argument("--frames", type=int, help="stop each video after so many frames")
    parser.add_argument("--jobs", type=int, help="processes; by default one for each core")
    args = parser.parse_args()
    folders = [folder for folder in args.folders if (folder / "case.json").exists()]
    jobs = list(product(folders, VARIANTS))
    with ProcessPoolExecutor(args.jobs) as pool:
        results = dict(
            zip(
                jobs,
                pool.map(partial(run, every=args.every, frames=args.frames), *zip(*jobs, strict=True)),
                strict=True,
            )
        )
    for variant in VARIANTS:
        tally = sum((results[folder, variant]["tally"] for folder in folders), Counter())
        median = np.median([error for f in folders for _, error in results[f, variant]["errors"]])
        print(
            f"{variant:22}{tally['missed']:6} of {tally['positions']} missed, {tally['switches']} switches,"
            f" {tally['losses']} losses, median error {median:.3f},"
            f" {tally['cpu_ms'] / tally['frames']:.1f} ms of CPU a frame"
        )
    confidence, error = np.concatenate(
        [np.reshape(results[f, "everything"]["errors"], (-1, 2)) for f in folders]
    ).T
    for low, high in pairwise((0, 0.25, 0.5, 0.75, 0.9, math.inf)):
        if len(within := error[(low <= confidence) & (confidence < high)]):
            median, worst = np.quantile(within, (0.5, 0.95))
            print(f"confidence from {low:4}: {len(within):6} positions, error {median:.3f}, 95% {worst:.3f}")


if __name__ == "__main__":
    main()
