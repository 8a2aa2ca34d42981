"""Worms' midlines as columns of the tracks table, as maps on the wire, and packed for the store."""

from cagewatch.values import MIDLINE_POINTS

MIDLINE_COLUMNS = tuple(
    f"midline_{part}{point}_px" for part in ("x", "y", "width") for point in range(MIDLINE_POINTS)
)
"""Each x from head to tail, then each y, then each width."""
