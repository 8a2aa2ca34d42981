"""What must hold for any tracks, tried on seeded ones that pause, leap, hide and lose frames."""

import pickle

import numpy as np
import pytest
import shapely

from cagewatch.behavior.measures import Measures
from cagewatch.behavior.rules import Rules
from cagewatch.behavior.scoring import Scoring
from cagewatch.behavior.settings import MeasureSettings
from cagewatch.behavior.tracks import ABSENT, HIDDEN, NOWHERE, PREDICTED
from cagewatch.behavior.zones import Zone

NOT_SUMS = ("start", "stop", "speed", "nearest", "latency")
QUARTERS = [shapely.box(200, 200, x, y) for x in (-1e4, 1e4) for y in (-1e4, 1e4)]
SETTINGS = MeasureSettings(
    zones=(
        *(Zone(f"quarter{number}", quarter) for number, quarter in enumerate(QUARTERS)),
        Zone("hut", shapely.box(0, 0, 190, 190), shelter=True),
        Zone("dish", shapely.Point(250, 250).buffer(60), "nose"),
    )
)


@pytest.fixture(params=range(8))
def random(request):
    return np.random.default_rng(request.param)


@pytest.fixture
def tracks(random, tracks_of):
    frames, fps = 3000, random.choice([5, 15, 30])

    def spells(choices, mean_frames):
        return random.choice(choices, frames)[(random.random((frames, 2)) < 1 / mean_frames).cumsum(axis=0)]

    time_s = (
        random.choice([1 / fps, 2 / fps, 0, 1, 7], frames, p=[0.97, 0.022, 0.002, 0.003, 0.003])
    ).cumsum()
    heading = (spells([-0.1, 0, 0.2], 40)).cumsum(axis=0)
    walked = (spells([0, 0, 20, 150], 150) / fps * np.exp(1j * heading)).cumsum(axis=0)
    places = np.round(200 + 200j + 180 * (np.sin(walked.real / 180) + 1j * np.sin(walked.imag / 180)), 1)
    places += 300 * (random.random((frames, 2)) < 0.005)
    state = spells([0] * 12 + [PREDICTED, HIDDEN, ABSENT], 25)
    return tracks_of(
        time_s,
        np.where(state >= HIDDEN, NOWHERE, places),
        jitter=random.choice([0, 0.7]),
        points=24 * np.exp(1j * heading),
        state=state,
        disturbed=spells([False] * 30 + [True], 30)[:, 0],
        heading_deg=np.degrees(heading) % 360,
        body=spells([44.0, 48.0], 300),
        body_change=spells([np.nan, 0, 0, 0.2], 200),
    )


def scored(tracks, bin_s=None, cuts=()):
    bouts = []
    scoring = Scoring(SETTINGS, tracks.layout, bin_s, on_bout=bouts.append)
    for first, last in zip([0, *cuts], [*cuts, None], strict=True):
        scoring.add(tracks[first:last])
    return scoring.finish(), sorted(bouts, key=repr)


def test_how_the_tracks_are_cut_makes_no_difference(tracks, random):
    cuts = np.union1d(random.integers(1, 3000, 40), random.integers(1, 2900) + np.arange(80))
    (whole, bouts), (pieces, bouts_in_pieces) = scored(tracks, 10), scored(tracks, 10, cuts)
    assert len({bout.kind for bout in bouts}) >= 6
    assert bouts_in_pieces == bouts
    np.testing.assert_equal(pieces, whole)


def test_bins_add_up_to_the_whole(tracks, random):
    (whole, _), (binned, _) = scored(tracks), scored(tracks, random.uniform(0.5, 30))
    for total, bins in zip(whole, binned, strict=True):
        for name in total:
            if not any(word in name for word in NOT_SUMS):
                assert bins[name].sum() == pytest.approx(total[name].item(), abs=1e-6), name
                assert bins[name].min() >= 0, name
        assert (bins["sleep_s"] <= bins["freezing_s"]).all()
        assert (bins["freezing_s"] <= bins["immobile_s"]).all()
        assert (bins["immobile_s"] <= bins["observed_s"]).all()


def test_all_the_time_is_accounted_for(tracks):
    for total in scored(tracks)[0]:
        kinds = sum(total[f"{kind}_s"] for kind in ("observed", "hidden", "absent", "disturbed", "gap"))
        assert kinds.item() == pytest.approx(tracks.time_s[-1] - tracks.time_s[0])


def test_zones_that_divide_the_arena_add_up_to_it(tracks):
    for bins in scored(tracks, 10)[0]:
        for part, whole in (("s", "observed_s"), ("distance_cm", "distance_cm")):
            assert sum(bins[f"zone_quarter{n}_{part}"] for n in range(4)) == pytest.approx(bins[whole])


def test_the_memory_of_a_track_does_not_grow_with_the_longest_gap(tracks_of):
    time_s = np.arange(3000) / 30
    tracks, sizes = tracks_of(time_s, 100 * np.exp(1j * time_s)), []
    for max_gap_s in (2.5, 3600):
        measures = Measures(MeasureSettings(Rules(max_gap_s=max_gap_s)), tracks.layout)
        for first in range(0, 3000, 100):
            measures.update(tracks[first : first + 100])
        sizes.append(len(pickle.dumps(measures)))
    assert sizes[1] < 1.05 * sizes[0]
