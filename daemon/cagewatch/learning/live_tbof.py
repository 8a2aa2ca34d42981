"""Rolling T-BoF as events: the histograms, each animal's shift from its own past, and a model's verdict."""

from typing import Any

from cagewatch.behavior.change import ChangeDetector
from cagewatch.behavior.tbof import TBoFSettings, Window
from cagewatch.behavior.tracks import Tracks
from cagewatch.behavior.windowing import Windowing
from cagewatch.learning.model import CohortModel
from cagewatch.values import Event


class LiveTBoF:
    def __init__(self, settings: TBoFSettings, model: CohortModel | None, animals: int) -> None:
        self._model, settings = model, settings if model is None else model.tbof
        self._windowing = Windowing(settings, animals)
        self.detectors = [ChangeDetector(settings) for _ in range(animals)]

    def update(self, tracks: Tracks) -> list[Event]:
        """Each chunk ends in a `tbof` event for each animal."""
        events = []
        for window in self._windowing.update(tracks):
            changes = self.detectors[window.animal].update(window)
            events += [Event("tbof", window.to_s, self._describe(window)), *changes]
        return events

    def _describe(self, window: Window) -> dict[str, Any]:
        data = {
            "animal": window.animal,
            "window_s": window.to_s - window.from_s,
            "observed_s": window.observed_s,
            "histograms": window.histograms(),
            "settings": dict(vars(window.settings)),
            "shift": self.detectors[window.animal].shift,
        }
        if self._model is not None:
            verdict = self._model.classify(window)
            data |= {"trained_on": self._model.trained_on, "novelty": verdict.novelty}
            if verdict.withheld:
                data["withheld"] = verdict.withheld
            else:
                data |= {"class": verdict.label, "probabilities": verdict.probabilities}
        return data
