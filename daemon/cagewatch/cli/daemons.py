"""The options by which a client's command names its daemon, or its racks."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cagewatch.errors import InputError

if TYPE_CHECKING:
    from cagewatch_client.racks import Daemons

Racks = Annotated[Path | None, typer.Option(help="A TOML file of several daemons, in place of an endpoint.")]
ReplayOption = Annotated[str | None, typer.Option(help="Where the daemon answers, if behind a tunnel.")]
ServerKey = Annotated[Path | None, typer.Option(help="The daemon's public key file.")]
SecretKey = Annotated[Path | None, typer.Option(help="This client's secret key file.")]


def daemons_of(endpoint: str | None, racks: Path | None) -> "Daemons":
    from cagewatch_client import DEFAULT_ENDPOINT, read_racks

    if racks is None:
        return endpoint or DEFAULT_ENDPOINT
    if endpoint:
        raise InputError(f"{endpoint}: give this or --racks, not both. Add that daemon to {racks}.")
    try:
        return read_racks(racks)
    except ValueError as error:
        raise InputError(error) from None
