import csv
import io
import json
import os
import signal
import socket

import pytest

from cagewatch import open_video
from cagewatch.service.worker import CROWD
from cagewatch_client import Event, Gap, Position, Restart, Status

SIMULATED = "simulated:healthy"


def only(kind, messages):
    return [message for message in messages if isinstance(message, kind)]


def test_a_live_file_arrives_whole_and_equals_track_as_live(lab, cagewatch, clip, tmp_path):
    for _ in range(5):  # A stalled machine may drop frames, and then nothing is promised.
        daemon = lab.run(clip)
        messages = lab.through(Status, state="ended")
        assert daemon.wait() == 0
        if not messages[-1].dropped:
            break
    positions = only(Position, messages)
    assert [(position.frame, position.seq) for position in positions] == [(i, i) for i in range(90)]
    assert positions[-1].animals[0].state == "seen"

    table = cagewatch("track", clip, "--as-live", "--events", "events.jsonl").stdout
    for row, position in zip(csv.DictReader(io.StringIO(table)), positions, strict=True):
        animal = {key: "" if x is None else str(x) for key, x in position.body["animals"][0].items()}
        assert {key: row.get(key, "") for key in animal} == animal
        assert int(row["disturbed"]) == position.disturbed
    events = map(json.loads, (tmp_path / "events.jsonl").read_text().splitlines())
    assert [(e["frame"], e["kind"], e["data"]) for e in events] == [
        (event.frame, event.kind, event.data) for event in only(Event, messages)
    ]


def test_cameras_that_are_tracked_in_rounds_each_give_what_track_gives(lab, cagewatch, clip, tmp_path):
    names = [f"cage{number}" for number in range(CROWD)]
    (tmp_path / "lab.toml").write_text("".join(f'cameras.{name}.source = "{clip}"\n' for name in names))
    rows = csv.DictReader(io.StringIO(cagewatch("track", clip, "--as-live").stdout))
    expected = [(int(row["frame"]), row["x_px"], row["heading_deg"]) for row in rows]
    lab.run("lab.toml", one_worker=True)
    messages = []
    while not {each.camera for each in only(Status, messages) if each.state == "ended"} >= set(names):
        messages += lab.through(Status, state="ended")
    compared = []
    for name in names:
        own = [(p.frame, p.animals[0]) for p in only(Position, messages) if p.arena == name]
        assert own[-1][0] == 89
        # A stalled machine may drop frames, and from there on nothing is promised.
        whole = [animal for number, (frame, animal) in enumerate(own) if frame == number]
        cells = [["" if x is None else str(x) for x in (each.x_px, each.heading_deg)] for each in whole]
        assert [(frame, *each) for frame, each in enumerate(cells)] == expected[: len(whole)]
        compared += whole
    assert any(animal.state == "seen" for animal in compared)


def test_cameras_share_workers_and_a_missing_one_harms_no_other(lab, clip, tmp_path):
    (tmp_path / "lab.toml").write_text(f"""
        cameras.unplugged.source = "/dev/v4l/by-path/unplugged"
        cameras.simulated = {{ source = "{SIMULATED}", fps = 5 }}
        cameras.file = {{ source = "{clip}", loop = true }}
        arenas."Käfig" = {{ camera = "file", rectangle = [0, 0, 328, 240], grid.columns = 2 }}
    """)
    lab.run("lab.toml")
    messages = []
    while not (positions := only(Position, messages)) or max(p.frame for p in positions) < 100:
        messages += lab.through(Position, arena="Käfig-02")
    messages += lab.through(Position, arena="simulated") + lab.through(
        Status, camera="unplugged", state="down"
    )
    assert not only(Gap, messages)
    assert "Plug it in" in messages[-1].reason
    assert all(p.time_s == pytest.approx(p.frame / 30) for p in positions if p.arena == "Käfig-01")
    assert len(lab.children("capture")) == 3
    assert len(lab.children("worker")) == min(3, len(os.sched_getaffinity(0)))

    metrics = lab.scrape()
    assert (metrics["cagewatch_camera_up", "file"], metrics["cagewatch_camera_up", "unplugged"]) == (1, 0)
    assert (
        metrics["cagewatch_frames_total", "file"] + metrics["cagewatch_dropped_frames_total", "file"] >= 100
    )
    assert metrics["cagewatch_latency_seconds_bucket", "file", "+Inf"] > 0
    assert metrics["cagewatch_stage_seconds_total", "file", "floor"] > 0
    assert (
        metrics["cagewatch_frame_age_seconds", "unplugged"] > metrics["cagewatch_frame_age_seconds", "file"]
    )
    animals = {key[1:]: value for key, value in metrics.items() if key[0] == "cagewatch_animals" and value}
    assert sorted(arena for arena, _ in animals) == ["Käfig-01", "Käfig-02", "simulated"]


