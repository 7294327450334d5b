"""Which of a study's extra channels are only ever on or off."""

from dataclasses import replace

import numpy as np

from dualtake.core.channels import CHANNELS
from dualtake.core.errors import InputError
from dualtake.extraction.plan import FeaturePlan
from dualtake.io.study.opening import Study


def with_switches(plan: FeaturePlan, study: Study, settled: frozenset[str]) -> FeaturePlan:
    """The kinds of the `settled` channels stay as the plan has them.

    A channel that is never 0 is a pulse if it has empty cells, and else a state that stays on.
    """
    open_names = {*plan.settings.extra_channels} - {*CHANNELS, *plan.settings.inputs} - settled
    seen, off, gapped = set(), set(), set()
    for recording in study.recordings:
        if not open_names:
            break
        try:
            channels = recording.load().channels
        except InputError:
            continue  # it is reported with the others when the features are computed
        for name in open_names & channels.keys():
            values = channels[name].values
            known = values[~np.isnan(values)]
            if ((known != 0) & (known != 1)).any():
                open_names.remove(name)
            seen |= {name} if len(known) else set()
            off |= {name} if (known == 0).any() else set()
            gapped |= {name} if 1 < len(known) < len(values) / 2 else set()
    pulses = open_names & (gapped - off)
    return replace(
        plan, states=plan.states | (open_names & seen - pulses), pulses=plan.pulses | pulses
    )
