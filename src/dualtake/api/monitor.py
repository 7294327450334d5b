"""Run a trained model on live signals, or on a recorded drive as if it were live."""

import gc
import math
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from os import PathLike
from pathlib import Path
from threading import Event
from typing import Any, NamedTuple

from dualtake.core.drive import Drive
from dualtake.core.errors import InputError, missing_extra
from dualtake.extraction.profile import Profile
from dualtake.live.live_drive import Chunk
from dualtake.live.monitor import DEFAULT_TOLERANCE, Monitor
from dualtake.live.outputs.printer import Printer
from dualtake.live.outputs.recorder import Recorder
from dualtake.live.page.saved import saved_page
from dualtake.live.page.state import Heading, PageState
from dualtake.live.prediction import Prediction
from dualtake.live.reading.samples import BlockSource
from dualtake.live.session import Session, Summary
from dualtake.live.sources.lines import LineReader, read_lines
from dualtake.live.sources.lsl_labels import read_choices
from dualtake.live.sources.messages import Messages, read_items
from dualtake.live.sources.replay import replay as play
from dualtake.live.sources.udp import Udp
from dualtake.prediction.model_file import as_predictor
from dualtake.prediction.predictor import Predictor
from dualtake.signals.stream import signals_from
from dualtake.support.output_kinds import PROFILE, check_output

Place = str | PathLike[str]


class _Input(NamedTuple):
    """One that `stops_itself` first reads what was sent before the stop."""

    description: str
    blocks: BlockSource
    stops_itself: bool = False


class _Replayed(NamedTuple):
    name: str
    mobility: str
    drive: Drive


def monitor(
    model: Predictor | Place,
    *,
    mobility: str | None = None,
    source: Iterable[Any] | None = None,
    udp: int | str | None = None,
    study: Place | None = None,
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
    on_prediction: Callable[[Prediction], None] | None = None,
    on_message: Callable[[str], None] | None = None,
    stop: Event | None = None,
) -> Summary:
    """Predict until the samples end or `stop` is set. By default, they come on standard input.

    Args:
        model: A trained model, or its file.
        mobility: What is ridden. By default, the replayed drive's, or the model's own.
        source: Samples of your own. Each item is a mapping such as `{"time": 1.5, "vx": 5.1}`, a
            list of mappings that cover the same time, or None while there is nothing new.
        udp: A port on loopback, or "HOST:PORT", on which samples come as datagrams.
        study: A study's folder or its study.toml, whose columns and units the samples have.
        replay: A recorded drive, to play as if it were live.
        speed: Of the replay, in times real time. By default 1 with `ui`, and else at full speed.
        lsl: Whether to read Lab Streaming Layer streams.
        streams: The only LSL streams to use, each as "NAME" or "NAME=vx,,brake".
        outlet: Whether to send the predictions as an LSL stream too.
        ui: Whether to serve the experimenter's page.
        port: The page's port. By default, any free one.
        record: A new or empty folder for the samples, the predictions and the ride's page.
        profile: The file of the rider's past.
        save_profile: Where to save the profile with this ride added.
        tolerance: How long a window waits for delayed samples, from 0 to 10 seconds.
        on_prediction: Called with each `Prediction`. By default, it is printed as JSON.
        on_message: Called with each message. By default, it goes to standard error.
        stop: Set it, from any thread, to end the run with everything saved.

    Returns:
        The counts of `states`, `alarms` and `faults`, and the `account` of hits, false alarms,
        misses and lead times.

    Raises:
        InputError: If the options conflict, or an input, a port or an output cannot be opened.
            Malformed samples are only reported and counted.

    Example:
        >>> ride = ({"time": t / 10, "vx": 5.0, "brake": 200 < t < 210} for t in range(300))
        >>> summary = monitor("scooter.model", source=ride, on_prediction=print)  # doctest: +SKIP
        >>> summary.account.takeovers  # doctest: +SKIP
        1
    """
    sources = {"source": source, "--udp": udp, "--replay": replay, "--lsl": lsl or None}
    _check_choices(sources, study, speed, streams, ui, port)
    predictor, stop = as_predictor(model), stop or Event()
    replayed = None if replay is None else _open_drive(replay, predictor)
    drive = replayed.drive if replayed else None
    settled: list[tuple[int, Chunk]] = []
    is_watched = ui or record is not None
    live = Monitor(
        predictor,
        mobility or (replayed.mobility if replayed else None),
        None if profile is None else Profile.load(Path(profile)),
        study=study,
        tolerance=tolerance,
        replayed=drive,
        on_samples=(lambda *samples: settled.append(samples)) if is_watched else None,
    )
    # Printers close last, so that all is saved before anything waits for a reader.
    with ExitStack() as stack:
        say = on_message or stack.enter_context(closing(Printer(sys.stderr, stop)))
        session = Session(live, settled, say)
        has_more = is_watched or outlet or udp is not None or save_profile is not None
        is_unread = stack.enter_context(_answering(session, on_prediction, stop, has_more))
        if drive is not None:
            pace = speed or (1.0 if ui else math.inf)
            at = f" at {pace:g}× speed" if pace not in (1, math.inf) else ""
            given = _Input(f"replay{at}", play(drive, pace, live.channels))
        else:
            given = stack.enter_context(_listening(session, source, udp, lsl, streams, stop))
        if outlet:
            _add_outlet(session, lsl)
        if is_watched:
            name = replayed.name if replayed else "/".join(Path(record or "").parts[-3:])
            heading = Heading(name or "Live ride", given.description, drive is not None)
            stack.enter_context(_watching(session, heading, record, (port or 0) if ui else None))
        if save_profile is not None:
            stack.enter_context(_saving(live, Path(save_profile), profile))
        # A full collection over the libraries' objects would hold up a prediction by 0.1 s.
        gc.freeze()
        stack.callback(gc.unfreeze)
        say(_ready(live, is_known=profile is not None))
        if drive is None:
            say(f"Waiting for {given.description}.")
        session.run(
            stack.enter_context(closing(given.blocks)),
            lambda: is_unread() or (stop.is_set() and not given.stops_itself),
            real_time=drive is None,
        )
    return session.summary


