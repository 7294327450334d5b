"""The `dualtake` command. Each module parses arguments, makes one call and prints.

Commands import what they need when they run, which keeps `--help` quick.
"""

import sys

import typer

from dualtake.cli.check import check
from dualtake.cli.features import cache, features
from dualtake.cli.init import init
from dualtake.cli.predict import predict, profile
from dualtake.cli.segment import segment
from dualtake.cli.simulate import simulate
from dualtake.cli.train import train
from dualtake.errors import InputError

app = typer.Typer(
    help="Predict takeovers from automated vehicles, across mobilities. Not a safety function.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (simulate, init, check, features, train, predict, profile, segment, cache):
    app.command()(command)


def main() -> None:
    try:
        app(prog_name="dualtake")
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
