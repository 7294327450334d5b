"""One signal of a DBC, decoded from all its frames at once."""

import re
from collections.abc import Collection
from typing import Any

import numpy as np

from dualtake.core.arrays import Array, Flags, Floats, Ints

_NEVER_A_STATE = (
    r"\bsna\b|\bn/?a\b|invalid|signal ?(is )?not ?avail|no (value|data|signal)|ung.+ltig"
)
_PERHAPS_A_STATE = r"(not ?|un)avail|error|fault\b|fehler|\binit|unknown|undefined|nicht verf"
_RESERVED = 5  # last codes of a signal, as J1939 keeps them and many other DBCs do
_FEWEST_BITS = 6  # of a measurement, as opposed to a choice among states


def is_lost_word(word: str) -> bool:
    return bool(re.search(_NEVER_A_STATE, word.lower().replace("_", " ")))


def end_byte(signal: Any) -> int:
    """How long a frame must be to hold the signal."""
    return int(-(-(_first_bit(signal) + signal.length) // 8))


def decode_signal(
    message: Any, signal: Any, data: Array, lengths: Ints, mapped: Collection[str] = ()
) -> tuple[Floats, Flags]:
    """Its values, and where it holds a code for "not available".

    It is NaN there, in a frame that is too short for it, and while another signal has its bits.
    Values that the user has `mapped` are never such codes.
    """
    raw = _raw(signal, data)
    present = lengths >= end_byte(signal)
    selected = signal
    for _ in message.signals:
        if not selected.multiplexer_ids:
            break
        selector = message.get_signal_by_name(selected.multiplexer_signal)
        present &= np.isin(_raw(selector, data), selected.multiplexer_ids)
        present &= lengths >= end_byte(selector)
        selected = selector
    with np.errstate(all="ignore"):
        values = raw.astype(np.float64) * signal.scale + signal.offset
    lost = present & _is_lost(message, signal, raw, values)
    lost &= ~np.isin(values, [float(word) for word in mapped if re.fullmatch(r"-?\d+", word)])
    return np.where(present & ~lost, values, np.nan), lost


def _first_bit(signal: Any) -> int:
    """Counted from each byte's top bit for a big-endian signal, and else from its bottom bit."""
    return int(signal.start ^ 7 if signal.byte_order == "big_endian" else signal.start)


def _raw(signal: Any, data: Array) -> Array:
    first, length = _first_bit(signal), min(signal.length, 64)
    bits = np.zeros(len(data), dtype=np.uint64)
    for byte in range(first // 8, min(end_byte(signal), data.shape[1])):
        big = signal.byte_order == "big_endian"
        shift = first + length - 8 * (byte + 1) if big else 8 * byte - first
        column = data[:, byte].astype(np.uint64)
        bits |= column << np.uint64(shift) if shift >= 0 else column >> np.uint64(-shift)
    bits <<= np.uint64(64 - length)
    if signal.is_signed and not signal.is_float:
        return bits.view(np.int64) >> (64 - length)
    bits >>= np.uint64(64 - length)
    return bits.astype(f"u{length // 8}").view(f"f{length // 8}") if signal.is_float else bits


def _is_lost(message: Any, signal: Any, raw: Array, values: Floats) -> Flags:
    """By the DBC's word for a code, by the rules of J1939, or as a last code past the maximum."""
    if signal.is_float or signal.length < 2:
        return np.zeros(len(raw), dtype=bool)
    top = 2 ** (signal.length - signal.is_signed) - 1
    codes = [
        code
        for code, word in (signal.choices or {}).items()
        if is_lost_word(str(word))
        or (
            re.search(_PERHAPS_A_STATE, str(word).lower().replace("_", " "))
            and (signal.length >= _FEWEST_BITS or code >= top - 1)
        )
    ]
    lost = np.isin(raw, codes) if codes else np.zeros(len(raw), dtype=bool)
    stated = signal.maximum is not None and signal.minimum is not None
    margin = abs(signal.scale) / 2
    outside = stated and (values > signal.maximum + margin) | (values < signal.minimum - margin)
    if message.protocol == "j1939" and not signal.is_signed:
        if signal.length >= 8:
            lost |= (raw >> (signal.length - 8) > 0xFA) & (outside if stated else True)
        else:
            lost |= (raw >= top - 1) & ~np.isin(raw, list(signal.choices or ()))
    elif signal.length >= 8:
        lost |= outside & ((raw > top - _RESERVED) | (signal.is_signed and raw == -top - 1))
    return lost
