"""Whether a folder without a study.toml is one person's or one mobility's part of a study."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from dualtake.core.errors import InputError
from dualtake.io.assembly.readers import identify, sensor_columns
from dualtake.io.devices import has_data_suffix
from dualtake.io.files import File
from dualtake.io.study.guesses import are_mobilities


def depth_in_study(folder: Path, paths: Sequence[str]) -> int:
    """1 for a person's folder, 2 for a mobility's, and 0 for a study or a single drive."""
    rows = [path.split("/") for path in paths if has_data_suffix(path)]
    if not rows or len(folder.parents) < 3:
        return 0
    nested = [row for row in rows if len(row) > 1]
    if nested and are_mobilities({row[0] for row in nested}):
        return int(len(nested) == len(rows) and not are_mobilities({row[1] for row in nested}))
    if any(len(row) > 2 for row in rows) and not are_mobilities({folder.name}):
        return 0
    if all(len(row) > 2 for row in rows) or are_mobilities({folder.parent.name}):
        return 0
    entries = defaultdict(list)
    for row in rows:
        entries[row[0]].append(File(folder.joinpath(*row)))
    named = are_mobilities({folder.name})
    if not named and (nested or len(entries) == 1):
        return 0
    # The files of one drive hold different channels, or continue each other.
    first = list(entries.values())[:3]
    channels = [{name for file in files for name in sensor_columns(file)} for files in first]
    starts = {_start(files[0]) for files in first}
    if "keyed" in starts or not set.intersection(*channels):
        return 0
    return 2 if named or (len(starts) == 1 and None not in starts) else 0


def _start(file: File) -> str | None:
    """A table's first time, or "keyed" if it names each row's participant."""
    try:
        if (sheet := identify(file).sheet) and sheet.find("participant"):
            return "keyed"
        return sheet.read([time]).first(time) if sheet and (time := sheet.find("time")) else None
    except InputError:
        return None
