"""How many cameras one daemon carries, with default settings and the store on.

python benchmarks/vivarium.py VIDEO CAMERAS... [--seconds 30] [--rtsp] [--squeeze]

Each camera loops the video at its own pace, or with --rtsp reads it from mediamtx. The share that is
published is of the frames that a real camera would have sent, so a file that plays late counts against it.
With --squeeze, the daemon is then held to one core for a while and let go. Decoding alone is the baseline.
"""

import argparse
import json
import os
import subprocess
import tempfile
import threading
import time
from collections import Counter
from contextlib import ExitStack, closing, contextmanager
from itertools import islice
from pathlib import Path

import av
import msgpack
import numpy as np
import zmq

from cagewatch import open_video
from network_camera import PASSWORD, SETTINGS, address
from processes import CAGEWATCH, children

ENDPOINT, RTSP_PORT = "tcp://127.0.0.1:5570", 8570
WARM_S, START_S = 20, 300


def processes(pid):
    """The daemon's, each with its role."""
    modules = {each: Path(f"/proc/{each}/cmdline").read_text().split("\0")[3] for each in children(pid)}
    return {pid: "hub"} | {each: module.rpartition(".")[2] for each, module in modules.items()}


def cpu_s(roles):
    used = Counter()
    for pid, role in roles.items():
        used[role] += (
            sum(int(each.read_text().split()[0]) for each in Path(f"/proc/{pid}/task").glob("*/schedstat"))
            / 1e9
        )
    return used


def memory_mb(roles):
    texts = (Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in roles)
    return sum(int(text.partition("\nPss:")[2].split()[0]) for text in texts) / 1024


def listen(socket, seconds):
    """Each camera's count of frames, the latencies in ms, and the kinds of fault in status messages."""
    frames, latencies_ms, faults, stop_s = Counter(), [], set(), time.monotonic() + seconds
    while time.monotonic() < stop_s:
        topic, body = socket.recv(), msgpack.unpackb(socket.recv())
        if topic.startswith(b"position"):
            frames[topic] += 1
            latencies_ms.append((time.monotonic_ns() - body["captured_ns"]) / 1e6)
        else:
            faults |= {fault["kind"] for fault in body["faults"]}
    return frames, latencies_ms, faults


def measure(label, socket, pid, cameras, fps, seconds, decoding_ms):
    roles = processes(pid)
    before = cpu_s(roles)
    frames, latencies_ms, faults = listen(socket, seconds)
    used, due = cpu_s(roles) - before, fps * seconds
    median, p99 = np.percentile(latencies_ms, (50, 99))
    each_ms = {role: 1000 * used[role] / frames.total() for role in ("capture", "worker", "hub")}
    print(
        f"{label}: {frames.total() / due / cameras:.1%} published "
        f"({min(frames.values()) / due:.1%} to {max(frames.values()) / due:.1%} by camera); "
        f"latency {median:.1f} ms, p99 {p99:.1f}; "
        f"{used.total() / seconds:.2f} cores; {memory_mb(roles):.0f} MB; "
        f"ms a frame: {', '.join(f'{role} {ms:.2f}' for role, ms in each_ms.items())}, "
        f"{sum(each_ms.values()) / decoding_ms:.1f} times decoding; faults: {', '.join(faults) or 'none'}",
        flush=True,
    )


def confine(pid, cores):
    for each in processes(pid):
        for thread in Path(f"/proc/{each}/task").iterdir():
            os.sched_setaffinity(int(thread.name), cores)


@contextmanager
def streamed(video, folder):
    """The video's own packets, at their pace, from mediamtx."""
    settings, stop = Path(folder, "mediamtx.yml"), threading.Event()
    settings.write_text(SETTINGS.format(port=RTSP_PORT, password=PASSWORD))

    def feed():
        with (
            av.open(video) as file,
            av.open(address(RTSP_PORT), "w", "rtsp", {"rtsp_transport": "tcp"}) as out,
        ):
            stream, start_s = out.add_stream_from_template(file.streams.video[0]), time.monotonic()
            for packet in file.demux(video=0):
                if packet.dts is None or stop.wait(
                    start_s + packet.dts * packet.time_base - time.monotonic()
                ):
                    break
                packet.stream = stream
                out.mux(packet)

    with subprocess.Popen(["mediamtx", settings], cwd=folder) as server:
        time.sleep(1)
        (feeder := threading.Thread(target=feed)).start()
        try:
            yield address(RTSP_PORT)
        finally:
            stop.set()
            feeder.join()
            server.terminate()


def run(options, cameras, fps, decoding_ms):
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        source = f"{json.dumps(os.path.abspath(options.video))}\nloop = true"
        if options.rtsp:
            source = json.dumps(stack.enter_context(streamed(options.video, folder)))
        config = Path(folder, "lab.toml")
        config.write_text("".join(f"[cameras.cage{n}]\nsource = {source}\n" for n in range(cameras)))
        socket = stack.enter_context(closing(zmq.Context.instance().socket(zmq.SUB)))
        socket.rcvtimeo, socket.subscribe = START_S * 1000, b"position/"
        socket.subscribe = b"status/"
        socket.connect(ENDPOINT)
        command = [*CAGEWATCH, "run", config, "--publish", ENDPOINT, "--metrics", "off"]
        start_s = time.monotonic()
        daemon = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
        stack.callback(daemon.terminate)
        while len(listen(socket, 1)[0]) < cameras:
            pass
        print(f"{cameras} cameras up after {time.monotonic() - start_s:.0f} s", flush=True)
        listen(socket, options.warm)
        figures = socket, daemon.pid, cameras, fps, options.seconds, decoding_ms
        measure(f"{cameras} cameras", *figures)
        if options.squeeze:
            cores = os.sched_getaffinity(0)
            for label, allowed in (("  on one core", {min(cores)}), ("  let go", cores)):
                confine(daemon.pid, allowed)
                listen(socket, options.warm)
                measure(label, *figures)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video")
    parser.add_argument("cameras", type=int, nargs="+")
    parser.add_argument("--seconds", type=float, default=30)
    parser.add_argument("--warm", type=float, default=WARM_S)
    parser.add_argument("--rtsp", action="store_true")
    parser.add_argument("--squeeze", action="store_true")
    options = parser.parse_args()
    start_s = time.process_time()
    times_s = [frame.time_s for frame in islice(open_video(options.video), 2000)]
    decoding_ms = 1000 * (time.process_time() - start_s) / len(times_s)
    for cameras in options.cameras:
        run(options, cameras, (len(times_s) - 1) / times_s[-1], decoding_ms)


if __name__ == "__main__":
    main()
