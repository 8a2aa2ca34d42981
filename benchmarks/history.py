"""What the daemon's answers about the past cost, and how near they come to `cagewatch measure`.

python benchmarks/history.py VIDEO [--days 92]

The recording is tracked and stored as by the daemon, looped for 10 minutes. The store's minutes and its list
of files are then repeated backwards for so many days. The baseline is to rescore the stored positions.
"""

import argparse
import csv
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from contextlib import closing
from itertools import takewhile
from pathlib import Path

from cagewatch import open_video
from cagewatch.capture.playback import looped
from cagewatch.config import Config, parse_config
from cagewatch.runtime import use_one_thread
from cagewatch.service.health import Health
from cagewatch.service.history.answering import answer
from cagewatch.service.hub import Hub
from cagewatch.service.questions import parse
from cagewatch.service.ring import Token
from cagewatch.service.timed_pipeline import TimedPipeline
from cagewatch.store.database import connect
from cagewatch.store.layout import BOUTS, SUMMARIES
from cagewatch.values import Frame

STORED_S, HOUR_S, DAY_S = 600, 3600, 86_400


def config_for(folder: Path, **arena: object) -> Config:
    daemon = {"publish": f"ipc://{folder}/s", "replay": "off", "previews": "off", "data_dir": str(folder)}
    return parse_config(
        {"daemon": daemon, "cameras": {"cage": {"source": "simulated:healthy"}}, "arenas": {"cage": arena}}
    )


def store(config: Config, frames: Iterable[Frame], start: float) -> None:
    """As fast as they can be tracked. `start` lies ahead, so that no period is sealed for being idle."""
    timed = TimedPipeline(config, "cage")
    with Hub.open(config, {"cage": Health(["cage"])}) as hub:
        for number, (image, time_s) in enumerate(frames):
            token = Token(0, *image.shape, number, time_s, time.monotonic_ns(), start + time_s)
            list(timed.steps(token, image, (), hub.handle))
        hub.handle(timed.finish())
        hub.stop()


def ask(config: Config, what: str, **fields: object) -> dict:
    return answer(parse({"ask": what, "arena": "cage", **fields}), config)


def totals(history: dict) -> dict[str, float]:
    """Of the first animal, by the names that `cagewatch measure` has for them."""
    animal = history["animals"][0]
    found = {f"distance_{history['unit']}": sum(filter(None, animal["distance"]))}
    found |= {f"{kind}_s": sum(seconds) for kind, seconds in animal["behaviors"].items()}
    for name, zone in animal["zones"].items():
        found |= {f"zone_{name}_s": zone["seconds"], f"zone_{name}_entries": zone["entries"]}
    return {"observed_s": sum(animal["observed_s"]), **found}


def repeat(folder: Path, days: int) -> None:
    count, earlier = days * DAY_S // STORED_S, f"- k * {STORED_S}"
    turns = f"WITH RECURSIVE n(k) AS (SELECT 1 UNION ALL SELECT k + 1 FROM n WHERE k < {count})"
    with closing(connect(folder, "rw")) as database:
        for table in SUMMARIES, BOUTS:
            columns = ", ".join(table.names).replace("minute", f"minute {earlier}")
            database.execute(
                f"{turns} INSERT OR IGNORE INTO {table.name} SELECT {columns} FROM n, {table.name}"
            )
        database.execute(
            f"{turns} INSERT INTO files SELECT series, arena, path, last_id - k * 1000000, rows, "
            f"start {earlier}, stop {earlier} FROM n, files WHERE series = 'positions'"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video")
    parser.add_argument("--days", type=int, default=92)
    args = parser.parse_args()
    use_one_thread()
    recording = open_video(args.video)
    height, width = next(iter(recording)).image.shape
    start = (time.time() // HOUR_S + 2) * HOUR_S
    stop = start + STORED_S
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        config = config_for(folder, rectangle=[0, 0, width, height], open_field={})
        store(config, takewhile(lambda frame: frame.time_s < STORED_S - 1, looped(recording)), start)
        command = [sys.executable, "-m", "cagewatch", "measure", folder, "-o", folder / "scores.csv"]
        subprocess.run(command, check=True)
        print(f"measure, on 10 minutes: {sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]):.2f} s of CPU")
        [scores] = csv.DictReader((folder / "scores.csv").read_text().splitlines())
        for column, value in totals(ask(config, "history", start=start, stop=stop)).items():
            print(f"{column}: {value:.1f} in history, {float(scores[column]):.1f} by measure")
        repeat(folder, args.days)
        spans = {"an hour": HOUR_S, "a day": DAY_S, "14 days": 14 * DAY_S, "all": args.days * DAY_S}
        for what, fields in (
            *((f"history, {span}", {"start": stop - s, "stop": stop}) for span, s in spans.items()),
            ("events", {}),
            ("csv, a day of minutes", {"table": "minutes", "start": stop - DAY_S, "stop": stop}),
            ("csv, a page of positions", {"table": "positions", "start": start, "stop": stop, "after": 0}),
        ):
            began_s = time.process_time()
            ask(config, what.partition(",")[0], **fields)
            peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
            print(f"{what}: {time.process_time() - began_s:.2f} s of CPU; the peak so far is {peak_mb} MB")


if __name__ == "__main__":
    main()
