"""What passes between the command and its workers. Dask unpickles it without the pipeline's imports."""

from pathlib import Path
from typing import Literal, NamedTuple

from cagewatch.cli.batch.parts import Part


class Batch(NamedTuple):
    """What all videos of one command share."""

    lease: Path
    cwd: Path
    program: frozenset[str]
    job: bytes
    """Pickled by itself, as only a worker with the same `program` can be trusted to read it."""
    several: bool
    bar: bool


class Assignment(NamedTuple):
    batch: Batch
    video: str
    part: Part
    needs: dict[str, str]
    """The rough stamps of the video and the models, by path."""


class Outcome(NamedTuple):
    kind: Literal["whole", "damaged", "failed", "unfit"]
    """A failed video has no part. Unfit says nothing of the video: the worker cannot do this run's work."""
    line: str
