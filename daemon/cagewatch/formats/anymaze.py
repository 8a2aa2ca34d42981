"""Reads ANY-maze's test data. What it calls the head is the tip of the nose."""

import re
from collections.abc import Iterator

from cagewatch.behavior.tracks import NOSE, Tracks
from cagewatch.formats import any_table
from cagewatch.formats.tables import Table


def header_of(table: Table) -> int | None:
    return table.find(lambda keys: any(re.match("centre_pos(ition|n)_x", name) for name in keys))


def read(table: Table, header: int, fps: float | None) -> Iterator[Tracks]:
    names = [re.sub("(?i)^head(?= pos)", NOSE, name) for name in table.head[header]]
    return any_table.read(any_table.TableReader(table, header, fps, {}, names))
