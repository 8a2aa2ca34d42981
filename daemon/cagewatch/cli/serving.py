"""The options and the start that the commands with web pages share."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

from cagewatch.errors import InputError

if TYPE_CHECKING:
    from starlette.routing import BaseRoute
    from starlette.types import Lifespan

    from cagewatch_client.dashboard.server import Server

Host = Annotated[str, typer.Option(help="The address to listen on. Any but loopback needs a password.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")]
PasswordFile = Annotated[Path | None, typer.Option(help="A file whose first line is the login's password.")]
Certificate = Annotated[
    Path | None, typer.Option(help="A PEM file with a certificate and its key, for HTTPS.")
]
Browse = Annotated[
    bool, typer.Option("--open/--no-open", help="Open the page, if this is a desktop's terminal.")
]
LOOPBACK = "127.0.0.1"


class Serving(NamedTuple):
    host: str
    port: int
    password_file: Path | None
    certificate: Path | None
    browse: bool

    def start(self, routes: "Sequence[BaseRoute]", lifespan: "Lifespan[Any] | None" = None) -> "Server":
        """A server that listens, and whose address has been printed. It answers once it is run."""
        from cagewatch_client.dashboard.server import Address, CannotServe, Server

        try:
            server = Server(
                routes, Address(self.host, self.port, self._password(), self.certificate), lifespan
            )
        except CannotServe as error:
            raise InputError(str(error)) from None
        print(f"Open {server.url}", flush=True)
        if self.browse and sys.stdout.isatty():
            typer.launch(server.url)
        return server

    def _password(self) -> str | None:
        if self.password_file is None:
            return None
        try:
            return "".join(self.password_file.read_text(encoding="utf-8-sig").splitlines()[:1])
        except (OSError, UnicodeError) as error:
            raise InputError(f"{self.password_file}: {error}. Give a text file with the password.") from None
