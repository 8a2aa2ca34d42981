"""The online segmenters of a whole scene's trajectories, by name."""

from cagewatch.method import SegmenterName
from cagewatch.motion.eigenmaps import Eigenmaps
from cagewatch.motion.groups import Groups


def segmenter(name: SegmenterName, slots: int, reach_px: float) -> Groups:
    """`reach_px` is the distance over which a link fades; an eighth of the picture's diagonal suits."""
    return {"propagation": Groups, "eigenmaps": Eigenmaps}[name](slots, reach_px)
