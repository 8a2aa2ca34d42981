"""Decides for all tracks at once which blob each is in. Several may share one."""

import math
from collections.abc import Sequence

import cv2
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from cagewatch.tracking.body import Body
from cagewatch.tracking.shapes import Blob
from cagewatch.tracking.silhouettes import join
from cagewatch.tracking.track import WHOLE, Track

MISSED = 9.0  # Costs are negative log likelihoods; this is the cost of finding nothing.
GATE = 4.0  # Standard deviations of the Kalman innovation.
SHAPE_ERROR = 0.12  # Body lengths by which a silhouette's centre wanders as posture changes.
NEVER = 1e6
LEAPER_MISFIT = 0.7  # The worst of a blob that an animal may have jumped to.
UNLIKE = 0.8  # The weight of a blob's misfit, beside that of its distance.
SHARING, CROWDING, STRAYING = 2, 3, 4  # Costs of a further seat: any, one without room, and that from afar.

# Areas, in bodies.
SURPLUS, LARGE, ROOMY = 1.2, 1.3, 1.6  # More than one animal; likely to hold one; with room for two.
GLIMPSE = 0.3  # The least in which a lost animal comes back.
MENDED = 1.25  # The most that pieces may add up to.
CAMOUFLAGE_SURPLUS = 0.5  # An animal on floor of its own shade is as doubtful as with so much too much.

# Distances, in body lengths.
SURPLUS_ERROR = 0.4  # Added to SHAPE_ERROR for each body too much.
NEAR = 0.25  # From a blob's edge to a piece of it, or to where an animal went missing.
BODY_REACH = 0.6  # From an animal's centre to that of a piece of it.


def assign(
    tracks: Sequence[Track], blobs: Sequence[Blob], body: Body, share: bool, leaps: bool
) -> tuple[list[tuple[Blob, list[Track]]], list[Track], list[Blob]]:
    """The blobs that hold tracks, the tracks in no blob, and the blobs with no track."""
    if not tracks or not blobs:
        return [], list(tracks), list(blobs)
    gaps = [[_gap(track, blob, body) for blob in blobs] for track in tracks]
    seats, costs = [], []
    for index, blob in enumerate(blobs):
        near = sum(row[index] < GATE for row in gaps)
        for seat in range(near if share else min(near, 1)):
            seats.append(index)
            costs.append(
                [_cost(t, blob, body, row[index], seat) for t, row in zip(tracks, gaps, strict=True)]
            )
        if leaps and not near and body.misfit(blob, body.coat) < LEAPER_MISFIT:
            seats.append(index)
            costs.append([_leap(track, blob, body) for track in tracks])
    costs += [[MISSED] * len(tracks)] * len(tracks)
    # One track simply takes the cheapest seat, in a third of the solver's time.
    pairs = (
        zip(*linear_sum_assignment(costs), strict=True) if len(tracks) > 1 else [(costs.index(min(costs)), 0)]
    )
    held: dict[int, list[Track]] = {}
    missed: list[Track] = []
    for seat, track in pairs:
        (held.setdefault(seats[seat], []) if seat < len(seats) else missed).append(tracks[track])
    spare = [blob for index, blob in enumerate(blobs) if index not in held]
    return [(_mended(blobs[i], inside, spare, body), inside) for i, inside in held.items()], missed, spare


def _gap(track: Track, blob: Blob, body: Body) -> float:
    """From the predicted place to the blob, in standard deviations."""
    motion = track.motion
    # When a blob held more than its one animal, either part may turn out to be the animal.
    surplus = min(max(track.wholeness - SURPLUS, CAMOUFLAGE_SURPLUS * track.camouflaged), 1)
    spread = math.hypot(motion.doubt, (SHAPE_ERROR + SURPLUS_ERROR * surplus) * body.length)
    off_centre = math.hypot(blob.ellipse.x - motion.x, blob.ellipse.y - motion.y)
    outside = 0.0
    if off_centre > blob.ellipse.length + GATE * spread:
        return math.inf
    if off_centre > blob.ellipse.width / 4:
        outside = max(-cv2.pointPolygonTest(blob.outline, (motion.x, motion.y), True), 0)
    if track.lost:
        return 0.0 if outside < NEAR * body.length and blob.area > GLIMPSE * body.area else math.inf
    # The centre of a larger or smaller blob says little about where in it an animal is.
    leeway = body.length * abs(blob.area / body.area - 1) / 2
    # A blob with room for another is where an animal that went missing beside it is likeliest to be.
    if track.missed and blob.area > ROOMY * body.area:
        spread += NEAR * body.length
    return max(outside, off_centre - leeway) / spread


def _cost(track: Track, blob: Blob, body: Body, gap: float, seat: int) -> float:
    if gap >= GATE or (seat and track.lost):
        return NEVER
    distance, doubt = gap * gap / 4, min(track.motion.doubt / body.length, 1)
    if not seat:
        # The farther the filter has had to look, the more the blob must look like the animal.
        return (
            distance + (1 + doubt) * body.misfit(blob, track.coat) * UNLIKE - (blob.area > LARGE * body.area)
        )
    crowding = min(max(seat + 1 - blob.area / body.area, 0), 1)
    return distance + SHARING + CROWDING * crowding + STRAYING * doubt * crowding


def _leap(track: Track, blob: Blob, body: Body) -> float:
    """A whole animal that is gone in one frame, while its like turns up elsewhere, has jumped."""
    if track.missed or track.wholeness < WHOLE:
        return NEVER
    lengths = math.dist(blob.ellipse[:2], track.shape[:2]) / body.length
    return MISSED - 1 / (1 + lengths)


def _mended(blob: Blob, tracks: list[Track], spare: list[Blob], body: Body) -> Blob:
    """Add the spare pieces that lie within a body which is short of them."""
    for index in reversed(range(len(spare))):
        piece = spare[index]
        expected = any(
            math.dist(piece.ellipse[:2], (t.motion.x, t.motion.y)) < BODY_REACH * body.length for t in tracks
        )
        wanting = blob.area + piece.area < MENDED * body.area * len(tracks)
        if expected and wanting and cdist(blob.outline[:, 0], piece.outline[:, 0]).min() < NEAR * body.length:
            blob = join(blob, spare.pop(index))
    return blob
