"""The [cameras.NAME] sections."""

import os
import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from cagewatch.capture.recording import MAX_FPS, MIN_FPS
from cagewatch.capture.source import Kind, Source, kind_of, simulated_cage
from cagewatch.config.fields import Count, Name, Place, Positive, Section, beside_config
from cagewatch.config.passwords import with_passwords
from cagewatch.errors import InputError
from cagewatch.lens import Lens, MeasuredLens, StraightEdges
from cagewatch.method import USUAL, FlowName, Method, SegmenterName, TrackerName

StraightEdge = Annotated[tuple[Place, ...], Field(min_length=3)]
MatrixRow = tuple[float, float, float]


class LensConfig(Section):
    matrix: tuple[MatrixRow, MatrixRow, MatrixRow] | None = None
    coefficients: tuple[float, ...] | None = None
    straight_edges: Annotated[tuple[StraightEdge, ...], Field(min_length=1)] | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        self.one_of("matrix", "straight_edges", required=True)
        self.one_of("coefficients", "straight_edges", required=True)
        if self.coefficients is not None and len(self.coefficients) not in (4, 5, 8, 12, 14):
            raise ValueError(
                "give 4, 5, 8, 12 or 14 coefficients, in OpenCV's order: k1, k2, p1, p2, k3, ..."
            )
        if self.matrix and (min(self.matrix[0][0], self.matrix[1][1]) <= 0 or self.matrix[2] != (0, 0, 1)):
            raise ValueError("write the matrix as [[fx, 0, cx], [0, fy, cy], [0, 0, 1]]")
        if any(len(set(edge)) < 3 for edge in self.straight_edges or ()):
            raise ValueError("each straight edge needs three different points")
        return self

    def build(self) -> Lens:
        if self.matrix and self.coefficients:
            return MeasuredLens(self.matrix, self.coefficients)
        return StraightEdges(self.straight_edges or ())


class RecordConfig(Section):
    mode: Literal["continuous", "clips"] = "continuous"
    segment_s: Annotated[Positive, Field(ge=1, le=3600)] = 60.0
    events: tuple[Name, ...] = ()
    before_s: Annotated[float, Field(strict=True, ge=0, le=300)] = 5.0
    after_s: Annotated[float, Field(strict=True, ge=0, le=3600)] = 10.0

    @model_validator(mode="after")
    def _events_go_with_clips(self) -> Self:
        if self.mode == "clips" and not self.events:
            raise ValueError('list the kinds of event to record, such as events = ["disturbed"]')
        if self.mode != "clips" and self.events:
            raise ValueError('events are for clips; add mode = "clips", or remove them')
        return self


class CameraConfig(Section):
    source: Annotated[str, Field(min_length=1, repr=False)]
    loop: bool = False
    fps: Annotated[Positive, Field(ge=MIN_FPS, le=MAX_FPS)] | None = None
    size: tuple[Count, Count] | None = None
    pixel_format: str | None = None
    timeout_s: Annotated[Positive, Field(le=600)] = Source.timeout_s
    lens: LensConfig | None = None
    record: RecordConfig | None = None
    tracker: TrackerName = USUAL.tracker
    moving: bool = USUAL.moving
    flow: FlowName = USUAL.flow
    segmenter: SegmenterName = USUAL.segmenter

    @field_validator("source", mode="before")
    @classmethod
    def _text(cls, address: object) -> object:
        if isinstance(address, str) and re.search("[\ud800-\udfff]", address):
            raise ValueError("its name is not valid UTF-8. Rename it")
        return address

    @field_validator("source")
    @classmethod
    def _address(cls, address: str, info: ValidationInfo) -> str:
        try:
            kind = kind_of(address)
            if kind is Kind.SIMULATED:
                simulated_cage(address)
        except InputError as error:
            raise ValueError(error) from None
        return str(beside_config(Path(address), info)) if kind is Kind.RECORDING else address

    @model_validator(mode="after")
    def _options_apply(self) -> Self:
        kind = kind_of(self.source)
        if self.loop and kind is not Kind.RECORDING:
            raise ValueError("loop is for files and folders; remove it")
        if (self.size or self.pixel_format) and kind is not Kind.V4L2:
            raise ValueError("size and pixel_format are for V4L2 cameras; remove them")
        if self.fps and kind is Kind.RTSP:
            raise ValueError("an RTSP camera sets its own rate; remove fps")
        if self.record and (kind is Kind.SIMULATED or os.path.isdir(self.source)):
            raise ValueError("a simulated cage or a folder of images has no video to record; remove record")
        if self.moving and self.lens:
            raise ValueError("a lens cannot be corrected if the camera moves; remove lens or moving")
        try:
            self.method()
        except InputError as error:
            raise ValueError(error) from None
        return self

    def method(self) -> Method:
        return Method(self.tracker, self.moving, self.flow, self.segmenter)

    def build(self) -> Source:
        """Raises InputError if a password is not to be had."""
        address = with_passwords(self.source) if kind_of(self.source) is Kind.RTSP else self.source
        return Source(
            address,
            self.loop,
            self.fps,
            self.size,
            self.pixel_format,
            self.timeout_s,
            colour=self.moving,
            label=self.source,
        )

    def same_pictures(self, other: Self) -> bool:
        """Whether the two differ only in what is done with the pictures."""
        aside = {"timeout_s", "lens", "record", "tracker", "moving", "flow", "segmenter"}
        return self.model_dump(exclude=aside) == other.model_dump(exclude=aside)
