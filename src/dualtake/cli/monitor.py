import signal
import sys
from contextlib import closing
from pathlib import Path
from threading import Event
from typing import Annotated

from typer import Option

from dualtake.cli.options import Model


def monitor(
    model: Model,
    mobility: Annotated[
        str | None, Option(help="What is ridden. Default: the replayed drive's, or the model's.")
    ] = None,
    udp: Annotated[
        str | None,
        Option(
            metavar="[HOST:]PORT",
            help="Read JSON datagrams, and send predictions back. Without HOST, only on loopback.",
        ),
    ] = None,
    study: Annotated[
        Path | None,
        Option("--study", metavar="STUDY", help="Read samples through its columns and units."),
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
        Path | None,
        Option(metavar="DIR", help="Keep the samples, predictions and page as a drive."),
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
    stop = _stop_on_signal()

    from dualtake.api.monitor import monitor
    from dualtake.live.outputs.printer import Printer

    with closing(Printer(sys.stderr, stop)) as say:
        summary = monitor(
            model,
            mobility=mobility,
            udp=udp,
            study=study,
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
            on_message=say,
            stop=stop,
        )
        say(str(summary))


def _stop_on_signal() -> Event:
    """A signal ends the run between two steps, with all saved. A second Ctrl-C ends it at once.

    The others often come twice, from a closing terminal and from its shell.
    """
    stop = Event()

    def ask_to_stop(number: int, _: object) -> None:
        stop.set()
        if number == signal.SIGINT:
            signal.signal(number, signal.SIG_DFL)

    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"):
        number = getattr(signal, name, None)
        if number and (name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN):  # nohup
            signal.signal(number, ask_to_stop)
    return stop
