"""A real daemon, as a dashboard uses it."""

import io
import os
import random
import signal
import socket
import time
from contextlib import suppress

import av
import cv2
import msgpack
import numpy as np
import pytest
import zmq

from cagewatch.cli.status import status
from cagewatch_client import Event, Position, Preview, Refused, Requests, Status, Subscriber, protocol
from cagewatch_client.connection import Connector

PATIENCE_S = 60


def status_where(lab, holds):
    return next(each for _ in range(PATIENCE_S) if holds(each := lab.through(Status)[-1]))


def test_a_daemon_is_watched_asked_and_told(lab, clip, tmp_path, until):
    lab.run(
        lab.configure(f"""
        daemon.min_free_gb = 0
        cameras.rack = {{ source = "{clip}", loop = true, record = {{ segment_s = 1 }} }}
        arenas.cage.zones.all.rectangle = [-50, -50, 900, 900]
        """)
    )
    lab.seen("cage")
    check_previews(lab)
    now = status_where(lab, lambda each: each.arenas[0]["animals"][0]["zones"] == ["all"])
    faults = [each for each in now.faults if each["kind"] != "overload"]  # The machine may well be busy.
    assert (now.recording, faults, now.arenas[0]["maintenance"]) == (True, [], None)
    assert not lab.children("history")

    requests = Requests(lab.publish, timeout_s=PATIENCE_S)  # It finds the socket by itself.
    note = until(lambda: attempt(requests.note, "cage", " =injection <b>given</b> "))
    assert note["data"] == {"text": "=injection <b>given</b>"}
    assert lab.through(Event, kind="note")[-1].id == note["id"]
    [listed] = until(
        lambda: [each for each in requests.events("cage", kinds=["note"])["events"] if each["clip"]]
    )
    assert listed["id"] == note["id"]
    with av.open(io.BytesIO(requests.clip("cage", note["time"]))) as video:
        assert (video.streams.video[0].codec.name, next(video.decode()).width) == ("h264", 328)
    with pytest.raises(Refused, match="No video was recorded"):
        requests.clip("cage", note["time"] - 3600)

    [reader] = lab.children("history")
    os.kill(reader, signal.SIGKILL)
    until(lambda: not lab.running([reader]))
    span = time.time() - 600, time.time() + 600
    history = until(lambda: attempt(requests.history, "cage", *span))
    assert history["animals"][0]["zones"]["all"]["entries"] >= 1
    assert b"injection" in b"".join(requests.csv("cage", "events", *span))

    check_malformed_requests(lab)
    check_a_web_page_cannot_post(lab)
    assert len(requests.events("cage", kinds=["note", "maintenance"])["events"]) == 1
    children = lab.children()
    lab.daemon.kill()
    until(lambda: not lab.running(children))


def attempt(request, *arguments):
    """On a loaded machine a status may be late, and a killed process may be noticed only by the next."""
    with suppress(TimeoutError, Refused):
        return request(*arguments)


def check_previews(lab):
    everything = Connector(None, None).connect(zmq.SUB, lab.through(Status)[-1].body["previews"])
    with everything, Subscriber(lab.publish, []) as watcher:
        everything.subscribe("")
        everything.subscribe("preview/rack/")
        lab.through(Status), lab.through(Status)
        assert not everything.poll(0)
        for size, width in ("large", 328), ("small", 320):
            watcher.watch({"rack": size, "no such camera": size})
            messages = (watcher.receive(PATIENCE_S) for _ in range(10 * PATIENCE_S))
            preview = next(
                each for each in messages if isinstance(each, Preview) and outlines_the_mouse(each)
            )
            assert (preview.size, preview.width, preview.height) == (size, 328, 240)
            assert picture_of(preview).shape[1] == width
        [arena] = preview.arenas
        assert {*map(tuple, arena["zones"]["all"])} == {*map(tuple, arena["outline"])}


def picture_of(preview):
    return cv2.imdecode(np.frombuffer(preview.jpeg, np.uint8), cv2.IMREAD_UNCHANGED)


def outlines_the_mouse(preview):
    """Not every one does, as the clip leaps where it loops."""
    picture, outline = cv2.resize(picture_of(preview), (328, 240)), preview.arenas[0]["animals"][0]["outline"]
    inside = cv2.fillPoly(np.zeros_like(picture), [np.int32(outline)] if outline else [], 1)
    return inside.sum() > 200 and cv2.mean(picture, inside)[0] < 0.6 * np.median(picture)


