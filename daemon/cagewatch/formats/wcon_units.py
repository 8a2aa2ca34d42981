"""WCON's units: names with SI prefixes, and products, quotients and powers of them and of numbers."""

import math
import re
from collections import Counter
from typing import NamedTuple


class Unit(NamedTuple):
    """A value times `factor`, plus `offset`, is in powers of s, mm, px, radians and degrees Celsius."""

    factor: float
    powers: dict[str, int]
    offset: float = 0.0


def _named(base: str, offset: float = 0.0, **factors: float) -> dict[str, Unit]:
    return {name: Unit(factor, {base: 1}, offset) for name, factor in factors.items()}


UNITS = {
    **_named("s", s=1, sec=1, second=1, min=60, minute=60, h=3600, hr=3600, hour=3600, d=86400, day=86400),
    **_named("mm", m=1e3, meter=1e3, metre=1e3, micron=1e-3, ft=304.8, foot=304.8, feet=304.8),
    **_named("mm", **{"in": 25.4}, inch=25.4, inches=25.4),
    **_named("px", px=1, pixel=1),
    **_named("rad", r=1, rad=1, radian=1, deg=math.pi / 180, degree=math.pi / 180),
    **_named("C", C=1, celsius=1, centigrade=1),
    **_named("C", -273.15, K=1, kelvin=1),
    **_named("C", -160 / 9, F=5 / 9, fahrenheit=5 / 9),
    **{name: Unit(0.01, {}) for name in ("%", "percent")},
}
PREFIXES = {
    **{"": 1.0, "c": 1e-2, "m": 1e-3, "u": 1e-6, "n": 1e-9, "k": 1e3, "M": 1e6, "G": 1e9},
    **{"\N{MICRO SIGN}": 1e-6, "\N{GREEK SMALL LETTER MU}": 1e-6},
    **{"centi": 1e-2, "milli": 1e-3, "micro": 1e-6, "nano": 1e-9, "kilo": 1e3, "mega": 1e6, "giga": 1e9},
}
TERM = re.compile(r"([*/]) *(?:(\d*\.?\d+(?:[eE][+-]?\d+)?)|([^\W\d_]+|%)) *(?:\^ *([+-]?\d{1,2}) *)?")
LONGEST = 100


def parse_unit(text: object) -> Unit | None:
    """None if it is not understood."""
    if not isinstance(text, str) or len(text) > LONGEST or TERM.sub("", spelt := f"*{text.strip() or 1}"):
        return None
    factor, powers, terms = 1.0, Counter[str](), TERM.findall(spelt)
    for sign, number, name, exponent in terms:
        unit = Unit(float(number), {}) if number else _unit(name)
        if unit is None or not 1e-30 < unit.factor < 1e30:
            return None
        power = int(exponent or 1) * (1 if sign == "*" else -1)
        if abs(math.log10(factor) + power * math.log10(unit.factor)) > 30:
            return None
        factor *= unit.factor**power
        powers.update({base: power * own for base, own in unit.powers.items()})
    offset = unit.offset if unit and len(terms) == 1 else 0.0
    return Unit(factor, {base: power for base, power in powers.items() if power}, offset)


def _unit(name: str) -> Unit | None:
    spellings = [name, name.lower(), name.lower().removesuffix("s")] if len(name) > 3 else [name]
    for spelling in spellings:
        for prefix, scale in PREFIXES.items():
            if spelling.startswith(prefix) and (unit := UNITS.get(spelling[len(prefix) :])):
                return unit._replace(factor=unit.factor * scale)
    return None
