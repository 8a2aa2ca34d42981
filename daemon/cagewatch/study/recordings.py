"""What a study keeps of each recording: T-BoF counts by chunk, its distance, and a sample a second."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import median
from typing import Literal, NamedTuple

import numpy as np

from cagewatch.behavior.rules import Rules
from cagewatch.behavior.scoring import Scoring
from cagewatch.behavior.settings import MeasureSettings
from cagewatch.behavior.tbof import PRESETS, THESIS, TBoFSettings
from cagewatch.behavior.tracks import NOWHERE, Tracks
from cagewatch.behavior.windowing import Windowing
from cagewatch.values import Array

CUE_LETTERS = ("D", "DR", "P", "PR")  # The thesis's names for `tbof.CUES`.
CHUNK_S = 5.0  # Longer chunks are sums of these.
LONGEST_S = 86_400.0
SAMPLED_S = 720  # The thesis compares the first 12 minutes.
MUCH_SHORTER = 0.8
COARSE_STEP_S, COARSE_BINS = 2.5, 3.0  # A second time scale: whole bouts, and not strides.


class Basis(NamedTuple):
    """What all the recordings have in common, so that none differs from another by its format alone."""

    unit: Literal["body", "cm", "px"] = "body"
    pose: Literal["axis", "travel"] = "axis"
    calibrated: bool = False

    @classmethod
    def of_one(cls, tracks: Tracks) -> "Basis":
        """From a stretch in which the animal is known. Its unit is what it has besides a calibration."""
        body, heading, cm = (
            np.isfinite(a).any() for a in (tracks.body, tracks.heading_deg, tracks.centre_cm)
        )
        return cls("body" if body else "px", "axis" if heading else "travel", bool(cm))

    @classmethod
    def common(cls, each: Collection["Basis"]) -> "Basis":
        calibrated = all(own.calibrated for own in each)
        unit = "cm" if calibrated else "body" if all(own.unit == "body" for own in each) else "px"
        return cls(unit, "axis" if all(own.pose == "axis" for own in each) else "travel", calibrated)  # type: ignore[arg-type]

    def scales(self) -> dict[str, TBoFSettings]:
        """`fine` is the daemon's default, with a mouse's length standing in for an unknown body's."""
        length = {"body": 1.0, "cm": Rules.body_cm, "px": Rules.body_px}[self.unit]
        fine = PRESETS["default"].in_unit(self.unit, length)
        coarse = replace(
            fine.in_unit(self.unit, COARSE_BINS),
            step_s=COARSE_STEP_S,
            max_turn_deg=180.0,
            pose_rate_bin_deg=15.0,
        )
        named = {"fine": fine, "coarse": coarse, "thesis": THESIS}
        return {
            name: replace(settings, pose=self.pose, chunk_s=CHUNK_S, window_chunks=1)
            for name, settings in named.items()
        }


@dataclass(frozen=True)
class StudyRecording:
    """Time counts from the first frame in which the animal is known."""

    name: str
    animal: str
    label: str
    counts: Mapping[str, Array]
    """For each of `Basis.scales`, a row for each chunk, as in `Window.chunks`. The thesis's end early."""
    distance: Array
    """By chunk; in cm if the basis is calibrated, and else in px."""
    observed_s: Array
    """By chunk."""
    places: Array
    """One a second, up to SAMPLED_S, as x + iy in the tracks' own unit. Unknown is NaN."""
    headings_deg: Array
    """Likewise; all NaN if the basis has no body axis."""


