import os
from pathlib import Path

from dualtake.core.errors import InputError
from dualtake.io.study.config import NAME
from dualtake.io.study.draft import draft_study
from dualtake.support.outputs import write_bytes


def init(study: str | os.PathLike[str]) -> Path:
    """Draft study.toml from the files in a folder.

    It recognises the devices and guesses the layout. It judges a table's columns by their names
    and their values, and lists those that it leaves out. In the draft, `CHECK` marks a guess,
    and `TODO` marks what the files cannot tell, such as a unit.

    Args:
        study: The folder that holds the recordings. They are only read.

    Returns:
        The path of the new study.toml.

    Raises:
        InputError: The folder holds no recordings, or has a study.toml already.

    Example:
        >>> Path("lab/P01/car").mkdir(parents=True)
        >>> _ = Path("lab/P01/car/city.csv").write_text("SimTime,Speed (km/h)\\n0,36\\n1,40")
        >>> [line for line in init("lab").read_text("utf-8").splitlines() if "vx" in line]
        ['channels.vx = "Speed (km/h)"  # CHECK']
    """
    folder = Path(study)
    if not folder.is_dir():
        raise InputError(folder, "is no folder", "Give the folder that holds the recordings.")
    path = folder / NAME
    if path.exists() or path.is_symlink():
        raise InputError(path, "exists already", "Edit it, or move it away to get a new draft.")
    write_bytes(path, draft_study(folder).encode())
    return path
