"""Sends a table as its pages come, in such a way that one that breaks off cannot pass for whole."""

from collections.abc import Callable, Iterator
from urllib.parse import quote

from anyio import CapacityLimiter, to_thread
from starlette.responses import StreamingResponse
from starlette.types import Send

from cagewatch_client import ProtocolError, Refused

DAEMON_FAULTS = Refused, TimeoutError, ProtocolError
# The quote is left open, so that a CSV reader stumbles where it would take this for one more row.
BROKEN_OFF = b'"INCOMPLETE: the daemon did not send the rest of this table. Download it again.\r\n'


class Download(StreamingResponse):
    """A table may have gigabytes, so it is not gathered first.

    If a page fails, the response is left without its end, and a browser then discards the file. For a program
    or proxy that keeps it all the same, its last line says so.
    """

    def __init__(
        self,
        name: str,
        pages: Iterator[bytes],
        threads: CapacityLimiter,
        broke_off: Callable[[Exception], object],
    ) -> None:
        self._first = next(pages)  # Any refusal comes now, while it can still have its status.
        self._pages, self._threads, self._broke_off = pages, threads, broke_off
        saved_as = f"attachment; filename*=UTF-8''{quote(name, safe='')}"
        super().__init__((), 200, {"content-disposition": saved_as}, "text/csv")

    async def stream_response(self, send: Send) -> None:
        await send({"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers})
        page: bytes | None = self._first
        try:
            while page is not None:
                await send({"type": "http.response.body", "body": page, "more_body": True})
                page = await to_thread.run_sync(lambda: next(self._pages, None), limiter=self._threads)
        except DAEMON_FAULTS as error:
            self._broke_off(error)
            await send({"type": "http.response.body", "body": BROKEN_OFF, "more_body": True})
        else:
            await send({"type": "http.response.body"})
