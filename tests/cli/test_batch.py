"""`track` with several videos. Tests of the bookkeeping track in this process, to spare a start for each."""

import csv
import gzip
import json
import os
import pickle
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import cv2
import distributed
import numpy as np
import psutil
import pyarrow.parquet as pq
import pytest
import typer

from cagewatch.arena import UNNAMED, Arena
from cagewatch.cli.batch import pools, running, worker
from cagewatch.cli.batch.parts import folder_beside, leasing
from cagewatch.cli.track import track
from cagewatch.cli.track_job import TrackJob
from cagewatch.errors import InputError
from cagewatch.formats.results import Results, Targets
from cagewatch.method import USUAL
from cagewatch.simulation import Cage
from cagewatch.simulation.plate import WormPlate

PATIENCE_S = 120
MICE, WORMS = ["m0.mp4", "m1.mp4", "m2.mp4"], ["w0.mp4", "w1.mp4"]


@pytest.fixture(scope="module")
def footage(write_video, tmp_path_factory):
    folder = tmp_path_factory.mktemp("footage")
    for seed, name in enumerate(MICE):
        cage = Cage(seed=seed, width=160, height=120, body_px=30, fps=10)
        write_video(folder / name, [frame.image for frame in cage.frames(2 - seed / 2)], fps=10)
    for seed, name in enumerate(WORMS):
        plate = WormPlate(seed, 2, width=240, height=200)
        write_video(folder / name, [frame.image for frame in plate.frames(1)], fps=5)
    return folder


