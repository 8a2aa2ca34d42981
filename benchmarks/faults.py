"""Inflicts each fault on a running daemon, and times its recovery. mediamtx must be on PATH.

python benchmarks/faults.py [--rounds 3] [--only WORD]

Recovery runs from the end of the fault to the first position in which the mouse is seen again, within half a
body length of where it is. A bystander camera runs beside it, and its longest pause is reported.
"""

import argparse
import math
import os
import signal
import subprocess
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from cagewatch.simulation import Cage
from cagewatch.values import Frame
from cagewatch_client import Animal, Position, Status, Subscriber
from network_camera import PASSWORD, Cable, Fault, NetworkCamera, address
from processes import CAGEWATCH, free_ports

FPS, BODY_PX = 15, 40
OUTAGE_S, SETTLE_S, PATIENCE_S = 6.0, 11.0, 60.0


class Rig:
    """A daemon with one RTSP camera and a bystander, and what a subscriber has heard from it."""

    def __init__(self, folder: Path, stack: ExitStack) -> None:
        self._truths: deque[tuple[float, float]] = deque(maxlen=FPS // 2)
        [port] = free_ports(1)
        self.camera = stack.enter_context(closing(NetworkCamera(self._scene(), folder, port, FPS, FPS)))
        self.cable = stack.enter_context(closing(Cable(port)))
        self._config, self._endpoint = folder / "lab.toml", f"ipc://{folder}/stream"
        self._config.write_text(f"""
            daemon = {{ publish = "{self._endpoint}", metrics = "off" }}
            cameras.top.source = "{address(self.cable.port, "${CAMERA}")}"
            cameras.bystander = {{ source = "simulated:healthy", fps = 5 }}
        """)
        self.found_s = self.pause_s = 0.0
        self.noticed: tuple[float, Status] | None = None
        self.start()
        stack.callback(self.stop)
        threading.Thread(target=self._listen, daemon=True).start()

    def start(self) -> None:
        command = [*CAGEWATCH, "run", self._config]
        self.daemon = subprocess.Popen(command, env=os.environ | {"CAMERA": PASSWORD})

    def stop(self, number: int = signal.SIGTERM) -> None:
        self.daemon.send_signal(number)
        self.daemon.wait()

    def signal_child(self, pattern: str, number: int) -> None:
        """The oldest that matches."""
        command = ["pgrep", "--oldest", "--parent", str(self.daemon.pid), "--full", pattern]
        os.kill(int(subprocess.check_output(command)), number)

    def recovery_s(self) -> float:
        since_s = time.monotonic()
        while self.found_s < since_s + 1 / FPS:  # A frame may have been on its way.
            if time.monotonic() - since_s > PATIENCE_S:
                return math.inf
            time.sleep(0.01)
        return time.monotonic() - since_s

    def _scene(self) -> Iterator[Frame]:
        for frame, [truth] in Cage(width=328, height=240, body_px=BODY_PX, fps=FPS).shots(None):
            self._truths.append(truth.centre)
            yield frame

    def _listen(self) -> None:
        last_s = math.inf
        for message in Subscriber(self._endpoint, ["position/", "status/top/"]):
            now_s = time.monotonic()
            if isinstance(message, Status) and message.state in ("down", "frozen"):
                self.noticed = self.noticed or (now_s, message)
            elif isinstance(message, Position) and message.arena == "bystander":
                self.pause_s, last_s = max(self.pause_s, now_s - last_s), now_s
            elif isinstance(message, Position) and self._is_right(message.animals[0]):
                self.found_s = message.captured_ns / 1e9

    def _is_right(self, animal: Animal) -> bool:
        near = (math.dist(animal[1:3], truth) < BODY_PX / 2 for truth in list(self._truths))
        return animal.state == "seen" and any(near)


def outage(rig: Rig, number: int) -> None:
    rig.camera.switch_off(number)
    time.sleep(OUTAGE_S)
    rig.camera.switch_on()


def freeze(rig: Rig) -> None:
    assert rig.camera.server
    rig.camera.server.send_signal(signal.SIGSTOP)
    time.sleep(OUTAGE_S)
    rig.camera.server.send_signal(signal.SIGCONT)


def misbehave(rig: Rig, fault: Fault, seconds: float = OUTAGE_S) -> None:
    rig.camera.fault = fault
    time.sleep(seconds)
    rig.camera.fault = None


def resize(rig: Rig) -> None:
    rig.camera.size = (492, 360) if rig.camera.size == (328, 240) else (328, 240)


def missing_at_start(rig: Rig) -> None:
    rig.stop()
    rig.camera.switch_off()
    rig.start()
    while not rig.noticed:
        time.sleep(0.1)
    time.sleep(OUTAGE_S)
    rig.pause_s = 0
    rig.camera.switch_on()


def kill_daemon(rig: Rig) -> None:
    rig.stop(signal.SIGKILL)
    rig.start()


FAULTS: dict[str, Callable[[Rig], None]] = {
    "server stopped": partial(outage, number=signal.SIGTERM),
    "server killed": partial(outage, number=signal.SIGKILL),
    "server frozen": freeze,
    "connection silently lost": lambda rig: rig.cable.cut(),
    "camera silent": partial(misbehave, fault="silence"),
    "garbage packets": partial(misbehave, fault="garbage"),
    "pictures of snow": partial(misbehave, fault="snow"),
    "one picture repeated": partial(misbehave, fault="repeat", seconds=25),
    "resolution changed": resize,
    "missing at start": missing_at_start,
    "capture killed": lambda rig: rig.signal_child("capture top", signal.SIGKILL),
    "capture hung": lambda rig: rig.signal_child("capture top", signal.SIGSTOP),
    "worker killed": lambda rig: rig.signal_child("worker top", signal.SIGKILL),
    "worker hung": lambda rig: rig.signal_child("worker top", signal.SIGSTOP),
    "daemon killed": kill_daemon,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", nargs="+", default=[""], help="faults whose name has one of these words")
    args = parser.parse_args()
    with TemporaryDirectory(prefix="cagewatch-faults-") as folder, ExitStack() as stack:
        rig = Rig(Path(folder), stack)
        rig.camera.switch_on()
        rig.recovery_s()
        for name in (name for name in FAULTS if any(word in name for word in args.only)):
            for _ in range(args.rounds):
                time.sleep(SETTLE_S)  # Faults in quick succession are retried more slowly.
                rig.noticed, rig.pause_s, start_s = None, 0.0, time.monotonic()
                FAULTS[name](rig)
                line = f"{name}: back after {rig.recovery_s():.1f} s; bystander's pause {rig.pause_s:.1f} s"
                if rig.noticed:
                    when_s, status = rig.noticed
                    line += f"; {status.state} after {when_s - start_s:.1f} s: {status.reason}"
                print(line, flush=True)


if __name__ == "__main__":
    main()
