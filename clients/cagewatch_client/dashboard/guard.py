"""Keeps other sites out: a page elsewhere can neither read from this server nor change anything."""

from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.status import WS_1008_POLICY_VIOLATION
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
MAX_BODY_BYTES = 4_000_000
HEADERS = {
    "content-security-policy": (
        "default-src 'self'; img-src 'self' blob: data:; media-src 'self' blob:; object-src 'none'; "
        "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "cross-origin-resource-policy": "same-origin",
    "cross-origin-opener-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cache-control": "no-cache",
}


class Guard:
    """With `hosts`, it answers to those names only, so that no site can point a name of its own at it."""

    def __init__(self, app: ASGIApp, hosts: tuple[str, ...] | None) -> None:
        self._app, self._hosts = app, hosts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        app = self._app
        if scope["type"] != "lifespan" and (refusal := self._refusal(scope)):
            app = (
                PlainTextResponse(*refusal)
                if scope["type"] == "http"
                else WebSocketClose(WS_1008_POLICY_VIOLATION)
            )
        await app(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> tuple[str, int] | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        try:
            name, origin = urlsplit(f"//{host}").hostname, urlsplit(headers.get("origin", f"//{host}")).netloc
        except ValueError:
            return "The Host or Origin is malformed.", 400
        if self._hosts is not None and name not in self._hosts:
            return "Open this page as localhost. For any other name, start it with a password.", 403
        followed_a_link = scope.get("method") == "GET" and headers.get("sec-fetch-dest") == "document"
        elsewhere = headers.get("sec-fetch-site") in ("cross-site", "same-site") and not followed_a_link
        if origin != host or elsewhere:
            return "Requests from other sites are refused.", 403
        if "transfer-encoding" in headers:
            return "A request needs a Content-Length.", 411
        if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return f"A request may have {MAX_BODY_BYTES:,} bytes.", 413
        return None
