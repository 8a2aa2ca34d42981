"""How a camera's pictures become tracks."""

from dataclasses import dataclass
from typing import Literal

from cagewatch.errors import InputError

TrackerName = Literal["silhouette", "ldof"]
FlowName = Literal["dis", "ldof"]
SegmenterName = Literal["propagation", "eigenmaps"]


@dataclass(frozen=True)
class Method:
    """The fields are a camera's settings of the same names, which `docs/configuration.md` explains."""

    tracker: TrackerName = "silhouette"
    moving: bool = False
    flow: FlowName = "dis"
    segmenter: SegmenterName = "propagation"

    def __post_init__(self) -> None:
        if self.moving and self.tracker != Method.tracker:
            raise InputError(f"the {self.tracker} tracker needs a fixed camera. Remove tracker or moving.")
        if not self.moving and (self.flow, self.segmenter) != (Method.flow, Method.segmenter):
            raise InputError("flow and segmenter are for a camera that moves. Add moving, or remove them.")


USUAL = Method()
