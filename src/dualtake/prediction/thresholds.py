"""A threshold that follows the outcomes, so that false alarms stay near the budget.

A margin is a window's log-odds less those of the starting threshold. For each of a range of
margins, the rule counts the false alarms that this person would have had. It blends that with
what training expects, and takes the lowest margin that keeps the budget.
"""

import math
from typing import NamedTuple

import numpy as np

from dualtake.control.windows import TOLERANCE
from dualtake.core.arrays import Array, Flags, Floats, Ints
from dualtake.core.settings import Settings
from dualtake.support.kernels import kernel

MARGINS = np.arange(-50, 70) / 10
FIRST_ALLOWANCE, MOST_ALLOWANCE = 3.0, 10.0  # false alarms in hand; twice the budget flows in
_COUNT = len(MARGINS)
_TALLY = np.dtype(
    [
        ("false_alarms", "f8", _COUNT),
        ("last_alarms", "f8", _COUNT),
        *((name, "f8") for name in ("hours", "surplus", "margin", "last_alarm", "allowance")),
    ]
)


class Following(NamedTuple):
    """Training's word counts as `trust` false alarms of the person's own, and less in `doubt`.

    It expects e to the `steepness` times as many for each unit of log-odds less. The person's
    own fade with a `memory` of so many false alarms of the budget. In doubt, it also makes up for
    what it has spent too much or too little, by a factor of `repay`.
    """

    trust: float = 10.0
    steepness: float = 1.0
    memory: float = 45.0
    repay: float = 1.0


class Spent(NamedTuple):
    """The false alarms that each of `MARGINS` would have given in so many hours.

    `surplus` is how many more the person really had than the budget allows.
    """

    false_alarms: tuple[float, ...] = (0.0,) * _COUNT
    hours: float = 0.0
    surplus: float = 0.0


class _Rule(NamedTuple):
    horizon: float
    step: float  # hours that a window stands for
    budget: float
    prior_hours: float
    fade: float
    repay: float
    expected: Floats  # false alarms at each margin in `prior_hours`


def _rule(following: Following, doubt: float, settings: Settings) -> _Rule:
    budget, step = settings.false_alarms_per_hour, settings.stride / 3600
    trust = following.trust / (1 + 8 * doubt)
    fade = math.exp(-step * budget / following.memory)
    expected = trust * np.exp(-following.steepness * MARGINS)
    return _Rule(
        settings.horizon,
        step,
        budget,
        trust / budget,
        fade,
        following.repay * min(2 * doubt, 1.0),
        expected,
    )


class AlarmRule:
    """One person's alarms. As an `Adapter`, it sees each window once as new, then until learnt."""

    def __init__(self, following: Following, doubt: float, settings: Settings) -> None:
        self._rule, self._tally = _rule(following, doubt, settings), np.zeros(1, _TALLY)
        _begin(self._tally, self._rule)

    @property
    def spent(self) -> Spent:
        kept = self._tally[0]
        return Spent(
            tuple(kept["false_alarms"].tolist()), float(kept["hours"]), float(kept["surplus"])
        )

    def resume(self, spent: Spent) -> None:
        """Begin a new drive."""
        for name, value in spent._asdict().items():
            self._tally[name] = value
        _begin(self._tally, self._rule)

    def decide(
        self,
        time: Floats,
        margin: Floats,
        label: Floats,
        alarm: Flags,
        first_new: int,
        until: float,
    ) -> Floats:
        """Fill in `alarm` from `first_new` on, and return the margin that each had to pass."""
        return _decide(time, margin, label, alarm, first_new, until, self._rule, self._tally)


class HeldOut(NamedTuple):
    """Drives in the order in which they were ridden, each from `firsts` to `stops`."""

    time: Floats
    logits: Floats
    label: Floats
    firsts: Ints
    stops: Ints
    carried: Flags


