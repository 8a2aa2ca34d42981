"""Serves some routes and the static files, behind the guard and, off loopback, a login."""

import asyncio
import logging
import socket
from collections.abc import Sequence
from dataclasses import dataclass, field
from ipaddress import ip_address
from pathlib import Path
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import FileResponse
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Lifespan

from cagewatch_client.dashboard.guard import LOOPBACK_NAMES, MAX_BODY_BYTES, Guard
from cagewatch_client.dashboard.login import Login

STATIC = Path(__file__).with_name("static")
SHORTEST_PASSWORD = 8


class CannotServe(Exception):
    """With a message that is fit to show."""


@dataclass(frozen=True)
class Address:
    """Port 0 takes a free one. A PEM file with a certificate and its key makes it HTTPS."""

    host: str = "127.0.0.1"
    port: int = 0
    password: str | None = field(default=None, repr=False)
    certificate: Path | None = None


def page(path: str, name: str) -> Route:
    """A route to one of the static HTML files."""

    async def respond(request: Request) -> FileResponse:
        return FileResponse(STATIC / name)

    return Route(path, respond)


class Server:
    """It listens from the moment that it is made. Call `run` in any thread, and `stop` from another."""

    def __init__(
        self, routes: Sequence[BaseRoute], address: Address, lifespan: Lifespan[Any] | None = None
    ) -> None:
        self._socket = _bound(address)
        host, port = self._socket.getsockname()[:2]
        app: ASGIApp = Starlette(
            routes=[*routes, Mount("/static", StaticFiles(directory=STATIC))], lifespan=lifespan
        )
        if address.password:
            app = Login(app, address.password, STATIC / "login.html")
        logging.getLogger("uvicorn.error").addFilter(_is_a_fault)
        config = uvicorn.Config(
            Guard(app, None if address.password else (*LOOPBACK_NAMES, host)),
            ssl_certfile=address.certificate,
            ws="websockets-sansio",
            ws_max_size=MAX_BODY_BYTES,
            ws_per_message_deflate=False,
            log_config=None,
            log_level="warning",
            server_header=False,
            timeout_graceful_shutdown=2,
        )
        try:
            config.load()
        except OSError as error:
            self._socket.close()
            raise CannotServe(f"{address.certificate}: {error}. Give a PEM file with a key too.") from None
        self._server = uvicorn.Server(config)
        shown = "localhost" if ip_address(host).is_unspecified else f"[{host}]" if ":" in host else host
        self.url = f"http{'s' if address.certificate else ''}://{shown}:{port}/"

    def run(self) -> None:
        """In the main thread, Ctrl-C and SIGTERM stop it too, and are then raised again."""
        with self._socket:
            self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True


def _is_a_fault(record: logging.LogRecord) -> bool:
    """A request that Ctrl-C cuts short is none, nor is a `Download` that is left without its end."""
    cancelled = record.exc_info and record.exc_info[0] is asyncio.CancelledError
    return not cancelled and "without completing response" not in record.getMessage()


def _bound(address: Address) -> socket.socket:
    try:
        host = ip_address("127.0.0.1" if address.host == "localhost" else address.host)
    except ValueError:
        raise CannotServe(
            f"{address.host}: give one of this machine's IP addresses, or 0.0.0.0 for all."
        ) from None
    if address.password is None and not host.is_loopback:
        raise CannotServe(f"{host} is open to the network, so it needs a login. Give --password-file.")
    if address.password is not None and len(address.password) < SHORTEST_PASSWORD:
        raise CannotServe(
            f"the password is too short. Choose one of at least {SHORTEST_PASSWORD} characters."
        )
    try:
        family = socket.AF_INET6 if host.version == 6 else socket.AF_INET
        bound = socket.create_server((str(host), address.port), family=family)
    except OSError as error:
        raise CannotServe(f"{host}:{address.port}: {error.strerror}. Choose another with --port.") from None
    # Connections inherit it. Without it, the body of each answer waits up to 40 ms for the headers' receipt.
    bound.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return bound