def test_frames_that_a_stalled_worker_misses_are_counted(lab, clip, until):
    lab.run(clip)
    messages = lab.through(Position)
    [worker], captures = lab.children("worker"), lab.children("capture")
    os.kill(worker, signal.SIGSTOP)
    until(lambda: not lab.running(captures))
    os.kill(worker, signal.SIGCONT)
    messages += lab.through(Status, state="ended")
    positions = only(Position, messages)
    assert messages[-1].dropped == 90 - len(positions) > 0
    assert positions[-1].frame == 89
    assert not only(Gap, messages)


def test_a_restart_is_noticed_and_event_ids_go_on_rising(lab, clip, tmp_path):
    (tmp_path / "lab.toml").write_text(f"""
        daemon.data_dir = "data"
        cameras.top = {{ source = "{clip}", loop = true }}
        arenas.cage.tbof.chunk_s = 0.5
    """)
    lab.run("lab.toml")
    messages = lab.through(Event, kind="tbof")
    lab.daemon.kill()
    lab.daemon.wait()
    lab.run("lab.toml")
    messages += lab.through(Restart) + lab.through(Event, kind="tbof")
    ids = [event.id for event in only(Event, messages)]
    assert ids == sorted(set(ids))


@pytest.mark.parametrize("moment", ["starting", "running"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_stopping_leaves_nothing_behind(lab, until, tmp_path, number, moment):
    daemon = lab.run(SIMULATED, "--publish", "ipc://stream", start_new_session=True)
    until(lambda: len(lab.children()) == 2)
    children = lab.children()
    if moment == "running":
        until(lambda: lab.scrape()["cagewatch_frames_total", "cage"])
    sockets = sorted(path.name for path in tmp_path.rglob("*") if path.is_socket())
    assert sockets == ["control.sock", "stream", "stream-previews"]
    os.killpg(daemon.pid, number)  # As a terminal does.
    assert "Traceback" not in daemon.communicate()[1]
    assert daemon.returncode == 0
    assert lab.running(children) == [path for path in tmp_path.rglob("*") if path.is_socket()] == []


@pytest.mark.parametrize("moment", ["starting", "running"])
def test_children_die_with_a_killed_supervisor(lab, until, moment):
    daemon = lab.run(SIMULATED)
    until(lambda: len(lab.children()) == 2)
    children = lab.children()
    if moment == "running":
        lab.through(Position)
    daemon.kill()
    until(lambda: not lab.running(children))
    assert "Traceback" not in daemon.communicate()[1]


def test_a_truncated_file_shows_in_the_status_and_the_exit(lab, truncated_clip):
    daemon = lab.run(truncated_clip)
    last = lab.through(Status, state="ended")[-1]
    assert last.frames + last.dropped == len(list(open_video(truncated_clip)))
    assert "truncated" in daemon.communicate()[1]
    assert daemon.returncode == 3


@pytest.mark.parametrize("option", ["publish", "metrics"])
def test_a_port_in_use_is_one_message(lab, option):
    address = getattr(lab, option)
    with socket.create_server(("127.0.0.1", int(address.rpartition(":")[2]))):
        [message] = lab.run(SIMULATED).communicate()[1].splitlines()
    assert f"{address}: Address already in use" in message
    assert f"--{option}" in message
    assert lab.daemon.returncode == 1


def test_a_socket_path_never_replaces_a_file(lab, tmp_path):
    (tmp_path / "notes").write_text("keep")
    assert "already in use" in lab.run(SIMULATED, "--publish", "ipc://notes").communicate()[1]
    assert (tmp_path / "notes").read_text() == "keep"


def test_a_bad_model_stops_the_daemon(lab, tmp_path):
    (tmp_path / "lab.toml").write_text(f'cameras.top.source = "{SIMULATED}"\narenas.cage.model = "gone"')
    stderr = lab.run("lab.toml").communicate()[1]
    assert "gone" in stderr.splitlines()[-1]
    assert "Traceback" not in stderr
    assert lab.daemon.returncode == 1


def test_listen_prints_json_lines(lab, cagewatch):
    lab.run(SIMULATED)
    lines = cagewatch("listen", lab.publish, "--topic", "position/cage/", "--count", 3).stdout.splitlines()
    assert [json.loads(line)["topic"] for line in lines] == ["position/cage/"] * 3
    assert {"v", "run", "seq", "time", "frame", "captured_ns", "animals"} <= json.loads(lines[0]).keys()
