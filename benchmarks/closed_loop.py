"""From decoded frame to the far end of each output, through the real daemon with its store.

python benchmarks/closed_loop.py [SOURCE] [--seconds 30]

One output at a time is fired by every frame in which the animal is seen, so each frame also stores an event.
MQTT's far end is a subscriber behind mosquitto. The baseline is the same frames' way to a ZeroMQ subscriber.
"""

import argparse
import json
import shutil
import subprocess
import tempfile
import threading
import time
from contextlib import closing, suppress
from pathlib import Path

import numpy as np

from cagewatch_client import Event, Position, Subscriber
from processes import CAGEWATCH, free_ports
from receivers import Listener, Mosquitto, Terminal

START_TIMEOUT_S = 60
CONFIG = """
daemon = {{ publish = "ipc://{folder}/stream", metrics = "off" }}
cameras.cage = {{ source = {source} }}
arenas.cage = {{ px_per_cm = 10, zones.all.rectangle = [0, 0, 10000, 10000] }}
outputs.far = {{ {output} }}

[triggers.each]
zone = "all"
min_speed_cm_s = 0
repeat = true
refractory_s = 0.01
output = "far"
{what}
"""


def note_arrivals(receiver: Terminal | Listener | Mosquitto, arrivals_ns: list[int]) -> None:
    with suppress(Exception):  # It ends with its receiver.
        while True:
            receiver.receive()
            arrivals_ns.append(time.monotonic_ns())


def measure(name: str, receiver: Terminal | Listener | Mosquitto, config: Path, seconds: float) -> None:
    arrivals_ns: list[int] = []
    threading.Thread(target=note_arrivals, args=[receiver, arrivals_ns], daemon=True).start()
    captured_ns, baseline_ms, sent, unsent = {}, [], {}, 0
    with (
        Subscriber(f"ipc://{config.parent}/stream", ["position/", "event/cage/trigger/"]) as subscriber,
        subprocess.Popen([*CAGEWATCH, "run", config], stderr=subprocess.DEVNULL) as daemon,
    ):
        try:
            while True:
                message = subscriber.receive(START_TIMEOUT_S)
                if isinstance(message, Position):
                    baseline_ms.append((time.monotonic_ns() - message.captured_ns) / 1e6)
                    captured_ns[message.frame] = message.captured_ns
                    if message.time_s >= seconds:
                        break
                elif isinstance(message, Event) and message.data["sent"]:
                    sent[message.frame] = message.data["delay_s"] * 1e3
                elif isinstance(message, Event):
                    unsent += 1
        finally:
            daemon.terminate()
    took_ms = [(at_ns - captured_ns[frame]) / 1e6 for frame, at_ns in zip(sent, arrivals_ns, strict=False)]
    median, p99, worst = np.percentile(took_ms, (50, 99, 100))
    baseline = np.percentile(baseline_ms, 99)
    print(
        f"{name:6} {len(took_ms)} of {len(captured_ns)} frames fired, {unsent} unsent; "
        f"sent at p99 {np.percentile([*sent.values()], 99):.2f} ms; "
        f"received at median {median:.2f} ms, p99 {p99:.2f} ms, worst {worst:.2f} ms; "
        f"p99 is {p99 / baseline:.2f} of ZeroMQ's {baseline:.2f} ms"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", nargs="?", default="simulated:healthy", help="one that lasts long enough")
    parser.add_argument("--seconds", type=float, default=30)
    args = parser.parse_args()
    source = json.dumps(str(Path(args.source).absolute()) if Path(args.source).exists() else args.source)
    mosquitto = shutil.which("mosquitto") or "/usr/sbin/mosquitto"
    for name in ("serial", "osc", "mqtt"):
        with tempfile.TemporaryDirectory() as scratch:
            folder, [port] = Path(scratch), free_ports(1)
            if name == "serial":
                receiver, place, what = Terminal(folder / "tty"), folder / "tty", 'send = "1"'
            elif name == "osc":
                receiver, place, what = Listener(port), f"127.0.0.1:{port}", 'address = "/red"'
            else:
                receiver, place = Mosquitto(mosquitto, folder, port), f"mqtt://127.0.0.1:{port}"
                what = 'topic = "lab"'
            config = folder / "lab.toml"
            config.write_text(
                CONFIG.format(folder=folder, source=source, output=f'{name} = "{place}"', what=what)
            )
            with closing(receiver):
                measure(name, receiver, config, args.seconds)


if __name__ == "__main__":
    main()
