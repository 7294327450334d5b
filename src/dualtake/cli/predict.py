from pathlib import Path
from typing import Annotated

from typer import Option

from dualtake.cli.options import Jobs, Model, Scheduler, Study, Table, say


def predict(
    model: Model,
    study: Study,
    output: Table,
    mobility: Annotated[
        str | None, Option(help="What was ridden. Default: the study's word, or else the model's.")
    ] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Write a probability and an alarm for every window of some drives."""
    from dualtake.api.predict import predict

    table = predict(
        model, study, output, mobility=mobility, jobs=jobs, scheduler=scheduler, progress=True
    )
    say(f"Wrote {len(table):,} windows, {table['alarm'].sum():,} with an alarm, to {output}")


def profile(
    study: Study,
    participant: Annotated[str, Option(help="Whose drives to use.")],
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="A .json file.")],
    mobility: Annotated[str | None, Option(help="Use only drives of this mobility.")] = None,
    model: Annotated[
        Path | None, Option(metavar="FILE", help="Also keep what this model learns of the person.")
    ] = None,
) -> None:
    """Sum up a person's recorded drives, for `monitor --profile`."""
    from dualtake.api.profile import profile

    profile(study, participant, output, mobility=mobility, model=model)
    say(f"Wrote {output}")