def check_malformed_requests(lab):
    valid = {"v": 1, "ask": "history", "arena": "cage", "start": 0, "stop": 60}
    mistakes = [
        *({"arena": each} for each in ("../..", "cage' OR 1 --", None, b"cage", "x" * 9000)),
        *({"stop": each} for each in (0, -1, 1e8, float("nan"), float("inf"), "60", 2**64 - 1)),
        *({"ask": each} for each in ("reload", "", None, "note", "clip", "csv", "maintenance")),
        *({"ask": "note", "text": each} for each in ("", " \n", "x" * 1001, b"x", 1)),
        *({"ask": "maintenance", "on": True, "minutes": each} for each in (0, 1441, float("nan"), None)),
        *({"ask": "events", "limit": each} for each in (0, 1001, 1.5)),
        {"ask": "maintenance", "on": "yes"},
        {"ask": "csv", "table": "settings"},
        {"ask": "clip", "time": "/etc/passwd"},
        {"v": 2},
    ]
    chance, packed = random.Random(0), msgpack.packb(valid)
    with Connector(None, None).connect(zmq.REQ, lab.replay) as client:
        for mistake in mistakes:
            client.send(msgpack.packb(valid | mistake))
            assert "error" in msgpack.unpackb(client.recv()), mistake
        for place in chance.choices(range(len(packed)), k=200):
            client.send(packed[:place] + chance.randbytes(1) + packed[place + 1 :])
            answer = msgpack.unpackb(client.recv())
            assert "animals" in answer or "failed" not in answer["error"]


def check_a_web_page_cannot_post(lab):
    """To ZeroMQ's first protocol, "P" is the length of a name, and the rest can be made to be messages."""
    note = protocol.encode_question("note", {"arena": "cage", "text": "forged"})
    head = b"POST / HTTP/1.1\r\nHost: ".ljust(ord("P") - 3, b"x") + b"\r\n\r\n"
    frames = b"\1\0" + b"\1\1" + bytes([len(note) + 1, 0]) + note
    address = "127.0.0.1", int(lab.replay.rpartition(":")[2])
    with socket.create_connection(address, PATIENCE_S) as page, suppress(ConnectionResetError):
        page.sendall(head + frames)
        while received := page.recv(1000):
            assert b"forged" not in received


def test_maintenance_holds_across_a_kill_and_ends_by_itself(lab, clip, listener, tmp_path, capsys, until):
    config = lab.configure(f"""
        cameras.rack = {{ source = "{clip}", loop = true }}
        arenas.cage.zones.all.rectangle = [0, 0, 328, 240]
        outputs.box = {{ osc = "127.0.0.1:{listener.port}", max_age_s = 10 }}
        triggers.any = {{ zone = "all", output = "box", repeat = true, refractory_s = 0.1 }}
    """)
    lab.run(config)
    lab.through(Event, kind="trigger")
    lab.requests.maintenance("cage", True, minutes=30)
    began = lab.through(Event, kind="maintenance")[-1]
    assert began.data["until"] == pytest.approx(began.time + 1800, abs=PATIENCE_S)
    status(tmp_path / "data")
    assert "cage: in maintenance" in capsys.readouterr().out
    lab.daemon.kill()
    lab.daemon.wait()
    with pytest.MonkeyPatch.context() as patch, pytest.raises(TimeoutError, match="no daemon answers"):
        patch.setattr("cagewatch_client.requests.REACH_S", 0.1)
        lab.requests.maintenance("cage", False)

    lab.run(config)
    status_where(lab, lambda each: each.run != began.run and each.state == "up")
    meanwhile = [each for _ in range(30) for each in lab.through(Position)]
    assert {(each.disturbed, each.animals[0].state) for each in meanwhile if isinstance(each, Position)} == {
        (True, "absent")
    }
    assert {each.kind for each in meanwhile if isinstance(each, Event) and each.run != began.run} <= {"tbof"}
    assert lab.scrape()["cagewatch_arena_maintenance", "cage"] == 1
    assert lab.through(Status)[-1].arenas[0]["maintenance"]["until"] == began.data["until"]

    lab.requests.maintenance("cage", True, minutes=0.001)
    ended = lab.through(Event, kind="maintenance_ended")[-1]
    assert ended.data["reason"] == "expired"
    lab.through(Event, kind="trigger")
    lab.requests.maintenance("cage", False)  # It is off already.
    gaps = lab.requests.history("cage", began.time - 60, time.time())["gaps"]
    [tended] = [gap for gap in gaps if gap["cause"] == "maintenance"]
    assert tended["stop"] - tended["start"] == ended.data["duration_s"]
    assert lab.scrape()["cagewatch_arena_maintenance", "cage"] == 0
