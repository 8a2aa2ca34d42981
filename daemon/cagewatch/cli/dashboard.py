"""`cagewatch dashboard`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from cagewatch.cli.daemons import Racks, ReplayOption, SecretKey, ServerKey, daemons_of
from cagewatch.cli.serving import LOOPBACK, Browse, Certificate, Host, PasswordFile, Port, Serving
from cagewatch.errors import InputError

PORT = 8556


def dashboard(
    daemon: Annotated[
        str | None,
        typer.Argument(
            metavar="[ENDPOINT | CONFIG.toml]",
            help="Where the daemon publishes, if not the default. Its config also gives the set-up page.",
        ),
    ] = None,
    racks: Racks = None,
    replay: ReplayOption = None,
    previews: Annotated[str | None, typer.Option(help="Where its previews are, if behind a tunnel.")] = None,
    server_key: ServerKey = None,
    secret_key: SecretKey = None,
    host: Host = LOOPBACK,
    port: Port = PORT,
    password_file: PasswordFile = None,
    certificate: Certificate = None,
    browse: Browse = True,
) -> None:
    """Watch the cages of a daemon, or of many racks, in the browser."""
    from cagewatch_client.dashboard import app

    endpoint, setup = daemons_of(daemon, racks), []
    if daemon and daemon.lower().endswith(".toml"):
        from cagewatch.cli.setup import live_setup_routes
        from cagewatch.config import load_config

        path = Path(daemon)
        config = load_config(path).daemon
        if config.secret_key and not secret_key:
            raise InputError(f"{path}: this daemon has keys. Give --server-key and --secret-key.")
        endpoint, setup = config.publish.replace("//0.0.0.0:", f"//{LOOPBACK}:"), live_setup_routes(path)
    try:
        routes, lifespan = app.dashboard(
            endpoint,
            replay=replay,
            previews=previews,
            server_key=server_key,
            secret_key=secret_key,
            setup=bool(setup),
        )
    except ValueError as error:
        raise InputError(error) from None
    with suppress(KeyboardInterrupt):  # The ordinary way to stop.
        Serving(host, port, password_file, certificate, browse).start([*routes, *setup], lifespan).run()
