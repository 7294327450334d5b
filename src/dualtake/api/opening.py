"""What every call does first: open the study, with the caller's changes to its settings."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from dualtake.api.selection import Names, chosen_drives
from dualtake.control.events import with_events
from dualtake.core.errors import InputError
from dualtake.io.study.opening import Study, open_study
from dualtake.support.output_kinds import OutputKind, check_output

# A folder, a file, or a long table as a Polars or pandas frame.
StudySource = str | PathLike[str] | Any
Mobilities = str | Sequence[str] | None
Output = str | PathLike[str] | None


def opened(
    source: StudySource,
    changes: Mapping[str, Any],
    output: Output = None,
    kind: OutputKind | None = None,
    participants: Names = None,
) -> Study:
    """With an `output` of some `kind`, refuse it now if it would replace anything else."""
    study = open_study(source, **changes)
    if output is not None and kind is not None:
        path = Path(output)
        if path.is_file() and any(path.samefile(own) for own in study.files if own.exists()):
            raise InputError(path, "is one of the study's own files", "Name another output.")
        check_output(path, kind)
    study = chosen_drives(study, participants) if participants is not None else study
    return replace(study, recordings=with_events(study.recordings))


def modality_set(modalities: Names) -> frozenset[str]:
    return frozenset([modalities] if isinstance(modalities, str) else modalities or ())
