"""What the pipeline asks of the tracker of one arena, whichever way that works."""

from collections.abc import Mapping
from typing import Protocol

from cagewatch.motion.view import View
from cagewatch.values import Animal, Array, Event


class ArenaTracker(Protocol):
    """Made as `Kind(arena, width, height, lap)`. Each frame, it gets `update`, `report` and `reflect`.

    A tracker that inherits from this may leave out the methods from `reflect` on, if it has no use for them.
    """

    events: list[Event]
    """Filled by the tracker, and emptied by the pipeline, which adds `lost` and `found`."""

    def update(self, view: View) -> None:
        """Find the animals in this frame."""
        ...

    def report(self, view: View, to_scene: Array) -> tuple[Animal, ...]:
        """`to_scene` leads from the view's anchor to the camera's first picture."""
        ...

    def silhouettes(self) -> list[Array | None]:
        """For each animal of the last report, its outline in that frame's pixels, if it has a place."""
        ...

    def rewind(self) -> None:
        """Forget the tracks and the time, but not what has been learned."""
        ...

    def reflect(self, view: View) -> None:
        """Do the work that only later frames need."""

    def pause(self, time_s: float) -> None:
        """No frame will come until `rewind`."""

    def place(self, inside: Array) -> None:
        """Take the arena's mask anew, as it lies in the anchor."""

    def follow_camera(self, view: View, to_new: Array) -> None:
        """A fixed camera has been knocked. `to_new` leads from the old anchor to the new."""

    def snapshot(self) -> dict[str, Array]:
        """What has been learned."""
        return {}

    def restore(self, saved: Mapping[str, Array]) -> None:
        """Comes before the first frame."""

    @property
    def sure(self) -> bool:
        """Looking further ahead in a recording would teach it nothing."""
        return True

    @property
    def obscured(self) -> bool:
        """Something hides much of the arena."""
        return False
