"""Tells which tracker wrote a file, and hands the file to its reader."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

from cagewatch.behavior.tracks import Tracks
from cagewatch.errors import InputError
from cagewatch.formats import any_table, anymaze, deeplabcut, ethovision, hdf5, own_table, sleap
from cagewatch.formats.tables import Table, open_tables

OF_TABLES = (
    (own_table.header_of, lambda table, header, _: own_table.read(table, header)),
    (deeplabcut.header_of, deeplabcut.read_table),
    (sleap.header_of, sleap.read_table),
    (anymaze.header_of, anymaze.read),
    (any_table.header_of, any_table.read_table),
)
OF_HDF5 = (
    (sleap.is_analysis, sleap.read_analysis),
    (sleap.is_project, sleap.read_project),
    (deeplabcut.is_hdf5, deeplabcut.read_hdf5),
)


def is_wcon(path: Path) -> bool:
    return path.name.lower().endswith((".wcon", ".zip", ".json")) and not path.is_dir()


def read_file(path: Path, fps: float | None) -> Iterator[Tracks]:
    if is_wcon(path):
        from cagewatch.formats.wcon_rows import read_stretches

        return (each for each in read_stretches(path, as_tracks=True) if isinstance(each, Tracks))
    return _hdf5(path, fps) if path.suffix.lower() in hdf5.SUFFIXES else _tables(path, fps)


def own_table_in(path: Path) -> tuple[Table, int] | None:
    """With its header, if the file has our columns and nothing more needs to be made of them."""
    if path.suffix.lower() not in hdf5.SUFFIXES and not is_wcon(path):
        for table in open_tables(path):
            if not table.sheet and (header := table.find(own_table.NEEDED.issubset)) is not None:
                return table, header
            break
    return None


def _hdf5(path: Path, fps: float | None) -> Iterator[Tracks]:
    with hdf5.opened(path) as file:
        for fits, read in OF_HDF5:
            if fits(file):
                yield from read(str(path), file, fps)
                return
    raise InputError(f"{path}: neither DeepLabCut nor SLEAP wrote it. Export a table with a time, x and y.")


def _tables(path: Path, fps: float | None) -> Iterator[Tracks]:
    """Each sheet of a workbook is a recording, but for EthoVision's."""
    tables, known, first_row = open_tables(path), False, list[str]()
    for table in tables:
        if ethovision.header_of(table) is not None:
            yield from ethovision.read(chain([table], tables))
            return
        first_row = first_row or table.widest_row
        for header_of, read in OF_TABLES:
            if (header := header_of(table)) is not None:
                known = True
                for tracks in read(table, header, fps):
                    video = " ".join(filter(None, (table.sheet, tracks.layout.video)))
                    yield replace(tracks, layout=replace(tracks.layout, video=video))
                break
    if not known:
        raise InputError(
            f"{path}: it has no columns x and y, only {', '.join(first_row)[:200]!r}. "
            "Give tracks, with a header such as time_s, x_px, y_px."
        )
