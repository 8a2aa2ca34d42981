"""All that the measures of one arena depend on, besides its tracks."""

from dataclasses import dataclass, field

from shapely import Geometry

from cagewatch.behavior.rules import Rules
from cagewatch.behavior.zones import Zone

STILL = ("immobile", "freezing", "sleep")
SOCIAL = ("contact", "following")
BEHAVIORS = ("moving", "resting", *STILL, *SOCIAL)
WORM_BEHAVIORS = ("forward", "reversal", "paused", "omega_turn", "coil", "contact")


@dataclass(frozen=True)
class MeasureSettings:
    """Shapes are in the unit of the tracks' places."""

    rules: Rules = field(default_factory=Rules)
    zones: tuple[Zone, ...] = ()
    arena: Geometry | None = None
    preset: str | None = None
    geometry: str = ""
    """A sentence on how the preset laid out its zones."""
