"""Tracks animals in lab cages in real time, with no set-up. `docs/python.md` shows how to use these names."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cagewatch.arena import Arena as Arena
    from cagewatch.capture.opening import open_video as open_video
    from cagewatch.config import load_config as load_config
    from cagewatch.errors import InputError as InputError
    from cagewatch.method import Method as Method
    from cagewatch.outlines import Outline as Outline
    from cagewatch.pipeline import Pipeline as Pipeline
    from cagewatch.values import Animal as Animal
    from cagewatch.values import Event as Event
    from cagewatch.values import Frame as Frame
    from cagewatch.values import Observation as Observation
    from cagewatch.values import State as State

# Loaded on first use: the pipeline takes a second to import, and most processes never need it.
_HOMES = {
    "Arena": "arena",
    "open_video": "capture.opening",
    "load_config": "config",
    "InputError": "errors",
    "Method": "method",
    "Outline": "outlines",
    "Pipeline": "pipeline",
    **dict.fromkeys(("Animal", "Event", "Frame", "Observation", "State"), "values"),
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