def summarise(
    name: str, animal: str, label: str, stretches: Iterable[Tracks], basis: Basis
) -> StudyRecording:
    """From the tracks of one animal, beginning with a frame in which it is known."""
    scales = {scale: Windowing(settings, 1) for scale, settings in basis.scales().items()}
    chunks: dict[str, dict[int, Array]] = {scale: {} for scale in scales}
    places, headings_deg = np.full(SAMPLED_S, NOWHERE), np.full(SAMPLED_S, np.nan)
    scoring, start_s = None, 0.0
    for tracks in stretches:
        if scoring is None:
            scoring, start_s = Scoring(MeasureSettings(), tracks.layout, CHUNK_S), tracks.time_s[0]
        tracks = replace(tracks, time_s=tracks.time_s - start_s, utc_s=np.full(len(tracks), np.nan))
        if not len(tracks := tracks[tracks.time_s <= LONGEST_S]):
            break
        scoring.add(tracks)
        for scale, windowing in scales.items():
            for window in windowing.update(tracks) if tracks.time_s[0] <= _limit_s(scale) else ():
                chunks[scale][round(window.from_s / CHUNK_S)] = window.chunks[0].astype(np.uint8)
        rows = np.flatnonzero(tracks.known[:, 0] & (tracks.time_s < SAMPLED_S))
        seconds, first = np.unique(tracks.time_s[rows].astype(int), return_index=True)
        new = np.isnan(places[seconds])
        centre = tracks.centre[rows[first[new]], 0]
        places[seconds[new]] = centre.conj() if tracks.layout.y_up else centre
        if basis.pose == "axis":
            sign = -1 if tracks.layout.y_up else 1
            headings_deg[seconds[new]] = sign * tracks.heading_deg[rows[first[new]], 0] % 360
    assert scoring is not None
    [columns] = scoring.finish()
    length = int(scoring.totals()[0]["stop_s"][0] // CHUNK_S)
    counts = {
        scale: _dense(chunks[scale], min(length, int(_limit_s(scale) / CHUNK_S)), scales[scale].settings)
        for scale in scales
    }
    distance = columns["distance_cm" if basis.calibrated else "distance_px"]
    return StudyRecording(
        name, animal, label, counts, distance[:length], columns["observed_s"][:length], places, headings_deg
    )


def _limit_s(scale: str) -> float:
    return SAMPLED_S if scale == "thesis" else LONGEST_S


def _dense(chunks: dict[int, Array], length: int, settings: TBoFSettings) -> Array:
    counts = np.zeros((length, sum(settings.bins)), np.uint8)
    for index, row in chunks.items():
        counts[index : index + 1] = row
    return counts


@dataclass(frozen=True)
class Cohort:
    """Recordings of one length."""

    recordings: Sequence[StudyRecording]
    basis: Basis
    remarks: Sequence[str] = ()

    @classmethod
    def of(cls, recordings: Sequence[StudyRecording], basis: Basis, longest_s: float = LONGEST_S) -> "Cohort":
        """Cut to the shortest, so that a longer session is not taken for another behavior."""
        lengths_s = [min(len(each.distance) * CHUNK_S, longest_s) for each in recordings]
        seconds, usual_s = round(min(lengths_s)), median(lengths_s)
        length = round(seconds / CHUNK_S)
        remark = (
            f"Only the first {seconds} s were compared, as {recordings[lengths_s.index(seconds)].name} ends "
            f"there; the usual length is {usual_s:g} s. Leave out short recordings to use more."
        )
        cut = [
            replace(
                each,
                counts={scale: counts[:length] for scale, counts in each.counts.items()},
                distance=each.distance[:length],
                observed_s=each.observed_s[:length],
                places=each.places[:seconds],
                headings_deg=each.headings_deg[:seconds],
            )
            for each in recordings
        ]
        return cls(cut, basis, [remark] if seconds < MUCH_SHORTER * usual_s else [])

    @property
    def chunks(self) -> int:
        return len(self.recordings[0].distance)

    @property
    def classes(self) -> list[str]:
        """In the manifest's order."""
        return [*dict.fromkeys(each.label for each in self.recordings)]

    @property
    def labels(self) -> Array:
        """For each recording, an index into `classes`."""
        classes = self.classes
        return np.array([classes.index(each.label) for each in self.recordings])

    @property
    def animals(self) -> Array:
        """For each recording, its animal's number, in the order of their names."""
        return np.asarray(np.unique([each.animal for each in self.recordings], return_inverse=True)[1])

    def counts(self, scale: str) -> Array:
        """By recording, chunk and bin."""
        return np.array([each.counts[scale] for each in self.recordings])
