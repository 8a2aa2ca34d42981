"""Judges welfare from the stored summaries, on a thread of its own so that no position waits for it."""

import json
import logging
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from cagewatch.arena import Arena
from cagewatch.behavior.activity import Activity
from cagewatch.behavior.welfare import HISTORY_S, SLOT_S, History, Verdict
from cagewatch.config import Config
from cagewatch.errors import InputError
from cagewatch.service.checkpoints import FOLDER, replacing
from cagewatch.service.reports import Finding
from cagewatch.store.database import reading
from cagewatch.store.layout import SUMMARIES

log = logging.getLogger(__name__)

Who = tuple[str, int]

LOOK_S = 5.0  # At the clock, which may step. It is also the time that the store has for a slot's last frames.
STANDING = "welfare.json"
SLOTS = (
    f"SELECT animal, minute / {SLOT_S} * {SLOT_S}, sum(observed_s), sum(hidden_s), sum(distance_px), "
    "sum(distance_cm) "
    f"FROM {SUMMARIES.name} WHERE arena = ? AND minute >= ? AND minute < ? GROUP BY 1, 2 ORDER BY 1, 2"
)


class WelfareWatch:
    """`clock` gives UTC seconds. Nothing is judged before the first `reconfigure`."""

    def __init__(self, folder: Path, clock: Callable[[], float] = time.time) -> None:
        self.low: dict[Who, bool] = {}
        """Of the animals that have been judged. It is replaced whole, so any thread may read it."""
        self.spared: frozenset[str] = frozenset()
        """The arenas for which no event is to be raised or ended for now."""
        self._folder, self._clock, self._path = folder, clock, folder / FOLDER / STANDING
        self._config: Config | None = None
        self._saved = self._load()
        self._since_s = dict(self._saved)
        self._findings: deque[Finding] = deque()
        self._closing, self._wake = False, threading.Event()
        self._thread = threading.Thread(target=self._keep_watching, name="welfare", daemon=True)
        self._thread.start()

    @property
    def alive(self) -> bool:
        return self._thread.is_alive()

    def reconfigure(self, config: Config) -> None:
        self._config = config
        self._wake.set()

    def take(self) -> Iterator[Finding]:
        """The arena, kind and data of each event that is due. Send each before taking the next."""
        while self._findings:
            yield self._findings[0]
            self._findings.popleft()

    def close(self) -> None:
        self._closing = True
        self._wake.set()
        self._thread.join()
        self._save()

    def _keep_watching(self) -> None:
        done = None
        while not self._closing:
            self._save()
            config, now_s = self._config, (self._clock() - LOOK_S) // SLOT_S * SLOT_S
            if config and (config, now_s) != done:
                done = config, now_s
                try:
                    self._judge_all(config, now_s)
                except InputError as error:
                    log.error("welfare cannot be judged for now: %s", error)
            self._wake.wait(LOOK_S)
            self._wake.clear()

    def _judge_all(self, config: Config, now_s: float) -> None:
        cameras = config.cameras if config.welfare.enabled else ()
        arenas = [arena for camera in cameras for arena in config.arenas_of(camera) if not arena.worms]
        lights, limits, low = config.lights.build(), config.welfare.limits(), {}
        with reading(self._folder) as database:
            for arena in arenas:
                for who, activity in _activities(database, arena, now_s):
                    verdict = History(activity, lights).judge(now_s, limits, self._since_s.get(who))
                    if verdict and arena.name not in self.spared:
                        self._heed(who, verdict, activity.unit, now_s)
                    if verdict or who in self._since_s:
                        low[who] = who in self._since_s
        self.low, self._since_s = low, {who: at for who, at in self._since_s.items() if who in low}

    def _heed(self, who: Who, verdict: Verdict, unit: str, now_s: float) -> None:
        (arena, animal), (state, comparison) = who, verdict
        if (state == "low") == (who in self._since_s):
            return
        data: dict[str, Any] = {"animal": animal}
        if comparison:
            data |= {"share": round(comparison.distance / comparison.usual_distance, 3), "unit": unit}
            data |= {name: round(value, 1) for name, value in comparison._asdict().items()}
        if state == "low":
            self._since_s[who] = now_s
            self._findings.append((arena, "welfare", data))
            log.warning("%s: animal %d is at %.0f%% of its usual activity", *who, 100 * data["share"])
        else:
            data |= {"low_s": now_s - self._since_s.pop(who), "recovered": state == "usual"}
            self._findings.append((arena, "welfare_ended", data))
            log.info("%s: the welfare event of animal %d has ended", *who)

    def _load(self) -> dict[Who, float]:
        try:
            return {(arena, animal): float(at) for arena, animal, at in json.loads(self._path.read_bytes())}
        except FileNotFoundError:
            return {}
        except (OSError, ValueError, TypeError) as error:
            log.warning("%s cannot be read, so a welfare event may be repeated: %s", self._path, error)
            return {}

    def _save(self) -> None:
        """Only what has been sent, so that a crash may repeat an event but never swallows one."""
        if self._findings or self._saved == self._since_s:
            return
        self._saved = dict(self._since_s)
        try:
            with replacing(self._path) as file:
                file.write(json.dumps([(*who, at) for who, at in self._saved.items()]).encode())
        except (OSError, InputError) as error:
            log.warning("%s cannot be written, so a welfare event may be repeated: %s", self._path, error)


def _activities(database: sqlite3.Connection, arena: Arena, now_s: float) -> Iterator[tuple[Who, Activity]]:
    rows = database.execute(SLOTS, (arena.name, now_s - HISTORY_S, now_s)).fetchall()
    animals, *columns = np.array(rows, float).reshape(-1, 6).T
    names = "start_utc_s", "observed_s", "hidden_s", "distance_px", "distance_cm"
    for animal in range(arena.listed):
        own = {name: column[animals == animal] for name, column in zip(names, columns, strict=True)}
        yield (arena.name, animal), Activity.of(own)
