"""One password for the room. A login lasts a month, outlives a restart, and ends with the password."""

import asyncio
import hashlib
import hmac
import time
from pathlib import Path
from urllib.parse import parse_qs

from starlette.requests import HTTPConnection, Request
from starlette.responses import FileResponse, PlainTextResponse, RedirectResponse, Response
from starlette.status import WS_1008_POLICY_VIOLATION
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

COOKIE, LASTS_S = "cagewatch", 30 * 86_400
WRONG_WAIT_S = 1.0  # Tries are taken one at a time, so this is also the most that can be made.
PUBLIC = ("/static/style.css", "/static/icon.svg")


class Login:
    def __init__(self, app: ASGIApp, password: str, page: Path) -> None:
        self._app, self._password, self._page = app, password.encode(), page
        self._key = hashlib.scrypt(self._password, salt=b"cagewatch login", n=2**14, r=8, p=1)
        self._turn = asyncio.Lock()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] == "http" and scope["path"] == "/login":
            app = await self._log_in(Request(scope, receive))
        elif scope["type"] != "lifespan" and scope["path"] not in PUBLIC:
            connection = HTTPConnection(scope)
            if not self._is_valid(connection.cookies.get(COOKIE, "")):
                app = _turn_away(connection)
        await app(scope, receive, send)

    async def _log_in(self, request: Request) -> Response:
        if request.method != "POST":
            return FileResponse(self._page)
        given = parse_qs((await request.body()).decode(errors="replace")).get("password", [""])[0]
        async with self._turn:
            if not hmac.compare_digest(given.encode(), self._password):
                await asyncio.sleep(WRONG_WAIT_S)
                return RedirectResponse("/login#wrong", 303)
        response, secure = RedirectResponse("/", 303), request.url.scheme == "https"
        ticket = self._signed(str(int(time.time()) + LASTS_S))
        response.set_cookie(COOKIE, ticket, LASTS_S, secure=secure, httponly=True, samesite="strict")
        return response

    def _signed(self, expiry: str) -> str:
        return f"{expiry}.{hmac.new(self._key, expiry.encode(), 'sha256').hexdigest()}"

    def _is_valid(self, ticket: str) -> bool:
        expiry = ticket.partition(".")[0]
        return (
            hmac.compare_digest(ticket.encode(), self._signed(expiry).encode()) and int(expiry) > time.time()
        )


def _turn_away(connection: HTTPConnection) -> ASGIApp:
    if connection.scope["type"] == "websocket":
        return WebSocketClose(WS_1008_POLICY_VIOLATION)
    if "text/html" in connection.headers.get("accept", ""):
        return RedirectResponse("/login", 303)
    return PlainTextResponse("Log in first.", 401)