def _check_choices(
    sources: dict[str, Any],
    study: Place | None,
    speed: float | None,
    streams: Sequence[str],
    ui: bool,
    port: int | None,
) -> None:
    chosen = [name for name, value in sources.items() if value is not None]
    if len(chosen) > 1:
        raise InputError(chosen[0], f"cannot be used with {chosen[1]}", "Choose one source.")
    if study is not None and "--replay" in chosen:
        fix = "Leave it out: a recorded drive is read with the study.toml of its own study."
        raise InputError("--study", "has no effect with --replay", fix)
    for option, given, needed, present in (
        ("--speed", speed is not None, "--replay", "--replay" in chosen),
        ("--stream", bool(streams), "--lsl", "--lsl" in chosen),
        ("--port", port is not None, "--ui", ui),
    ):
        if given and not present:
            raise InputError(option, f"has no effect without {needed}", "Give both, or neither.")
    if speed is not None and not speed > 0:
        raise InputError("--speed", f"{speed:g} is not above 0", "Give 1 for real time, or inf.")


def _open_drive(place: Place, predictor: Predictor) -> _Replayed:
    from dualtake.api.opening import opened
    from dualtake.prediction.drives import ridden_as

    settings = predictor.plan.settings
    study = opened(place, settings.model_dump())
    recording, *others = study.recordings
    if others:
        fix = "Name the file or folder of one, or use `dualtake predict`."
        raise InputError(place, f"holds {len(study.recordings)} drives", fix)
    drive = recording.load()
    predictor.require_sensors(signals_from(drive.channels, settings), str(place))
    name = f"{recording.participant}/{recording.mobility}/{recording.name}"
    return _Replayed(name, ridden_as(predictor, study)[recording.mobility], drive)


def _ready(live: Monitor, *, is_known: bool) -> str:
    """A known rider's threshold starts where their last ride left it."""
    predictor = live.predictor
    unseen = "" if live.mobility in predictor.roles.mobilities else ", which is new to the model"
    alarms = "" if is_known else f", with a starting threshold of {live.threshold:.3f}"
    return f"Ready on {live.mobility!r}{unseen}{alarms}: {predictor}"


