"""Dense optical flow, by either of two methods behind one interface."""

from collections.abc import Callable

import cv2
import numpy as np

from cagewatch.errors import InputError
from cagewatch.method import FlowName
from cagewatch.motion.ldof import large_displacement_flow
from cagewatch.values import Array

DenseFlow = Callable[[Array, Array], Array]
"""From two 8-bit grey pictures of one size to float32 (H, W, 2): how far each pixel of the first moves."""

SMALLEST_SIDE_PX = 32  # Smaller pictures are padded, as DIS has no pyramid for them.


def dense_flow(name: FlowName = "dis") -> DenseFlow:
    """`dis` is fast. `ldof` also finds small things that jump further than their own size.

    The function keeps buffers, so each thread needs its own.
    """
    method = _dis() if name == "dis" else large_displacement_flow

    def flow(before: Array, after: Array) -> Array:
        if (
            before.shape != after.shape
            or before.ndim != 2
            or {before.dtype.name, after.dtype.name} != {"uint8"}
        ):
            raise InputError(
                f"There is no flow from a picture of {before.shape} {before.dtype} to one of {after.shape}"
                f" {after.dtype}. Give two 8-bit grey pictures of one size."
            )
        height, width = before.shape
        return np.ascontiguousarray(method(_padded(before), _padded(after))[:height, :width])

    return flow


def _padded(picture: Array) -> Array:
    """A copy without gaps between its rows, which DIS refuses."""
    below, beside = (max(SMALLEST_SIDE_PX - side, 0) for side in picture.shape)
    return cv2.copyMakeBorder(picture, 0, below, 0, beside, cv2.BORDER_REPLICATE | cv2.BORDER_ISOLATED)


def _dis() -> DenseFlow:
    """Dense inverse search (Kroeger et al. 2016), at half size for sharp motion boundaries."""
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    search.setFinestScale(1)
    search.setPatchStride(4)
    search.setGradientDescentIterations(12)
    search.setVariationalRefinementIterations(2)
    return lambda before, after: search.calc(before, after, None)  # type: ignore[call-overload]
