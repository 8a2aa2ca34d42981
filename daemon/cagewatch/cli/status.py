"""`cagewatch status` and `cagewatch reload`, which talk to a running daemon."""

import json
import time
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any

import typer

from cagewatch.runtime import CONTROL_SOCKET

DaemonArgument = Annotated[
    Path, typer.Argument(help="The daemon's .toml config, data directory or control socket.")
]
NOTABLY_UNSEEN_S = 10


def status(
    daemon: DaemonArgument = Path("data"),
    as_json: Annotated[bool, typer.Option("--json", help="Print the daemon's whole answer.")] = False,
) -> None:
    """Show the health of each camera and output of a running daemon."""
    answer = _ask(daemon, "status")
    print(json.dumps(answer) if as_json else "\n".join(_lines(answer)))


def reload(daemon: DaemonArgument = Path("data")) -> None:
    """Make a running daemon take up its changed config."""
    from cagewatch.service.control import worded

    print(worded(_ask(daemon, "reload")))


def _ask(daemon: Path, command: str) -> dict[str, Any]:
    from cagewatch.service.control import ask

    if daemon.suffix.lower() == ".toml":
        from cagewatch.config import load_config

        return ask(load_config(daemon).daemon.control_path, command)
    return ask(daemon / CONTROL_SOCKET if daemon.is_dir() else daemon, command)


def _lines(answer: dict[str, Any]) -> Iterator[str]:
    store = answer["store"]
    yield f"up for {timedelta(seconds=round(answer['uptime_s']))}, publishing on {answer['publish']}"
    yield f"data in {answer['data_dir']}, {store['free_bytes'] / 1e9:.1f} GB free"
    if store["error"]:
        yield f"the store cannot write: {store['error']}"
    if store["unstored_rows"]:
        yield f"{store['unstored_rows']} rows could not be stored"
    if answer["config_refused"]:
        yield f"the last reload was refused: {answer['config_refused']}"
    for each in answer["welfare"]:
        if each["low"]:
            yield f"{each['arena']}: animal {each['animal']} is far less active than usual"
    yield from _camera_lines(answer["cameras"])
    if answer["outputs"]:
        yield from _output_lines(answer["outputs"])


def _output_lines(outputs: dict[str, Any]) -> Iterator[str]:
    row = f"{{:{max(map(len, ['OUTPUT', *outputs]))}}}  {{:8}} {{:6}} {{:>10}} {{:>8}} {{:>12}} {{:>8}}"
    yield ""
    yield row.format("OUTPUT", "STATE", "KIND", "SENT", "UNSENT", "UNCONFIRMED", "STALE")
    for name, output in outputs.items():
        yield row.format(name, output["state"], output["kind"], *output["messages"].values())
        if output["reason"]:
            yield f"  {output['reason']}"


def _camera_lines(cameras: dict[str, Any]) -> Iterator[str]:
    row = f"{{:{max(map(len, ['CAMERA', *cameras]))}}}  {{:8}} {{:>6}} {{:>11}} {{:>8}} {{:>11}} {{:>9}}"
    yield ""
    yield row.format("CAMERA", "STATE", "FPS", "FRAMES", "DROPPED", "LAST FRAME", "RESTARTS")
    for name, camera in cameras.items():
        age = f"{camera['frame_age_s']:.1f} s ago" if camera["frames"] else "never"
        counts = camera["frames"], camera["dropped"]
        yield row.format(
            name, camera["state"], f"{camera['fps']:.1f}", *counts, age, sum(camera["restarts"].values())
        )
        if camera["reason"]:
            yield f"  {camera['reason']}"
        if camera["video_fault"]:
            yield f"  video: {camera['video_fault']}"
        if camera["overload"]:
            yield f"  {camera['overload']}"
        for arena, period in camera["maintenance"].items():
            left = max(period["until"] - time.time(), 0) / 60
            yield f"  {arena}: in maintenance, and not measured, for another {left:.0f} min"
        for animal in camera["animals"]:
            if animal["unseen_s"] >= NOTABLY_UNSEEN_S:
                yield f"  {animal['arena']}: animal {animal['animal']} unseen for {animal['unseen_s']:.0f} s"
