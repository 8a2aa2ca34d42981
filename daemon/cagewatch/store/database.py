"""Opens a data directory's SQLite database, after checking its format."""

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from cagewatch.errors import InputError
from cagewatch.store.layout import APPLICATION_ID, DATABASE, LOCK, SERIES, TABLES, VERSION

BUSY_S = 2.0  # Readers never make anyone wait. This is for the daemon's other writer, or a user's.
WAL_BYTES = 8 << 20  # What the log shrinks to after a long reader made it grow.


def connect(folder: Path, mode: str) -> sqlite3.Connection:
    """`mode` is SQLite's: ro, rw or rwc. Use the connection from one thread at a time."""
    address = f"{(folder / DATABASE).absolute().as_uri()}?mode={mode}"
    return sqlite3.connect(address, timeout=BUSY_S, isolation_level=None, check_same_thread=False, uri=True)


@contextmanager
def transaction(database: sqlite3.Connection, kind: str = "IMMEDIATE") -> Iterator[None]:
    database.execute(f"BEGIN {kind}")
    with database:
        yield


def columns_of(database: sqlite3.Connection, table: str) -> list[str]:
    return [name for (name,) in database.execute("SELECT name FROM pragma_table_info(?)", (table,))]


@contextmanager
def reading(folder: Path) -> Iterator[sqlite3.Connection]:
    if not (folder / DATABASE).is_file():
        raise InputError(f"{folder}: it has no {DATABASE}. Name a daemon's data_dir.")
    with _explained(folder), closing(connect(folder, "ro")) as database:
        _check_format(database, folder)
        yield database


@contextmanager
def owning(folder: Path) -> Iterator[sqlite3.Connection]:
    """Lock the directory, and create it or bring it up to date."""
    with ExitStack() as stack:
        with _explained(folder):
            _lock(folder, stack)
            # The last connection to close deletes the log, unless it is read-only. With the log in place,
            # those who may not write here can read, and the daemon can start on a full disk.
            last_to_close = stack.enter_context(ExitStack())
            database = stack.enter_context(closing(connect(folder, "rwc")))
            if database.execute("SELECT 1 FROM sqlite_schema").fetchone():
                _check_format(database, folder)
            else:
                database.execute("PRAGMA auto_vacuum = INCREMENTAL")
            database.execute("PRAGMA journal_mode = WAL")
            database.execute(f"PRAGMA journal_size_limit = {WAL_BYTES}")
            _add_what_is_missing(database, folder)
            last_to_close.enter_context(reading(folder))
        yield database
        with suppress(sqlite3.OperationalError):  # Only tidying, which a full disk or a reader may prevent.
            database.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)")


def _lock(folder: Path, stack: ExitStack) -> None:
    """The kernel lets go when the daemon dies, so a lock is never stale."""
    import fcntl  # Windows lacks it, and may still read a store.

    try:
        folder.mkdir(parents=True, exist_ok=True)
        fcntl.flock(stack.enter_context((folder / LOCK).open("a")), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise InputError(
            f"{folder}: another cagewatch daemon is using it. Stop that one, or choose another data_dir."
        ) from None
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}. Choose another data_dir.") from None


def _check_format(database: sqlite3.Connection, folder: Path) -> None:
    application, version = database.execute(
        "SELECT * FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if application != APPLICATION_ID:
        raise InputError(f"{folder / DATABASE}: cagewatch did not write it. Choose another directory.")
    if version > VERSION:
        raise InputError(
            f"{folder}: its format is version {version}, and this release knows only up to {VERSION}. "
            "Install a newer cagewatch."
        )


def _add_what_is_missing(database: sqlite3.Connection, folder: Path) -> None:
    for series in SERIES:  # Sealing would drop such a column.
        if unknown := set(columns_of(database, series.recent.name)) - set(series.recent.names):
            raise InputError(
                f"{folder}: a newer release has added {', '.join(sorted(unknown))} to its {series.name}. "
                "Install a newer cagewatch, or choose another data_dir."
            )
    changes = []
    for table in TABLES:
        present = columns_of(database, table.name)
        missing = [f"{column.name} {column.type}" for column in table.columns if column.name not in present]
        if present:
            changes += [f"ALTER TABLE {table.name} ADD COLUMN {column}" for column in missing]
        else:
            key = f"PRIMARY KEY ({', '.join(table.key)})"
            clustered = "WITHOUT ROWID" if len(table.key) > 1 else ""
            changes.append(f"CREATE TABLE {table.name} ({', '.join(missing)}, {key}) {clustered}")
    if changes:
        with transaction(database):
            database.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            database.execute(f"PRAGMA user_version = {VERSION}")
            for change in changes:
                database.execute(change)


@contextmanager
def _explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise InputError(
            f"{folder / DATABASE}: {error}. Check permissions and free space, or restore a backup."
        ) from None
