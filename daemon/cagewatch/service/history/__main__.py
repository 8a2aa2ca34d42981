"""Takes questions from the supervisor, one at a time, until that closes the line."""

import json
import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from pydantic import TypeAdapter

from cagewatch.config import Config
from cagewatch.errors import InputError
from cagewatch.runtime import hide_pandas, log_to_stderr
from cagewatch.service.history.answering import answer
from cagewatch.service.questions import Query
from cagewatch_client import protocol

QUERY: TypeAdapter[Query] = TypeAdapter(Query)


def packed_answer(question: Mapping[str, Any], config: Mapping[str, Any]) -> bytes:
    try:
        return protocol.encode_answer(answer(QUERY.validate_python(question), Config.model_validate(config)))
    except InputError as error:
        return protocol.encode_refusal(str(error).encode(errors="backslashreplace").decode())


def main() -> None:
    hide_pandas()
    log_to_stderr()
    os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))  # It never takes a core from another.
    line = Connection(sys.stdin.fileno())
    with suppress(EOFError, ConnectionError):
        while True:
            line.send_bytes(packed_answer(*json.loads(line.recv_bytes())))


if __name__ == "__main__":
    main()
