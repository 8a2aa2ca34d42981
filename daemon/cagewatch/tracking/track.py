"""What is known about one thing that is being followed."""

import math
from collections import deque

from cagewatch.motion.view import Box, carried
from cagewatch.tracking.axis import Axis
from cagewatch.tracking.body import Body
from cagewatch.tracking.contact import Guess
from cagewatch.tracking.kalman import Motion
from cagewatch.tracking.shapes import Blob, Ellipse
from cagewatch.tracking.stir import Stir
from cagewatch.values import Array, State

OUT_OF_SIGHT = (State.HIDDEN, State.ABSENT)
STRIDE = 0.25  # Body lengths. Less than this is fidgeting, not travel.
WALKED = 1  # Body lengths. What has gone further is a walker.
WHOLE = 0.7  # The wholeness of an animal that is in plain sight.
REST_VIGOUR, BRISK, MOST_VIGOUR = 0.5, 0.2, 1.3  # In a crowd. BRISK is added for each body length a second.
TURN_RAD_S = 4.0  # The spread of an animal's rate of turning.
LEAST_TURN, MOST_TURN = 0.02, 1.0  # Radians: bounds on the doubt in a predicted angle.
SLACK = 0.015  # Body lengths by which a change of posture moves the centre.
COAT_MEMORY_S = 1.0  # A coat's shade changes as the animal walks from light into shadow.
POSTURE_MEMORY_S, POSTURE_RATE = 0.1, 0.7  # Size follows the silhouette so fast, and at most so far a frame.
RELAX_S, RELAX_RATE = 1.0, 0.3  # The same, for its return to the usual size.
WINDOW_LENGTHS, WINDOW_DOUBTS = 0.75, 3  # A window reaches so many body lengths and standard deviations.
PRINTS = 6  # The last places, a stride apart, that are not new ground.


