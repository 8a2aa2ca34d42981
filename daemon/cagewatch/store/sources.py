"""Opens tracks wherever they are: a data directory, or a file of ours or of another tracker."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cagewatch.behavior.tracks import Tracks
from cagewatch.errors import InputError
from cagewatch.formats import own_table
from cagewatch.formats.manifest import Entry
from cagewatch.formats.opening import is_wcon, own_table_in, read_file
from cagewatch.store.layout import POSITIONS
from cagewatch.store.selecting import Selection, from_store

if TYPE_CHECKING:
    from cagewatch.behavior.worms.rows import WormRows

Stretch = TypeVar("Stretch", bound="Tracks | WormRows")
EVERYTHING = Selection()
OF_WORMS = ("midline_px", "midline_cm")


def open_tracks(
    path: Path, *, fps: float | None = None, px_per_cm: float | None = None, selection: Selection = EVERYTHING
) -> Iterator[Tracks]:
    """Stretches of up to 50,000 rows. Layouts may interleave; within one, time never falls.

    `fps` times a file that has only frames. `px_per_cm` takes the place of any calibration in the tracks.
    """
    if path.is_dir():
        stretches = own_table.read_batches(str(path), from_store(path, POSITIONS.name, selection))
    else:
        stretches = _selected(path, read_file(path, fps), selection)
    return _scaled(stretches, px_per_cm)


def open_animals(
    path: Path, *, fps: float | None = None, px_per_cm: float | None = None, selection: Selection = EVERYTHING
) -> "Iterator[Tracks | WormRows]":
    """The same, but worms come with their midlines, however many there are."""
    stretches: Iterator[Tracks | WormRows]
    if path.is_dir():
        stretches = _by_species(path, lambda: from_store(path, POSITIONS.name, selection))
    elif is_wcon(path):
        from cagewatch.formats.wcon_rows import read_stretches

        stretches = _selected(path, read_stretches(path), selection)
    elif (own := own_table_in(path)) and any(name in OF_WORMS for name in own[0].head[own[1]]):
        stretches = _selected(path, _by_species(path, lambda: own_table.typed_batches(*own)), selection)
    else:
        stretches = _selected(path, read_file(path, fps), selection)
    return _scaled(stretches, px_per_cm)


def entry_tracks(entry: Entry, margins_s: tuple[float, float] = (0.0, 0.0)) -> Iterator[Tracks]:
    """Those of a manifest's row, in its span and the margins. Among arenas, its column `arena` chooses.

    A span in plain seconds is on the tracks' own clock, as labels are, in a data directory too.
    """
    arenas = [arena] if (arena := entry.groups.get("arena")) else []
    path, (start, stop), first = entry.tracks, entry.span_s, None
    selection = Selection(arenas, start - margins_s[0], stop + margins_s[1])
    opened = selection if selection.dated or not path.is_dir() else Selection(arenas)
    stretches = open_tracks(path, fps=entry.fps, px_per_cm=entry.px_per_cm, selection=opened)
    for tracks in stretches if opened == selection else _selected(path, stretches, selection):
        if (first := first or tracks.layout) != tracks.layout:
            raise InputError(
                f"{entry.tracks}: it has several arenas or recordings. Add a column arena, or split it."
            )
        yield tracks


def open_rows(
    path: Path, *, fps: float | None = None, px_per_cm: float | None = None, selection: Selection = EVERYTHING
) -> Iterator[pa.Table]:
    """The same as the tracks table. What is such a table already keeps all its columns."""
    if path.is_dir():
        batches = from_store(path, POSITIONS.name, selection)
    elif own := own_table_in(path):
        batches = _selected_rows(path, own_table.typed_batches(*own), selection)
    elif is_wcon(path):
        from cagewatch.formats.worm_table import as_batch

        stretches = open_animals(path, px_per_cm=px_per_cm, selection=selection)
        return (
            own_table.as_batch(each) if isinstance(each, Tracks) else as_batch(each) for each in stretches
        )
    else:
        return map(own_table.as_batch, open_tracks(path, fps=fps, px_per_cm=px_per_cm, selection=selection))
    return (_calibrated(path, batch, px_per_cm) for batch in batches) if px_per_cm else batches


def _calibrated(path: Path, batch: pa.Table, px_per_cm: float) -> pa.Table:
    batch = own_table.calibrated(batch, px_per_cm)
    if "midline_px" not in batch.column_names:
        return batch
    from cagewatch.formats.worm_table import midlines_cm

    return batch.append_column("midline_cm", midlines_cm(str(path), batch, px_per_cm))


def _by_species(path: Path, batches: Callable[[], Iterator[pa.Table]]) -> "Iterator[Tracks | WormRows]":
    """A worm's row has a midline, if only an empty one. The rows are read again only if there are any."""
    has_worms = False

    def chosen(worms: bool) -> Iterator[pa.Table]:
        nonlocal has_worms
        for batch in batches():
            lines = next((batch[name] for name in OF_WORMS if name in batch.column_names), None)
            if lines is not None and lines.null_count < len(lines):
                has_worms = True
                yield batch.filter(lines.is_valid() if worms else lines.is_null())
            elif not worms:
                yield batch

    yield from own_table.read_batches(str(path), filter(len, chosen(worms=False)))
    if has_worms:
        from cagewatch.formats.worm_table import read_rows

        yield from read_rows(str(path), chosen(worms=True))


def _scaled(stretches: Iterable[Stretch], px_per_cm: float | None) -> Iterator[Stretch]:
    for each in stretches:
        if px_per_cm and each.layout.unit == "px":
            yield cast(Stretch, each.calibrated(lambda places: places / px_per_cm))
        else:
            yield each


def _selected(path: Path, stretches: Iterable[Stretch], selection: Selection) -> Iterator[Stretch]:
    arenas = set()
    for tracks in stretches:
        arenas.add(tracks.layout.arena)
        if selection.arenas and tracks.layout.arena not in selection.arenas:
            continue
        if selection.dated and np.isnan(tracks.utc_s).all():
            raise _undated(path)
        clock = tracks.utc_s if selection.dated else tracks.time_s
        inside = (clock >= selection.start) & (clock < selection.stop)
        if inside.any():
            yield tracks if inside.all() else cast(Stretch, tracks[inside])
    if not arenas:
        raise InputError(f"{path}: it has no rows with tracks. Export it again.")
    selection.require_arenas(path, arenas)


def _selected_rows(path: Path, batches: Iterable[pa.Table], selection: Selection) -> Iterator[pa.Table]:
    arenas: set[str] = set()
    for batch in batches:
        if selection.dated and "time" not in batch.column_names:
            raise _undated(path)
        if selection.arenas:
            if "arena" not in batch.column_names:
                raise InputError(f"{path}: it has no column arena. Leave out --arena.")
            arenas.update(map(str, pc.unique(batch["arena"]).to_pylist()))
        yield selection.apply(batch, "time" if selection.dated else "time_s")
    selection.require_arenas(path, arenas)


def _undated(path: Path) -> InputError:
    return InputError(f"{path}: it has no dates. Give --from and --to in seconds, as in its time_s.")
