import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dualtake.cli.options import say


def segment(
    video: Annotated[Path, Argument(metavar="VIDEO", help="The scene video.")],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="A folder for masks.")],
    model: Annotated[
        str, Option(metavar="NAME_OR_FOLDER", help="A Hugging Face segmentation model or detector.")
    ],
    rate: Annotated[
        float | None, Option(help="At most this many masks a second.", show_default="every frame")
    ] = None,
) -> None:
    """Make label masks for gaze semantics. Run it again to carry on after a stop."""
    from rich.console import Console
    from rich.progress import Progress

    from dualtake.api.segment import segment
    from dualtake.core.channels import GAZE_CLASSES

    # Its notes on weights that a model does not use would read as errors.
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Segmenting", total=None)
        classes = segment(
            video,
            output,
            model,
            rate,
            lambda done, total: bar.update(task, completed=done, total=total or None),
        )
    seen = [name for name in GAZE_CLASSES if name in classes.values() and name != "other"]
    say(f'Wrote masks in the scheme "dualtake" to {output}. The model sees {", ".join(seen)}.')
    if unseen := [name for name in GAZE_CLASSES if name not in (*seen, "other")]:
        say(f"It cannot see {', '.join(unseen)}, so their gaze features will be missing.")
