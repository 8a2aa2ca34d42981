"""What a cage's page asks of its daemon: its history, events, clips and tables, a note, and maintenance."""

import json
import logging
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any

from anyio import CapacityLimiter, to_thread
from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import BaseRoute, Route

from cagewatch_client import Refused, Requests
from cagewatch_client.dashboard.download import DAEMON_FAULTS, Download
from cagewatch_client.dashboard.relay import Relay

log = logging.getLogger(__name__)

THREADS = 40  # For each daemon, so that one that hangs takes none from the others.
LONGEST_TICKET = 32
SILENT = "The daemon does not answer."

Failures = deque[tuple[str, str]]
"""The tickets of downloads that failed, each with the reason. A browser tells its page nothing of those."""


class Daemon:
    """A method that returns a response answers the route of its name, from the query or the JSON."""

    def __init__(self, relay: Relay, failures: Failures) -> None:
        self._relay, self._failures = relay, failures
        self._requests_at = lru_cache(1)(lambda replay: Requests(relay.rack._replace(replay=replay)))
        self.threads = CapacityLimiter(THREADS)

    @property
    def _requests(self) -> Requests:
        """By itself it would wait up to a second for a status, which the relay already has."""
        return self._requests_at(self._relay.replay)

    @property
    def away(self) -> bool:
        """A browser has few connections, and those that waited for one rack would hold up all the others."""
        return self._relay.rack.name is not None and self._relay.link != "up"

    def failed(self, query: QueryParams, error: Exception) -> None:
        if "table" in query:
            log.warning("a download of %r failed: %s", query.get("arena"), str(error) or SILENT)
        if ticket := query.get("ticket"):
            self._failures.append((ticket[:LONGEST_TICKET], _worded(error)[0]))

    def history(self, query: QueryParams) -> Response:
        return JSONResponse(self._requests.history(query["arena"], *_span(query), query.get("heat") != "no"))

    def events(self, query: QueryParams) -> Response:
        before, limit = int(query["before"]) if "before" in query else None, int(query.get("limit", 50))
        kinds, without = query.getlist("kind"), query.getlist("without")
        return JSONResponse(self._requests.events(query["arena"], before, kinds, without, limit))

    def clip(self, query: QueryParams) -> Response:
        return Response(self._requests.clip(query["arena"], float(query["time"])), media_type="video/mp4")

    def csv(self, query: QueryParams) -> Response:
        arena, table = query["arena"], query["table"]
        name = "-".join(filter(None, [self._relay.rack.name, arena, table]))
        pages = self._requests.csv(arena, table, *_span(query))
        return Download(f"{name}.csv", pages, self.threads, partial(self.failed, query))

    def note(self, body: Mapping[str, Any]) -> Response:
        return JSONResponse(self._requests.note(body["arena"], body["text"]))

    def maintenance(self, body: Mapping[str, Any]) -> Response:
        self._requests.maintenance(body["arena"], body["on"], body["minutes"])
        return JSONResponse(None)


def history_routes(relays: Sequence[Relay], failures: Failures) -> list[BaseRoute]:
    daemons = {relay.rack.name: Daemon(relay, failures) for relay in relays}
    questions = Daemon.history, Daemon.events, Daemon.clip, Daemon.csv
    return [
        *(_route(daemons, answer, "GET") for answer in questions),
        *(_route(daemons, answer, "POST") for answer in (Daemon.note, Daemon.maintenance)),
    ]


def _span(query: QueryParams) -> tuple[float, float]:
    now = time.time()
    return now - float(query["span_s"]), now


def _worded(fault: Exception) -> tuple[str, int]:
    """With its HTTP status."""
    if isinstance(fault, Refused):
        return str(fault), 400
    return (SILENT, 504) if isinstance(fault, TimeoutError) else (f"{fault}. Check both versions.", 502)


def _route(
    daemons: Mapping[str | None, Daemon], answer: Callable[[Daemon, Any], Response], method: str
) -> Route:
    async def respond(request: Request) -> Response:
        if not (daemon := daemons.get(request.query_params.get("rack"))):
            return PlainTextResponse("There is no such rack. Open the cage from the wall.", 404)
        try:
            if daemon.away:
                raise TimeoutError
            given = json.loads(await request.body()) if method == "POST" else request.query_params
            return await to_thread.run_sync(answer, daemon, given, limiter=daemon.threads)
        except DAEMON_FAULTS as error:
            daemon.failed(request.query_params, error)
            return PlainTextResponse(*_worded(error))
        except KeyError as error:
            return PlainTextResponse(f"The request lacks {error}.", 400)
        except (ValueError, TypeError, OverflowError, RecursionError):
            return PlainTextResponse("The request is malformed.", 400)

    return Route(f"/cage/{answer.__name__}", respond, methods=[method])
