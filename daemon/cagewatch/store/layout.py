"""The tables of format version 1.

A release may append columns and add tables without raising VERSION: opening a store for writing adds them,
and they are empty in what was stored before. Nothing is ever renamed, removed or given another meaning.
"""

from typing import Literal, NamedTuple

from cagewatch.values import DECIMALS, Animal

VERSION = 1
APPLICATION_ID = int.from_bytes(b"cage")
DATABASE, LOCK = "cagewatch.sqlite", "cagewatch.lock"


class Column(NamedTuple):
    name: str
    type: Literal["INTEGER", "REAL", "TEXT", "BLOB"]
    decimals: int | None = None
    """What a sealed file keeps of a real number, if not all. Noise beyond it would fill the disk."""


class StoredTable(NamedTuple):
    name: str
    key: tuple[str, ...]
    columns: tuple[Column, ...]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @property
    def insert(self) -> str:
        return f"INSERT INTO {self.name} ({', '.join(self.names)}) VALUES (?{', ?' * (len(self.names) - 1)})"


class Series(NamedTuple):
    """A table too large for the database: once a period is over, its rows are sealed in a Parquet file."""

    name: str
    recent: StoredTable
    period_s: int
    clock: str
    """SQL for the UTC seconds that put a row in a period."""
    row_group: int
    grouped_by: str | None = None
    """A column that orders each row group, so that neighbours are alike and compress well."""

    @property
    def by_arena(self) -> bool:
        return "arena" in self.recent.key

    @property
    def scope(self) -> str:
        """SQL for the recent rows that go to the files of `:arena`, which is "" if they hold all arenas."""
        return "arena = :arena" if self.by_arena else ":arena = ''"


def _integers(*names: str) -> list[Column]:
    return [Column(name, "INTEGER") for name in names]


def _reals(*names: str, decimals: int | None = None) -> list[Column]:
    return [Column(name, "REAL", decimals) for name in names]


def _texts(*names: str) -> list[Column]:
    return [Column(name, "TEXT") for name in names]


OF_FRAME = (
    *_texts("run", "arena"),
    *_reals("time", decimals=3),
    *_integers("frame"),
    *_reals("time_s", decimals=6),
    *_integers("disturbed"),
)
OF_ANIMAL = tuple(
    Column(name, "INTEGER" if name == "animal" else "TEXT" if name == "state" else "REAL", DECIMALS.get(name))
    for name in Animal._fields
)
MIDLINE = Column("midline", "BLOB")
"""Empty for rodents."""
POSITIONS = Series(
    "positions",
    StoredTable("recent_positions", ("arena", "id"), (*_integers("id"), *OF_FRAME, *OF_ANIMAL, MIDLINE)),
    period_s=600,
    clock="time",
    row_group=65_536,
    grouped_by="animal",
)
EVENTS = Series(
    "events",
    StoredTable(
        "recent_events",
        ("id",),
        (
            *_integers("id", "previous", "seq", "frame"),
            *_texts("run", "arena", "kind"),
            *_reals("time", "time_s"),
            *_texts("data"),
        ),
    ),
    period_s=3600,
    clock="id / 1e6",  # An event's own time may be back-dated.
    row_group=1024,
)
SERIES = (POSITIONS, EVENTS)

FILES = StoredTable(
    "files",
    ("series", "arena", "last_id"),
    (*_texts("series", "arena", "path"), *_integers("last_id", "rows"), *_reals("start", "stop")),
)
SUMMARIES = StoredTable(
    "summaries",
    ("arena", "minute", "animal"),
    (
        *_texts("arena"),
        *_integers("minute", "animal", "frames"),
        *_reals("observed_s", "hidden_s", "absent_s", "disturbed_s", "distance_px", "distance_cm"),
    ),
)
BOUTS = StoredTable(
    "bouts",
    ("arena", "minute", "animal", "kind"),
    (
        *_texts("arena"),
        *_integers("minute", "animal"),
        *_texts("kind"),
        *_reals("seconds"),
        *_integers("starts"),
        *_reals("clock_s"),
    ),
)
MAINTENANCE = StoredTable(
    "maintenance", ("arena", "start"), (*_texts("arena"), *_reals("start", "until", "stop"))
)
GAPS = StoredTable(
    "gaps",
    ("arena", "id"),
    (*_texts("arena"), *_integers("id"), *_reals("start", "stop"), *_texts("cause", "reason")),
)
SETTINGS = StoredTable(
    "settings", ("run", "time"), (*_texts("run"), *_reals("time"), *_texts("release", "config"))
)
ARENAS = StoredTable("arenas", ("arena",), (*_texts("arena"), *_reals("last_time")))
WORMS = StoredTable("worms", ("arena",), (*_texts("arena"), *_integers("next_number")))
TABLES = (
    *(series.recent for series in SERIES),
    FILES,
    SUMMARIES,
    BOUTS,
    MAINTENANCE,
    GAPS,
    SETTINGS,
    ARENAS,
    WORMS,
)
