"""Runs one camera's pipeline, and words its results as reports."""

import os
import time
from collections.abc import Callable, Collection
from functools import partial
from typing import Any

from cagewatch.config import Config
from cagewatch.formats.records import animal_cells, event_record, probabilities_record
from cagewatch.pipeline import STAGES, Pipeline
from cagewatch.service.reports import Doing, Finished, Tracked, pack_now
from cagewatch.service.ring import Token
from cagewatch.values import Animal, Array, Observation

Send = Callable[[Tracked | Doing], None]

DOING_S = 0.5  # Between looks at what the animals are doing.


class TimedPipeline:
    """One camera's pipeline, with a stopwatch on its stages."""

    def __init__(self, config: Config, camera: str) -> None:
        self.camera, self.arenas = camera, config.arena_names(camera)
        self._doing, self._doing_ns = Doing(camera, {}), 0
        self._stage_s = dict.fromkeys(STAGES, 0.0)
        self._lap_start_s = 0.0
        self._last: Token | None = None
        self.pipeline = Pipeline(
            config.arenas_of(camera),
            method=config.method_of(camera),
            behavior=config.behavior_of(camera),
            lap=self._lap,
        )

    def track(self, token: Token, image: Array, maintained: Collection[str], send: Send) -> list[Observation]:
        self._lap_start_s, self._last = time.perf_counter(), token
        announce = partial(self._announce, token, send)
        observations = self.pipeline.update(image, token.time_s, announce, token.frozen, maintained)
        if token.captured_ns >= self._doing_ns:
            self._doing_ns = token.captured_ns + round(DOING_S * 1e9)
            self._tell_doing(send)
        return observations

    def finish(self) -> Finished:
        return Finished(self.camera, _event_bodies(self._last, self.pipeline.finish()) if self._last else [])

    def _tell_doing(self, send: Send) -> None:
        arenas = {name: [each._asdict() for each in own] for name, own in self.pipeline.present().items()}
        if arenas != self._doing.arenas:
            self._doing = Doing(self.camera, arenas)
            send(self._doing)

    def _announce(self, token: Token, send: Send, observations: list[Observation]) -> None:
        positions = []
        for observation in observations:
            positions.append(
                {
                    "time": token.utc_s,
                    "arena": observation.arena,
                    "frame": token.frame,
                    "time_s": token.time_s,
                    "captured_ns": token.captured_ns,
                    "disturbed": bool(observation.disturbed),
                    "travelled": observation.travelled,
                    "animals": [
                        dict(zip(Animal._fields, animal_cells(animal), strict=True))
                        for animal in observation.animals
                    ],
                }
            )
        events, stage_s = _event_bodies(token, observations), self._stage_s
        now = {each.arena: [*map(pack_now, each.now)] for each in observations if each.now}
        size = token.width, token.height
        probabilities = [
            {"time": token.utc_s, "captured_ns": token.captured_ns, **probabilities_record(each, token.frame)}
            for each in observations
            if each.judgements
        ]
        send(
            Tracked(
                self.camera,
                token.frame,
                token.captured_ns,
                positions,
                events,
                stage_s,
                now,
                size,
                token.stale,
                probabilities,
            )
        )
        os.sched_yield()  # The hub may be waiting for this core.
        # What the pipeline does from here on is counted with the next frame.
        self._stage_s, self._lap_start_s = dict.fromkeys(STAGES, 0.0), time.perf_counter()

    def _lap(self, stage: str) -> None:
        now_s = time.perf_counter()
        self._stage_s[stage] += now_s - self._lap_start_s
        self._lap_start_s = now_s


def _event_bodies(token: Token, observations: list[Observation]) -> list[dict[str, Any]]:
    """An event may be back-dated."""
    return [
        {
            "time": token.utc_s + float(event.time_s) - token.time_s,
            **event_record(event, each.arena, token.frame),
        }
        for each in observations
        for event in each.events
    ]
