"""Two daemons with keys and an office that watches them, each in a network namespace, through a partition."""

import ctypes
import json
import os
import shutil
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest

from cagewatch.cli.keys import keys
from cagewatch_client import Event, Link, Requests, Subscriber, connection, read_racks
from cagewatch_client.dashboard.app import dashboard
from cagewatch_client.dashboard.server import Address, Server

CLONE_NEWNET = 0x40000000
PATIENCE_S = 120
CONFIG = """
cameras.top = {{ source = "{clip}", loop = true, fps = 5 }}

[daemon]
publish = "tcp://0.0.0.0:5556"
metrics = "0.0.0.0:9556"
data_dir = "{name}"
secret_key = "{name}.key_secret"
allowed_keys = "allowed"
"""


class Host:
    """A namespace with no way out. Call it with a function, whose sockets and processes are then inside."""

    def __init__(self, name, ip, stack):
        self.name, self._ip = name, ip
        subprocess.run([ip, "netns", "add", name], check=True, capture_output=True)
        stack.callback(subprocess.run, [ip, "netns", "delete", name], check=True)
        self._thread = stack.enter_context(ThreadPoolExecutor(1, initializer=self._enter))
        self.ip("link set lo up")

    def __call__(self, function, *arguments, **options):
        return self._thread.submit(function, *arguments, **options).result()

    def ip(self, command):
        subprocess.run([self._ip, "-n", self.name, *command.split()], check=True)

    def _enter(self):
        with open(f"/run/netns/{self.name}") as namespace:
            assert ctypes.CDLL(None).setns(namespace.fileno(), CLONE_NEWNET) == 0


@pytest.fixture
def hosts(program, lacking):
    """The office and two racks, with a cable from it to each. Rack N is 10.0.N.2."""
    with ExitStack() as stack:
        try:
            office, *racks = (
                Host(f"cagewatch-{name}-{os.getpid()}", program("ip"), stack)
                for name in ("office", "east", "west")
            )
        except subprocess.CalledProcessError as error:
            lacking(f"network namespaces need root: {error.stderr}")
        for at, rack in enumerate(racks):
            office.ip(f"link add cable{at} type veth peer name cable netns {rack.name}")
            for host, device, last in ((office, f"cable{at}", 1), (rack, "cable", 2)):
                host.ip(f"address add 10.0.{at}.{last}/24 dev {device}")
                host.ip(f"link set {device} up")
        yield office, *racks


@pytest.fixture
def listed(hosts, start, clip, tmp_path):
    """The file that lists the racks, whose daemons have been started."""
    _, *racks = hosts
    keys([tmp_path / host.name for host in hosts])
    (tmp_path / "allowed").mkdir()
    shutil.copy(tmp_path / f"{hosts[0].name}.key", tmp_path / "allowed")
    text = f'secret_key = "{hosts[0].name}.key_secret"\n'
    for at, rack in enumerate(racks):
        (tmp_path / f"{rack.name}.toml").write_text(CONFIG.format(clip=clip, name=rack.name))
        rack(start, "run", f"{rack.name}.toml")
        text += (
            f'racks.{rack.name} = {{ endpoint = "tcp://10.0.{at}.2:5556", server_key = "{rack.name}.key" }}\n'
        )
    (tmp_path / "racks.toml").write_text(text)
    return tmp_path / "racks.toml"


@pytest.fixture
def wall(hosts, listed, monkeypatch):
    """The address of the office's dashboard."""
    monkeypatch.setattr(connection, "PROBE_S", 1)
    monkeypatch.setattr(connection, "PROBES", 2)
    routes, lifespan = hosts[0](dashboard, read_racks(listed))
    server = Server(routes, Address(), lifespan)
    thread = threading.Thread(target=server.run)
    thread.start()
    yield server.url
    server.stop()
    thread.join()


