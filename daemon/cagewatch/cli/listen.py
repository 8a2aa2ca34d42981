"""`cagewatch listen`."""

import json
import logging
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cagewatch.cli.daemons import Racks, ReplayOption, SecretKey, ServerKey, daemons_of
from cagewatch.errors import InputError

if TYPE_CHECKING:
    from cagewatch_client import Subscriber
    from cagewatch_client.messages import Item

log = logging.getLogger(__name__)

SILENCE_S = 5.0


def listen(
    endpoint: Annotated[
        str | None, typer.Argument(help="Where the daemon publishes, if not the default.")
    ] = None,
    racks: Racks = None,
    topic: Annotated[
        list[str] | None, typer.Option(help="Only topics that start so; may be repeated.")
    ] = None,
    newest: Annotated[bool, typer.Option("--newest", help="Skip positions that are out of date.")] = False,
    count: Annotated[int | None, typer.Option(min=1, help="Stop after so many lines.")] = None,
    after: Annotated[
        int | None, typer.Option(metavar="ID", help="Begin with the stored events past this id; 0 for all.")
    ] = None,
    bookmark: Annotated[
        Path | None, typer.Option(help="A file that keeps the last event id, to resume from next time.")
    ] = None,
    replay: ReplayOption = None,
    server_key: ServerKey = None,
    secret_key: SecretKey = None,
) -> None:
    """Print the stream of a daemon, or of many racks, as JSON lines."""
    from itertools import islice

    from cagewatch_client import Message, Subscriber

    daemons = daemons_of(endpoint, racks)
    try:
        subscriber = Subscriber(
            daemons,
            topic or "",
            newest_only=newest,
            after=after,
            bookmark=bookmark,
            replay=replay,
            server_key=server_key,
            secret_key=secret_key,
        )
    except ValueError as error:
        raise InputError(error) from None
    # Ctrl-C is the ordinary way to stop. The subscriber must see it, or it would mark an unprinted event.
    with suppress(KeyboardInterrupt), subscriber:
        items = _of_one(subscriber, daemons) if isinstance(daemons, str) else _of_racks(subscriber)
        for item in islice(items, count):
            if isinstance(item, Message):
                line = {"rack": item.rack, "topic": item.topic, **item.body}
            else:
                line = {"notice": type(item).__name__.lower(), **asdict(item)}
            if item.rack is None:
                del line["rack"]
            print(json.dumps(line, ensure_ascii=False), flush=True)


def _of_one(subscriber: "Subscriber", endpoint: str) -> "Iterator[Item]":
    from cagewatch_client import ProtocolError

    try:
        try:
            yield subscriber.receive(SILENCE_S)
        except TimeoutError:  # ZeroMQ is as silent about a wrong key as about a daemon that has not started.
            if not subscriber.attached:
                log.warning("nothing from %s yet. If the daemon runs, check the topics and keys", endpoint)
        yield from subscriber
    except ProtocolError as error:
        raise InputError(f"{endpoint}: {error}. Check the endpoint and both versions.") from None


def _of_racks(subscriber: "Subscriber") -> "Iterator[Item]":
    """A rack that cannot be understood does not end the others."""
    from cagewatch_client import ProtocolError

    complain = lru_cache(maxsize=4096)(partial(log.warning, "%s. Check the endpoint and both versions"))
    while True:
        try:
            yield subscriber.receive()
        except ProtocolError as error:
            complain(str(error))
