"""The table of commands."""

from functools import partial
from typing import Annotated

import typer

from cagewatch.cli.adapt import adapt
from cagewatch.cli.annotate import annotate
from cagewatch.cli.check import check
from cagewatch.cli.classify import classify
from cagewatch.cli.cohort import cohort
from cagewatch.cli.dashboard import dashboard
from cagewatch.cli.demo import demo
from cagewatch.cli.evaluate import evaluate
from cagewatch.cli.export import export
from cagewatch.cli.keys import keys
from cagewatch.cli.listen import listen
from cagewatch.cli.measure import measure
from cagewatch.cli.report import report
from cagewatch.cli.rhythms import rhythms
from cagewatch.cli.run import run
from cagewatch.cli.score import score
from cagewatch.cli.segment import segment
from cagewatch.cli.setup import setup
from cagewatch.cli.status import reload, status
from cagewatch.cli.track import track
from cagewatch.cli.train import train

COMMANDS = (
    *(demo, run, dashboard, setup, status, reload, check, listen, keys),
    *(track, segment, measure, rhythms, report, export),
    *(annotate, score, cohort, train, evaluate, classify, adapt),
)
_plain = partial(typer.Typer, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app = _plain(no_args_is_help=True)
for command in COMMANDS:
    app.command()(command)


def start(arguments: list[str]) -> None:
    """A command is run by itself, as making the options of all the others doubles the time to its help."""
    for each in COMMANDS:
        if arguments[:1] == [each.__name__]:
            alone = _plain()
            alone.command()(each)
            alone(arguments[1:], prog_name=f"cagewatch {each.__name__}")
    app(arguments, prog_name="cagewatch")  # Each of them ends by exiting.


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"cagewatch {version('cagewatch')}")
        raise typer.Exit


@app.callback()
def cagewatch(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Track animals in lab cages, live or from recordings, with no set-up."""
