"""Pairs a pipeline's observations, which for worms come late, with their frames."""

from collections import deque
from typing import TYPE_CHECKING, Generic, TypeVar

from cagewatch.values import Observation

if TYPE_CHECKING:
    from cagewatch.pipeline import Pipeline

Tag = TypeVar("Tag")


class Pending(Generic[Tag]):
    """Keeps what a caller knows of each frame, such as its number, until the frame's observations come."""

    def __init__(self, pipeline: "Pipeline") -> None:
        self._arenas = len(pipeline.arenas)
        self._tags: deque[Tag] = deque()

    def add(self, tag: Tag) -> None:
        """Once for each `update`."""
        self._tags.append(tag)

    def paired(self, observations: list[Observation]) -> list[tuple[Tag, list[Observation]]]:
        """What `update` or `flush` returned, frame by frame."""
        starts = range(0, len(observations), self._arenas)
        return [(self._tags.popleft(), observations[start : start + self._arenas]) for start in starts]
