"""Runs one camera's pipeline, and words its results as reports."""

import time
from collections.abc import Callable, Collection, Generator
from typing import Any

from cagewatch.capture.canvas import off_canvas
from cagewatch.config import Config
from cagewatch.formats.midlines import MIDLINE_COLUMNS, midline_lists
from cagewatch.formats.records import animal_cells, event_record, probabilities_record
from cagewatch.pending import Pending
from cagewatch.pipeline import Pipeline
from cagewatch.service.reports import Doing, Finished, Settled, Tracked, pack_now
from cagewatch.service.ring import Token
from cagewatch.stages import STAGES, WORM_STAGES
from cagewatch.values import Animal, Array, Observation

Send = Callable[[Tracked | Settled | Doing], None]

DOING_S = 0.5  # Between looks at what the animals are doing, and reports of the stages' times.
OF_WORMS = {"speed_bodies_s": 3, "speed_cm_s": 5, "length_px": 1, "wavelength_px": 1, "amplitude_px": 1}
"""The measures in a worm's position, with their decimals."""


class TimedPipeline:
    """One camera's pipeline, with a stopwatch on its stages."""

    def __init__(self, config: Config, camera: str) -> None:
        self.camera, self.arenas = camera, config.arena_names(camera)
        self._doing, self._doing_ns = Doing(camera, {}), 0
        self._last: Token | None = None
        behavior = config.behavior_of(camera)
        self.closes_a_loop = any(settings.every_frame for settings in behavior.values())
        self.pipeline = Pipeline(
            config.arenas_of(camera),
            method=config.method_of(camera),
            behavior=behavior,
            lap=self._lap,
        )
        self._pending = Pending[Token](self.pipeline)
        self._stages = WORM_STAGES if self.pipeline.late else STAGES
        self._stage_s, self._lap_start_s = dict.fromkeys(self._stages, 0.0), 0.0

    def steps(
        self, token: Token, image: Array, maintained: Collection[str], send: Send
    ) -> Generator[None, None, list[Observation]]:
        """Track one frame. Other work may be done between its steps, and is not counted."""
        self._lap_start_s, self._last = time.perf_counter(), token
        observations: list[Observation] = []
        for known in self.pipeline.steps(image, token.time_s, token.frozen, maintained):
            if known is not None:
                observations = known
                (self._announce_late if self.pipeline.late else self._announce)(token, send, known)
            yield
            self._lap_start_s = time.perf_counter()
        if token.captured_ns >= self._doing_ns:
            self._doing_ns = token.captured_ns + round(DOING_S * 1e9)
            self._tell_doing(send)
        return observations

    def flush(self, send: Send) -> None:
        """Send the frames that are still to come, when no further frame will help to decide them."""
        self._lap_start_s = time.perf_counter()
        self._tell_settled(send, self.pipeline.flush())

    def finish(self) -> Finished:
        """Call `flush` first."""
        return Finished(self.camera, _event_bodies(self._last, self.pipeline.finish()) if self._last else [])

    def _tell_doing(self, send: Send) -> None:
        arenas = {
            name: [{"animal": animal, **each._asdict()} for animal, each in own.items()]
            for name, own in self.pipeline.present().items()
        }
        if arenas != self._doing.arenas:
            self._doing = Doing(self.camera, arenas)
            send(self._doing)

    def _announce_late(self, token: Token, send: Send, observations: list[Observation]) -> None:
        """The camera's health goes by the frame just taken in, so that the delay is no fault."""
        self._pending.add(token)
        send(Tracked(self.camera, token.frame, token.captured_ns, [], [], self._take_stage_s(token)))
        self._tell_settled(send, observations)

    def _tell_settled(self, send: Send, settled: list[Observation]) -> None:
        for token, observations in self._pending.paired(settled):
            observations = [off_canvas(each, token.left, token.top) for each in observations]
            positions = [_worm_position(token, each) for each in observations]
            send(Settled(self.camera, positions, _event_bodies(token, observations), token.frozen))

    def _announce(self, token: Token, send: Send, observations: list[Observation]) -> None:
        positions = [_position(token, each) for each in observations]
        events, stage_s = _event_bodies(token, observations), self._take_stage_s(token)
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

    def _take_stage_s(self, token: Token) -> dict[str, float]:
        if token.captured_ns < self._doing_ns:
            return {}
        stage_s, self._stage_s = self._stage_s, dict.fromkeys(self._stages, 0.0)
        return stage_s

    def _lap(self, stage: str) -> None:
        now_s = time.perf_counter()
        self._stage_s[stage] += now_s - self._lap_start_s
        self._lap_start_s = now_s


def _position(token: Token, observation: Observation) -> dict[str, Any]:
    return {
        "time": token.utc_s,
        "arena": observation.arena,
        "frame": token.frame,
        "time_s": token.time_s,
        "captured_ns": token.captured_ns,
        "disturbed": bool(observation.disturbed),
        "travelled": observation.travelled,
        "animals": [
            dict(zip(Animal._fields, animal_cells(animal), strict=True)) for animal in observation.animals
        ],
    }


def _worm_position(token: Token, observation: Observation) -> dict[str, Any]:
    position: dict[str, Any] = {**_position(token, observation), "species": "worm"}
    midlines = {each.animal: each for each in observation.midlines}
    for worm, now in zip(position["animals"], observation.now, strict=True):
        midline = midlines.get(worm["animal"])
        worm.update(zip(MIDLINE_COLUMNS, midline_lists(midline) if midline else [None] * 3, strict=True))
        for name, decimals in OF_WORMS.items():
            worm[name] = None if (value := getattr(now, name)) is None else round(float(value), decimals)
    return position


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
