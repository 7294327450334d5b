"""Bringing a drive's streams onto one clock, and refusing those that are not on it."""

from collections.abc import Sequence

import numpy as np

from dualtake.core.arrays import Floats
from dualtake.core.channels import CONDITIONS, INPUTS
from dualtake.core.drive import Problem
from dualtake.io.streams import Stream, span

MARKER_ERROR = 0.5  # s, as between two presses by hand
MAX_DRIFT = 0.002  # s a second; a poor crystal is twenty times better
_ALIGN = "Give its source a `timezone`, an `offset`, or `marker` and `sync` in study.toml."


def fit_markers(own: Floats, other: Floats) -> list[tuple[float, float, float]]:
    """Each (offset, drift, since) under which a run of one clock's markers meets the other's.

    >>> fit_markers(np.array([5.0, 20, 1020]), np.array([0.0, 1001]))[0][::2]
    (-19.5, 520.0)
    """
    count = min(len(own), len(other))
    if not count:
        return []
    fits = []
    runs = (np.lib.stride_tricks.sliding_window_view(m, count) for m in (own, other))
    for mine, theirs in zip(*np.broadcast_arrays(*runs), strict=True):
        since, offset = float(mine.mean()), float((theirs - mine).mean())
        elapsed, error = mine - since, theirs - mine - offset
        drift = float(elapsed @ error / (elapsed @ elapsed)) if elapsed.any() else 0.0
        # More than that is the error of the markers, and would grow far from them.
        drift = drift if abs(drift) <= MAX_DRIFT else 0.0
        if np.abs(error - drift * elapsed).max() <= MARKER_ERROR:
            fits.append((offset, drift, since))
    return fits


def share_zeros(streams: Sequence[Stream]) -> None:
    """A source's dated files keep their distances, whichever clock they end up on."""
    dated = [(stream, stream.zero) for stream in streams if stream.zero]
    for stream, (date, clock) in dated:
        first = min(zero[0] for other, zero in dated if other.source == stream.source)
        stream.move(date - first)
        stream.zero = first, clock


def use_dates(streams: Sequence[Stream]) -> None:
    """A header's date places a recording, unless the drive's other files have no dates."""
    others = {s.clock in ("unix", "local") for s in streams if s.channels and not s.zero}
    for stream in streams:
        if stream.zero and (others != {False} or stream.shared):
            stream.move(stream.zero[0])
            stream.clock = stream.zero[1]


def synchronise(streams: Sequence[Stream], name: str, reference: str) -> None:
    """Move the streams of one source onto the clock of another, by the markers that both have."""
    moving, fixed = ([s for s in streams if s.source == n] for n in (name, reference))
    if not moving:
        return
    own, other = (
        np.sort(np.concatenate([np.empty(0), *(s.markers for s in side)]))
        for side in (moving, fixed)
    )
    fits = fit_markers(own, other)
    if len(fits) != 1:
        how = "in several ways" if fits else "in no way"
        moving[0].fault(
            None,
            f"its {len(own)} markers fit the {len(other)} of {reference!r} {how}",
            "Give both sources a `marker` with the same events, or state an `offset` instead.",
        )
        return
    for stream in moving:
        stream.move(*fits[0])
        stream.clock = fixed[0].clock


def check_clocks(streams: Sequence[Stream]) -> list[Problem]:
    """Faults of streams that cannot be on one clock. A device's files count as one stream."""
    groups: dict[object, list[Stream]] = {}
    for stream in streams:
        sampled = frozenset(n for n, s in stream.channels.items() if len(s.time))
        if sampled - {*CONDITIONS, "takeover"}:
            key = sampled if stream.source == "table" else stream.source
            groups.setdefault(key, []).append(stream)
    spans = [
        (
            any(name in INPUTS for stream in group for name in stream.channels),
            extent[1] - extent[0],
            *extent,
            group[0].place,
        )
        for group in groups.values()
        if (extent := span([s for stream in group for s in stream.channels.values()]))
    ]
    if len(spans) < 2:
        return _unstated(streams, len(spans))
    # The stream that holds the takeovers sets the drive; failing that, the longest.
    *_, first, last, main = max(spans)
    faults = []
    for *_, start, end, place in spans:
        if (gap := max(start - last, first - end)) > 0:
            side = "starts {} after that ends" if start > last else "ends {} before that starts"
            cause = f"does not overlap {main}: it {side.format(describe(gap))}"
            if 600 < gap < 26 * 3600:
                cause += ", which a time zone would explain"
            faults.append(Problem(place, None, cause, _ALIGN))
    return faults or _unstated(streams, len(groups))


def _unstated(streams: Sequence[Stream], count: int) -> list[Problem]:
    """Streams can overlap by chance."""
    for stream in streams:
        if stream.clock == "own" and count > 1:
            cause = "counts time from its own start, which is taken to be the drive's"
            stream.note(None, cause, "If it is not, give its source an `offset` in study.toml.")
    if not any(stream.clock == "unix" for stream in streams):
        return []
    cause = "has dates without a time zone, beside files in Unix time"
    fix = 'Set `timezone` in study.toml, such as "Europe/Berlin" or "UTC".'
    return [Problem(s.place, None, cause, fix) for s in streams if s.clock == "local"]


def describe(seconds: float) -> str:
    """
    >>> describe(7200), describe(12.25)
    ('2.00 h (7200 s)', '12.2 s')
    """
    for unit, length in (("years", 365.25 * 86400), ("days", 86400), ("h", 3600)):
        if seconds >= length:
            return f"{seconds / length:.2f} {unit} ({seconds:.0f} s)"
    return f"{seconds:.1f} s"