def test_racks_stay_apart_and_lose_no_event_to_a_partition(
    hosts, listed, wall, start, start_prometheus, until
):
    office, east, west = hosts
    racks = {rack.name: rack for rack in read_racks(listed)}
    targets = [
        {"targets": [f"10.0.{at}.2:9556"], "labels": {"instance": name}} for at, name in enumerate(racks)
    ]
    prometheus = office(start_prometheus, json.dumps(targets))
    heard, printed = [], []

    def scraped(expression):
        return {series.get("instance") for series in office(prometheus.numbers, expression)}

    def get(path):
        with urlopen(wall + path) as response:
            return json.load(response)

    def links():
        return {(each["rack"], each["camera"]): each["link"] for each in get("room")["cameras"]}

    def note(host, *texts):
        """From the rack itself, which needs no cable."""
        own = racks[host.name]._replace(name=f"on-{host.name}", replay="tcp://127.0.0.1:5557")
        for text in texts:
            host(Requests(own, timeout_s=PATIENCE_S).note, "top", text)

    def hear(wanted):
        while not wanted(item := subscriber.receive(PATIENCE_S)):
            heard.append(item)
        heard.append(item)

    def hear_note(text):
        hear(lambda item: isinstance(item, Event) and item.data["text"] == text)

    def listen():
        options = "--topic", "event/top/note/", "--after", 0, "--bookmark", "mark"
        return office(start, "listen", "--racks", listed, *options)

    def read(process, wanted):
        while not wanted.items() <= (line := json.loads(process.stdout.readline())).items():
            printed.append(line)
        printed.append(line)

    with office(Subscriber, list(racks.values()), "event/top/note/", after=0) as subscriber:
        first = listen()
        until(lambda: links() == {(east.name, "top"): "up", (west.name, "top"): "up"})
        until(lambda: scraped('cagewatch_camera_up{camera="top"}') == set(racks))
        note(east, "e1")
        hear_note("e1"), read(first, {"rack": east.name, "data": {"text": "e1"}})

        east.ip("link set cable down")
        (
            note(east, "e2", "e3"),
            note(west, "w1"),
        )  # The later id must not hide the earlier ones of another rack.
        hear_note("w1"), read(first, {"rack": west.name, "data": {"text": "w1"}})
        until(lambda: str(printed[-1]["id"]) in listed.with_name("mark").read_text())
        if [each.up for each in heard if isinstance(each, Link) and each.rack == east.name][-1]:
            hear(lambda item: item == Link(east.name, False))
        first.send_signal(signal.SIGINT)
        printed += map(json.loads, first.stdout)
        second = listen()
        until(lambda: links() == {(east.name, "top"): "no daemon", (west.name, "top"): "up"})
        with pytest.raises(HTTPError, match="504"):
            get(f"cage/events?rack={east.name}&arena=top")
        until(lambda: scraped('ALERTS{alertname="CagewatchDaemonGone"}') == {east.name})
        # TCP has given up its connections to 10.0.0.2, so only replay can bring what was missed.
        until(lambda: " 0200000A:15B4 01 " not in office(Path("/proc/thread-self/net/tcp").read_text))

        east.ip("link set cable up")
        note(east, "e4")
        hear_note("e4"), read(second, {"data": {"text": "e4"}})
        note(west, "w2")
        hear_note("w2"), read(second, {"data": {"text": "w2"}})

    expected = [
        (east.name if text < "w" else west.name, text) for text in ("e1", "w1", "e2", "e3", "e4", "w2")
    ]
    assert [(each.rack, each.data["text"]) for each in heard if not isinstance(each, Link)] == expected
    assert [(each["rack"], each["data"]["text"]) for each in printed if "topic" in each] == expected
    until(lambda: set(links().values()) == {"up"} and scraped("up == 1") == set(racks))
    stored = get(f"cage/events?rack={west.name}&arena=top&kind=note")["events"]
    assert [event["data"]["text"] for event in stored] == ["w2", "w1"]
