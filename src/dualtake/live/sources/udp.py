"""One JSON object a datagram, with each prediction sent back to the senders.

Nothing is queued here: a flood fills the system's buffer, which then drops datagrams.
"""

import socket
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from dualtake.core.errors import InputError
from dualtake.live.prediction import Prediction
from dualtake.live.reading.samples import POLL, BlockSource
from dualtake.live.sources.messages import Messages

LOOPBACK = "127.0.0.1"
MOST_SENDERS = 64
MOST_REPLIES = 100  # to one datagram, since a leap of the clock completes many windows at once
PATIENCE = 10.0  # s, beyond a stride, for which a silent sender still gets replies
_LARGEST = 2**16  # bytes in a datagram
_BUFFER = 2**22


class Udp:
    """`address` is a port, or HOST:PORT. Port 0 takes any free one."""

    def __init__(self, address: int | str, stride: float, messages: Messages) -> None:
        self._socket = _listen(str(address))
        self._messages, self._patience = messages, PATIENCE + stride
        self._heard: dict[Any, float] = {}

    def __str__(self) -> str:
        host, port, *_ = self._socket.getsockname()
        return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"

    def read(self) -> BlockSource:
        while True:
            try:
                data, sender = self._socket.recvfrom(_LARGEST)
            # Windows reports here that an earlier reply found nobody.
            except (TimeoutError, ConnectionError):
                yield []
                continue
            # Simulink and C pad a buffer of fixed size with zeros.
            blocks = self._messages.from_json(data.rstrip(b"\0"))
            if any(block.columns for block in blocks):
                self._note(sender)
            yield blocks

    def reply(self, lines: Sequence[Prediction]) -> None:
        self._forget()
        for line in lines[-MOST_REPLIES:]:
            data = line.to_json().encode()
            for sender in self._heard:
                with suppress(OSError):  # as with any datagram, a reply may be lost
                    self._socket.sendto(data, sender)

    def close(self) -> None:
        self._socket.close()

    def _note(self, sender: Any) -> None:
        """Newcomers never push out a sender that is still sending."""
        if sender not in self._heard:
            self._forget()
        if sender in self._heard or len(self._heard) < MOST_SENDERS:
            self._heard[sender] = time.monotonic()

    def _forget(self) -> None:
        oldest = time.monotonic() - self._patience
        self._heard = {sender: when for sender, when in self._heard.items() if when > oldest}


def _listen(address: str) -> socket.socket:
    host, _, port = address.rpartition(":")
    if not (port.isdecimal() and len(port) <= 5 and int(port) < 2**16):
        fix = "Give a port such as 9000, or an address of this computer such as 192.168.0.2:9000."
        raise InputError("--udp", f"{address!r} is no port", fix)
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_DGRAM)
    try:
        listener.bind((host.strip("[]") or LOOPBACK, int(port)))
    except (OSError, TypeError) as error:
        listener.close()
        cause = f"cannot be opened ({getattr(error, 'strerror', error)})"
        fix = "Choose a free port, and no address or one of this computer."
        raise InputError(f"UDP port {address}", cause, fix) from error
    with suppress(OSError):
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _BUFFER)
    listener.settimeout(POLL)
    return listener
