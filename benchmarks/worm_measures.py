"""The measures of worms against the simulated plate's truth, and their cost against a rodent's.

python benchmarks/worm_measures.py [SEED]

The midlines are the true ones, so the tracker plays no part. Under a stage, each worm is kept centred.
"""

import sys
import time
from collections import Counter

import numpy as np

from cagewatch.behavior.settings import MeasureSettings
from cagewatch.behavior.worms.live import WormBehavior
from cagewatch.learning.rolling import RollingBehavior
from cagewatch.learning.settings import BehaviorSettings
from cagewatch.simulation.plate import WormPlate
from cagewatch.values import Animal, Midline, Observation, State

FPS, SECONDS, WORMS = 30, 180, 8
TRUE = {
    "reversal": lambda truth: truth.speed_bodies_s < -0.04,
    "omega_turn": lambda truth: truth.turn is not None,
    "coil": lambda truth: truth.coiled,
    "contact": lambda truth: bool(truth.touching),
}


def observed(time_s: float, midlines: list[Midline]) -> Observation:
    animals = (Animal(each.animal, *each.points_px.mean(axis=0), state=State.SEEN) for each in midlines)
    return Observation("plate", time_s, tuple(animals), midlines=tuple(midlines))


def score(poses: list, fps: int, staged: bool) -> str:
    stage, step, speeds, events, distance = WormBehavior(MeasureSettings()), FPS // fps, [], [], 0.0
    for frame in range(0, len(poses), step):
        time_s, midlines, _ = poses[frame]
        if staged:
            midlines = [
                each._replace(points_px=each.points_px - each.points_px.mean(axis=0) + 200 * each.animal)
                for each in midlines
            ]
        observation = stage.add(observed(time_s, midlines))
        midway = poses[max(frame - max(FPS // 5, step // 2), 0)][2]
        pairs = zip(observation.now, midway, strict=True)
        speeds += [(now.speed_bodies_s, truth.speed_bodies_s) for now, truth in pairs]
        events += observation.events
        distance += sum(px for px, _ in observation.travelled)
    found, true = np.array(speeds, float).T
    shares = (found / np.where(abs(true) > 0.04, true, np.nan))[np.isfinite(found) & (abs(true) > 0.04)]
    counts, seconds = Counter(), Counter()
    for event in events + stage.finish():
        counts[event.kind] += event.data["active"]
        seconds[event.kind] += event.data.get("duration_s", 0)
    bouts = "  ".join(f"{kind} {counts[kind]}, {seconds[kind]:.0f} s" for kind in TRUE)
    return f"sign {np.mean(shares > 0):.1%}  speed {np.median(shares):.2f}  {distance:.0f} px  {bouts}"


def cost_ms(stage: WormBehavior | RollingBehavior, poses: list, count: int) -> float:
    """For each animal and frame, on as many plates side by side as it takes."""
    frames = [
        observed(
            time_s,
            [
                lines[n % WORMS]._replace(animal=n, points_px=lines[n % WORMS].points_px + 700 * (n // WORMS))
                for n in range(count)
            ],
        )
        for time_s, lines, _ in poses[: 20 * FPS : FPS // 5]
    ]
    start = time.process_time()
    for each in frames:
        stage.add(each)
        stage.reflect()
    return 1000 * (time.process_time() - start) / len(frames) / count


def main() -> None:
    poses = [*WormPlate(int(sys.argv[1]) if sys.argv[1:] else 1000, worms=WORMS, fps=FPS).poses(SECONDS)]
    for kind, holds in TRUE.items():
        held = np.array([[*map(holds, truths)] for _, _, truths in poses], int)
        print(f"true {kind} {(np.diff(held, axis=0, prepend=0) > 0).sum()}, {held.sum() / FPS:.0f} s")
    for fps, staged in ((30, False), (5, False), (1, False), (5, True)):
        print(f"{fps} fps{', stage' * staged}: {score(poses, fps, staged)}")
    baseline = cost_ms(RollingBehavior(BehaviorSettings(), 1), poses, 1)
    for count in (1, 20, 250):
        own = cost_ms(WormBehavior(MeasureSettings()), poses, count)
        print(f"{count} worms: {own:.3f} ms a worm and frame, {own / baseline:.2f} times a lone rodent's")


if __name__ == "__main__":
    main()
