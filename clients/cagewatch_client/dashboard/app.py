"""The wall and a cage's page, as routes for a `Server`."""

import threading
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from starlette.requests import HTTPConnection, Request
from starlette.responses import JSONResponse
from starlette.routing import BaseRoute, Route, WebSocketRoute
from starlette.types import Lifespan
from starlette.websockets import WebSocket

from cagewatch_client.dashboard.history import Failures, history_routes
from cagewatch_client.dashboard.live import Viewer
from cagewatch_client.dashboard.relay import Relay
from cagewatch_client.dashboard.server import page
from cagewatch_client.keys import File
from cagewatch_client.racks import Daemons, racks_of

KEPT_FAILURES = 16  # Pages hear of each within a second.


def dashboard(
    daemons: Daemons,
    *,
    replay: str | None = None,
    previews: str | None = None,
    server_key: File | None = None,
    secret_key: File | None = None,
    setup: bool = False,
) -> tuple[list[BaseRoute], Lifespan[Any]]:
    """With `setup`, the pages link to /setup. Raises ValueError for a bad endpoint or key."""
    relays = [Relay(rack) for rack in racks_of(daemons, replay, previews, server_key, secret_key)]
    failures = Failures(maxlen=KEPT_FAILURES)

    def shown(connection: HTTPConnection) -> list[Relay]:
        """A page with ?rack= hears of that rack alone."""
        name = connection.query_params.get("rack")
        return [relay for relay in relays if not name or relay.rack.name in (name, None)]

    def room(relays: list[Relay]) -> dict[str, Any]:
        racks = [
            {"rack": each.rack.name, "endpoint": each.rack.endpoint, "link": each.link} for each in relays
        ]
        return {
            "link": "up" if any(rack["link"] == "up" for rack in racks) else "no daemon",
            "now": time.time(),
            "racks": racks,
            "cameras": [camera for relay in relays for camera in relay.cameras()],
            "setup": setup,
            "failed_downloads": dict(failures),
        }

    async def send_room(request: Request) -> JSONResponse:
        return JSONResponse(room(shown(request)))

    async def live(socket: WebSocket) -> None:
        its = shown(socket)
        await Viewer(socket, its, lambda: room(its)).serve()

    @asynccontextmanager
    async def lifespan(app: object) -> AsyncIterator[None]:
        stop = threading.Event()
        threads = [
            threading.Thread(target=each.run, args=[stop], name="relay", daemon=True) for each in relays
        ]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            stop.set()
            for thread in threads:
                thread.join()

    pages = page("/", "wall.html"), page("/cage", "cage.html")
    return [
        *pages,
        Route("/room", send_room),
        WebSocketRoute("/live", live),
        *history_routes(relays, failures),
    ], lifespan
