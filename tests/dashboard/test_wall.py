"""The relay and the wall, before a publisher that says whatever a test needs, of any number of cages."""

import json
import logging
import re
import threading
import time
from contextlib import closing
from http.client import IncompleteRead
from urllib.request import urlopen

import cv2
import numpy as np
import pytest
import zmq
from playwright.sync_api import expect
from websockets.exceptions import ConnectionClosedError
from websockets.sync.client import connect

from cagewatch_client import Rack
from cagewatch_client.dashboard import live, relay
from cagewatch_client.dashboard.app import dashboard
from cagewatch_client.protocol import encode, encode_answer

MARKUP = '<img src="x"> & <b>'
WIDTH, HEIGHT = 320, 240
PATIENCE_S = 90
# Its left half is dark and its right half light.
JPEG = cv2.imencode(".jpg", np.tile(np.repeat(np.uint8([60, 200]), WIDTH // 2), (HEIGHT, 1)))[1].tobytes()
MIDDLE = "c => c.getContext('2d').getImageData(c.width / 2, c.height / 2, 1, 1).data[0]"


def cage(name, **animal):
    usual = {"state": "seen", "unseen_s": 0, "behaviors": ["moving"], "welfare_low": False, "changes": []}
    animals = [{"animal": 0, "zones": [], **usual, **animal}]
    return {"arena": name, "disturbed": False, "maintenance": None, "animals": animals}


class Room:
    """`cameras` has the fields of each status. A camera's arenas lie side by side."""

    def __init__(self):
        self.cameras, self.watched, self.frame = {}, set(), 0
        self._sockets = stream, previews = [zmq.Context.instance().socket(zmq.XPUB) for _ in range(2)]
        self.endpoint, self._previews = (
            f"tcp://127.0.0.1:{socket.bind_to_random_port('tcp://127.0.0.1')}" for socket in self._sockets
        )
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._publish, args=[stream, previews])
        self._thread.start()

    def close(self):
        self._stop.set()
        self._thread.join()
        for socket in self._sockets:
            socket.close(0)

    def _publish(self, stream, previews):
        while not self._stop.wait(0.2):
            while previews.poll(0):
                news = previews.recv()
                if (topic := news[1:].decode()).startswith("preview/"):
                    self.watched = self.watched | {topic} if news[0] else self.watched - {topic}
            for camera, fields in self.cameras.copy().items():
                status = {"state": "up", "reason": None, "frames": 0, "dropped": 0, "fps": 30, "faults": []}
                status |= {"recording": False, "previews": self._previews, **fields}
                self._send(stream, f"status/{camera}/", camera=camera, **status)
                for size in ("small", "large"):
                    if (topic := f"preview/{camera}/{size}/") in self.watched and status["state"] == "up":
                        self._send(
                            previews, topic, camera=camera, size=size, **self._preview(fields["arenas"])
                        )
            self.frame += 1

    def _preview(self, arenas):
        edges = np.linspace(0, WIDTH, len(arenas) + 1).tolist()
        scenes = [
            {"arena": each["arena"], "outline": [[left, 0], [right, 0], [right, HEIGHT], [left, HEIGHT]]}
            | {"exclude": [], "zones": {}, "disturbed": False, "animals": []}
            for each, left, right in zip(arenas, edges, edges[1:], strict=False)
        ]
        picture = {"width": WIDTH, "height": HEIGHT, "to_first": [1, 0, 0, 0, 1, 0], "jpeg": JPEG}
        return {"frame": self.frame, "arenas": scenes, **picture}

    def _send(self, socket, topic, **body):
        socket.send_multipart(encode(topic, "run", self.frame, {"time": time.time(), **body}))


@pytest.fixture
def room():
    room = Room()
    yield room
    room.close()


@pytest.fixture
def url(room, serve):
    return serve(*dashboard(room.endpoint))


def batch(socket, **sizes):
    """The previews' fields in the answer to one wish."""
    socket.send(json.dumps({"watch": sizes}))
    previews = []
    while isinstance(message := socket.recv(PATIENCE_S), bytes):
        end = 4 + int.from_bytes(message[:4])
        assert message[end:] == JPEG
        previews.append(json.loads(message[4:end]))
    return previews


def test_the_daemon_is_asked_only_for_what_some_browser_shows(room, url, until):
    room.cameras = {name: {"arenas": [cage(name)]} for name in "abc"}
    address = url.replace("http", "ws") + "live"
    with connect(address, proxy=None) as one:
        with connect(address, proxy=None) as two:

            def asked():
                batch(one, a="small", b="small", unknown="small"), batch(two, a="large")
                return room.watched

            until(lambda: asked() == {"preview/a/large/", "preview/b/small/"})
        until(lambda: batch(one, a="small") and room.watched == {"preview/a/small/"})
        one.send('{"watch": {"a": "huge"}}')
        with pytest.raises(ConnectionClosedError, match="small"):
            one.recv(PATIENCE_S)
    until(lambda: not room.watched)


def test_a_slow_browser_gets_the_newest_picture_and_a_frozen_one_costs_nothing(room, url, until, monkeypatch):
    monkeypatch.setattr(relay, "WISH_S", PATIENCE_S)
    room.cameras = {"a": {"arenas": [cage("a")]}}
    address = url.replace("http", "ws") + "live"
    with connect(address, proxy=None) as slow, connect(address, proxy=None) as quick:
        (first,) = until(lambda: batch(slow, a="small"))
        until(lambda: [each for each in batch(quick, a="small") if each["frame"] >= first["frame"] + 3])
        (second,) = until(lambda: batch(slow, a="small"))
        assert second["frame"] >= first["frame"] + 3
        monkeypatch.setattr(relay, "WISH_S", 0.1)
        until(lambda: not room.watched)


def test_a_page_asks_for_its_pictures_without_waiting_for_the_next_state(room, url, page, until, monkeypatch):
    def cameras():
        with urlopen(f"{url}room") as response:
            return json.load(response)["cameras"]

    monkeypatch.setattr(live, "ROOM_S", 10 * PATIENCE_S)
    room.cameras = {"a": {"arenas": [cage("a")]}, "b": {"arenas": [cage("b") | {"species": "worm"}]}}
    until(lambda: len(cameras()) == 2)
    page.goto(url)
    expect(page.locator(".picture:not(.stale)")).to_have_count(2)
    expect(page.locator("#count")).to_have_text("1 cage, 1 plate")


def test_a_removed_camera_goes_but_a_silent_daemons_cameras_stay(room, url, until, monkeypatch):
    def state():
        with urlopen(f"{url}room") as response:
            answer = json.load(response)
        return answer["link"], sorted(each["camera"] for each in answer["cameras"])

    room.cameras = {name: {"arenas": [cage(name)]} for name in "ab"}
    until(lambda: state() == ("up", ["a", "b"]))
    monkeypatch.setattr(relay, "SILENCE_S", 1)
    del room.cameras["b"]
    until(lambda: state() == ("up", ["a"]))
    room.cameras = {}
    until(lambda: state() == ("no daemon", ["a"]))


def test_48_cages_fit_a_screen_and_those_that_need_attention_stand_out(room, url, page, until):
    cameras = {f"rack {n}": {"arenas": [cage(f"cage {n}")]} for n in range(1, 47)}
    cameras["rack 2"]["arenas"] = [cage("cage 2", behaviors=["resting", "immobile", "sleep"])]
    cameras["rack 3"]["arenas"] = [cage("cage 3", state="hidden", behaviors=["resting"], unseen_s=300)]
    cameras["rack 4"]["arenas"] = [cage("cage 4", state="absent", behaviors=[], unseen_s=300)]
    cameras["rack 5"]["arenas"] = [cage("cage 5", welfare_low=True)]
    cameras["rack 6"] |= {"state": "down", "reason": MARKUP}
    cameras["shared"] = {"arenas": [cage("x left"), cage(f"y {MARKUP}")]}
    for camera in cameras.values():
        camera["faults"] = [{"kind": "disk", "reason": MARKUP}]
    room.cameras = cameras
    page.goto(url)
    tiles = page.locator(".tile")
    expect(tiles.locator("h2")).to_have_text([*(f"cage {n}" for n in range(1, 47)), "x left", f"y {MARKUP}"])
    states = ["moving", "asleep", "hidden", "not found", "moving", "camera down"]
    expect(page.locator(".tile:nth-child(-n+6) .state")).to_have_text(states)
    notices = [f"The disk is nearly full. {MARKUP}.", "Low activity: cage 5", "Camera down: cage 6"]
    expect(page.locator(".notice")).to_have_text([*notices, "Animal not found: cage 4"])
    expect(page).to_have_title("3 need attention · cagewatch")
    expect(page.locator(".tile:has(.stale) h2")).to_have_text(["cage 6"])
    assert not page.locator("main img, main b").count()
    until(lambda: page.evaluate("document.documentElement.scrollHeight <= innerHeight"))
    left, right = (tiles.nth(at).locator("canvas").evaluate(MIDDLE) for at in (-2, -1))
    assert (left, right) == pytest.approx((60, 200), abs=5)  # Each is cropped to its own half.

    page.set_viewport_size({"width": 390, "height": 700})
    until(lambda: "preview/rack 1/small/" in room.watched and len(room.watched) < 16)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert tiles.first.bounding_box()["width"] > 160
    page.get_by_role("button", name="Show only these").click()
    expect(page.locator(".tile:visible h2")).to_have_text(["cage 4", "cage 5", "cage 6"])
    page.evaluate("Object.defineProperty(document, 'hidden', {value: true})")
    until(lambda: not room.watched)


def test_racks_stay_apart_and_only_what_is_on_the_screen_is_previewed(room, serve, page, until):
    with closing(Room()) as other:
        room.cameras = {f"top {n}": {"arenas": [cage(f"cage {n}")]} for n in range(1, 61)}
        dropping = {"faults": [{"kind": "overload", "reason": "too slow"}]}
        other.cameras = {"top 1": {"arenas": [cage("cage 1", behaviors=["sleep"])], **dropping}}
        page.set_viewport_size({"width": 700, "height": 600})
        page.goto(serve(*dashboard([Rack("east", room.endpoint), Rack("west", other.endpoint)])))
        expect(page.locator("#racks a")).to_have_text(["east", "west: 1"])
        expect(page.locator(".notice")).to_have_text(["Dropping frames: west/cage 1"])
        expect(page.locator(".tile .state").first).to_have_text("moving")
        until(lambda: "preview/top 1/small/" in room.watched and len(room.watched) < 25 and not other.watched)

        page.get_by_label("Find by name").fill("west/")
        expect(page.locator(".tile:visible:not(:has(.stale)) .caption")).to_have_text(["west/cage 1asleep"])
        until(lambda: other.watched and not room.watched)

        room.cameras = {}
        expect(page).to_have_title("1 of 2 racks not live · cagewatch")
        expect(page.locator(".notice").first).to_contain_text(
            "east: The daemon has stopped or cannot be reached"
        )
        page.get_by_label("Find by name").fill("")
        expect(page.locator(".tile .state").first).to_have_text("unknown")
        page.get_by_role("link", name="west/cage 1", exact=True).click()
        expect(page.locator("#state")).to_have_text("asleep")
        expect(page.locator("#picture .picture:not(.stale)")).to_be_visible()


def test_a_table_whose_daemon_dies_cannot_pass_for_whole(room, serve, page, tmp_path, caplog):
    def answer_once_and_die():
        with zmq.Context() as context, context.socket(zmq.REP) as socket:
            socket.bind(replay)
            if socket.poll(1000 * PATIENCE_S):
                socket.recv()
                socket.send(encode_answer({"csv": b"frame,x_px\r\n" + b"0,1.5\r\n" * 1000, "after": 1}))
                if socket.poll(1000 * PATIENCE_S):
                    socket.recv()

    def dying():
        daemon = threading.Thread(target=answer_once_and_die)
        daemon.start()
        return daemon

    replay = f"ipc://{tmp_path}/replay"
    url = serve(*dashboard(room.endpoint, replay=replay))
    address = f"{url}cage/csv?arena=a&table=positions&span_s=60"
    daemon = dying()
    with urlopen(address) as response, pytest.raises(IncompleteRead) as broken:
        response.read()
    assert broken.value.partial.splitlines()[-1].startswith(b'"INCOMPLETE')
    daemon.join()

    page.route(re.compile(r"/cage/(history|events)\?"), lambda route: route.abort())
    page.goto(f"{url}cage?arena=a")
    daemon = dying()
    with page.expect_download() as download:
        page.get_by_role("link", name="Positions").click()
    assert download.value.failure()
    expect(page.get_by_role("alert")).to_have_text(
        "The download of positions failed. The daemon does not answer."
    )
    daemon.join()
    assert not [each for each in caplog.records if each.levelno >= logging.ERROR]
