"""One subscription to a daemon for all browsers: its newest statuses, and the previews that they show."""

import logging
import math
import threading
import time
from collections.abc import Mapping
from typing import Any, Generic, NamedTuple, TypeVar

from cagewatch_client import Preview, ProtocolError, Rack, Status, Subscriber
from cagewatch_client.connection import offered
from cagewatch_client.protocol import SILENCE_S, STATUSES

log = logging.getLogger(__name__)

WISH_S = 3.0  # A browser renews its wish twice a second, unless it is frozen or cut off.
TURN_S = 0.05  # The longest that a wish waits to be passed on.
KEEP_S = 3.0  # A preview outlasts its watchers by this, so that the next page opens with a picture.
Kind = TypeVar("Kind")


class Dated(NamedTuple, Generic[Kind]):
    """By this host's monotonic clock, as the daemon's and the browser's clocks may be off."""

    value: Kind
    at_s: float

    @property
    def age_s(self) -> float:
        return time.monotonic() - self.at_s


class Relay:
    """Only the thread in `run` uses the subscriber. Others read copies of its tables, so need no lock."""

    def __init__(self, rack: Rack) -> None:
        self.rack = rack
        self._subscriber = Subscriber([rack], STATUSES)
        self._statuses: dict[str, Dated[Status]] = {}
        self._previews: dict[str, Dated[Preview]] = {}
        self._wishes: dict[object, Dated[Mapping[str, str]]] = {}
        self._heard_s = self._back_s = -math.inf
        self._complaint: str | None = None
        self._watched: Mapping[str, str] = {}
        """The size that the daemon is asked for, by camera."""
        self.replay = rack.replay
        """Where the daemon takes requests, if that is known."""

    def wish(self, viewer: object, sizes: Mapping[str, str]) -> None:
        """Say which cameras a browser shows, in place of its last wish."""
        if sizes:
            self._wishes[viewer] = Dated(sizes, time.monotonic())
        else:
            self._wishes.pop(viewer, None)

    def preview(self, camera: str) -> Dated[Preview] | None:
        return self._previews.get(camera)

    @property
    def link(self) -> str:
        stopped = all(status.value.state == "stopped" for status in self._statuses.copy().values())
        return "no daemon" if stopped or time.monotonic() - self._heard_s > SILENCE_S else "up"

    def cameras(self) -> list[dict[str, Any]]:
        """While the daemon is away, they are those that it last had."""
        daemon = {"rack": self.rack.name, "link": self.link}
        return [{**each.value.body, **daemon, "age_s": each.age_s} for each in self._statuses.copy().values()]

    def run(self, stop: threading.Event) -> None:
        tidied_s = -math.inf
        with self._subscriber:
            while not stop.is_set():
                try:
                    self._take(self._subscriber.receive(TURN_S))
                except TimeoutError:
                    pass
                except ProtocolError as error:
                    if str(error) != self._complaint:
                        log.warning("%s. Check the endpoint and both versions", error)
                    self._complaint = str(error)
                if time.monotonic() >= tidied_s + TURN_S:
                    self._forget_removed_cameras()
                    self._follow_wishes()
                    tidied_s = time.monotonic()

    def _take(self, message: object) -> None:
        now_s = time.monotonic()
        if isinstance(message, Status):
            if now_s - self._heard_s > SILENCE_S / 2:
                self._back_s = now_s
            self._statuses[message.camera], self._heard_s = Dated(message, now_s), now_s
            if not self.rack.replay:
                self.replay = offered(self.rack.endpoint, message.body, "replay")
        elif isinstance(message, Preview) and message.camera in self._watched:
            self._previews[message.camera] = Dated(message, now_s)

    def _forget_removed_cameras(self) -> None:
        """They are those of which the daemon says nothing while it speaks of others."""
        self._statuses = {
            camera: status
            for camera, status in self._statuses.items()
            if self._heard_s - max(status.at_s, self._back_s) < SILENCE_S
        }

    def _follow_wishes(self) -> None:
        wanted: dict[str, str] = {}
        for wish in self._wishes.copy().values():
            if wish.age_s < WISH_S:
                for camera in wish.value.keys() & self._statuses.keys():
                    if wanted.get(camera) != "large":
                        wanted[camera] = wish.value[camera]
        if wanted != self._watched:
            self._subscriber.watch(wanted, self.rack.name)
            self._watched = wanted
        self._previews = {
            camera: each for camera, each in self._previews.items() if camera in wanted or each.age_s < KEEP_S
        }
