"""Looks for worms that no hypothesis explains: newcomers, and those that a fit has lost."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from cagewatch.curves import SHARES, along, lengths
from cagewatch.motion.view import Box, box_of_shape
from cagewatch.tracking.worms.field import Field
from cagewatch.tracking.worms.hypotheses import Pose
from cagewatch.tracking.worms.ribbon import FILL
from cagewatch.tracking.worms.stepping import THINNEST_PX, bodies_of
from cagewatch.tracking.worms.tracing import trace
from cagewatch.values import Array

CLAIMED = 1.5  # Widths across a midline that count as explained.
SCRAP, BESIDE = 0.06, 0.45  # Of the usual worm's area: the least that is looked at, and a worm in a crowd.
ENTERED = 0.6  # Of the usual length: what has to show of a worm at the border or in a crowd.
LIES_ON = 0.3  # Of a midline, on a blob.
GROWTH = 1.3  # A blob so much longer than its worm has been joined by another.


class Sighting(NamedTuple):
    line: Array
    radii: Array
    clean: bool
    """It lies alone, uncoiled and wholly in view."""
    owners: list[Pose]
    """Those that lie on its blob, the best known first."""


def unexplained(field: Field, poses: Sequence[Pose]) -> Iterator[Sighting]:
    evidence = field.evidence
    usual = FILL * evidence.length_px * evidence.width_px / field.step**2
    mask = cv2.threshold(evidence.body, 127, 1, cv2.THRESH_BINARY)[1]
    left, places = mask.copy(), np.zeros((0, 1), complex)
    if poses:
        bodies = bodies_of(poses)
        field.paint(left, bodies.lines, CLAIMED * bodies.widths[:, 0] + field.step, 0)
        places = field.to_cells(bodies.lines)
    for box, blob in _blobs(mask, left, SCRAP * usual):
        x, y = np.rint([places.real - box.left, places.imag - box.top]).astype(int)
        shares = blob[y.clip(0, blob.shape[0] - 1), x.clip(0, blob.shape[1] - 1)].mean(axis=1)
        owners = [poses[index] for index in (shares > LIES_ON).nonzero()[0]]
        owners.sort(key=lambda pose: (len(pose.worm.lengths_px), pose.worm.length_px), reverse=True)
        # Two worms that have each been seen alone are surely two.
        found = [] if owners[1:] and owners[1].worm.lengths_px else _traced(field, box, blob, owners)
        if not owners or (found and found[0].clean and _may_be(found[0], owners[0])):
            yield from found
        elif np.count_nonzero(rest := blob & box.of(left)) > BESIDE * usual:
            for each in _traced(field, box, rest, owners):
                if lengths(each.line) > ENTERED * evidence.length_px:
                    yield each._replace(clean=False)


def _blobs(mask: Array, left: Array, least: float) -> Iterator[tuple[Box, Array]]:
    """Those of the mask that have a piece of at least this area in `left`."""
    done = np.zeros((mask.shape[0] + 2, mask.shape[1] + 2), np.uint8)
    for outline in cv2.findContours(left, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]:
        x, y = outline[0, 0].tolist()
        if cv2.contourArea(outline) + len(outline) / 2 >= least and not done[y + 1, x + 1]:
            x, y, across, down = cv2.floodFill(mask, done, (x, y), 2, flags=8)[3]
            box = Box(x, y, x + across, y + down).grown(4, box_of_shape(mask.shape))
            blob = box.of(mask) == 2
            box.of(mask)[blob] = 1
            yield box, blob.view(np.uint8)


def _may_be(sighting: Sighting, pose: Pose) -> bool:
    return not pose.worm.lengths_px or bool(lengths(sighting.line) < GROWTH * pose.worm.length_px)


def _traced(field: Field, box: Box, blob: Array, owners: list[Pose]) -> list[Sighting]:
    evidence, wider = field.evidence, cv2.dilate(blob, np.ones((3, 3), np.uint8))
    cut = not cv2.erode(box.of(field.inside), np.ones((3, 3), np.uint8), borderValue=0)[blob > 0].all()
    sightings = []
    for found in trace(
        box.of(evidence.body) * wider, evidence.length_px / field.step, evidence.width_px / field.step
    ):
        line = field.to_px(found.points + box[:2])
        radii = np.maximum(found.widths * field.step / 2, THINNEST_PX).astype("f")
        length_px = float(lengths(line))
        if cut and length_px < ENTERED * evidence.length_px:
            continue
        around = line[[0, -1], None] + radii.max() * np.array([1, 1j, -1, -1j])
        first_out, last_out = (not seen.all() for seen in field.in_view(around))
        if first_out or last_out:  # The rest of it lies beyond the border.
            more = max(evidence.length_px - length_px, 0)
            line = along(line[None], (length_px + more) * SHARES[None] - more * first_out)[0]
        sightings.append(Sighting(line, radii, found.clean and not cut, owners))
    return sightings
