"""The whole path on a small synthetic study."""

from pathlib import Path

from dualtake.api.evaluate import evaluate
from dualtake.api.simulate import simulate
from dualtake.api.train import train
from dualtake.core.errors import InputError
from dualtake.io.study.opening import open_study

PARTICIPANTS, MINUTES, FOLDS = 10, 12.0, 2
MODELS = ("adaptive", "forest", "dnn", "tradaboost")


def demo(
    folder: str | Path = "dualtake-demo", *, jobs: int | None = None, progress: bool = False
) -> Path:
    """Simulate a small study, evaluate it and train a model. It takes about a minute.

    Args:
        folder: Where to write `study`, `report` and `model.dualtake`.
        jobs: How many fits to run at once. By default, one for each core.
        progress: Whether to show progress bars.

    Returns:
        The path of the report's page.

    Raises:
        InputError: The folder holds a real study, or files that are not from a demo.

    Example:
        >>> demo("tour").name  # doctest: +SKIP
        'report.html'
    """
    study, report, model = (Path(folder) / name for name in ("study", "report", "model.dualtake"))
    if not study.exists():
        for taken in filter(Path.exists, (report, model)):
            raise InputError(taken, "is not from a demo", "Name another folder with -o.")
        simulate(study, PARTICIPANTS, minutes=MINUTES)
    elif not open_study(study).settings.synthetic:
        raise InputError(study, "is a real study, not a demo's", "Name another folder with -o.")
    evaluate(study, report, source="car", models=MODELS, folds=FOLDS, jobs=jobs, progress=progress)
    train(study, model, source="car", target="scooter", jobs=jobs, progress=progress)
    return report / "report.html"
