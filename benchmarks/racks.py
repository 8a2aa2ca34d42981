"""The bytes that a cage puts on the bus, and what a thousand cages cost those who watch them.

python benchmarks/racks.py VIDEO [--seconds 30] [--racks 25] [--cages 40] [--picture wall.png]

A daemon with keys plays the video, and the kernel counts what arrives for each kind of message. Then a
stand-in for each rack sends those same messages, with keys, for all its cages: to a subscriber, beside a bare
socket, and to the dashboard, whose wall is open in Chromium. One rack is silent at the end.
"""

import argparse
import os
import shutil
import socket
import struct
import subprocess
import tempfile
import threading
import time
from contextlib import ExitStack, chdir
from pathlib import Path

import psutil
import zmq
from playwright.sync_api import sync_playwright

from cagewatch.cli.keys import keys
from cagewatch_client import Position, Subscriber, read_racks
from cagewatch_client.connection import Connector
from cagewatch_client.keys import read_pair
from cagewatch_client.protocol import decode, encode
from processes import CAGEWATCH, free_ports

KINDS = "position/", "event/", "status/", "preview/cage1/small/", "preview/cage1/large/"
HEADERS = 66  # Ethernet, IP and TCP, on each segment.
CONFIG = """
cameras.cage1 = {{ source = "{video}", loop = true }}
arenas.cage1 = {{ camera = "cage1", px_per_cm = 10 }}

[daemon]
publish = "tcp://127.0.0.1:{port}"
previews = "tcp://127.0.0.1:{previews}"
replay = "off"
metrics = "off"
secret_key = "rack.key_secret"
allowed_keys = "."
"""


def received(descriptor):
    """Bytes with their headers, from Linux's `tcp_info`."""
    with socket.socket(fileno=os.dup(descriptor)) as connection:
        info = connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 144)
    size, _, segments = struct.unpack_from("QII", info, 128)
    return size + HEADERS * segments


def bus(video, seconds):
    """Prints the rates, and returns the last message of each kind."""
    port, previews = free_ports(2)
    Path("lab.toml").write_text(CONFIG.format(video=video, port=port, previews=previews))
    with ExitStack() as stack:
        stack.callback(stack.enter_context(subprocess.Popen([*CAGEWATCH, "run", "lab.toml"])).terminate)
        connector, sockets, last = Connector("rack.key", "office.key_secret"), {}, {}
        for kind in KINDS:
            endpoint = f"tcp://127.0.0.1:{previews if kind.startswith('preview') else port}"
            sockets[kind] = stack.enter_context(connector.connect(zmq.SUB, endpoint))
            sockets[kind].subscribe(kind)
        sources = {kind: each.recv_multipart(copy=False)[0].get(zmq.SRCFD) for kind, each in sockets.items()}

        def drain(kind):
            count = 0
            while sockets[kind].poll(0):
                last[kind], count = decode(sockets[kind].recv_multipart())[1], count + 1
            return count

        before = {kind: (drain(kind), received(sources[kind]))[1] for kind in KINDS}
        time.sleep(seconds)
        for kind in KINDS:
            size, count = received(sources[kind]) - before[kind], drain(kind)
            print(f"{kind:22}{count / seconds:5.1f} a second, {size / seconds / 1000:6.2f} kB/s")
    return last


