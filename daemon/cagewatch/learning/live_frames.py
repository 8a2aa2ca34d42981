"""A model of behaviors by frame, on one arena's live tracks: its bouts as events, and what goes on now."""

import numpy as np

from cagewatch.behavior.tracks import Tracks
from cagewatch.learning.frames.bouts import BoutEdge, BoutEdges
from cagewatch.learning.frames.model import FrameModel
from cagewatch.learning.frames.ticks import tick_of
from cagewatch.values import Array, Event, Judgement, Observation

DECIMALS = 4  # Of a probability.


class LiveFrames:
    """Feed it by `update` or by `add`, not both."""

    def __init__(self, model: FrameModel, animals: int) -> None:
        self._model, self._run, self._edges = model, model.start(), BoutEdges(model.task.behaviors)
        self._subjects = [*range(animals)] if model.task.per_animal or animals == 1 else [None]
        self._waiting: list[Observation] = []
        self._tick: int | None = None
        self.judgements: tuple[Judgement, ...] = ()
        """Of the last frame that `add` was given."""

    def update(self, tracks: Tracks) -> list[Event]:
        return [*map(self._event, self._edges.update(tracks.time_s, self._run.update(tracks).active))]

    def add(self, observation: Observation) -> list[Event]:
        """Judge a frame at once. Only one that begins a tick can change anything, so the others wait."""
        self._waiting.append(observation)
        tick = int(tick_of(np.array(round(observation.time_s, 6) * self._model.senses.pace)))
        if tick == self._tick:
            return []
        tracks, self._waiting, self._tick = Tracks.observed(self._waiting), [], tick
        probabilities, active = self._run.update(tracks)
        self.judgements = tuple(map(self._judgement, self._subjects, probabilities[-1], active[-1]))
        return [*map(self._event, self._edges.update(tracks.time_s, active))]

    def active(self, animal: int) -> tuple[str, ...]:
        """What is judged of a group holds for each of its animals."""
        return self._edges.going_on(animal if len(self._subjects) > 1 else 0)

    def finish(self) -> list[Event]:
        """End every bout. Later tracks start afresh."""
        events = self.update(Tracks.observed(self._waiting)) if self._waiting else []
        events += map(self._event, self._edges.finish())
        self._run, self._waiting, self._tick = self._model.start(), [], None
        return events

    def _judgement(self, animal: int | None, probabilities: Array, active: Array) -> Judgement:
        names, shares = self._model.task.behaviors, probabilities.astype(float).round(DECIMALS)
        return Judgement(
            animal,
            None if np.isnan(shares).any() else dict(zip(names, shares.tolist(), strict=True)),
            tuple(name for name, holds in zip(names, active, strict=True) if holds),
        )

    def _event(self, edge: BoutEdge) -> Event:
        """A user's name for a behavior is data, and never part of a kind or a topic."""
        data = {"animal": self._subjects[edge.subject], "behavior": edge.behavior}
        if edge.stop_s is None:
            return Event("bout_start", edge.start_s, data)
        return Event("bout_end", edge.stop_s, {**data, "duration_s": round(edge.stop_s - edge.start_s, 6)})
