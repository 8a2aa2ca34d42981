"""The stages of a pipeline: their names, and which kinds of them a camera's settings choose."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from cagewatch.arena import Arena
from cagewatch.method import Method
from cagewatch.tracking.interface import ArenaTracker

if TYPE_CHECKING:
    from cagewatch.behavior.worms.live import WormBehavior
    from cagewatch.learning.rolling import RollingBehavior
    from cagewatch.learning.settings import BehaviorSettings

STAGES = ("camera", "floor", "flow", "segmentation", "silhouette", "kalman", "axis", "behavior")
WORM_STAGES = ("camera", "worm_plate", "worm_fit", "worm_hypotheses", "behavior")


def tracker_kind(
    method: Method, worms: bool
) -> Callable[[Arena, int, int, Callable[[str], None]], ArenaTracker]:
    """Only the one that is chosen is imported."""
    if worms:
        from cagewatch.tracking.settling import Settling

        return Settling
    if method.moving:
        from cagewatch.tracking.mask_tracker import MaskTracker

        return MaskTracker
    if method.tracker == "ldof":
        from cagewatch.tracking.ldof_tracker import LdofTracker

        return LdofTracker
    from cagewatch.tracking.tracker import Tracker

    return Tracker


def behavior_stages(
    arenas: Sequence[Arena], settings: "Mapping[str, BehaviorSettings]"
) -> "dict[int, RollingBehavior | WormBehavior]":
    from cagewatch.learning.rolling import RollingBehavior  # It takes as long as a hundred frames.
    from cagewatch.learning.settings import BehaviorSettings

    if any(arena.worms for arena in arenas):
        from cagewatch.behavior.worms.live import WormBehavior

        own = (settings.get(arena.name, BehaviorSettings()) for arena in arenas)
        return dict(enumerate(WormBehavior(each.measures) for each in own))
    return {
        index: RollingBehavior(
            settings.get(arena.name, BehaviorSettings()), arena.listed, index / len(arenas)
        )
        for index, arena in enumerate(arenas)
    }
