from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dualtake.cli.options import (
    AsPublished,
    Budget,
    Jobs,
    Scheduler,
    Seed,
    SourceOption,
    Study,
    Target,
    say,
)
from dualtake.core.errors import InputError

Folder = Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder to write.")]
Lengths = Annotated[str, Option(metavar="S,S", help="Also score these lengths, in seconds.")]


def evaluate(
    study: Study,
    output: Folder = Path("dualtake-results"),
    source: SourceOption = None,
    target: Target = None,
    models: Annotated[
        str | None,
        Option(
            metavar="A,B",
            help="The report follows the first. Default: adaptive,trees,forest,dnn,tradaboost. "
            "Also: tradaboost_dai, lstm, attention.",
        ),
    ] = None,
    folds: Annotated[int, Option(help="Folds by participant, or in a pilot by drive.")] = 5,
    experiments: Annotated[
        bool, Option(help="Ablation, importance, riders and strangers, on the first model.")
    ] = True,
    routes: Annotated[bool, Option("--routes", help="Also test on routes left out.")] = False,
    windows: Lengths = "",
    horizons: Lengths = "",
    as_published: AsPublished = False,
    false_alarms: Budget = None,
    seed: Seed = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Compare models on held-out participants, and write a report. Resumes if interrupted."""
    from dualtake.api.evaluate import evaluate

    result = evaluate(
        study,
        output,
        source=source,
        target=target,
        models=models,
        folds=folds,
        experiments=experiments,
        routes=routes,
        windows=_lengths("--windows", windows),
        horizons=_lengths("--horizons", horizons),
        as_published=as_published,
        false_alarms_per_hour=false_alarms,
        seed=seed,
        jobs=jobs,
        scheduler=scheduler,
        progress=True,
    )
    for finding in result.findings:
        say(finding)
    say(f"The report is {result.report}")


def report(
    folder: Annotated[Path, Argument(metavar="DIR", help="The output of `dualtake evaluate`.")],
) -> None:
    """Draw a report again from its saved results, without refitting."""
    from dualtake.api.evaluate import report

    say(f"The report is {report(folder)}")


def demo(output: Folder = Path("dualtake-demo"), jobs: Jobs = None) -> None:
    """Simulate a small study, evaluate it and train a model."""
    from dualtake.api.demo import demo

    page = demo(output, jobs=jobs, progress=True)
    say(f"Wrote a synthetic study, its evaluation and a model to {output}\nThe report is {page}")


def _lengths(option: str, text: str) -> list[float]:
    try:
        return [float(part) for part in text.split(",") if part.strip()]
    except ValueError as error:
        raise InputError(option, f"{text!r} is no list of numbers", "Write 2,3.5,5.") from error
