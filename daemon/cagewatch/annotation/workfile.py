"""The working file of one video: an SQLite database with the tracker's result and every edit.

It holds the tracker's result itself, since corrections mean nothing beside any other. docs/annotate.md
describes the format. Every later release must open it: tests/annotation/format_1.annotation is the proof.
"""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ValidationError

from cagewatch.annotation.edits import PLACES, Edit, Run
from cagewatch.annotation.overview import Overview
from cagewatch.behavior.tracks import ABSENT, STATES
from cagewatch.errors import InputError
from cagewatch.formats.atomic import Draft
from cagewatch.values import Array

SUFFIX = ".annotation"
APPLICATION_ID, FORMAT = 0x63776131, 1
PATIENCE_S = 30
NUMBERS = (
    *("x_px", "y_px", "nose_x_px", "nose_y_px", "tail_x_px", "tail_y_px", "heading_deg", "confidence"),
    *("body_px", "body_change", "shift_x_px", "shift_y_px", "body_area", "body_width", "body_flow"),
    "disturbed",
)
SCHEMA = f"""
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};
CREATE TABLE facts (name TEXT PRIMARY KEY, value) WITHOUT ROWID;
CREATE TABLE tracker (frame INTEGER, track INTEGER, state TEXT, {", ".join(NUMBERS)},
    PRIMARY KEY (frame, track)) WITHOUT ROWID;
CREATE TABLE edits (serial INTEGER PRIMARY KEY, id TEXT UNIQUE, step TEXT, kind TEXT, first INTEGER,
    stop INTEGER, undone INTEGER DEFAULT 0, edit TEXT);
CREATE INDEX standing ON edits (undone, kind, stop, first);
"""


class About(BaseModel):
    """What is settled when the work begins."""

    video: str
    fingerprint: str
    fps: float | None
    arena: str
    animals: tuple[str, ...]
    start: Literal["tracker", "file", "blank"]
    tracks: str = ""
    """The path of the file that it started from."""


