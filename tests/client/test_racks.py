import json
import random
import re
from contextlib import ExitStack, closing

import pytest
import zmq

from cagewatch.cli.listen import listen
from cagewatch_client import Link, Position, ProtocolError, Rack, Restart, Subscriber, read_racks
from cagewatch_client.bookmark import Bookmark
from cagewatch_client.protocol import MAX_ID, encode

PATIENCE_S = 60
POSITION = {"time": 1.0, "arena": "a", "frame": 0, "time_s": 0.0, "captured_ns": 1, "disturbed": False}
POSITION |= {"animals": []}


@pytest.fixture
def daemons(tmp_path):
    """Two racks, and a socket for each."""
    with ExitStack() as stack:
        racks = [Rack(name, f"ipc://{tmp_path}/{name}") for name in ("east", "west")]
        sockets = [stack.enter_context(zmq.Context.instance().socket(zmq.XPUB)) for _ in racks]
        for rack, socket in zip(racks, sockets, strict=True):
            socket.linger = 0
            socket.bind(rack.endpoint)
        yield racks, sockets


def subscribed(socket):
    while socket.recv() != b"\x01position/":
        pass


def take(subscriber, count):
    items = []
    while len(items) < count:
        if not isinstance(item := subscriber.receive(PATIENCE_S), Link):
            items.append(item)
    return items


@pytest.mark.parametrize("newest_only", [False, True])
def test_one_topic_on_two_racks_makes_no_gap_restart_or_skip(daemons, newest_only):
    racks, (east, west) = daemons
    with Subscriber(racks, "position/", newest_only=newest_only) as subscriber:
        subscribed(east), subscribed(west)
        for seq in range(3):
            east.send_multipart(encode("position/a/", "one", seq, POSITION))
            west.send_multipart(encode("position/a/", "two", 50 + seq, POSITION))
            assert {(each.rack, each.seq) for each in take(subscriber, 2)} == {
                ("east", seq),
                ("west", 50 + seq),
            }
        west.send_multipart(encode("position/a/", "three", 0, POSITION))
        assert take(subscriber, 2)[0] == Restart("two", "three", "west")


def test_a_rack_of_another_version_is_named_and_the_others_go_on(daemons):
    racks, (east, west) = daemons
    with Subscriber(racks, "position/") as subscriber:
        subscribed(east), subscribed(west)
        east.send_multipart(encode("position/a/", "one", 0, POSITION | {"v": 2}))
        with pytest.raises(ProtocolError, match=r"^east: .* version 2"):
            take(subscriber, 1)
        west.send_multipart(encode("position/a/", "two", 0, POSITION))
        assert isinstance(take(subscriber, 1)[0], Position)


def test_listen_tells_of_a_rack_that_is_never_heard(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("cagewatch_client.feed.SILENCE_S", 0.01)
    (tmp_path / "racks.toml").write_text(f'racks.east.endpoint = "ipc://{tmp_path}/nobody"')
    listen(racks=tmp_path / "racks.toml", count=1)
    assert json.loads(capsys.readouterr().out) == {"notice": "link", "rack": "east", "up": False}


def test_a_bookmark_keeps_each_racks_id_however_the_list_changes(tmp_path):
    rng, expected = random.Random(0), {}
    for _ in range(20):
        with closing(Bookmark(tmp_path / "mark", of_racks=True)) as bookmark:
            assert bookmark.ids == expected
            for rack in rng.choices(["a", "b", "7", "x" * 64, "a.b"], k=3):
                expected[rack] = rng.choice([0, 5, MAX_ID, rng.randrange(MAX_ID)])
                bookmark.save(rack, expected[rack])
    with pytest.raises(ValueError, match="other than an event id"):
        Bookmark(tmp_path / "mark", of_racks=False)
    (tmp_path / "single").write_text("5\n")
    with pytest.raises(ValueError, match="for each rack"):
        Bookmark(tmp_path / "single", of_racks=True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "a [racks.NAME] section"),
        ("[racks]", "there are 0 racks"),
        ("racks = [", "not valid TOML"),
        ("[cameras.top]\n[racks.a]\nendpoint = 'ipc://a'", "and nothing else"),
        ("racks.a = 'ipc://a'", "racks.a: give an endpoint"),
        ("racks.a = {endpoint = 'ipc://a', key = 'a.key'}", "no other keys than"),
        ("racks.a.endpoint = 5556", "racks.a.endpoint: give a text"),
        ("racks.'a/b'.endpoint = 'ipc://a'", "give a rack a name"),
        ("racks.a.endpoint = 'ipc://a'\nracks.b.endpoint = 'ipc://a'", "a and b have one name or endpoint"),
        ("\n".join(f"racks.r{n}.endpoint = 'ipc://{n}'" for n in range(65)), "from 1 to 64"),
    ],
)
def test_a_bad_list_of_racks_is_refused_by_name(tmp_path, text, cause):
    (tmp_path / "racks.toml").write_text(text)
    with pytest.raises(ValueError, match=rf"racks\.toml: .*{re.escape(cause)}"):
        read_racks(tmp_path / "racks.toml")
