"""Options that several commands share."""

from typing import Annotated, Any, Literal

import typer

from cagewatch.errors import InputError
from cagewatch.method import FlowName, SegmenterName, TrackerName

Animals = Annotated[
    int | None, typer.Option(help="Animals in each arena.  [default: 1, or any number of worms]")
]
SpeciesOption = Annotated[
    Literal["rodent", "worm"] | None,
    typer.Option(case_sensitive=False, help="What lives in each arena.  [default: rodent]"),
]
Fps = Annotated[float | None, typer.Option(help="Frame rate of an image folder; overrules a file's stamps.")]
Publish = Annotated[str | None, typer.Option(help="ZeroMQ endpoint to publish on.")]
Metrics = Annotated[str | None, typer.Option(help="HOST:PORT for Prometheus, or off.")]
Kind = Annotated[str | None, typer.Option(help="blend (the default), boosting, forest, lstm, bilstm or tcn.")]
Points = Annotated[str | None, typer.Option(help="Only these keypoints, with commas between them.")]
Seed = Annotated[int | None, typer.Option(min=0, max=2**31 - 1, help="[default: 0]")]
TrackerOption = Annotated[
    TrackerName | None,
    typer.Option(case_sensitive=False, help="ldof goes by optical flow alone.  [default: silhouette]"),
]
Moving = Annotated[bool, typer.Option("--moving", help="The camera moves. Places are those in the scene.")]
FlowOption = Annotated[
    FlowName | None,
    typer.Option(case_sensitive=False, help="ldof is slow, and for small, fast things.  [default: dis]"),
]
SegmenterOption = Annotated[
    SegmenterName | None,
    typer.Option(case_sensitive=False, help="What groups the motion.  [default: propagation]"),
]


def given(**options: object) -> dict[str, Any]:
    """Those that were on the command line."""
    return {name: value for name, value in options.items() if value}


def kind_of(kind: str | None) -> str:
    from cagewatch.learning.frames.scorers import DEFAULT, KINDS

    kinds = [name for name, each in KINDS.items() if each.trainer]
    if kind is not None and kind.lower() not in kinds:
        raise InputError(f"--kind {kind}: there is none such. Choose among {', '.join(kinds)}.")
    return (kind or DEFAULT).lower()


def points_of(points: str | None) -> list[str] | None:
    return None if points is None else [name.strip() for name in points.split(",") if name.strip()]
