"""Updates tracks from the blob that they are in."""

import math
from collections.abc import Sequence

from cagewatch.tracking.body import Body
from cagewatch.tracking.contact import fit_bodies
from cagewatch.tracking.floor import Floor
from cagewatch.tracking.shapes import Blob
from cagewatch.tracking.silhouettes import complete
from cagewatch.tracking.track import WHOLE, Track
from cagewatch.values import State

OVERSIZE, UNDERSIZE = 1.5, 0.6  # Bodies in a blob that holds more than its one animal, or only a part.
CENTRE_ERROR = 0.01  # Body lengths, for a whole silhouette.
PART_ERROR = 0.1  # Body lengths more, for each body by which a silhouette falls short of whole.
LEAST_GAIN, MOST_GAIN = 0.05, 0.999  # Of a fit over its guess. They keep its error finite, and above 0.
DARTED, DARTED_GAIN = 4, 0.99  # A fit so many standard deviations from its guess owes nothing to it.


def measure(tracks: Sequence[Track], blob: Blob, body: Body, floor: Floor, now: float, step_s: float) -> None:
    for track in tracks:
        track.state = State.SEEN if len(tracks) == 1 else State.MERGED
        track.wholeness = blob.area / body.area / len(tracks)
        track.misfit = body.misfit(blob, body.coat, len(tracks))
        track.cover, track.blob, track.exposed, track.camouflaged = blob.outline, None, 1.0, False
    if len(tracks) == 1 and blob.area < OVERSIZE * body.area:
        _alone(tracks[0], blob, body, floor, now, step_s)
    else:
        _within(tracks, blob, body, floor, now, step_s)


def _alone(track: Track, blob: Blob, body: Body, floor: Floor, now: float, step_s: float) -> None:
    whole = None
    if track.wholeness < UNDERSIZE:
        whole = complete(blob, track.expected(), floor, body)
    else:
        track.resemble(blob, body, step_s)
    shape = whole or blob.ellipse
    track.camouflaged, track.blob = whole is not None, None if whole else blob
    error = CENTRE_ERROR + PART_ERROR * max(WHOLE - track.wholeness, 0)
    track.motion.see(shape.x, shape.y, error * body.length)
    track.see(shape, body, now)


def _within(tracks: Sequence[Track], blob: Blob, body: Body, floor: Floor, now: float, step_s: float) -> None:
    guesses = [track.guess(body, step_s) for track in tracks]
    for track, guess, fit in zip(tracks, guesses, fit_bodies(blob, guesses, floor.visible), strict=True):
        # The fit has used the prediction. Take that out again, or the filter would count it twice.
        gain = min(max(1 - (fit.doubt / guess.doubt) ** 2, LEAST_GAIN), MOST_GAIN)
        if math.dist(guess.shape[:2], fit.shape[:2]) > DARTED * guess.doubt:
            gain = DARTED_GAIN
        x, y = (old + (new - old) / gain for old, new in zip(guess.shape[:2], fit.shape[:2], strict=True))
        track.motion.see(x, y, track.motion.doubt * math.sqrt(1 / gain - 1))
        track.see(fit.shape, body, now)
        track.exposed = fit.exposed
        track.resize(fit.shape, body, step_s)
