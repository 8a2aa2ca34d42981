"""How `track` treats each of its videos, in whichever process and on whichever machine."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from cagewatch.arena import Arena
from cagewatch.capture.opening import open_video
from cagewatch.capture.playback import read_ahead
from cagewatch.capture.recording import Recording
from cagewatch.cli.progress import frames_of, name_of, summed_up
from cagewatch.formats.results import Results
from cagewatch.method import USUAL, Method
from cagewatch.pending import Pending
from cagewatch.values import Frame, Observation

if TYPE_CHECKING:
    from cagewatch.learning.settings import BehaviorSettings
    from cagewatch.pipeline import Pipeline

FRAMES_PER_REDRAW = 100


class TrackJob(NamedTuple):
    arenas: Sequence[Arena]
    behavior: Mapping[str, "BehaviorSettings"]
    method: Method
    fps: float | None
    as_live: bool
    scored: bool

    def models(self) -> list[Path]:
        return sorted({path for each in self.behavior.values() if self.scored for path in each.models})

    def open(self, video: str) -> Recording:
        return open_video(video, self.fps, colour=self.method.moving, centred=self.arenas[0].worms)

    def pipeline(self) -> "Pipeline":
        from cagewatch.pipeline import Pipeline  # Late, so that a mistake is answered at once.

        return Pipeline(self.arenas, method=self.method, behavior=self.behavior, scored=self.scored)

    def track(self, recording: Recording, pipeline: "Pipeline", results: Results, *, bar: bool) -> str:
        """Takes a new pipeline. Returns a line that sums the recording up."""
        if not self.as_live:
            pipeline.learn(recording)
        name, pending = name_of(recording), Pending[tuple[int, Frame | None]](pipeline)
        states: Counter[str] = Counter()
        numbers: set[tuple[str, int]] = set()

        def write(settled: list[Observation]) -> None:
            for (index, frame), observations in pending.paired(settled):
                if frame:
                    results.draw(index, frame, observations, pipeline.scene_to_frame)
                if recording.canvas:
                    observations = [*map(recording.canvas.in_own_pixels, observations)]
                results.add(name, index, observations)
                for observation in observations:
                    for animal in observation.animals:
                        states[animal.state] += 1
                    for midline in observation.midlines:
                        numbers.add((observation.arena, midline.animal))

        per_redraw = 1 if self.method != USUAL or pipeline.late else FRAMES_PER_REDRAW
        for index, frame in enumerate(read_ahead(frames_of(recording, per_redraw) if bar else recording)):
            pending.add((index, frame if results.drawing else None))
            write(pipeline.update(*frame))
        write(pipeline.flush())
        results.add_events(name, index, pipeline.finish())
        shares = ", ".join(f"{state} {count / states.total():.1%}" for state, count in states.most_common())
        if pipeline.late:
            shares = f"worms: {len(numbers)}; {shares}" if numbers else "no worm was found"
        return summed_up(recording, index + 1, frame.time_s, shares)
