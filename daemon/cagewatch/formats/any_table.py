"""Reads any table with a time or a frame, x and y."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, zip_longest

import numpy as np

from cagewatch.behavior.tracks import NOWHERE, Layout, Tracks
from cagewatch.errors import InputError
from cagewatch.formats.cells import UNDECODED
from cagewatch.formats.framing import LABELS, OF_FRAMES, AnimalRows, Columns, Who, by_animal, framed
from cagewatch.formats.place_columns import CM_PER, PIXELS, find_places, has_places
from cagewatch.formats.poses import posed
from cagewatch.formats.tables import Table, key, only_column
from cagewatch.formats.time_columns import SECONDS_PER, TimeColumns
from cagewatch.values import Array

ANIMALS = ("animal", "individual", "subject", "mouse", "rat", "track")
LABEL_NAMES = {
    "video": ("video", "trial", "session", "recording", "test"),
    "arena": ("arena", "cage"),
    "animal": (*ANIMALS, *(f"{name}_id" for name in ANIMALS), "identity", "particle", "id"),
}
AS_THEY_ARE = {"heading_deg": "heading_deg", "body_px": "body", "body_change": "body_change"}
FILLS = (0, -1 - 1j, -999 - 999j, -9999 - 9999j)
FILL_STEPS = 3  # A fill is further from the positions beside it than so many of the animal's longest steps.


class TableReader:
    """Knows what each column of a table is.

    `labels` name the arena or animal where no column does, and `names` stand in for the header's.
    """

    def __init__(
        self,
        table: Table,
        header: int,
        fps: float | None,
        labels: Mapping[str, str],
        names: Sequence[str] = (),
    ) -> None:
        self.table, self._names, self._start = table, [*(names or table.head[header])], header + 1
        below = [*map(key, table.head[self._start])] if self._start < len(table.head) else []
        if {*below} & {*PIXELS, *CM_PER, *SECONDS_PER} and not any(unit[:1].isdigit() for unit in below):
            pairs = zip_longest(self._names, below[: len(self._names)], fillvalue="")
            self._names = [n if not u or key(n).endswith(f"_{u}") else f"{n} {u}" for n, u in pairs]
            self._start += 1
        self.places = find_places(table.name, self._names)
        self._clock, self._usual_labels = TimeColumns(table.name, self._names, fps), LABELS | dict(labels)
        self._require_decoded(header)
        spellings = LABEL_NAMES | {name: (name,) for name in (*AS_THEY_ARE, "disturbed")}
        found = {name: only_column(table, header, each) for name, each in spellings.items()}
        self._others = {
            name: at for name, at in found.items() if at is not None and not self._counts_rows(at)
        }

    @property
    def y_up(self) -> bool:
        """As an export of EthoVision's tracks says, in a column of that name."""
        at = next((at for at, name in enumerate(self._names) if key(name) == "y_up"), None)
        first = at is not None and next(self.table.blocks(self._names, self._start, [at]), None)
        return bool(first and any(cells.flags().any() for cells in first.values()))

    @property
    def kind(self) -> tuple[str, tuple[str, ...], bool]:
        return self.places.unit, tuple(self.places.points), bool(self.places.centres)

    def rows(self) -> Iterator[AnimalRows]:
        wanted = [*self._clock.columns, *self._others.values(), *self.places.columns]
        for block in self.table.blocks(self._names, self._start, wanted):
            others = {name: block[at] for name, at in self._others.items()}
            columns = {ours: others[name].numbers() for name, ours in AS_THEY_ARE.items() if name in others}
            if "disturbed" in others:
                columns["disturbed"] = others["disturbed"].flags()
            if self.places.points:
                columns["points"] = np.stack(
                    [each.read(block) for each in self.places.points.values()], axis=1
                )
            if self.places.centre_cm:
                columns["centre_cm"] = self.places.centre_cm.read(block)
            centres = {animal: {"centre": place.read(block)} for animal, place in self.places.centres.items()}
            placed = next(iter(centres.values()))["centre"] if centres else columns["points"][:, 0]
            columns |= self._clock.read(block, placed)
            columns["row"] = block[wanted[0]].first_row + np.arange(len(placed))
            video, arena, animal = (others.get(name, usual) for name, usual in self._usual_labels.items())
            animals: dict[Who, Columns] = {}
            for name, centre in (centres or {"": {}}).items():
                animals |= by_animal(columns | centre, (video, arena, name or animal), placed)
            yield AnimalRows(self.table.name, animals)

    def _require_decoded(self, header: int) -> None:
        """Without their first letter, micrometres would be read as metres and microseconds as seconds."""
        for number, row in enumerate(self.table.head[header : self._start], header + 1):
            for at in (*self._clock.columns, *self.places.columns):
                if at < len(row) and UNDECODED in row[at]:
                    raise InputError(
                        f"{self.table.name}: row {number}: {row[at]!r} is not UTF-8. "
                        "Save the file as CSV UTF-8."
                    )

    def _counts_rows(self, column: int) -> bool:
        """An `id` may number the rows and not the animals."""
        cells = [row[column] for row in self.table.head[self._start :] if len(row) > column and row[column]]
        return key(self._names[column]) == "id" and len({*cells}) == len(cells)


