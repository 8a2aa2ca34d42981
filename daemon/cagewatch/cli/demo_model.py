"""The classifier that the demo shows, trained at each start."""

from itertools import cycle
from pathlib import Path

GAITS = "healthy", "impaired"
TRAINING_SEEDS = range(1000, 1032)  # None of the demo's own cages.
TRAINING_S, TRAINING_FPS = 120, 4
WINDOW_S = 30  # Half the usual window, for a quicker first answer.


def train_demo_model(path: Path) -> None:
    """Train on simulated animals, say how well that went, and save the model."""
    print(f"Training a classifier on {len(TRAINING_SEEDS)} simulated mice...", flush=True)
    from cagewatch.simulation import Cage
    from cagewatch.simulation.cohort import cage_tracks
    from cagewatch.study.live_model import live_model
    from cagewatch.study.recordings import Basis, Cohort, summarise

    recordings = []
    for seed, gait in zip(TRAINING_SEEDS, cycle(GAITS)):
        tracks = cage_tracks(Cage(seed, gait=gait, fps=TRAINING_FPS), TRAINING_S)
        recordings.append(summarise(str(seed), str(seed), gait, [tracks], Basis()))
    live = live_model(Cohort.of(recordings, Basis()), "simulated animals only", WINDOW_S)
    assert live is not None
    path.write_bytes(live.model.to_bytes())
    print(
        f"Classes: {', '.join(live.model.classes)}.",
        f"Accuracy on mice that were held out: {live.accuracy:.1%} of windows.",
        "It was trained on simulated animals only, and makes no diagnostic claim.",
        sep="\n",
    )
