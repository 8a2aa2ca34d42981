"""The daemon's health in words and maps: for `cagewatch status`, and for the status on the stream."""

from collections.abc import Mapping
from typing import Any

from cagewatch.service.health import Health
from cagewatch.values import Present

LONGEST_REASON = 500  # Characters, as it goes out with every status.
UNKNOWN = Present([], [], [])._asdict()


def camera_status(cameras: Mapping[str, Health]) -> dict[str, Any]:
    return {camera: _of_camera(health) for camera, health in dict(cameras).items()}


def daemon_faults(status: Mapping[str, Any], min_free_gb: float, refusal: str | None) -> list[dict[str, str]]:
    """From the hub's status, and why the last reload was refused."""
    free_gb = status["store"]["free_bytes"] / 1e9
    reasons = [
        ("store", status["store"]["error"]),
        ("disk", f"{free_gb:.1f} GB are free" if free_gb < min_free_gb else None),
        ("config", refusal),
        *(
            ("output", f"{name}: {output['reason'] or 'it is down'}")
            for name, output in status["outputs"].items()
            if output["state"] == "down"
        ),
    ]
    return [{"kind": kind, "reason": reason[:LONGEST_REASON]} for kind, reason in reasons if reason]


def arena_states(health: Health, low: Mapping[tuple[str, int], bool]) -> list[dict[str, Any]]:
    """What a subscriber that has just joined could not know. `low` is the welfare watch's."""
    positions, unseen_s, states = {each["arena"]: each for each in health.positions}, health.unseen_s(), []
    for arena in health.arenas:
        position, period = positions.get(arena), health.maintenance.get(arena)
        doing = {each["animal"]: each for each in health.doing.get(arena, ())}
        animals = [
            {
                "animal": (number := animal["animal"]),
                "state": animal["state"],
                "unseen_s": unseen_s.get((arena, number), 0.0),
                **doing.get(number, UNKNOWN),
                "welfare_low": low.get((arena, number), False),
                "class": health.classes.get((arena, number)),
            }
            for animal in (position["animals"] if position else ())
        ]
        states.append(
            {
                "arena": arena,
                "species": health.species,
                "disturbed": bool(period or (position and position["disturbed"])),
                "maintenance": period and period._asdict(),
                "animals": animals,
            }
        )
    return states


def _of_camera(health: Health) -> dict[str, Any]:
    unseen_s = health.unseen_s()
    return {
        "state": health.state,
        "reason": health.reason,
        "video_fault": health.video_fault,
        "overload": health.overload,
        "fps": health.fps,
        "frames": health.frames,
        "dropped": health.dropped,
        "frame_age_s": health.frame_age_s,
        "restarts": dict(health.restarts),
        "maintenance": {arena: period._asdict() for arena, period in health.maintenance.items()},
        "animals": [
            {"arena": arena, "animal": animal, "unseen_s": seconds}
            for (arena, animal), seconds in unseen_s.items()
        ],
    }
