"""Joins files that `track` wrote with the same settings. It opens one at a time, and holds none whole."""

import gzip
import json
import mmap
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from cagewatch.formats.atomic import Draft
from cagewatch.formats.results import ending_of
from cagewatch.formats.tracks import csv_text

CHUNK = 1 << 20


def join_tracks(parts: Sequence[Path], draft: Draft | None) -> None:
    """The parts, at least one, have the draft's format. Without a draft, CSV goes to standard output."""
    ending = ending_of(parts[0])
    if draft and ending == ".parquet":
        return _join_parquet(parts, draft.path)
    if draft and ending == ".wcon":
        return _join_wcon(parts, draft.path)
    with csv_text(draft) as file:
        for number, part in enumerate(parts):
            with (gzip.open if ending == ".csv.gz" else open)(
                part, "rt", encoding="utf-8", newline=""
            ) as rows:
                if number:
                    rows.readline()
                shutil.copyfileobj(rows, file)


def join_events(parts: Sequence[Path], draft: Draft) -> None:
    with draft.path.open("wb") as file:
        for part in parts:
            with part.open("rb") as events:
                shutil.copyfileobj(events, file)


def _join_parquet(parts: Sequence[Path], path: Path) -> None:
    import pyarrow.parquet as pq

    with pq.ParquetWriter(path, pq.read_schema(parts[0]), compression="zstd") as writer:
        for part in parts:
            with pq.ParquetFile(part) as table:
                for group in range(table.num_row_groups):
                    writer.write_table(table.read_row_group(group, use_threads=False))


def _join_wcon(parts: Sequence[Path], path: Path) -> None:
    """Records are copied as they are, but for their ids, which must differ throughout the file."""
    from cagewatch.formats.wcon_writer import END, OWN_KEY, Identity, openings

    whos = []
    for part in parts:
        with _mapped(part) as text:
            for start, _ in _records(text, END):
                own = text.find(OWN_KEY, start) + len(OWN_KEY)
                whos.append(Identity(**json.loads(text[own : text.find(b',"frame":', own)] + b"}")))
    named = openings(whos)
    with path.open("wb") as file:
        for number, part in enumerate(parts):
            with _mapped(part) as text:
                if not number:
                    file.write(text[: text.find(b"\n")])
                for start, stop in _records(text, END):
                    file.write(next(named))
                    for at in range(start, stop, CHUNK):
                        file.write(text[at : min(at + CHUNK, stop)])
        file.write(END)


@contextmanager
def _mapped(path: Path) -> Iterator[mmap.mmap]:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
        yield text


def _records(text: mmap.mmap, end: bytes) -> Iterator[tuple[int, int]]:
    """Where each record goes on after its id, and where it stops."""
    line, last = text.find(b"\n"), len(text) - len(end)
    while line < last:
        start = text.find(b',"t":', line)
        line = text.find(b"\n", start)
        yield start, line if line == last else line - len(b",")