class StandIn(threading.Thread):
    """A rack that sends statuses, and previews as a daemon does: on demand, and 96 a second at most."""

    def __init__(self, messages, cages):
        super().__init__(daemon=True)
        self.silent, self.watched = False, set()
        self._messages, self._cages = messages, [f"cage{number}" for number in range(1, cages + 1)]
        self.socket = zmq.Context.instance().socket(zmq.XPUB)
        self.socket.curve_secretkey, self.socket.curve_server = read_pair("rack.key_secret").secret, True
        self.socket.sndhwm, self.socket.linger = 0, 0
        self.endpoint = f"tcp://127.0.0.1:{self.socket.bind_to_random_port('tcp://127.0.0.1')}"

    def send(self, kind, topic, seq):
        cage, body = topic.split("/")[1], self._messages[kind]
        arenas = [each | {"arena": cage} for each in body.get("arenas", ())]
        body = body | {"seq": seq, "time": time.time(), "camera": cage, "arenas": arenas, "previews": None}
        self.socket.send_multipart(encode(topic, body["run"], seq, body))

    def run(self):
        turn = 0
        while not self.silent:
            while self.socket.poll(0):
                if (topic := (news := self.socket.recv())[1:].decode()).startswith("preview/"):
                    self.watched = self.watched | {topic} if news[0] else self.watched - {topic}
            for cage in self._cages[turn % 4 :: 4]:
                self.send("status/", f"status/{cage}/", turn // 4)
            for topic in (2 * sorted(self.watched))[24 * turn % max(len(self.watched), 1) :][
                : min(24, len(self.watched))
            ]:
                self.send("preview/cage1/small/", topic, turn)
            turn += 1
            time.sleep(0.25)


def subscribing(stand_ins, each=1000):
    def cost(receive):
        for rack in stand_ins:
            while rack.socket.recv() != b"\x01position/":
                pass
            for seq in range(each):
                rack.send("position/", "position/cage1/", seq)
        began_s = time.thread_time()
        receive(each * len(stand_ins))
        return 1e6 * (time.thread_time() - began_s) / (each * len(stand_ins))

    def typed(count):
        while count:
            count -= isinstance(subscriber.receive(), Position)

    with Connector("rack.key", "office.key_secret").connect(zmq.SUB, stand_ins[0].endpoint) as bare:
        for rack in stand_ins[1:]:
            bare.connect(rack.endpoint)
        bare.subscribe("position/")
        baseline = cost(lambda count: all(decode(bare.recv_multipart()) for _ in range(count)))
    for rack in stand_ins:
        rack.socket.recv()  # The bare socket's leave.
    with Subscriber(read_racks("racks.toml"), "position/") as subscriber:
        ours = cost(typed)
    print(f"Subscriber: {ours:.0f} us a position, {ours / baseline:.1f} times a bare socket and msgpack")


def watching(stand_ins, picture, seconds=10):
    command = *CAGEWATCH, "dashboard", "--racks", "racks.toml", "--port", "0"
    with ExitStack() as stack:
        server = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        stack.callback(server.terminate)
        chromium = stack.enter_context(sync_playwright()).chromium
        browser = chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        tools = page.context.new_cdp_session(page)
        tools.send("Performance.enable", {"timeDomain": "threadTicks"})
        page.goto(server.stdout.readline().split()[-1])
        page.wait_for_selector(".picture:not(.stale)")
        time.sleep(3)

        def spent():
            metrics = {
                each["name"]: each["value"] for each in tools.send("Performance.getMetrics")["metrics"]
            }
            return sum(psutil.Process(server.pid).cpu_times()[:2]), metrics["TaskDuration"]

        before = spent()
        time.sleep(seconds)
        ours, pages = ((now - then) / seconds for now, then in zip(spent(), before, strict=True))
        print(f"{page.inner_text('#count')}, {sum(len(rack.watched) for rack in stand_ins)} previewed")
        print(f"dashboard: {ours:.0%} of a core, {psutil.Process(server.pid).memory_info().rss >> 20} MB")
        print(f"the page's thread: {pages:.0%} of a core")
        stand_ins[1].silent = True
        page.wait_for_selector("#racks .bad")
        if picture:
            page.screenshot(path=picture)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=os.path.abspath)
    parser.add_argument("--picture", type=os.path.abspath)
    for name, default in {"seconds": 30, "racks": 25, "cages": 40}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        keys([Path("rack"), Path("office")])
        messages = bus(given.video, given.seconds)
        stand_ins = [StandIn(messages, given.cages) for _ in range(given.racks)]
        sections = (
            f'racks.rack{number} = {{ endpoint = "{rack.endpoint}", server_key = "rack.key" }}'
            for number, rack in enumerate(stand_ins, start=1)
        )
        Path("racks.toml").write_text("\n".join(['secret_key = "office.key_secret"', *sections]))
        subscribing(stand_ins)
        for rack in stand_ins:
            rack.start()
        watching(stand_ins, given.picture)


if __name__ == "__main__":
    main()
