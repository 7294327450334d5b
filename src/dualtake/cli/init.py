from pathlib import Path
from typing import Annotated

from typer import Argument

from dualtake.cli.options import say


def init(study: Annotated[Path, Argument(metavar="STUDY", help="A folder of recordings.")]) -> None:
    """Draft study.toml from the files in a folder."""
    from dualtake.api.init import init

    path = init(study)
    text = path.read_text(encoding="utf-8")
    say(
        f"Wrote {path}, with {text.count('# CHECK')} guesses to CHECK and "
        f"{text.count('# TODO')} things TODO. Then run `dualtake check` on the folder."
    )
