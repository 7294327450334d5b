"""A study's drives as frames, to look at in a notebook."""

from functools import partial
from typing import Any

import numpy as np

from dualtake.api.opening import StudySource, opened
from dualtake.api.selection import Names, chosen_drives, chosen_names
from dualtake.core.channels import CHANNELS
from dualtake.core.errors import InputError
from dualtake.core.settings import Settings
from dualtake.dataset.takeovers import each_drive
from dualtake.exploring.drive import LoadedDrive, prepared
from dualtake.exploring.drives import Drives
from dualtake.extraction.switches import MODALITY as STATES
from dualtake.signals.synchronised import RATE, Synchronised, describe_signal
from dualtake.support.workers import Workers


def load(
    study: StudySource,
    *,
    participants: Names = None,
    mobilities: Names = None,
    modalities: Names = None,
    rate: float = RATE,
    jobs: int | None = None,
    progress: bool = False,
    **settings: Any,
) -> Drives:
    """The drives of a study, cleaned and with all their sensors on one even clock.

    Args:
        study: A study's folder, a drive, or a long table as a file or a frame.
        participants: Whose drives to read. By default, everyone's.
        mobilities: The mobilities to read. By default, all.
        modalities: The signals to keep, such as `["heart", "can"]`. By default, all. Takeovers
            and requests are found whichever you choose.
        rate: Rows a second, from 0.1 to 1,000. Each row has the latest sample of each signal.
        jobs: How many drives to read at once. By default, one for each core.
        progress: Whether to show a progress bar.
        **settings: Settings to use over those of study.toml, such as `max_gap=1`.

    Returns:
        `Drives`: a sequence of drives with a `frame`, a `plot` and `epochs`.

    Raises:
        InputError: The study cannot be read, or lacks a name that you chose.

    Example:
        >>> import dualtake
        >>> study = dualtake.simulate("study", participants=1, minutes=2)
        >>> drives = load(study, mobilities="car", modalities="skin")
        >>> len(drives), drives[0].frame.columns
        (4, ['time', 'eda'])
    """
    if not 0.1 <= rate <= 1000:
        raise InputError("rate", f"{rate:g} Hz is out of range", "Choose 0.1 to 1,000.")
    found = chosen_drives(opened(study, settings), participants, mobilities)
    read = each_drive(
        found, Workers(jobs, progress=progress), partial(prepared, found.settings, rate)
    )
    modality = _modalities([signals for _, (signals, *_) in read], found.settings)
    kept = chosen_names("modalities", modalities, set(modality.values()))
    drives = []
    for recording, (signals, control, takeovers) in read:
        values = {n: v for n, v in signals.values.items() if modality[n] in kept}
        signals = signals._replace(values=values)
        drives.append(LoadedDrive(recording, found.settings, signals, control, takeovers))
    return Drives(drives)


def _modalities(drives: list[Synchronised], settings: Settings) -> dict[str, str]:
    """Of each signal. A user's on/off channels form one modality, as they do in a model."""
    modality = {name: describe_signal(name).modality for d in drives for name in d.values}
    for name in modality.keys() & set(settings.extra_channels) - CHANNELS.keys():
        recorded = (d.values[name] for d in drives if name in d.values)
        if all(np.isin(np.nan_to_num(values), (0, 1)).all() for values in recorded):
            modality[name] = STATES
    return modality