class Fills:
    """Finds where (0, 0) or the like stands for a lost animal: there it comes and goes in one leap."""

    def __init__(self) -> None:
        self._last, self._lost = NOWHERE, True

    def lost(self, centre: Array) -> Array:
        places = np.concatenate([[self._last], centre, [NOWHERE]])
        suspect, lost = np.isin(places, FILLS), np.zeros(len(places), bool)
        if suspect.any():
            steps = abs(np.diff(places))
            plain = steps[~suspect[1:] & ~suspect[:-1] & (steps > 0)]
            reach = FILL_STEPS * np.quantile(plain, 0.95) if len(plain) else 0
            edges = np.flatnonzero(np.diff(suspect, prepend=False)).reshape(-1, 2)
            for start, stop in edges.tolist():
                leaps = [step for step in (steps[start - 1], steps[stop - 1]) if step >= 0]
                lost[start:stop] = self._lost if start == 0 else not (leaps and max(leaps) <= reach)
        self._last, self._lost = places[-2], lost[-2]
        return lost[1:-1]


def header_of(table: Table) -> int | None:
    return table.find(has_places)


def read_table(table: Table, header: int, fps: float | None) -> Iterator[Tracks]:
    return read(TableReader(table, header, fps, {}))


def read(first: TableReader, others: Iterable[TableReader] = ()) -> Iterator[Tracks]:
    """The others are tables of the same recording, such as a sheet for each further animal."""
    (_, points, centred), y_up = first.kind, first.y_up

    def rows() -> Iterator[AnimalRows]:
        for reader in chain([first], others):
            if reader.kind != first.kind:
                raise InputError(f"{reader.table.name}: its columns differ from the first's. Save it apart.")
            yield from reader.rows()

    def stretches() -> Iterator[Tracks]:
        fills: dict[tuple[Layout, int], Fills] = defaultdict(Fills)
        for layout, columns in framed(rows()):
            if centred:
                each = enumerate(columns["centre"].T)
                lost = np.stack([fills[layout, animal].lost(centre) for animal, centre in each], axis=1)
                for name in columns.keys() - {*OF_FRAMES}:
                    columns[name][lost] = NOWHERE if np.iscomplexobj(columns[name]) else np.nan
            if points:
                columns["points"][np.isin(columns["points"], FILLS)] = NOWHERE
                columns.setdefault("centre", np.broadcast_to(NOWHERE, columns["points"].shape[:2]))
            yield Tracks.of(replace(layout, points=points, unit=first.places.unit, y_up=y_up), **columns)

    return posed(stretches(), centred=centred)
