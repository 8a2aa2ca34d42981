"""A file that remembers a subscriber's last event id, for each daemon, across its restarts."""

import os
import re

from cagewatch_client.keys import File
from cagewatch_client.protocol import MAX_ID
from cagewatch_client.racks import NAME

WIDTH = len(str(MAX_ID))
LINE = 128  # Of a rack, padded so that no line lies across two of the kernel's pages.
MAX_BYTES = 1000 * LINE


class Bookmark:
    """An id is overwritten in place by one small write, which a kill cannot cut in two.

    The file of one daemon holds its id alone. That of racks has a line for each, with its id and name, which
    stays when the rack is taken off the list.
    """

    def __init__(self, path: File, of_racks: bool) -> None:
        self._file = os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT, 0o666), "r+b", buffering=0)
        text = self._file.read(MAX_BYTES).decode("ascii", "replace")
        self.ids: dict[str | None, int] = {}
        """By rack, in the order of the lines."""
        form = rf" *(\d{{1,{WIDTH}}}) ({NAME}) *\n" if of_racks else r"\s*(\d+)\s*()"
        for start in range(0, len(text), LINE):
            line = text[start : start + LINE]
            match = re.fullmatch(form, line) if (len(line) == LINE) == of_racks else None
            if not match or int(match[1]) > MAX_ID or match[2] in self.ids:
                self.close()
                what = "an event id for each rack" if of_racks else "an event id"
                raise ValueError(f"{path}: it holds something other than {what}. Name another bookmark.")
            self.ids[match[2] or None] = int(match[1])

    def save(self, rack: str | None, event_id: int) -> None:
        if event_id != self.ids.get(rack):
            self.ids[rack] = event_id
            line = f"{event_id:{WIDTH}} {rack}".ljust(LINE - 1) if rack else f"{event_id:{WIDTH}}"
            self._file.seek(LINE * list(self.ids).index(rack))
            self._file.write(f"{line}\n".encode())

    def close(self) -> None:
        self._file.close()