def starting_threshold(
    held: HeldOut, following: Following, doubt: float, settings: Settings
) -> float:
    """The log-odds from which the rule gives these people the budget of false alarms in all."""
    rule, tally = _rule(following, doubt, settings), np.zeros(1, _TALLY)
    allowed = rule.budget * rule.step * np.count_nonzero(~np.isnan(held.logits))
    low, high = np.nanquantile(held.logits, [0.3, 1]).tolist()
    for _ in range(8):
        middle = (low + high) / 2
        false = _false_alarms(held, middle, rule, tally)
        low, high = (middle, high) if false > allowed else (low, middle)
    return float(low + high) / 2


@kernel
def _false_alarms(held: HeldOut, threshold: float, rule: _Rule, tally: Array) -> int:
    count, margin = 0, held.logits - threshold
    for drive in range(len(held.firsts)):
        first, stop = held.firsts[drive], held.stops[drive]
        if not held.carried[drive]:
            tally[0]["false_alarms"][:], tally[0]["hours"], tally[0]["surplus"] = 0, 0, 0
        _begin(tally, rule)
        alarm, label = np.zeros(stop - first, np.bool_), held.label[first:stop]
        _decide(held.time[first:stop], margin[first:stop], label, alarm, 0, np.inf, rule, tally)
        for row in range(len(alarm)):
            count += alarm[row] and label[row] == 0
    return count


@kernel
def _begin(tally: Array, rule: _Rule) -> None:
    kept = tally[0]
    kept["last_alarms"][:], kept["last_alarm"], kept["allowance"] = (
        -np.inf,
        -np.inf,
        FIRST_ALLOWANCE,
    )
    kept["margin"] = _lowest_margin(kept["false_alarms"], kept["hours"], kept["surplus"], rule)


@kernel
def _lowest_margin(false_alarms: Floats, hours: float, surplus: float, rule: _Rule) -> float:
    allowed = rule.budget * (rule.prior_hours + hours) * (1 + 1e-9)
    allowed = max(allowed - rule.repay * surplus, 0.2 * allowed)
    k = _COUNT - 1
    while k > 0 and false_alarms[k - 1] + rule.expected[k - 1] <= allowed:
        k -= 1
    return float(MARGINS[k])


@kernel
def _decide(
    time: Floats,
    margin: Floats,
    label: Floats,
    alarm: Flags,
    first_new: int,
    until: float,
    rule: _Rule,
    tally: Array,
) -> Floats:
    needed = np.empty(len(time) - first_new)
    kept, done, pause = tally[0], 0, rule.horizon - TOLERANCE
    counts, lasts = kept["false_alarms"], kept["last_alarms"]
    for now in range(first_new, len(time) + 1):
        moment = time[now] if now < len(time) else until
        while done < now and time[done] + pause <= moment:
            if not np.isnan(label[done] + margin[done]):
                kept["hours"] = kept["hours"] * rule.fade + rule.step
                spent = (alarm[done] and label[done] == 0) - rule.budget * rule.step
                kept["surplus"] = kept["surplus"] * rule.fade + spent
                for k in range(_COUNT):
                    counts[k] *= rule.fade
                for k in range(_COUNT):
                    if margin[done] <= MARGINS[k]:
                        break
                    if time[done] - lasts[k] >= pause:
                        lasts[k] = time[done]
                        counts[k] += 1 - label[done]
                kept["margin"] = _lowest_margin(counts, kept["hours"], kept["surplus"], rule)
                # Every alarm is taken for false until it has proved a hit.
                kept["allowance"] += alarm[done] and label[done] == 1
            done += 1
        if now < len(time):
            if not np.isnan(margin[now]):
                kept["allowance"] = min(
                    kept["allowance"] + 2 * rule.budget * rule.step, MOST_ALLOWANCE
                )
            needed[now - first_new] = kept["margin"]
            due = margin[now] > kept["margin"] and time[now] - kept["last_alarm"] >= pause
            alarm[now] = due and kept["allowance"] > 1 + 1e-9
            if alarm[now]:
                kept["last_alarm"], kept["allowance"] = time[now], kept["allowance"] - 1
    return needed
