"""A model's header of format 1, as format 2. The arrays are the same in both."""

from typing import Any

from dualtake.prediction.predictor import UNSEEN
from dualtake.prediction.thresholds import Following

# Format 1 had these in the code. Its ride started afresh, and was calibrated after adapting.
_ADAPTATION = {"person": 0.3, "drive": 0, "slope": 0, "speed": 0.4, "state": 0, "memory": 1800}
_ADAPTATION |= {"place": 0, "carries": False, "before_calibration": True}


def from_format_1(old: dict[str, Any]) -> dict[str, Any]:
    """It gives the same probabilities on the mobilities that it was trained for."""
    known = [*old["sources"], *([] if old["target"] is None else [old["target"]])]
    tunings, default = dict(old["tunings"]), old["default_tuning"]
    shared = {
        "width": len(old["features"]),
        "added": [],
        "points": {name: tunings.get(name, default) | {"doubt": 0} for name in known},
        "otherwise": default | {"doubt": UNSEEN},
    }
    kept = ("name", "settings", "signals", "custom_features", "features", "sources", "target")
    return {name: old[name] for name in kept} | {
        **{name: [] for name in ("states", "pulses", "consulted")},
        "counts_start": True,
        "adaptation": _ADAPTATION | {"states": []} if old["adaptive"] else None,
        "following": Following(),
        "main": shared | {"members": old["members"], "shares": old["shares"]},
        "fallback_models": {
            name: shared | {"members": [trees], "shares": [1.0]}
            for name, trees in dict(old["stand_ins"]).items()
        },
        "map_cells": {},
        "limits": {},
        "unrecorded": {},
    }
