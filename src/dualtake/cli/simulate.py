from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dualtake.cli.options import say


def simulate(
    folder: Annotated[Path, Argument(metavar="DIR", help="A new or empty folder.")],
    participants: Annotated[int, Option(help="How many people.")] = 42,
    seed: Annotated[int, Option(help="The same seed gives the same study.")] = 0,
    minutes: Annotated[float, Option(help="How long each person is recorded in all.")] = 63.0,
) -> None:
    """Write a synthetic study of the same people in a car and on a scooter."""
    from dualtake.api.simulate import simulate

    simulate(folder, participants, seed, minutes)
    say(f"Wrote a synthetic study to {folder}")
