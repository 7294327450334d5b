"""Run a trained model over recorded drives."""

import logging
import sys
from os import PathLike
from pathlib import Path

import numpy as np
import polars as pl

from dualtake.api.opening import Output, StudySource, opened
from dualtake.api.selection import Names, chosen_names
from dualtake.core.drive import KEYS
from dualtake.core.errors import InputError
from dualtake.prediction.drives import COLUMNS, judge_findings, predict_drives, ridden_as
from dualtake.prediction.model_file import as_predictor
from dualtake.prediction.predictor import Predictor
from dualtake.support.output_kinds import PREDICTIONS
from dualtake.support.outputs import check_table_path, write_table
from dualtake.support.workers import Workers


def predict(
    model: Predictor | str | PathLike[str],
    study: StudySource,
    output: Output = None,
    *,
    mobility: str | None = None,
    participants: Names = None,
    modalities: Names = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
) -> pl.DataFrame:
    """A probability and an alarm for every window, under the model's own settings.

    Args:
        model: A trained model, or its file.
        study: A study's folder, a drive, or a long table as a file or a frame.
        output: A .csv or .parquet file to write as well.
        mobility: What all drives were ridden on. By default, what the study says; a lone drive
            that names none is taken for the mobility that the model is for.
        participants: The people to use. By default, everyone.
        modalities: The model's modalities whose sensors to use, as if the others had failed.
        jobs: How many people to work on at once. By default, one for each core.
        scheduler: The address of a Dask cluster to work on.
        progress: Whether to show progress and hints.

    Returns:
        The columns `participant, mobility, drive, time, probability, alarm, calibrating`. The
        probability is null only where the person is intervening or no sensor has data.
        `calibrating` is true while its level is still a guess, as on a new mobility.

    Raises:
        InputError: The model or the study cannot be read, a channel is stuck or far outside what
            the model was trained on, or the output would replace another kind of file.

    Example:
        >>> import dualtake
        >>> study = dualtake.simulate("study", participants=2, minutes=6)
        >>> dualtake.predict(dualtake.train(study, model="trees"), study).columns[3:]
        ['time', 'probability', 'alarm', 'calibrating']
    """
    predictor = as_predictor(model)
    if output is not None:
        check_table_path(Path(output))
    found = opened(study, predictor.plan.settings.model_dump(), output, PREDICTIONS, participants)
    mobilities = ridden_as(predictor, found, mobility)
    for name, own in mobilities.items() if progress else ():
        if own not in predictor.roles.mobilities:
            print(f"{own!r} is new to the model, which is {predictor}", file=sys.stderr)
        elif own.casefold() != name.casefold() and not mobility:
            print(f"The drive is taken for {own!r}. If not, give --mobility.", file=sys.stderr)
    unwanted = predictor.modalities.keys() - chosen_names(
        "modalities", modalities, predictor.modalities
    )
    withheld = {
        column.signals[0] for column in predictor.columns if column.modalities[0] in unwanted
    }
    done = predict_drives(
        predictor, found, Workers(jobs, scheduler, progress), mobilities, withheld
    )
    if not done:
        raise InputError(found.place, "holds only baselines", "Add the drives.")
    predictor.require_sensors(frozenset().union(*(d.result.signals for d in done)), found.place)
    for message in list(judge_findings(done)):
        logging.getLogger("dualtake").warning("warning: %s", message)
    keys = [(r.participant, r.mobility, r.name) for r, _, _ in done]
    rows = np.repeat(np.arange(len(done)), [len(d.result.columns["time"]) for d in done])
    table = pl.DataFrame(keys, schema=KEYS, orient="row")[rows].with_columns(
        pl.Series(name, np.concatenate([d.result.columns[name] for d in done]), nan_to_null=True)
        for name in COLUMNS
    )
    if output is not None:
        write_table(table, Path(output))
    return table
