"""The problems that show only beside the other drives."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping

import numpy as np

from dualtake.core.settings import Settings
from dualtake.dataset.copies import find_copies
from dualtake.quality.control_rules import UNSEEN_INPUT
from dualtake.quality.drive import DriveQuality
from dualtake.quality.findings import LEAVE_OUT, Finding, Harm, Kind, ignoring, setting

_NOTABLE_EARLY = 0.1  # of the takeovers

NO_TAKEOVER = Kind(
    Harm.STOPS,
    "no takeover at all",
    "Training and evaluation need takeovers. Light presses count with a lower `brake_threshold` or "
    "`throttle_threshold`. An on/off channel of your own counts if both `extra_channels` and "
    "`inputs` list it.",
)
COPY = Kind(
    Harm.STOPS,
    "the same recording under two names",
    "A model would be scored on what it has learned. Keep only the one whose name is right.",
)
EARLY = Kind(
    Harm.LABELS,
    "takeovers too early for any window",
    "No window ends before them, so they are neither learned nor scored.",
)
ABSENT = Kind(
    Harm.NONE,
    "absent, though most drives have it",
    "Its features are missing, and the rest of the drive is used. Look for a lost file.",
)


def add_copies(drives: list[DriveQuality]) -> None:
    """The shortest name is taken for the original."""
    named = {drive.title: drive for drive in drives}
    for names in find_copies({title: drive.signature for title, drive in named.items()}):
        original, *copies = sorted(names, key=len)
        for copy in copies:
            named[copy].add(Finding(COPY, f"is the same recording as {original}", None, LEAVE_OUT))


def add_absent_channels(
    drives: list[DriveQuality],
    ignored: Mapping[tuple[str, str, str], Collection[str]],
    settings: Settings,
) -> None:
    present = Counter(name for drive in drives for name in drive.lanes)
    usual = [name for name, count in present.items() if 2 * count >= len(drives)]
    for drive in drives:
        expected = (*drive.lanes, *ignored.get(drive.names, ()), "takeover", "request")
        for name in usual if drive.lanes else ():
            if name not in expected:
                is_input = name in settings.inputs
                kind, remedy = (UNSEEN_INPUT, LEAVE_OUT) if is_input else (ABSENT, ignoring(name))
                drive.add(Finding(kind, f"lacks {name}, which others have", name, remedy))


def mobility_findings(drives: list[DriveQuality], settings: Settings) -> Iterator[Finding]:
    """One drive may well have no takeover, and so may those that could not be read."""
    mobility = drives[0].recording.mobility
    takeovers = np.sort(np.concatenate([drive.takeovers for drive in drives]))
    if sum(bool(drive.lanes) for drive in drives) > 1 and not len(takeovers):
        recorded = [name for name in settings.inputs if any(name in d.lanes for d in drives)]
        inputs = ", ".join(recorded or settings.inputs)
        cause = f"has no takeover by {inputs}" if recorded else f"records none of {inputs}"
        yield Finding(NO_TAKEOVER, cause, size=len(drives), place=mobility)
    early = sum(drive.early for drive in drives)
    if early > _NOTABLE_EARLY * len(takeovers):
        earliest_kept = takeovers[int(_NOTABLE_EARLY * len(takeovers))]
        window = max(
            1.0, float(np.ceil(earliest_kept - max(settings.horizon, settings.stride)) - 1)
        )
        if window < settings.window:
            cause = (
                f"{early:,} of {len(takeovers):,} takeovers come before the first window, of "
                f"{settings.window:g} s, has ended"
            )
            remedy = setting("window", window, "To keep more of them")
            yield Finding(EARLY, cause, None, remedy, 1 / window, mobility)
