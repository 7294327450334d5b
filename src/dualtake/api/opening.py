"""What every call does first: open the study, with the caller's changes to its settings."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from dualtake.core.errors import InputError
from dualtake.io.study.opening import Study, open_study
from dualtake.support.outputs import check_folder

# A folder, a file, or a long table as a Polars or pandas frame.
StudySource = str | PathLike[str] | Any
Mobilities = str | Sequence[str] | None
Output = str | PathLike[str] | None


def opened(source: StudySource, changes: Mapping[str, Any], output: Output = None) -> Study:
    study = open_study(source, **changes)
    if output is not None:
        protect(study, Path(output))
    return study


def protect(study: Study, output: Path) -> None:
    """Refuse an output before the work, where it could not be written or would replace data."""
    check_folder(output.parent)
    if output.is_dir():
        raise InputError(output, "is a folder", "Name a file.")
    if output.is_file() and any(output.samefile(path) for path in study.files if path.exists()):
        raise InputError(output, "is one of the study's own files", "Name another output.")
