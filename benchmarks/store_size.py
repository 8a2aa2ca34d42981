"""The size of a data directory for each animal and day, from a real recording, and the cost of exporting it.

python benchmarks/store_size.py VIDEO [--hours 24] [--animals 1]

The recording is tracked once, with a calibration, and its tracks and events are stored again and again at 30
frames a second. Each pass is shifted by a random fraction of a pixel, and its histograms are shuffled, so
that repetition cannot help compression. Every time stamp gets a camera's jitter.
"""

import argparse
import random
import tempfile
import time
from collections import Counter
from itertools import cycle, islice
from pathlib import Path

from cagewatch.arena import Arena
from cagewatch.calibration import Calibration, Scale
from cagewatch.capture.opening import open_video
from cagewatch.formats.records import animal_cells, event_record
from cagewatch.pipeline import Pipeline
from cagewatch.store.writing import Store
from cagewatch.values import Animal
from processes import CAGEWATCH, process

FPS, PX_PER_CM, JITTER_S = 30, 10, 0.002
RUN = "0" * 32


def tracked(video: str, animals: int) -> list:
    recording = open_video(video, None)
    pipeline = Pipeline([Arena("cage", animals, calibration=Calibration(Scale(PX_PER_CM), None))])
    pipeline.learn(recording)
    return [pipeline.update(*frame)[0] for frame in recording]


def fill(folder: Path, observations: list, frames: int) -> None:
    chance, previous = random.Random(0), 0
    began = time.time()  # In the future, so that no period is sealed for being idle.
    with Store.open(folder, RUN) as store:
        for frame, observation in enumerate(islice(cycle(observations), frames)):
            if frame % len(observations) == 0:
                shift = chance.random()
            time_s = frame / FPS + chance.gauss(0, JITTER_S)
            when = {"time": began + time_s + chance.gauss(0, JITTER_S), "frame": frame, "time_s": time_s}
            animals = [
                dict(zip(Animal._fields, animal_cells(each), strict=True)) for each in observation.animals
            ]
            for animal in animals:
                for name, value in animal.items():
                    if value is not None and name.endswith(("_px", "_cm", "_deg")):
                        animal[name] += shift
            body = {"arena": "cage", "captured_ns": 0, "disturbed": observation.disturbed, "animals": animals}
            store.add_positions([when | body])
            for event in observation.events:
                for counts in event.data.get("histograms", {}).values():
                    chance.shuffle(counts)
                numbers = {"run": RUN, "seq": frame, "previous": previous}
                previous = max(previous + 1, int(when["time"] * 1e6))
                record = event_record(event, "cage", frame) | when | numbers | {"id": previous}
                store.add_event(record, lambda body: None)
            if frame % 1000 == 0:
                store.flush(60)
    assert store.status().unstored_rows == store.status().write_errors == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video")
    parser.add_argument("--hours", type=float, default=24)
    parser.add_argument("--animals", type=int, default=1)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        data = Path(name, "data")
        fill(data, tracked(args.video, args.animals), round(args.hours * 3600 * FPS))
        sizes = Counter()
        for path in data.rglob("*"):
            sizes[path.relative_to(data).parts[0]] += path.stat().st_blocks * 512
        scale = 24 / args.hours / args.animals / 1e6
        print(f"{sizes.total() * scale:.1f} MB of disk for each animal and day")
        print(", ".join(f"{part} {size * scale:.1f}" for part, size in sizes.most_common()))
        for suffix in (".parquet", ".csv"):
            cost = process(*CAGEWATCH, "export", data, "-o", Path(name, f"out{suffix}"))
            print(f"out{suffix}: {cost.cpu_s:.1f} s of CPU, {cost.peak_mb:.0f} MB")


if __name__ == "__main__":
    main()