class WorkFile:
    """Any thread may use it. What a method has changed is on the disk when it returns."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._open() as database:
            owner, version = (
                database.execute(f"PRAGMA {name}").fetchone()[0]
                for name in ("application_id", "user_version")
            )
        if owner == APPLICATION_ID and version > FORMAT:
            raise InputError(f"{path}: a later release of cagewatch wrote it. Upgrade cagewatch.")
        try:
            self.about = About.model_validate_json((owner == APPLICATION_ID and self.fact("about")) or "")
        except ValidationError:
            raise InputError(f"{path}: `cagewatch annotate` did not write it. Move it away.") from None

    @classmethod
    def create(cls, path: Path, about: About, rows: Iterable[Sequence[Any]]) -> "WorkFile":
        with Draft(path) as draft:
            with closing(sqlite3.connect(draft.path)) as database, database:
                database.executescript(SCHEMA)
                database.execute("INSERT INTO facts VALUES ('about', ?)", [about.model_dump_json()])
                _add_tracked(database, rows)
            draft.publish()
        return cls(path)

    def fact(self, name: str) -> Any:
        with self._open() as database:
            return database.execute("SELECT max(value) FROM facts WHERE name = ?", [name]).fetchone()[0]

    def note(self, **facts: object) -> None:
        with self._open() as database:
            database.executemany("REPLACE INTO facts VALUES (?, ?)", facts.items())

    def add_tracked(self, rows: Iterable[Sequence[Any]]) -> None:
        """Each is a frame, a track, a state and the NUMBERS. Those that are there already stand."""
        with self._open() as database:
            _add_tracked(database, rows)

    def tracked(self, run: Run) -> dict[str, Array]:
        """Columns by frame and track, with `state` as an index into STATES."""
        with self._open() as database:
            query = (
                f"SELECT frame, track, {', '.join(NUMBERS)}, state FROM tracker WHERE frame BETWEEN ? AND ?"
            )
            rows = database.execute(query, [run[0], run[1] - 1]).fetchall()
        found = np.array([(*row[:-1], STATES.index(row[-1])) for row in rows], float)
        found = found.reshape(len(rows), len(NUMBERS) + 3)
        cells = np.full((run[1] - run[0], len(self.about.animals), len(NUMBERS) + 1), np.nan)
        cells[found[:, 0].astype(int) - run[0], found[:, 1].astype(int)] = found[:, 2:]
        columns = dict(zip(NUMBERS, np.moveaxis(cells, 2, 0), strict=False))
        return columns | {"state": np.nan_to_num(cells[..., -1], nan=ABSENT).astype(np.int8)}

    def tracked_frames(self) -> int:
        with self._open() as database:
            return int(database.execute("SELECT coalesce(max(frame), -1) + 1 FROM tracker").fetchone()[0])

    def add(self, edits: Iterable[Edit]) -> None:
        rows = [
            (e.id, e.step, e.kind, e.first, e.stop, e.model_dump_json(exclude_defaults=True)) for e in edits
        ]
        query = "INSERT OR IGNORE INTO edits (id, step, kind, first, stop, edit) VALUES (?, ?, ?, ?, ?, ?)"
        with self._open() as database:
            if database.executemany(query, rows).rowcount > 0:  # What was undone can no longer be redone.
                database.execute("UPDATE edits SET undone = -1 WHERE undone > 0")

    def edits(self, after: int = 0) -> Iterator[tuple[int, Edit]]:
        """Those that stand, oldest first, each with the serial number to go on after."""
        query = "SELECT serial, edit FROM edits WHERE serial > ? AND +undone = 0 ORDER BY serial"
        with self._open() as database:
            rows = database.execute(query, [after]).fetchall()
        return ((serial, Edit.model_validate_json(text)) for serial, text in rows)

    def places(self, run: Run) -> list[Edit]:
        """The edits that stand and bear on the positions in a run, oldest first."""
        query = f"SELECT edit FROM edits WHERE undone = 0 AND kind IN {PLACES} AND stop > ? AND first < ?"
        with self._open() as database:
            return [
                Edit.model_validate_json(text)
                for (text,) in database.execute(f"{query} ORDER BY serial", run)
            ]

    def overview(self) -> Overview:
        return Overview(edit for _, edit in self.edits())

    def latest(self) -> Edit | None:
        with self._open() as database:
            return _first(database, "+undone = 0 ORDER BY serial DESC")  # The + passes over the index.

    def undo(self) -> Edit | None:
        """Takes back the last step that did more than watch, and all since. Returns its first such edit."""
        with self._open() as database:
            if last := _first(database, "undone = 0 ORDER BY kind = 'watch', serial DESC"):
                database.execute(
                    "UPDATE edits SET undone = (SELECT max(max(undone), 0) + 1 FROM edits) WHERE undone = 0 "
                    "AND serial >= (SELECT min(serial) FROM edits WHERE undone = 0 AND step = ?)",
                    [last.step],
                )
            return _last_undone(database) if last else None

    def redo(self) -> Edit | None:
        with self._open() as database:
            if edit := _last_undone(database):
                database.execute("UPDATE edits SET undone = 0 WHERE undone = (SELECT max(undone) FROM edits)")
            return edit

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        try:
            address = f"{self.path.absolute().as_uri()}?mode=rw"  # Never make an empty one.
            with closing(sqlite3.connect(address, timeout=PATIENCE_S, uri=True)) as database, database:
                yield database
        except sqlite3.Error as error:
            raise InputError(
                f"{self.path}: {error}. Check that it is a working file, its permissions and the free space."
            ) from None


def _add_tracked(database: sqlite3.Connection, rows: Iterable[Sequence[Any]]) -> None:
    database.executemany(
        f"INSERT OR IGNORE INTO tracker VALUES ({', '.join('?' * (len(NUMBERS) + 3))})", rows
    )


def _first(database: sqlite3.Connection, condition: str) -> Edit | None:
    row = database.execute(f"SELECT edit FROM edits WHERE {condition} LIMIT 1").fetchone()
    return Edit.model_validate_json(row[0]) if row else None


def _last_undone(database: sqlite3.Connection) -> Edit | None:
    latest = "undone > 0 AND undone = (SELECT max(undone) FROM edits)"
    return _first(database, f"{latest} ORDER BY kind = 'watch', serial")
