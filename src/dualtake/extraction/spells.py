"""The present spell without input, such as of automated driving, against the person's others.

Lengths stop counting at `LONGEST`, and a drive's first spell has none, so that no feature here
can stand in for the time since the drive began.
"""

import math

import numpy as np

from dualtake.control.timeline import Interventions
from dualtake.control.windows import TOLERANCE
from dualtake.core.arrays import Flags, Floats
from dualtake.extraction.group import FeatureColumn, Group, View
from dualtake.extraction.profile import SPELL_BINS, SPELL_GROWTH
from dualtake.support.kernels import kernel

LONGEST = 120.0  # s
MEMORIES = (15, 60, 300)  # s, time constants with which takeovers fade
_NAMES = (
    "spell_length",
    "spell_since_takeover",
    "spell_over_last_spell",
    "spell_over_usual_spell",
    "usual_spell_length",
    "spell_rank",
    "spell_hazard",
    *(f"recent_takeovers_{memory}s" for memory in MEMORIES),
    *(f"recent_input_{memory}s" for memory in MEMORIES),
)
_WIDTH, _FIRST_MEMORY = len(_NAMES), _NAMES.index(f"recent_takeovers_{MEMORIES[0]}s")
_MEMORIES = np.array(MEMORIES, dtype=np.float64)
_BIN = math.log(SPELL_GROWTH)


def spell_group() -> Group:
    def compute(view: View) -> Floats:
        found = view.stream.control.interventions
        if "spells" not in view.memory:
            habits = view.past.habits.get(view.mobility)
            view.memory["spells"] = np.array(habits.spells if habits else [0.0] * SPELL_BINS)
        earlier = view.memory["spells"]
        return _spells(found.start, found.until, found.rest, found.is_takeover, earlier, view.ends)

    return Group([FeatureColumn(name, "default", ("input",)) for name in _NAMES], compute)


def spell_counts(found: Interventions, until: float) -> Floats:
    counts = np.zeros(SPELL_BINS)
    for length in found.rest[found.is_takeover & (found.start <= until + TOLERANCE)].tolist():
        counts[_bin(length)] += 1
    return counts


@kernel
def _bin(seconds: float) -> int:
    return min(int(math.log(max(seconds, 1.0)) / _BIN), SPELL_BINS - 1)


@kernel
def _spells(
    start: Floats, until: Floats, rest: Floats, is_takeover: Flags, earlier: Floats, ends: Floats
) -> Floats:
    result = np.full((len(ends), _WIDTH), np.nan)
    counts = earlier.copy()
    # The takeovers and the seconds of input before the latest intervention, faded to its start.
    takeovers, seconds = np.zeros(len(_MEMORIES)), np.zeros(len(_MEMORIES))
    begun, taken, last_spell = 0, np.nan, np.nan
    for row in range(len(ends)):
        while begun < len(start) and start[begun] <= ends[row] + TOLERANCE:
            for k in range(len(_MEMORIES)):
                if begun:
                    step = start[begun] - start[begun - 1]
                    takeovers[k] *= math.exp(-step / _MEMORIES[k])
                    seconds[k] = _faded(seconds[k], until[begun - 1] - start[begun - 1], step, k)
                takeovers[k] += is_takeover[begun]
            if is_takeover[begun]:
                taken, last_spell = start[begun], rest[begun]
                counts[_bin(last_spell)] += 1
            begun += 1
        result[row, _FIRST_MEMORY:] = 0
        length = np.nan
        if begun:
            released, step = min(until[begun - 1], ends[row]), ends[row] - start[begun - 1]
            length = min(ends[row] - released, LONGEST)
            since = ends[row] - taken
            result[row, 1] = LONGEST if since > LONGEST else since
            for k in range(len(_MEMORIES)):
                result[row, _FIRST_MEMORY + k] = takeovers[k] * math.exp(-step / _MEMORIES[k])
                if not np.isnan(taken):
                    held = released - start[begun - 1]
                    result[row, _FIRST_MEMORY + len(_MEMORIES) + k] = _faded(
                        seconds[k], held, step, k
                    )
        usual, rank, hazard = _against(counts, length)
        result[row, 0], result[row, 2], result[row, 3] = length, length / last_spell, length / usual
        result[row, 4], result[row, 5], result[row, 6] = usual, rank, hazard
    return result


@kernel
def _faded(share: float, held: float, step: float, k: int) -> float:
    """The faded share of time with input, `step` seconds after an input began that was `held`."""
    kept = math.exp(-step / _MEMORIES[k])
    return share * kept + math.exp(-max(step - held, 0.0) / _MEMORIES[k]) - kept


@kernel
def _against(counts: Floats, length: float) -> tuple[float, float, float]:
    """The usual length, the share of spells that were shorter, and how many end a second now."""
    total = logs = shorter = near = 0.0
    place = math.log(max(length, 1.0)) / _BIN - 0.5
    for k in range(len(counts)):
        if counts[k]:
            total, logs = total + counts[k], logs + counts[k] * (k + 0.5) * _BIN
            shorter += counts[k] / (1 + math.exp(2 * (k - place)))
            near += counts[k] * math.exp(-0.5 * (k - place - 0.5) ** 2)
    if total == 0 or np.isnan(length):
        return math.exp(logs / total), np.nan, np.nan
    return math.exp(logs / total), shorter / total, near / (total - shorter + 1) / (length + 1)
