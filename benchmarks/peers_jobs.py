"""What is raced, and at which sizes."""

from collections.abc import Callable
from typing import NamedTuple

import peers_models as models
import peers_signals as signals
import peers_studies as studies

from dualtake.training.recipes import DEFAULT_MODEL


class Peer(NamedTuple):
    """Of several `ways`, the fastest counts."""

    name: str
    ways: tuple[Callable, ...]


class Race(NamedTuple):
    """With `whole`, the process is timed from start to exit."""

    title: str
    size: object
    ours: Callable
    peers: tuple[Peer, ...] = ()
    whole: bool = False


TRAINERS = Peer("Keras, XLA", (models.fit_keras,)), Peer("MLP", (models.fit_sklearn,))
ADAPT = (Peer("ADAPT", (models.boost_adapt,)),)
FRAMES = (
    Peer("Polars", (signals.windows_polars_rolling, signals.windows_polars_groups)),
    Peer("pandas", (signals.windows_pandas,)),
    Peer("tsflex", (signals.windows_tsflex,)),
)
SKIN = (Peer("NeuroKit2", (signals.skin_neurokit,)),)
BEATS = (Peer("NeuroKit2", (signals.beats_neurokit,)),)
KERAS_STEP = (Peer("Keras", (models.step_keras,)),)
PAPER_ROWS = 11_860


def jobs(full):
    """ADAPT alone takes some ten minutes on the paper's rows, so that needs `full`."""
    return {
        "network": [
            Race(f"{rows:,} rows", rows, models.fit_dualtake, TRAINERS)
            for rows in (1000, PAPER_ROWS)
        ],
        "tradaboost": [
            Race(f"{rows:,} rows, process", rows, models.boost_dualtake, ADAPT, whole=True)
            for rows in ((PAPER_ROWS,) if full else (500, 3000))
        ],
        "windows": [
            Race(f"{n} min, stride {stride} s", (n, stride), signals.windows_dualtake, FRAMES)
            for n in (2, 60)
            for stride in (0.1, 1, 10)
        ],
        "skin": [Race(f"{n} min", n, signals.skin_dualtake, SKIN) for n in (2, 120)],
        "beats": [Race(f"{n} min", n, signals.beats_dualtake, BEATS) for n in (1, 60)],
        "live": [Race(m, m, studies.step_dualtake, KERAS_STEP) for m in ("dnn", DEFAULT_MODEL)],
        "predict": [
            race
            for n in (5, 60)
            for race in (
                Race(f"{n} min, call", (n, DEFAULT_MODEL), studies.predict_call),
                Race(f"{n} min, command", (n, DEFAULT_MODEL), studies.predict_command, whole=True),
            )
        ],
        "features": [
            race
            for n in (2, 42)
            for race in (
                Race(f"{n} people, call", n, studies.features_call),
                Race(f"{n} people, command", n, studies.features_command, whole=True),
            )
        ],
    }
