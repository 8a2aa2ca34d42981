"""Looks for worms that no hypothesis explains: newcomers, and those that a fit has lost."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from cagewatch.motion.view import Box, box_of_shape
from cagewatch.tracking.worms.curves import SHARES, along, lengths
from cagewatch.tracking.worms.field import Field
from cagewatch.tracking.worms.hypotheses import Pose
from cagewatch.tracking.worms.stepping import bodies_of
from cagewatch.tracking.worms.tracing import trace
from cagewatch.values import Array

CLAIMED = 1.5  # Widths across a midline that count as explained.
SCRAP, BESIDE = (
    0.12,
    0.45,
)  # Of the usual worm's area: the least that is looked at, and that is a worm in a crowd.
ENTERED = 0.6  # Of the usual length, in view.


class Sighting(NamedTuple):
    line: Array
    radii: Array
    clean: bool
    """It lies alone, uncoiled and wholly in view."""
    owners: list[Pose]
    """Those that lie on its blob."""


def survey(field: Field, poses: Sequence[Pose]) -> Iterator[Sighting]:
    evidence = field.evidence
    length, width = evidence.length_px / field.step, evidence.width_px / field.step
    usual, mask = 0.75 * length * width, cv2.threshold(evidence.body, 110, 1, cv2.THRESH_BINARY)[1]
    left, places = mask.copy(), np.zeros((0, 1), complex)
    if poses:
        bodies = bodies_of(poses)
        field.paint(left, bodies.lines, CLAIMED * bodies.widths[:, 0] + field.step, 0)
        places = field.to_cells(bodies.lines)
    done = np.zeros((mask.shape[0] + 2, mask.shape[1] + 2), np.uint8)
    for outline in cv2.findContours(left, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]:
        x, y = outline[0, 0].tolist()
        if cv2.contourArea(outline) + len(outline) / 2 < SCRAP * usual or done[y + 1, x + 1]:
            continue
        x, y, across, down = cv2.floodFill(mask, done, (x, y), 2, flags=8)[3]
        box = Box(x, y, x + across, y + down).grown(round(width) + 2, box_of_shape(mask.shape))
        blob = (box.of(mask) == 2).view(np.uint8)
        box.of(mask)[blob > 0] = 1
        x, y = np.rint([places.real - box.left, places.imag - box.top]).astype(int)
        on = (
            np.pad(blob, 1)[(y + 1).clip(0, len(blob) + 1), (x + 1).clip(0, blob.shape[1] + 1)].mean(axis=1)
            > 0.3
        )
        owners = [pose for pose, lies_on in zip(poses, on.tolist(), strict=True) if lies_on]
        found = list(_traced(field, box, blob, owners)) if len(owners) < 2 else []
        if owners and not (len(found) == 1 and found[0].clean and _is_like(found[0], owners[0])):
            found, rest = [], blob & box.of(left)
            if cv2.countNonZero(rest) > BESIDE * usual:
                parts = [each._replace(clean=False) for each in _traced(field, box, rest, owners)]
                found = [each for each in parts if lengths(each.line) > ENTERED * evidence.length_px]
        yield from found


def _is_like(sighting: Sighting, pose: Pose) -> bool:
    return not pose.worm.lengths_px or bool(lengths(sighting.line) < 1.3 * pose.worm.length_px)


def _traced(field: Field, box: Box, blob: Array, owners: list[Pose]) -> Iterator[Sighting]:
    evidence = field.evidence
    body = box.of(evidence.body) * cv2.dilate(blob, np.ones((3, 3), np.uint8))
    for found in trace(body, evidence.length_px / field.step, evidence.width_px / field.step):
        points, widths, clean = found.points, found.widths, found.clean
        line, radii = (
            field.to_px(points + box[:2]),
            np.maximum(widths * field.step / 2, 0.2).astype(np.float32),
        )
        around = line[[0, -1], None] + 1.5 * radii.max() * np.array([1, 1j, -1, -1j])
        first_out, last_out = ~field.in_view(around).all(axis=1)
        length_px = float(lengths(line))
        if first_out or last_out:  # The rest of it lies beyond the border.
            if length_px < ENTERED * evidence.length_px:
                continue
            more = max(evidence.length_px - length_px, 0)
            line = along(line[None], (length_px + more) * SHARES[None] - more * first_out)[0]
        yield Sighting(line, radii, clean and not (first_out or last_out), owners)
