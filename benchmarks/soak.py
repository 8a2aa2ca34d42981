"""Memory and descriptors of the daemon over millions of frames, with the store on.

python benchmarks/soak.py [--frames 5000000] [--occupied 2] [--empty 2] [--fps 750]

Small looping files stand in for cameras. One more camera is missing and is redialled throughout. At each
sample the metrics are scraped, and two reloads add and remove yet another.
"""

import argparse
import subprocess
import time
import urllib.request
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import numpy as np

from cagewatch.service.control import ask
from cagewatch.simulation import Cage, TakenOut
from processes import CAGEWATCH, children, free_ports

WIDTH, HEIGHT, BODY_PX, CLIP_S = 160, 120, 28, 8
ROWS = 10


def write_clip(path: Path, seed: int, fps: int, empty: bool) -> None:
    mishaps = [TakenOut()] if empty else []
    cage = Cage(seed=seed, width=WIDTH, height=HEIGHT, body_px=BODY_PX, fps=fps, mishaps=mishaps)
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", fps, {"preset": "ultrafast", "crf": "30"})
        stream.width, stream.height = WIDTH, HEIGHT
        for image, _ in cage.frames(CLIP_S):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "gray")))
        container.mux(stream.encode())


def usage(daemon: int) -> dict[str, tuple[float, int]]:
    """Resident megabytes and open descriptors by kind of process, without the camera that comes and goes."""
    found: dict[str, tuple[float, int]] = {}
    for pid in (daemon, *children(daemon)):
        process = Path(f"/proc/{pid}")
        command = (process / "cmdline").read_text()
        if "visitor" not in command:
            kind = "supervisor" if pid == daemon else "workers" if ".worker" in command else "captures"
            megabytes, descriptors = found.get(kind, (0.0, 0))
            resident = int((process / "status").read_text().partition("VmRSS:")[2].split()[0]) / 1e3
            found[kind] = megabytes + resident, descriptors + len(list((process / "fd").iterdir()))
    return found


def soak(folder: Path, args: argparse.Namespace) -> None:
    metrics = f"127.0.0.1:{free_ports(1)[0]}"
    settings = f'daemon = {{ publish = "ipc://{folder}/stream", metrics = "{metrics}" }}\n'
    settings += 'cameras.missing.source = "/dev/v4l/by-path/missing"\n'
    for seed, kind in enumerate(["occupied"] * args.occupied + ["empty"] * args.empty):
        write_clip(folder / f"{seed}.mp4", seed, args.fps, kind == "empty")
        settings += f'cameras.{kind}{seed} = {{ source = "{seed}.mp4", loop = true }}\n'
    visitor = 'cameras.visitor = { source = "0.mp4", loop = true, fps = 30 }\n'
    config, control = folder / "soak.toml", folder / "data/control.sock"
    config.write_text(settings)
    samples, start_s = [], time.monotonic()
    with subprocess.Popen([*CAGEWATCH, "run", config]) as daemon:
        try:
            while not samples or samples[-1][0] < args.frames:
                time.sleep(args.period / 2)
                urllib.request.urlopen(f"http://{metrics}/metrics").close()
                used, status = usage(daemon.pid), ask(control, "status")
                samples.append((sum(each["frames"] for each in status["cameras"].values()), used))
                cells = (f"{kind} {mb:.1f} MB, {count} fds" for kind, (mb, count) in sorted(used.items()))
                print(f"{time.monotonic() - start_s:5.0f} s {samples[-1][0]:9} frames:", "; ".join(cells))
                for text in (settings + visitor, settings):
                    config.write_text(text)
                    ask(control, "reload")
                    time.sleep(args.period / 4)
        finally:
            daemon.terminate()
    for name, camera in status["cameras"].items():
        print(
            f"{name}: {camera['frames']} tracked, {camera['dropped']} dropped, restarts {camera['restarts']}"
        )
    stored_mb = sum(path.stat().st_size for path in (folder / "data").rglob("*")) / 1e6
    print(f"store: {status['store']}, {stored_mb:.0f} MB; {2 * len(samples)} reloads")
    for part in np.array_split(np.arange(len(samples)), min(ROWS, len(samples))):
        medians = {kind: np.median([samples[i][1][kind] for i in part], axis=0) for kind in sorted(used)}
        cells = (f"{kind} {mb:.1f} MB, {count:.0f} fds" for kind, (mb, count) in medians.items())
        print(f"median up to {samples[part[-1]][0]:9} frames:", "; ".join(cells))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=5_000_000)
    parser.add_argument("--occupied", type=int, default=2, help="cameras with a mouse")
    parser.add_argument("--empty", type=int, default=2, help="cameras with an empty cage")
    parser.add_argument("--fps", type=int, default=750, help="of each camera")
    parser.add_argument("--period", type=float, default=40, help="seconds between samples")
    with TemporaryDirectory(prefix="cagewatch-soak-") as folder:
        soak(Path(folder), parser.parse_args())


if __name__ == "__main__":
    main()