@contextmanager
def _needing_live(option: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise missing_extra(option, "live") from error
    except RuntimeError as error:  # pylsl's way to say that it has no library for this system
        fix = "Install liblsl, and set PYLSL_LIB to its file."
        raise InputError(option, "pylsl cannot load liblsl", fix) from error


@contextmanager
def _listening(
    session: Session,
    source: Iterable[Any] | None,
    udp: int | str | None,
    lsl: bool,
    streams: Sequence[str],
    stop: Event,
) -> Iterator[_Input]:
    live, say = session.monitor, session.say
    if source is not None:
        yield _Input("samples from Python", read_items(source, Messages(live, say, "sample")))
    elif udp is not None:
        stride = live.predictor.plan.settings.stride
        with closing(Udp(udp, stride, Messages(live, say, "datagram"))) as socket:
            session.outputs.insert(0, socket.reply)
            yield _Input(f"datagrams on {socket}", socket.read())
    elif lsl:
        with _needing_live("--lsl"):
            from dualtake.live.sources.lsl import Streams
        yield _Input("LSL streams", Streams(read_choices(streams, live.channels), live, say).read())
    else:
        lines = read_lines(0, LineReader(Messages(live, say, "line")), stop)
        yield _Input("JSON lines on standard input", lines, stops_itself=True)


@contextmanager
def _answering(
    session: Session, call: Callable[[Prediction], None] | None, stop: Event, has_more: bool
) -> Iterator[Callable[[], bool]]:
    """Yields whether the reader has left. That ends the run, unless it `has_more` outputs."""
    printer = Printer(sys.stdout, stop) if call is None else None
    told = False

    def answer(lines: Sequence[Prediction]) -> None:
        nonlocal told
        for line in lines:
            if printer:
                printer(line.to_json())
            elif call:
                call(line)
        if printer and printer.error and has_more and not told:
            told = True
            session.say(
                "Standard output takes no more lines. The ride goes on until it is stopped."
            )

    session.outputs.append(answer)
    if printer is None:
        yield lambda: False
        return
    with closing(printer):
        yield lambda: bool(printer.error) and not has_more
    if printer.dropped:
        session.say(f"{printer.dropped:,} lines were not printed, as their reader had stalled.")
    if printer.error and not printer.was_left:
        raise InputError("standard output", f"cannot be written ({printer.error})", "Check it.")


def _add_outlet(session: Session, on_lsl_clock: bool) -> None:
    with _needing_live("--outlet"):
        from dualtake.live.outputs.lsl_outlet import Outlet

    stride = session.monitor.predictor.plan.settings.stride
    session.outputs.insert(0, Outlet(stride, on_lsl_clock).send)


@contextmanager
def _watching(
    session: Session, heading: Heading, record: Place | None, port: int | None
) -> Iterator[None]:
    """The page, served if there is a `port`, and the recording, which keeps a copy of it."""
    state, recorder = PageState(session, heading, served=port is not None), None
    session.observers.append(state)

    def page() -> bytes:
        session.log.label()
        return saved_page(state.snapshot(saved=True) | {"ended": True})

    with ExitStack() as stack:
        if port is not None:
            with _needing_live("--ui"):
                from dualtake.live.page.server import serve
            session.say(f"The page is at {stack.enter_context(serve(state, port))}")
        if record is not None:
            recorder = Recorder(Path(record), session.monitor, session.say, page)
            session.observers.append(stack.enter_context(closing(recorder)))
        yield
    if recorder and recorder.failure:
        raise recorder.failure


@contextmanager
def _saving(live: Monitor, path: Path, loaded: Place | None) -> Iterator[None]:
    if path.exists() and not (loaded is not None and path.samefile(loaded)):
        fix = "Name a new file, or give this one as --profile too, to add the ride to it."
        raise InputError(path, "already exists", fix)
    check_output(path, PROFILE)
    live.profile().save(path)  # a place that cannot be written should show before the ride
    try:
        yield
    finally:
        live.profile().save(path)
