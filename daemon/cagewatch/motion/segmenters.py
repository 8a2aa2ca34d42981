"""The online segmenters of a whole scene's trajectories, by name."""

from typing import Literal

from cagewatch.motion.segmentation import Segmentation


def segmenter(name: Literal["propagation", "eigenmaps"], slots: int, reach_px: float) -> Segmentation:
    return Segmentation(slots, reach_px)
