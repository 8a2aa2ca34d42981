"""What a plate's tracks cost besides tracking: decoding and writing, and room in the store.

Usage: python benchmarks/plate_output.py VIDEO [FRAMES]
"""

import sys
import tempfile
import time
from collections import deque
from contextlib import ExitStack
from itertools import islice
from pathlib import Path

from cagewatch import open_video
from cagewatch.config import parse_config
from cagewatch.formats.results import Results, Targets
from cagewatch.pipeline import Pipeline
from cagewatch.runtime import use_one_thread
from cagewatch.service.reports import Settled
from cagewatch.service.ring import Token
from cagewatch.service.timed_pipeline import TimedPipeline
from cagewatch.store.writing import Store

START = 1_700_000_400
PX_PER_CM = 800
DAY_S = 86_400


def config_of(video, **keys):
    arenas = {"plate": {"species": "worm", **keys}}
    return parse_config({"cameras": {"top": {"source": video}}, "arenas": arenas})


def writing(video, count, folder):
    def since(start_s):
        return 1000 * (time.process_time() - start_s) / len(frames)

    frames, start_s = list(islice(open_video(video), count)), time.process_time()
    deque(islice(open_video(video), count), 0)  # Again, without the cost of keeping them.
    decoding_ms = since(start_s)
    pipeline, start_s = Pipeline(config_of(video).arenas_of("top"), scored=False), time.process_time()
    seen = [each for frame in frames for each in pipeline.update(*frame)] + pipeline.flush()
    tracking_ms = since(start_s)
    print(f"CPU ms a frame: tracking {tracking_ms:.1f}, decoding {decoding_ms:.1f}")
    for suffix in (".csv", ".csv.gz", ".parquet", ".wcon"):
        with ExitStack() as stack:
            results = Results(Targets(folder / f"tracks{suffix}", None, None), pipeline.arenas, False, stack)
            start_s = time.process_time()
            for index, observation in enumerate(seen):
                results.add(video, index, [observation])
            results.publish(partial=False)
        print(f"  {suffix} {(ms := since(start_s)):.1f}, or {ms / tracking_ms:.2f} of tracking")
    return frames


def storing(video, frames, folder, **keys):
    timed, reports = TimedPipeline(config_of(video, **keys), "top"), []
    for index, (image, time_s) in enumerate(frames):
        token = Token(0, *image.shape, index, time_s, index, START + time_s)
        list(timed.steps(token, image, (), reports.append))
    timed.flush(reports.append)
    worms, events = 0, 0
    with Store.open(folder, "run") as store:
        for report in (each for each in reports if isinstance(each, Settled)):
            store.add_positions(report.positions)
            worms, events = worms + len(report.positions[0]["animals"]), events + len(report.events)
    row = sum(path.stat().st_size for path in folder.glob("positions/**/*.parquet")) / worms
    a_day = DAY_S * (len(frames) - 1) / frames[-1].time_s
    print(
        f"store, {'calibrated' if keys else 'in pixels'}: {row:.0f} bytes a row, "
        f"{row * a_day / 1e6:.0f} MB and {events / worms * a_day:,.0f} events for a worm and day"
    )


if __name__ == "__main__":
    use_one_thread()
    with tempfile.TemporaryDirectory() as scratch:
        pictures = writing(sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else None, Path(scratch))
        storing(sys.argv[1], pictures, Path(scratch, "plain"))
        storing(sys.argv[1], pictures, Path(scratch, "calibrated"), px_per_cm=PX_PER_CM)
