from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dualtake.cli.options import say


def segment(
    video: Annotated[Path, Argument(metavar="VIDEO", help="The scene video.")],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="A folder for masks.")],
    model: Annotated[
        str, Option(metavar="NAME_OR_FOLDER", help="A Hugging Face semantic-segmentation model.")
    ],
    rate: Annotated[
        float | None, Option(help="At most this many masks a second.", show_default="every frame")
    ] = None,
) -> None:
    """Make label masks for gaze semantics. Run it again to carry on after a stop."""
    from rich.console import Console
    from rich.progress import Progress

    from dualtake.api.segment import segment

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Segmenting", total=None)
        classes = segment(
            video,
            output,
            model,
            rate,
            lambda done, total: bar.update(task, completed=done, total=total or None),
        )
    matched = sum(ours != "other" for ours in classes.values())
    say(
        f'Wrote masks in the scheme "dualtake" to {output}. {matched} of the model\'s '
        f"{len(classes)} classes match ours, and segment.json there lists them."
    )
