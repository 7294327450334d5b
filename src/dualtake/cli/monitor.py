import errno
import os
import signal
import sys
from pathlib import Path
from threading import Event
from typing import Annotated

from typer import Option

from dualtake.cli.options import Model, say
from dualtake.core.errors import InputError


def monitor(
    model: Model,
    mobility: Annotated[
        str | None, Option(help="What is ridden. Default: the replayed drive's, or the model's.")
    ] = None,
    replay: Annotated[
        Path | None, Option(metavar="DRIVE", help="Play a recorded drive as if it were live.")
    ] = None,
    speed: Annotated[
        float | None, Option(help="Times real time. Default: 1 with --ui, else full speed (inf).")
    ] = None,
    lsl: Annotated[
        bool, Option("--lsl", help="Read Lab Streaming Layer streams (extra `live`).")
    ] = False,
    stream: Annotated[
        list[str] | None,
        Option(
            metavar="NAME[=vx,,brake]",
            help="Use only this LSL stream, and name its channels by position. May repeat.",
        ),
    ] = None,
    outlet: Annotated[
        bool, Option("--outlet", help="Also send predictions as the LSL stream DualTake.")
    ] = False,
    ui: Annotated[
        bool, Option("--ui", help="Serve a page for the experimenter (extra `live`).")
    ] = False,
    port: Annotated[int | None, Option(help="The page's port. Default: any free one.")] = None,
    record: Annotated[
        Path | None, Option(metavar="DIR", help="Keep the samples and predictions as a drive.")
    ] = None,
    profile: Annotated[
        Path | None, Option(metavar="FILE", help="The rider's past, from `dualtake profile`.")
    ] = None,
    save_profile: Annotated[
        Path | None, Option(metavar="FILE", help="At the end, save the profile with this ride.")
    ] = None,
    tolerance: Annotated[
        float, Option(metavar="SECONDS", help="How long a window waits for delayed samples.")
    ] = 0.1,
) -> None:
    """Predict live, from JSON lines on standard input unless another source is given."""
    from dualtake.api.monitor import monitor

    try:
        summary = monitor(
            model,
            mobility=mobility,
            replay=replay,
            speed=speed,
            lsl=lsl,
            streams=stream or (),
            outlet=outlet,
            ui=ui,
            port=port,
            record=record,
            profile=profile,
            save_profile=save_profile,
            tolerance=tolerance,
            stop=_stop_on_signal(),
        )
    except OSError as error:
        # Python would fail again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if error.errno not in (errno.EPIPE, errno.EINVAL):  # the reader left; EINVAL on Windows
            cause = f"cannot be written ({error.strerror})"
            raise InputError(error.filename or "standard output", cause, "Check it.") from error
    else:
        say(str(summary))


def _stop_on_signal() -> Event:
    """The first Ctrl-C ends the run between two steps, with all saved. A second ends it at once."""
    stop = Event()

    def ask_to_stop(number: int, _: object) -> None:
        stop.set()
        signal.signal(number, signal.SIG_DFL)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, ask_to_stop)
    return stop
