"""The WebSocket of static/live.js. A browser asks for each batch, so a slow one never has a backlog."""

import asyncio
import json
import math
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from starlette.status import WS_1008_POLICY_VIOLATION
from starlette.websockets import WebSocket, WebSocketDisconnect

from cagewatch_client import Preview
from cagewatch_client.dashboard.relay import Dated, Relay
from cagewatch_client.protocol import PREVIEW_SIZES

ROOM_S = 0.5  # Between two states of the room.
GATHER_S = 0.03  # Previews that come within it go in one batch.
USAGE = 'Send {"watch": {camera: "small" or "large"}}.'


class Viewer:
    """To `{"watch": {camera: size}}` it answers with the new previews, and then with the room or `null`.

    The camera of a rack is written `rack/camera`. Each wish gets one answer, which the next one hastens.
    """

    def __init__(
        self, socket: WebSocket, relays: Sequence[Relay], room: Callable[[], Mapping[str, Any]]
    ) -> None:
        self._socket, self._room = socket, room
        self._relays = {relay.rack.name or "": relay for relay in relays}
        self._sent_s: dict[tuple[Relay, str], float] = {}
        self._room_due_s = -math.inf

    async def serve(self) -> None:
        await self._socket.accept()
        wish = asyncio.create_task(self._wish())
        try:
            with suppress(WebSocketDisconnect):
                while (sizes := await wish) is not None:
                    wish = asyncio.create_task(self._wish())
                    await self._answer(self._pass_on(sizes), wish)
                await self._socket.close(WS_1008_POLICY_VIOLATION, USAGE)
        finally:
            self._pass_on({})
            wish.cancel()
            await asyncio.gather(wish, return_exceptions=True)

    def _pass_on(self, sizes: Mapping[str, str]) -> list[tuple[Relay, str]]:
        """Tell each relay its part of a wish. Returns the cameras, each with its relay."""
        parts: dict[str, dict[str, str]] = {}
        for name, size in sizes.items():
            rack, _, camera = name.rpartition("/")
            parts.setdefault(rack, {})[camera] = size
        for rack, relay in self._relays.items():
            relay.wish(self, parts.get(rack, {}))
        return [(relay, camera) for rack, relay in self._relays.items() for camera in parts.get(rack, ())]

    async def _wish(self) -> dict[str, str] | None:
        with suppress(ValueError, KeyError, RecursionError):  # Not JSON, or not text.
            match await self._socket.receive_json():
                case {"watch": dict(sizes)} if all(size in PREVIEW_SIZES for size in sizes.values()):
                    return sizes
        return None

    async def _answer(self, cameras: Sequence[tuple[Relay, str]], next_wish: asyncio.Task[Any]) -> None:
        sent = False
        while not (sent or next_wish.done()) and time.monotonic() < self._room_due_s:
            await asyncio.sleep(GATHER_S)
            for relay, camera in cameras:
                preview = relay.preview(camera)
                if preview and preview.at_s != self._sent_s.get((relay, camera)):
                    self._sent_s[relay, camera], sent = preview.at_s, True
                    await self._socket.send_bytes(_framed(preview))
        if due := time.monotonic() >= self._room_due_s:
            self._room_due_s = time.monotonic() + ROOM_S
        await self._socket.send_json(self._room() if due else None)


def _framed(preview: Dated[Preview]) -> bytes:
    """The length of the JSON in four bytes, the JSON, and the JPEG."""
    fields = {key: value for key, value in preview.value.body.items() if not isinstance(value, bytes)}
    fields |= {"rack": preview.value.rack, "age_s": preview.age_s}
    header = json.dumps(fields, separators=(",", ":")).encode()
    return len(header).to_bytes(4) + header + preview.value.jpeg
