"""Reads the recordings that a manifest lists, and lists all that is wrong."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from cagewatch.behavior.tracks import Tracks
from cagewatch.errors import InputError
from cagewatch.formats.manifest import Entry
from cagewatch.formats.mistakes import Mistakes
from cagewatch.formats.tables import key
from cagewatch.store.sources import entry_tracks
from cagewatch.study.recordings import CHUNK_S, LONGEST_S, SAMPLED_S, Basis, Cohort, summarise

MAX_RECORDINGS, MAX_CLASSES = 500, 10
LEAST_OBSERVED_S = 10.0


def check_design(manifest: Path, entries: Sequence[Entry], label: str) -> None:
    animals: dict[str, set[str]] = {}
    for entry in entries:
        animals.setdefault(label_of(entry, label), set()).add(entry.animal)
    mistakes = Mistakes(manifest)
    if len(entries) > MAX_RECORDINGS:
        mistakes.add(f"it has {len(entries)} recordings, and the limit is {MAX_RECORDINGS}. Split the study.")
    if len(animals) > MAX_CLASSES:
        mistakes.add(
            f"{label} has {len(animals)} values, and the limit is {MAX_CLASSES}. Name a column of groups."
        )
    else:
        for name in (name for name, members in animals.items() if len(members) < 2):
            mistakes.add(
                f"too few animals: {name!r} has only one, and it cannot be both learned and tested. "
                "Add animals."
            )
    mistakes.raise_any()


def label_of(entry: Entry, label: str) -> str:
    if key(label) not in entry.groups:
        raise InputError(f"--label {label}: that column describes the file. Name the one with the groups.")
    return entry.groups[key(label)]


def read_cohort(manifest: Path, entries: Sequence[Entry], label: str, preset: str) -> Cohort:
    """Each entry names tracks, not a video."""
    mistakes, samples, recordings = Mistakes(manifest), {}, []
    for entry in entries:
        with mistakes.noted(entry.row):
            samples[entry.row] = Basis.of_one(next(own_tracks(entry)))
    basis = Basis.common(samples.values())
    for entry in (entry for entry in entries if entry.row in samples):
        with mistakes.noted(entry.row):
            recording = summarise(
                entry.tracks.name, entry.animal, label_of(entry, label), own_tracks(entry), basis
            )
            if (observed_s := recording.observed_s.sum()) < LEAST_OBSERVED_S - CHUNK_S / 2:
                raise InputError(
                    f"{entry.tracks}: the animal is observed for {observed_s:.0f} s, and a study needs "
                    f"{LEAST_OBSERVED_S:g}. Check the file and its fps, or leave it out."
                )
            recordings.append(recording)
    if basis.unit == "px" and (scaled := [row for row, own in samples.items() if own.calibrated]):
        bare = ", ".join(str(row) for row in samples if row not in scaled)
        mistakes.add(f"some rows have a scale, but not {bare}. Fill in px_per_cm for those too.")
    mistakes.raise_any()
    return Cohort.of(recordings, basis, SAMPLED_S if preset == "thesis" else LONGEST_S)


def own_tracks(entry: Entry) -> Iterator[Tracks]:
    """Of the entry's animal, from the first frame in which it is known."""
    begun = False
    for tracks in entry_tracks(entry):
        names = tracks.layout.animals
        if len(names) > 1:
            if (wanted := entry.groups.get("track") or entry.animal) not in names:
                raise InputError(
                    f"{entry.tracks}: it has the animals {', '.join(names)}. Say which in a column track."
                )
            tracks = tracks.of_animal(names.index(wanted))
        if not begun and (known := tracks.known[:, 0]).any():
            begun, tracks = True, tracks[known.argmax() :]
        if begun:
            yield tracks
    if not begun:
        raise InputError(f"{entry.tracks}: the animal is never seen. Check the file and the span.")
