from pathlib import Path
from typing import Annotated

from typer import Option

from dualtake.cli.options import Budget, Jobs, Scheduler, Seed, SourceOption, Study, Target, say


def train(
    study: Study,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The file to write.")],
    source: SourceOption = None,
    target: Target = None,
    model: Annotated[
        str, Option(help="adaptive, trees, forest, dnn, tradaboost, lstm or attention.")
    ] = "adaptive",
    from_model: Annotated[
        Path | None,
        Option("--from", metavar="MODEL", help="Carry this model to the study's mobility."),
    ] = None,
    false_alarms: Budget = None,
    seed: Seed = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Train a calibrated model with an alarm threshold, and save it as one file."""
    from dualtake.api.train import train

    predictor = train(
        study,
        output,
        source=source,
        target=target,
        model=model,
        from_model=from_model,
        false_alarms_per_hour=false_alarms,
        seed=seed,
        jobs=jobs,
        scheduler=scheduler,
        progress=True,
    )
    say(f"Wrote {output}: {predictor}")
