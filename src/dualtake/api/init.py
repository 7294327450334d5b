import os
from pathlib import Path

from dualtake.core.errors import InputError
from dualtake.io.study.config import NAME
from dualtake.io.study.draft import draft_study
from dualtake.support.outputs import write_bytes


def init(study: str | os.PathLike[str]) -> Path:
    """Draft study.toml from the files in a folder, and return its path. None is overwritten."""
    folder = Path(study)
    if not folder.is_dir():
        raise InputError(folder, "is no folder", "Give the folder that holds the recordings.")
    path = folder / NAME
    if path.exists() or path.is_symlink():
        raise InputError(path, "exists already", "Edit it, or move it away to get a new draft.")
    write_bytes(path, draft_study(folder).encode())
    return path
