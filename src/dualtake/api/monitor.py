"""Run a trained model on live signals, or on a recorded drive as if it were live."""

import gc
import json
import math
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from os import PathLike
from pathlib import Path
from threading import Event

from dualtake.control.timeline import has_events
from dualtake.core.drive import Drive
from dualtake.core.errors import InputError, missing_extra
from dualtake.extraction.profile import Profile
from dualtake.live.live_drive import Chunk
from dualtake.live.monitor import DEFAULT_TOLERANCE, Monitor
from dualtake.live.outputs.recorder import Recorder
from dualtake.live.prediction import Prediction
from dualtake.live.samples import BlockSource
from dualtake.live.session import Session, Summary
from dualtake.live.sources.lines import LineReader, read_lines
from dualtake.live.sources.replay import replay as play
from dualtake.prediction.model_file import as_predictor
from dualtake.prediction.predictor import Predictor
from dualtake.signals.stream import signals_from

Place = str | PathLike[str]


def _print_line(line: Prediction) -> None:
    print(json.dumps(line.to_dict()), flush=True)


def _print_message(message: str) -> None:
    sys.stderr.write(f"{message}\n")  # in one piece, since several threads speak


def monitor(
    model: Predictor | Place,
    *,
    mobility: str | None = None,
    replay: Place | None = None,
    speed: float | None = None,
    lsl: bool = False,
    streams: Sequence[str] = (),
    outlet: bool = False,
    ui: bool = False,
    port: int | None = None,
    record: Place | None = None,
    profile: Place | None = None,
    save_profile: Place | None = None,
    tolerance: float = DEFAULT_TOLERANCE,
    on_prediction: Callable[[Prediction], None] = _print_line,
    on_message: Callable[[str], None] = _print_message,
    stop: Event | None = None,
) -> Summary:
    """Predict until the source ends or `stop` is set. By default, the source is standard input.

    A replay runs at `speed` times real time: by default 1 with `ui`, and else as fast as it can.
    """
    _check_choices(replay, speed, lsl, streams, ui, port)
    predictor = as_predictor(model)
    drive, recorded_on = (None, None) if replay is None else _open_drive(replay, predictor)
    settled: list[tuple[int, Chunk]] = []
    live = Monitor(
        predictor,
        mobility or recorded_on,
        None if profile is None else Profile.load(Path(profile)),
        tolerance=tolerance,
        keep_repeats=drive is not None,
        events=None if drive is None else has_events(drive.channels),
        on_samples=(lambda *samples: settled.append(samples)) if ui or record else None,
    )
    session = Session(live, settled, on_message, [on_prediction])
    reader = LineReader(live.channels, on_message)
    if drive is not None:
        source = play(drive, speed or (1.0 if ui else math.inf), live.channels)
    else:
        source = _lsl_source(session, streams) if lsl else read_lines(0, reader)
    with ExitStack() as stack:
        if outlet:
            _add_outlet(session, lsl)
        if ui:
            stack.enter_context(_page(session, port or 0))
        if record is not None:
            stack.enter_context(_recording(session, Path(record)))
        if save_profile is not None:
            stack.enter_context(_saving(live, Path(save_profile), profile))
        # A full collection over the libraries' objects would hold up a prediction by 0.1 s.
        gc.freeze()
        stack.callback(gc.unfreeze)
        seen = predictor.spelled(live.mobility) in predictor.roles.mobilities
        unseen = "" if seen else ", which is new to the model"
        on_message(f"Ready on {live.mobility!r}{unseen}: {predictor}")
        if drive is None:
            on_message(f"Waiting for {'LSL streams' if lsl else 'JSON lines on standard input'}.")
        session.run(stack.enter_context(closing(source)), stop or Event(), real_time=drive is None)
    session.summary.faults += Counter(malformed=reader.malformed)
    return session.summary


def _check_choices(
    replay: Place | None,
    speed: float | None,
    lsl: bool,
    streams: Sequence[str],
    ui: bool,
    port: int | None,
) -> None:
    if replay is not None and lsl:
        raise InputError("--replay", "cannot be used with --lsl", "Choose one source.")
    for option, given, needed, present in (
        ("--speed", speed is not None, "--replay", replay is not None),
        ("--stream", bool(streams), "--lsl", lsl),
        ("--port", port is not None, "--ui", ui),
    ):
        if given and not present:
            raise InputError(option, f"has no effect without {needed}", "Give both, or neither.")
    if speed is not None and not speed > 0:
        raise InputError("--speed", f"{speed:g} is not above 0", "Give 1 for real time, or inf.")


def _open_drive(place: Place, predictor: Predictor) -> tuple[Drive, str]:
    from dualtake.api.opening import opened

    settings = predictor.plan.settings
    recordings = opened(place, settings.model_dump()).recordings
    if len(recordings) > 1:
        fix = "Name the file or folder of one, or use `dualtake predict`."
        raise InputError(place, f"holds {len(recordings)} drives", fix)
    drive = recordings[0].load()
    predictor.require_sensors(signals_from(drive.channels, settings), str(place))
    return drive, recordings[0].mobility


@contextmanager
def _needing_live(option: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise missing_extra(option, "live") from error
    except RuntimeError as error:  # pylsl's way to say that it has no library for this system
        fix = "Install liblsl, and set PYLSL_LIB to its file."
        raise InputError(option, "pylsl cannot load liblsl", fix) from error


def _lsl_source(session: Session, choices: Sequence[str]) -> BlockSource:
    with _needing_live("--lsl"):
        from dualtake.live.sources.lsl import Streams
    from dualtake.live.sources.lsl_labels import read_choices

    channels = session.monitor.channels
    return Streams(read_choices(choices, channels), channels, session.say).read()


def _add_outlet(session: Session, on_lsl_clock: bool) -> None:
    with _needing_live("--outlet"):
        from dualtake.live.sources.lsl import Outlet

    stride = session.monitor.predictor.plan.settings.stride
    session.outputs.insert(0, Outlet(stride, on_lsl_clock).send)


@contextmanager
def _page(session: Session, port: int) -> Iterator[None]:
    with _needing_live("--ui"):
        from dualtake.live.page.server import serve
    from dualtake.live.page.state import PageState

    state = PageState(session.monitor)
    session.observers.append(state)
    with serve(state, port) as address:
        session.say(f"The page is at {address}")
        yield


@contextmanager
def _recording(session: Session, folder: Path) -> Iterator[None]:
    with closing(Recorder(folder, session.monitor, session.say)) as recorder:
        session.observers.append(recorder)
        yield
    if recorder.failure:
        raise recorder.failure


@contextmanager
def _saving(live: Monitor, path: Path, loaded: Place | None) -> Iterator[None]:
    if path.exists() and not (loaded is not None and path.samefile(loaded)):
        fix = "Name a new file, or give this one as --profile too, to add the ride to it."
        raise InputError(path, "already exists", fix)
    live.profile().save(path)  # a place that cannot be written should show before the ride
    try:
        yield
    finally:
        live.profile().save(path)
