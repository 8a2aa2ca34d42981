"""The thresholds of the measures. docs/measures.md defines what each is used for."""

import math
from dataclasses import dataclass, fields

LONGEST_WINDOW_S = 10.0  # Of smoothing and lag: so much of the track is kept in memory.
LONGEST_GAP_S = 9e12  # More seconds than this overflow a count of ticks.


@dataclass(frozen=True)
class Rules:
    """Lengths are in body lengths, so that one set serves any camera, and mice as well as rats."""

    body_cm: float = 8.0  # A mouse. It stands in where the tracks do not give the body's length,
    body_px: float = 50.0  # and this one where they have no scale either.
    max_gap_s: float = 2.5  # Bouts go on through less, such as a camera's switch to infrared.
    max_speed_bodies_s: float = 25.0  # Beyond a mouse's sprint.
    smoothing_s: float = 0.15  # At most: it shortens as the animal speeds up.
    dead_band_bodies: float = 0.1  # Breathing and compression move the centre of a resting animal less.
    lag_s: float = 0.25  # Speed and stillness compare the animal with itself so long ago.
    start_bodies_s: float = 0.3  # 2.4 cm/s in a mouse.
    stop_bodies_s: float = 0.2
    still_change: float = 0.05  # Stillness starts when less of the body's area changes,
    stir_change: float = 0.1  # and ends when more does: a cable that brushes the body changes less.
    still_bodies_s: float = 0.05  # The speed of a still body's points, in tracks without that change.
    twitch_s: float = 0.21  # An interruption no longer, such as one look at the body, does not end a bout.
    immobile_s: float = 0.8
    freezing_s: float = 1.0
    sleep_s: float = 40.0  # Validated against EEG in mice.
    zone_margin_bodies: float = 0.1
    contact_bodies: float = 0.25
    following_bodies: float = 2.0
    from_below: bool = False

    def __post_init__(self) -> None:
        numbers = (field.name for field in fields(self) if field.type is float)
        if wrong := [name for name in numbers if not 0 < getattr(self, name) < math.inf]:
            raise ValueError(f"{', '.join(wrong)} must be positive")
        if self.max_gap_s > LONGEST_GAP_S:
            raise ValueError(f"max_gap_s must be at most {LONGEST_GAP_S:g}")
        if max(self.smoothing_s, self.lag_s) > LONGEST_WINDOW_S:
            raise ValueError(f"smoothing_s and lag_s must be at most {LONGEST_WINDOW_S:g}")
        if self.stop_bodies_s > self.start_bodies_s:
            raise ValueError("stop_bodies_s must not be above start_bodies_s")