@pytest.fixture(autouse=True)
def _among_the_footage(footage, tmp_path, monkeypatch):
    shutil.copytree(footage, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def tracked(monkeypatch):
    """The videos that were tracked, which now happens in this process."""
    videos = []

    def carry(pickled):
        videos.append((assignment := pickle.loads(pickled)).video)
        return worker._outcome(assignment)

    monkeypatch.setattr(pools, "carry", carry)
    return videos


def partly(*arguments, **options):
    with pytest.raises(typer.Exit) as exit:
        track(*arguments, **options)
    assert exit.value.exit_code == 3


def videos_in(path):
    rows = csv.DictReader(Path(path).read_text().splitlines())
    return [row["video"] for row in rows if row["frame"] == "0"]


def hidden():
    return list(Path().glob(".*"))


def serially(videos, out, **options):
    """The bytes of the serial run's tracks and events."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pools, "carry", lambda pickled: worker._outcome(pickle.loads(pickled)))
        track(videos, Path(f"serial-{out}"), events=Path("serial.jsonl"), **options)
    return Path(f"serial-{out}").read_bytes(), Path("serial.jsonl").read_bytes()


READERS = {
    ".csv": Path.read_bytes,
    ".csv.gz": lambda path: gzip.decompress(path.read_bytes()),
    ".parquet": pq.read_table,
    ".wcon": lambda path: json.loads(path.read_text()),
}


@pytest.mark.parametrize(("ending", "species"), [*((each, "rodent") for each in READERS), (".wcon", "worm")])
def test_joined_parts_hold_what_one_writer_would_write(tracked, ending, species, write_video):
    first, last = WORMS if species == "worm" else MICE[1:]
    videos = [shutil.copy(first, 'é,"t":\n.mp4'), "empty.mp4", last]
    write_video("empty.mp4", [np.full((120, 160), 90, np.uint8)] * 2)
    track(videos, Path(f"a{ending}"), species=species, events=Path("a.jsonl"))
    job = TrackJob([Arena(UNNAMED, species=species)], {}, USUAL, None, False, True)
    with ExitStack() as stack:
        results = Results(Targets(Path(f"b{ending}"), Path("b.jsonl"), None), job.arenas, True, stack)
        for video in videos:
            job.track(job.open(video), job.pipeline(), results, bar=False)
        results.publish(partial=False)
    ours = READERS[ending](Path(f"a{ending}"))
    assert ours == READERS[ending](Path(f"b{ending}"))
    assert len(ours["data"] if ending == ".wcon" else ours) > 1
    assert Path("a.jsonl").read_bytes() == Path("b.jsonl").read_bytes()
    assert not hidden()


def test_without_an_output_the_table_is_printed(tracked, capsys):
    track([MICE[2], MICE[2]])
    Path("printed.csv").write_text(capsys.readouterr().out)
    assert (videos_in("printed.csv"), tracked) == ([MICE[2]] * 2, [MICE[2]])


def test_bad_files_stop_nothing_replace_nothing_and_are_tracked_alone_later(tracked, truncated_clip, capsys):
    Path("a.csv").write_text("a whole result")
    Path("text.mp4").write_text("no video")
    videos = ["gone.mp4", MICE[1], "text.mp4", truncated_clip.name, MICE[2]]
    for _ in range(2):
        partly(videos, Path("a.csv"))
    summary = capsys.readouterr().err.rpartition("3 of 5 videos are incomplete or missing")[2]
    assert all(each in summary for each in ("gone.mp4: No such", "text.mp4: not a video", "is truncated"))
    assert Path("a.csv").read_text() == "a whole result"
    assert [*Path().glob("partial-*")] == [Path("partial-a.csv")]
    assert videos_in("partial-a.csv") == [MICE[1], truncated_clip.name, MICE[2]]
    tracked.clear()
    for bad in (mended := ["gone.mp4", "text.mp4", truncated_clip.name]):
        shutil.copy(MICE[2], bad)
    track(videos, Path("a.csv"))
    assert (tracked, videos_in("a.csv"), hidden()) == (mended, videos, [])


def test_nothing_is_written_if_no_video_can_be_read(tracked, capsys):
    with pytest.raises(InputError, match="no video could be tracked"):
        track(["gone.mp4", "rtsp://a:hunter2@127.0.0.1/"], Path("a.csv"))
    assert "hunter2" not in capsys.readouterr().err
    assert not hidden() and not Path("a.csv").exists()


def test_a_part_is_used_again_only_while_all_that_made_it_is_the_same(tracked, monkeypatch, make_frame_model):
    Path("m.cagewatch").write_bytes(make_frame_model().to_bytes())
    Path("lab.toml").write_text(config := 'arenas.cage = { model = "m.cagewatch", px_per_cm = 4 }')
    options = {"config": Path("lab.toml"), "events": Path("a.jsonl")}

    def redone(**changes):
        tracked.clear()
        options.update(changes)
        partly([MICE[2], "gone.mp4"], Path("a.csv"), **options)
        return MICE[2] in tracked

    assert redone() and not redone()
    assert redone(as_live=True) and redone(fps=5)
    Path("lab.toml").write_text(f"{config}  # A comment changes nothing.")
    assert not redone()
    Path("lab.toml").write_text(config.replace("4", "5"))
    assert redone()
    Path("m.cagewatch").write_bytes(make_frame_model(looks=True).to_bytes())
    assert redone()
    before = os.stat(MICE[2])
    Path(MICE[2]).write_bytes(Path(MICE[2]).read_bytes().replace(b"x264", b"X264"))
    os.utime(MICE[2], ns=(before.st_atime_ns, before.st_mtime_ns))
    assert redone()
    monkeypatch.setattr(running, "program", lambda: frozenset(["cagewatch 99"]))
    assert redone() and not redone()


def test_a_video_that_changes_meanwhile_is_left_out(monkeypatch, capsys):
    def carry(pickled):
        outcome = worker._outcome(pickle.loads(pickled))
        with open(MICE[2], "ab") as file:
            file.write(bytes(8))
        return outcome

    monkeypatch.setattr(pools, "carry", carry)
    partly(MICE[1:], Path("a.csv"))
    assert f"{MICE[2]}: it changed during the run" in capsys.readouterr().err
    assert videos_in("a.csv") == [MICE[1]]


def test_two_commands_do_not_share_an_output():
    with leasing(folder_beside(Path("a.csv"))), pytest.raises(InputError, match="another `cagewatch track`"):
        track(MICE, Path("a.csv"))


@pytest.fixture
def stuck(until):
    """The folder `gate` holds a pipe, at which a worker stops. Call with a process for its worker there."""
    Path("gate").mkdir()
    os.mkfifo(pipe := Path("gate/0.png").absolute())

    def at_the_pipe(process):
        with suppress(OSError):
            return str(pipe) in map(os.readlink, Path(f"/proc/{process.pid}/fd").iterdir())

    def workers(pid):
        with suppress(psutil.Error):
            children = psutil.Process(pid).children()
            return [each for each in children if worker.__name__ in each.cmdline() and at_the_pipe(each)]

    with pipe.open("r+b", buffering=0):
        yield lambda pid: until(lambda: workers(pid))[0]


def ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.mark.parametrize(("how", "status"), [("kill", -9), ("terminate", 130)])
def test_an_interrupted_run_leaves_no_worker_and_resumes(start, stuck, until, tracked, how, status):
    Path("a.csv").write_text("a whole result")
    videos = [MICE[1], "gate", MICE[2]]
    command = start("track", *videos, "--fps", 10, "-o", "a.csv")
    its_worker = stuck(command.pid)
    getattr(command, how)()
    assert "Traceback" not in command.communicate(timeout=PATIENCE_S)[1]
    until(lambda: ended(its_worker))
    assert (command.returncode, Path("a.csv").read_text()) == (status, "a whole result")
    Path("gate/0.png").unlink()
    cv2.imwrite("gate/0.png", next(Cage(width=160, height=120, body_px=30).frames(1)).image)
    track(videos, Path("a.csv"), fps=10.0)
    assert (tracked, videos_in("a.csv"), hidden()) == (videos[1:], videos, [])


def test_local_jobs_equal_the_serial_run_though_a_video_kills_its_workers(stuck, until, capsys):
    with ThreadPoolExecutor() as threads:
        options = {"events": Path("a.jsonl"), "fps": 10, "jobs": 2}
        run = threads.submit(partly, ["gate", *MICE], Path("a.csv.gz"), **options)
        for _ in range(2):
            (victim := stuck(os.getpid())).kill()
            until(lambda: ended(victim))
        run.result()
    assert "gate: it killed its worker" in capsys.readouterr().err
    assert (Path("a.csv.gz").read_bytes(), Path("a.jsonl").read_bytes()) == serially(MICE, "a.csv.gz", fps=10)


LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


@pytest.fixture(scope="module")
def scheduler():
    options = {"scheduler_kwargs": {"dashboard": False}, "protocol": "tcp", **LOOPBACK}
    with distributed.LocalCluster(n_workers=0, **options) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def hire(scheduler, until, tmp_path_factory):
    """Call with a number for so many processes of `dask worker`, which run in another folder."""
    folder, processes = tmp_path_factory.mktemp("dask"), []
    command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address]
    command += ["--no-nanny", "--no-dashboard", "--nthreads=1", f"--local-directory={folder}"]
    command += [f"--{key.replace('_', '-')}={value}" for key, value in LOOPBACK.items()]

    def hire(count):
        processes[:] = [each for each in processes if each.poll() is None]
        while len(processes) > count:
            with processes.pop() as process:
                process.kill()
        processes.extend(subprocess.Popen(command, cwd=folder) for _ in range(count - len(processes)))
        until(lambda: len(scheduler.scheduler.workers) == count)
        return processes

    yield hire
    hire(0)


def test_a_cluster_that_is_not_there_is_reported(scheduler, hire, monkeypatch):
    hire(0)
    with pytest.raises(InputError, match="has had no worker for 1 s"):
        track(MICE, Path("a.csv"), cluster=scheduler.scheduler_address, wait_s=1, jobs=1)
    monkeypatch.setattr(pools, "LEAST_ANSWER_S", 0)
    with socket.socket() as deaf, pytest.raises(InputError, match="no dask scheduler answers"):
        deaf.bind(("127.0.0.1", 0))
        track(MICE, Path("a.csv"), cluster=f"tcp://127.0.0.1:{deaf.getsockname()[1]}", wait_s=0.2)
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r"pip install .*\[cluster\]"):
        track(MICE, Path("a.csv"), cluster=scheduler.scheduler_address)
    assert not hidden()


def test_a_cluster_equals_the_serial_run_though_a_worker_is_killed(scheduler, hire, until):
    victim, _ = hire(2)
    options = {"species": "worm", "cluster": scheduler.scheduler_address, "wait_s": PATIENCE_S}
    with ThreadPoolExecutor() as threads:
        run = threads.submit(track, WORMS, Path("a.wcon"), events=Path("a.jsonl"), **options)
        until(lambda: psutil.Process(victim.pid).children() or run.done())
        victim.kill()
        victim.wait()
        run.result()
    assert (Path("a.wcon").read_bytes(), Path("a.jsonl").read_bytes()) == serially(
        WORMS, "a.wcon", species="worm"
    )


def test_workers_that_cannot_do_the_work_say_why(scheduler, hire, monkeypatch):
    hire(1)

    def refusal(video):
        with pytest.raises(InputError) as error:
            track([video], Path("a.csv"), cluster=scheduler.scheduler_address, wait_s=PATIENCE_S)
        return str(error.value)

    with open(MICE[0]) as file:  # No other process has this path.
        assert "lacks /proc/self/fd/" in refusal(f"/proc/self/fd/{file.fileno()}")
    monkeypatch.setattr(running, "program", lambda: frozenset(["cagewatch 99"]))
    assert "has another version: av " in refusal(MICE[0])
    monkeypatch.setattr(pools.carry, "__module__", "not_installed")
    assert "No module named 'not_installed'" in refusal(MICE[0])
