"""Processes that die or hang, pipelines that raise, and what survives them."""

import os
import signal

import numpy as np
import pytest

from cagewatch.service.checkpoints import Checkpoint
from cagewatch.simulation import Cage, Sleep
from cagewatch_client import Event, Position, Restart, Status

SABOTAGE = """
import os, sys
if "cagewatch.service.worker" in sys.orig_argv:
    from cagewatch.pipeline import Pipeline
    steps = Pipeline.steps
    def sabotaged(self, *arguments):
        if self.arenas[0].name == "bad" and os.path.exists("sabotage"):
            raise ZeroDivisionError("sabotage")
        return steps(self, *arguments)
    Pipeline.steps = sabotaged
"""


def test_killed_and_hung_processes_are_replaced_and_each_gap_has_its_reason(lab, clip):
    lab.run(clip, "--loop")
    messages = lab.through(Position)
    for number in (signal.SIGKILL, signal.SIGSTOP):
        for module in ("capture", "worker"):
            [child] = lab.children(module)
            os.kill(child, number)
            messages += lab.through(Event, kind="camera_up")
            assert not lab.running([child])
    assert lab.scrape()["cagewatch_restarts_total", "cage", "worker"] == 2
    lab.daemon.terminate()
    assert lab.daemon.wait() == 0
    assert [reason for cause, reason in lab.gaps("cage") if cause == "down"] == [
        "its capture process died (Killed)",
        "its worker died (Killed)",
        "its capture process hung",
        "its worker hung",
    ]
    for field in ("frame", "time_s"):
        values = [getattr(message, field) for message in messages if isinstance(message, Position)]
        assert values == sorted(set(values))


def test_a_recording_goes_on_where_its_capture_process_was_killed(lab, clip):
    daemon = lab.run(clip)
    messages = lab.through(Position)
    os.kill(*lab.children("capture"), signal.SIGKILL)
    messages += lab.through(Status, state="ended")
    assert all(m.time_s == pytest.approx(m.frame / 30) for m in messages if isinstance(m, Position))
    assert (messages[-1].frames + messages[-1].dropped, daemon.wait()) == (90, 0)


def test_a_pipeline_that_raises_harms_no_other_in_its_worker_and_is_retried(lab, clip, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(SABOTAGE)
    (tmp_path / "sabotage").touch()
    source = f'{{ source = "{clip}", loop = true }}'
    config = lab.configure(f"cameras = {{ bad = {source}, good = {source} }}")
    lab.run(config, env=os.environ | {"PYTHONPATH": str(tmp_path)}, one_worker=True)
    assert "ZeroDivisionError" in lab.through(Status, camera="bad", state="down")[-1].reason
    [worker] = lab.children("worker")
    (tmp_path / "sabotage").unlink()
    lab.seen("bad")
    lab.seen("good")
    assert lab.children("worker") == [worker]
    assert "down" not in dict(lab.gaps("good"))


def test_a_mouse_asleep_across_a_killed_worker_and_a_killed_daemon_is_found(
    lab, write_video, tmp_path, until
):
    cage = Cage(width=328, height=240, body_px=40, fps=10, mishaps=[Sleep(3)])
    frames, truths = zip(*cage.shots(12), strict=True)
    images, [truth] = [frame.image for frame in frames], truths[-1]
    write_video(tmp_path / "asleep.mp4", images[-30:], fps=10)
    write_video(tmp_path / "cage.mp4", images + images[-30:] * 20, fps=10, coding={"preset": "ultrafast"})
    checkpoint = tmp_path / "data/checkpoints/cage.npz"

    def found():
        return lab.seen("cage")[-1].animals[0][1:3] == pytest.approx(truth.centre, abs=10)

    lab.run("cage.mp4", "--loop")
    while lab.through(Position)[-1].time_s < 4:
        pass
    until(checkpoint.exists)
    os.kill(*lab.children("worker"), signal.SIGKILL)
    lab.through(Event, kind="camera_up")
    assert found()

    lab.daemon.kill()
    lab.daemon.wait()
    (tmp_path / "asleep.mp4").replace(tmp_path / "cage.mp4")
    lab.run("cage.mp4", "--loop")
    lab.through(Restart)
    assert found()

    lab.daemon.terminate()
    lab.daemon.wait()
    checkpoint.unlink()
    lab.run("cage.mp4", "--loop")
    lab.through(Restart)
    assert {lab.through(Position)[-1].animals[0].state for _ in range(10)} == {"absent"}
    assert lab.scrape()["cagewatch_animal_unseen_seconds", "0", "cage"] > 0


def test_a_checkpoint_of_another_scene_or_a_damaged_or_pickled_one_is_left_out(tmp_path):
    checkpoint, path = Checkpoint(tmp_path, "top", "a.mp4"), tmp_path / "checkpoints/top.npz"
    checkpoint.save({"arena/a b/floor": np.arange(3)})
    assert checkpoint.load()["arena/a b/floor"].tolist() == [0, 1, 2]
    assert Checkpoint(tmp_path, "top", "b.mp4").load() == {}
    path.write_bytes(path.read_bytes()[:-30])
    assert checkpoint.load() == {}
    np.savez(path, scene="a.mp4", floor=np.array([{}]))
    assert checkpoint.load() == {}