class Track:
    """An animal, or a candidate for being one. Places and sizes are in cells of the tracker's grid."""

    def __init__(self, shape: Ellipse, coat: float, body: Body, time_s: float) -> None:
        self.shape = shape
        self.motion = Motion(self.shape.x, self.shape.y, body.length)
        self.axis = Axis(self.shape.angle)
        self.stir = Stir()
        self.state = State.SEEN
        self.blob: Blob | None = None
        """Its own silhouette in this frame, if it has one to itself."""
        self.cover = shape.outline()
        """The outline of the floor that it hides."""
        self.coat = coat
        self.misfit = 0.0
        self.size = (self.shape.length, self.shape.width)
        self.wholeness = 1.0
        """Its visible area over that of a body, when it was last seen."""
        self.camouflaged = False
        """It was last seen going onto floor of its own shade."""
        self.exposed = 1.0
        """The share of it that no other animal covers."""
        self.seen_s = self.born_s = self.strode_s = time_s
        self.missed = 0
        """Frames since it was last seen."""
        self.covered = False
        """It went out of sight under a hand or in the dark."""
        self.travel = 0.0
        """Body lengths walked."""
        self.carried = 0j
        """How far its motion group has taken it, in body lengths. What blinks or wobbles gets nowhere."""
        self.fidgets = 0.0
        """Looks in which it lay in one place and a little of it moved."""
        self.flow: float | None = None
        """How fast the points on it last moved about its own travel, in body lengths a second."""
        self.label = -1
        """The motion group that it was last seen to move with."""
        self.lead: dict[int, float] = {}
        """For a candidate: its evidence against each animal."""
        self.beside: set[int] = set()
        """For a candidate: the animals that it first appeared next to."""
        self.strode = 0.0
        """Body lengths added to `travel` in this frame."""
        self._prints = deque([self.shape[:2]], maxlen=PRINTS)

    @classmethod
    def on(cls, blob: Blob, body: Body, time_s: float) -> "Track":
        track = cls(blob.ellipse, blob.coat, body, time_s)
        track.blob, track.cover, track.misfit = blob, blob.outline, body.misfit(blob, body.coat)
        return track

    @property
    def lost(self) -> bool:
        return self.state in OUT_OF_SIGHT

    def expected(self) -> Ellipse:
        return Ellipse(self.motion.x, self.motion.y, *self.size, self.axis.heading)

    def predict(self, body: Body, step_s: float) -> None:
        self.motion.predict(step_s, body.length * self._vigour(body))
        self.axis.predict(step_s)

    def _vigour(self, body: Body) -> float:
        """How freely it may speed up or turn. In a crowd, one that rests is taken to go on resting."""
        if self.state is not State.MERGED:
            return 1.0
        speed = math.hypot(self.motion.vx, self.motion.vy)
        return min(REST_VIGOUR + BRISK * speed / body.length, MOST_VIGOUR)

    def guess(self, body: Body, step_s: float) -> Guess:
        turn = min(TURN_RAD_S * step_s * self._vigour(body) ** 0.5, MOST_TURN)
        return Guess(self.expected(), self.motion.doubt + SLACK * body.length, max(turn, LEAST_TURN))

    def window(self, body: Body, limit: Box) -> Box:
        x, y = round(self.motion.x), round(self.motion.y)
        reach = WINDOW_LENGTHS * max(body.length, self.shape.length) + WINDOW_DOUBTS * self.motion.doubt + 2
        return Box(x, y, x + 1, y + 1).grown(round(reach), limit)

    def see(self, shape: Ellipse, body: Body, time_s: float) -> None:
        self.axis.turn(shape, time_s - self.seen_s)
        self.shape, self.seen_s, self.missed = shape, time_s, 0
        # Only new ground counts, so that what swings or wobbles on the spot does not travel.
        place, least = shape[:2], STRIDE * body.length
        self.strode = 0.0
        if all(math.dist(place, past) > least for past in self._prints):
            self.strode, self.strode_s = min(math.dist(place, self._prints[0]) / body.length, 1.0), time_s
            self.travel += self.strode
            self._prints.appendleft(place)

    def join_crowd(self, blob: Blob, along: float, body: Body) -> None:
        """Start as one of several in a blob, this share of its length from its middle."""
        x, y, length, _, angle = blob.ellipse
        self.motion = Motion(
            x + along * length * math.cos(angle), y + along * length * math.sin(angle), 3 * body.length
        )
        self.size, self.state, self.blob = (body.length, body.width), State.MERGED, None
        self.shape = self.expected()

    def resemble(self, blob: Blob, body: Body, step_s: float) -> None:
        """Learn from a whole silhouette."""
        self.coat += min(step_s / COAT_MEMORY_S, 1) * (blob.coat - self.coat)
        self.resize(blob.ellipse, body, step_s)

    def resize(self, shape: Ellipse, body: Body, step_s: float) -> None:
        """Follow its posture, drawn towards the usual size so that no fit can swell or starve it."""
        rate, relax = min(step_s / POSTURE_MEMORY_S, POSTURE_RATE), min(step_s / RELAX_S, RELAX_RATE)
        length, width = self.size
        self.size = (
            length + rate * (shape.length - length) + relax * (body.length - length),
            width + rate * (shape.width - width) + relax * (body.width - width),
        )

    def carry(self, matrix: Array) -> None:
        """Follow a camera that moves from frame to frame."""
        self.motion.move(matrix)
        self.axis.heading += math.atan2(matrix[1, 0], matrix[0, 0])
        scale = math.hypot(*matrix[:2, 0])
        self.size = (self.size[0] * scale, self.size[1] * scale)
        self.shape = self.shape.moved(matrix)
        self._prints = deque(((x, y) for x, y in carried(self._prints, matrix).tolist()), self._prints.maxlen)

    def move(self, matrix: Array) -> None:
        """Follow a change of coordinates."""
        self.carry(matrix)
        self.stir.forget()
        self.shape, self.blob = self.expected(), None
        self.cover, self._prints = self.shape.outline(), deque([self.shape[:2]], self._prints.maxlen)
