"""The inputs of `interfaces.py`. Each is made once in a folder, from the public data or a simulation."""

import csv
import time
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from functools import wraps
from itertools import count, islice, takewhile
from pathlib import Path

import av
import pyarrow.parquet as pq

import history
import rescoring
from cagewatch import open_video
from cagewatch.behavior.worms.rows import WormRows
from cagewatch.capture.playback import looped
from cagewatch.formats.own_table import as_batch
from cagewatch.formats.wcon_writer import write_wcon
from cagewatch.simulation.plate import WormPlate
from cagewatch.simulation.roaming import roam
from processes import CAGEWATCH, process
from worm_measures import observed

FPS, WORM_FPS, WORMS, CRAWL_S = 30, 5, 20, 10
STORED_FPS = 5
SEED = 7000  # No other benchmark or test uses it.
MOUSE, SOCIAL = "tracking/dlc-openfield/m3v1mp4.mp4", "behavior/rat-social"


def kept(suffix: str) -> Callable:
    """Turns a method that writes a path into one that returns it, and writes it only if it is not there."""

    def decorate(write: Callable) -> Callable:
        @wraps(write)
        def path_of(self: "Inputs", amount: int) -> Path:
            if not (path := self.folder / f"{write.__name__}-{amount}{suffix}").exists():
                write(self, amount, path)
            return path

        return path_of

    return decorate


class Inputs:
    def __init__(self, data: Path, folder: Path) -> None:
        self.data, self.folder = data.resolve(), folder.resolve()

    @kept(".mp4")
    def video(self, seconds: int, path: Path) -> None:
        """A mouse at 640x480, over and over. The packets are copied."""
        with av.open(self.data / MOUSE) as source, av.open(path, "w") as target:
            stream = target.add_stream_from_template(source.streams.video[0])
            packets = [each for each in source.demux(video=0) if each.size]
            shown = {pts: at for at, pts in enumerate(sorted(each.pts for each in packets))}
            for frame in range(seconds * FPS):
                old = packets[at := frame % len(packets)]
                new = av.Packet(bytes(old))
                new.stream, new.time_base, new.is_keyframe = stream, Fraction(1, FPS), old.is_keyframe
                new.pts, new.dts = frame - at + shown[old.pts], frame - 4
                target.mux(new)

    @kept(".parquet")
    def tracked(self, seconds: int, path: Path) -> None:
        process(*CAGEWATCH, "track", self.video(seconds), "-o", path)

    @kept(".parquet")
    def tracks(self, seconds: int, path: Path) -> None:
        rescoring.repeat(pq.read_table(self.tracked(30)), seconds * FPS, path)

    @kept(".wcon")
    def plate(self, seconds: int, path: Path) -> None:
        poses = WormPlate(SEED, worms=WORMS, fps=WORM_FPS).poses(CRAWL_S)
        rows = WormRows.observed([(at, observed(*pose[:2])) for at, pose in enumerate(poses)], "")
        turns = (
            replace(rows, time_s=rows.time_s + start_s, frame=rows.frame + start_s * WORM_FPS)
            for start_s in range(0, seconds, CRAWL_S)
        )
        write_wcon(turns, path, "plate")

    @kept(".csv")
    def cohort(self, recordings: int, path: Path) -> None:
        """Five minutes of each animal, before and after."""
        lines = ["tracks,animal,when"]
        for animal, session in (divmod(at, 2) for at in range(recordings)):
            name = f"roaming-{animal}-{session}.parquet"
            pq.write_table(as_batch(roam(SEED + animal, session, 300)), self.folder / name)
            lines.append(f"{name},{animal},{('before', 'after')[session]}")
        path.write_text("\n".join(lines))

    @kept(".csv")
    def labelled(self, minutes: int, path: Path) -> None:
        """Pairs of rats, in at least two recordings of at most five minutes."""
        recordings = max(2, minutes // 5)
        with (self.data / SOCIAL / "manifest.csv").open() as source, path.open("w") as target:
            rows = csv.DictReader(source)
            table = csv.DictWriter(target, rows.fieldnames)
            table.writeheader()
            for row in islice(rows, recordings):
                row |= {key: self.data / SOCIAL / row[key] for key in ("tracks", "labels")}
                table.writerow(row | {"to_s": float(row["from_s"]) + 60 * minutes / recordings})

    @kept(".cagewatch")
    def model(self, minutes: int, path: Path) -> None:
        """Of the default kind, for one animal's own tracks. What it is taught does not change its cost."""
        bouts = (f"{('rest', 'walk')[at % 2]},{5 * at},{5 * at + 5}" for at in range(12 * minutes))
        (self.folder / "bouts.csv").write_text("\n".join(["behavior,start_s,stop_s", *bouts]))
        manifest = self.folder / "taught.csv"
        manifest.write_text(f"tracks,labels,animal\n{self.tracks(60 * minutes).name},bouts.csv,mouse\n")
        process(*CAGEWATCH, "train", manifest, "-o", path)

    @kept(".cagewatch")
    def social_model(self, minutes: int, path: Path) -> None:
        process(*CAGEWATCH, "train", self.labelled(minutes), "-o", path)

    @kept(".store")
    def stored(self, days: int, path: Path) -> None:
        """The past of the arena `cage`, up to now."""
        path.mkdir()
        pictures = (frame.image for frame in looped(open_video(self.video(30))))
        frames = zip(pictures, (at / STORED_FPS for at in count()), strict=False)
        config = history.config_for(path, rectangle=[0, 0, 640, 480], open_field={})
        start = (time.time() // history.STORED_S + 2) * history.STORED_S
        history.store(config, takewhile(lambda frame: frame[1] < history.STORED_S - 1, frames), start)
        history.repeat(path, days)

    def lab(self, arenas: int, data_dir: Path) -> Path:
        """A config whose one camera gives a frame a second, so that tracking hardly counts."""
        side, sockets = 480 // int(arenas**0.5 + 0.999), f"ipc://{self.folder}"
        lines = [
            f'[daemon]\npublish = "{sockets}/stream"\nreplay = "{sockets}/replay"',
            f'previews = "{sockets}/previews"\nmetrics = "off"\ndata_dir = "{data_dir}"',
            f'[cameras.cage]\nsource = "{self.video(30)}"\nfps = 1\nloop = true',
        ]
        for at in range(arenas):
            top, left = (side * each for each in divmod(at, 480 // side))
            lines.append(f'[arenas.cage{at or ""}]\ncamera = "cage"\nopen_field = {{}}')
            lines.append(f"rectangle = [{left}, {top}, {left + side}, {top + side}]")
        (path := self.folder / f"lab-{arenas}.toml").write_text("\n".join(lines))
        return path
