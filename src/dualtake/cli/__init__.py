"""The `dualtake` command. Each module parses arguments, makes one call and prints.

Commands import what they need when they run, which keeps `--help` quick.
"""

import gc
import os
import sys
from typing import Annotated

import typer

from dualtake.cli.check import check
from dualtake.cli.evaluate import demo, evaluate, report
from dualtake.cli.features import cache, features
from dualtake.cli.init import init
from dualtake.cli.monitor import monitor
from dualtake.cli.predict import predict, profile
from dualtake.cli.segment import segment
from dualtake.cli.simulate import simulate
from dualtake.cli.takeovers import takeovers
from dualtake.cli.train import train
from dualtake.core.errors import InputError

INTERRUPTED = 130  # the status after Ctrl-C

app = typer.Typer(
    help="Predict takeovers from automated vehicles, across mobilities. Not a safety function.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    demo,
    simulate,
    init,
    check,
    takeovers,
    features,
    evaluate,
    report,
    train,
    predict,
    profile,
    monitor,
    segment,
    cache,
):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        from dualtake import __version__

        print(f"dualtake {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


def main() -> None:
    try:
        app(prog_name="dualtake")
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except SystemExit as stop:
        if stop.code != INTERRUPTED:
            raise
        # Python would wait for the fits under way, which write nothing that must be finished.
        sys.stdout.flush()
        os._exit(INTERRUPTED)
    finally:
        gc.freeze()  # spares the exit several passes over every object of every library
