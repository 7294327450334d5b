"""CAN logs in text: those of candump, and Vector's ASC. Each line is one event."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress

import numpy as np
import polars as pl

from dualtake.core.arrays import Array, Ints
from dualtake.core.errors import InputError
from dualtake.io.devices.can.frames import EXTENDED, NO_DATA, UNNAMED, Frames, Payload
from dualtake.io.files import File

CANDUMP = rb"\s*\([-\d :]+\.\d+\) +\S+ +[0-9A-Fa-f]+(#| +\[\d+\])"
ASC = rb"(?i)(\xef\xbb\xbf)?(//.*\s+)*(date .*\s+)?base +(hex|dec)\b"
_ERROR = 1 << 29  # marks an error frame in candump's ids
_RELATIVE = "stamps each frame with the time since the one before"
_LOG_AGAIN = "Write the times as seconds on one clock, as `candump -l` does."
_DAMAGED = "lines that are damaged or no CAN frames"

# Each has the time, the bus, the id and one more group. A space stands for any run of blanks.
_CANDUMP_LINE = (
    r"^[ \t]*\((-?[0-9.]+)\) ([!-~]+) ([0-9A-Fa-f]{1,8})(?:##[0-9A-Fa-f]|#| \[[0-9]+\])([Rr]?)"
)
_ASC_LINE = r"^[ \t]*(-?[0-9.]+) ([0-9]+) ([0-9A-Za-z_]+) [RTrt][xX] [dD] ([0-9A-Fa-f]+)"
_ASC_FD_LINE = (
    r"^[ \t]*(-?[0-9.]+) CANFD ([0-9]+) [RT]x ([0-9A-Za-z_]+) (?:[A-Za-z_][!-~]* )?"
    r"[01] [01] [0-9A-Fa-f]+ ([1-9][0-9]*)"
)


def read_candump(file: File) -> Frames:
    if re.match(rb"\s*\(\d+-", file.head):
        raise InputError(file, "stamps its frames with local dates", _LOG_AGAIN)
    lines = _lines(file)
    cells = _groups(lines, _CANDUMP_LINE, "remote").with_columns(line=lines)
    other = lines.filter(cells["time"].is_null())
    cells = cells.filter(pl.col("time").is_not_null()) if len(other) else cells
    time = cells["time"].to_numpy()
    if len(time) > 20 and time[0] == 0 and np.mean(np.diff(time) <= 0) > 0.3:
        raise InputError(file, _RELATIVE, _LOG_AGAIN)
    ids = _each_once(cells["id"], lambda word: int(word, 16) | EXTENDED * (len(word) > 3))
    empty = (ids & _ERROR > 0) | (cells["remote"] != "").to_numpy()
    cells, ids = (cells.filter(~empty), ids[~empty]) if empty.any() else (cells, ids)

    def payload(rows: Ints, size: int) -> tuple[Array, Ints]:
        chosen = cells["line"].gather(rows)
        digits = chosen.str.splitn("#", 2).struct[1]
        if digits.has_nulls():  # as candump prints to a terminal
            printed = chosen.str.splitn("]", 2).struct[1].str.replace_all(" ", "", literal=True)
            digits = digits.fill_null(printed)
        if digits.str.starts_with("#").any():  # the flags of CAN FD
            digits = digits.str.replace("^#.", "")
        digits = digits.str.slice(0, 2 * size)
        if digits.str.contains("[^0-9A-Fa-f]").any():
            digits = digits.str.replace("[^0-9A-Fa-f].*", "")
        whole = digits.str.pad_end(2 * size, "0").str.join("").item()
        data = np.frombuffer(bytes.fromhex(whole), np.uint8).reshape(len(rows), size)
        return data, digits.str.len_bytes().to_numpy().astype(np.int64) // 2

    skipped = {NO_DATA: int(empty.sum()), _DAMAGED: int(other.str.contains(r"\S").sum())}
    return _frames(cells, ids, payload, skipped)


def read_asc(file: File, names: Mapping[str, int]) -> Frames:
    """`names` are the ids of the DBC's messages, which a log may write in their place."""
    if re.search(rb"(?i)timestamps +relative", file.head[:999]):
        raise InputError(file, _RELATIVE, "Export it with absolute timestamps.")
    base = 10 if re.search(rb"(?im)^base +dec", file.head[:999]) else 16
    lines = _lines(file)
    cells = _groups(lines, _ASC_LINE, "length").with_columns(line=lines, fd=False)
    rest = cells.filter(pl.col("time").is_null())["line"]
    fd = _groups(rest, _ASC_FD_LINE, "length").with_columns(line=rest, fd=True)
    other = rest.filter(fd["time"].is_null())
    cells = pl.concat([cells, fd]).filter(pl.col("time").is_not_null())
    if len(other) < len(rest):
        cells = cells.sort("time", maintain_order=True)

    def id_of(word: str) -> int:
        with suppress(ValueError):
            if (number := int(word.rstrip("xX"), base)) < (_ERROR if word[-1] in "xX" else 0x800):
                return number | EXTENDED * (word[-1] in "xX")
        if word in names:
            return names[word]
        line = cells["line"][cells["id"].index_of(word) or 0]
        if stated := re.search(r"ID = (\d{1,9})(x?)", line):
            return int(stated[1]) | EXTENDED * bool(stated[2])
        with suppress(ValueError):  # some loggers leave out the x
            return int(word, base) % _ERROR | EXTENDED
        return UNNAMED

    def payload(rows: Ints, size: int) -> tuple[Array, Ints]:
        chosen = cells[rows]
        text = chosen["line"].str.replace(_blanks(_ASC_LINE.replace("(", "(?:")), "")
        if chosen["fd"].any():
            text = text.str.replace(_blanks(_ASC_FD_LINE), "")
        words = text.str.replace_all("\t", " ", literal=True).str.strip_chars_start()
        tokens = words.str.replace_all("  +", " ").str.split_exact(" ", size - 1).struct.unnest()
        numbers = tokens.select(pl.all().str.to_integer(base=base, dtype=pl.UInt8, strict=False))
        present = numbers.select(pl.all().is_not_null()).to_numpy().cumprod(axis=1).sum(axis=1)
        stated = _each_once(chosen["length"], lambda word: int(word) if word.isdigit() else 8)
        stated = np.where(chosen["fd"].to_numpy(), stated, stated.clip(max=8))
        return numbers.fill_null(0).to_numpy(), np.minimum(stated, present)

    empty = other.str.contains(r"(?i)ErrorFrame|\s[RT]x\s+r\b|CANFD.*\s[RT]x\s")
    damaged = other.str.contains(r"\s[RT]x\b") & ~empty
    skipped = {NO_DATA: int(empty.sum()), _DAMAGED: int(damaged.sum())}
    return _frames(cells, _each_once(cells["id"], id_of), payload, skipped)


def _lines(file: File) -> pl.Series:
    data = file.read_lines()
    data = data if data.isascii() else data.decode("latin-1").encode()
    return pl.read_lines(data if b"\n" in data else data.replace(b"\r", b"\n")).to_series()


def _blanks(pattern: str) -> str:
    return re.sub(r" (?!\\t)", r"[ \\t]+", pattern)


def _groups(lines: pl.Series, pattern: str, last: str) -> pl.DataFrame:
    cells = lines.str.extract_groups(_blanks(pattern)).struct.unnest()
    cells.columns = ["time", "bus", "id", last]
    return cells.with_columns(pl.col("time").cast(pl.Float64, strict=False))


def _each_once(words: pl.Series, number: Callable[[str], int]) -> Ints:
    """A log has millions of lines, but few ids."""
    distinct = words.unique()
    numbers = np.array([number(word) for word in distinct], dtype=np.int64)
    return np.asarray(numbers[words.cast(pl.Enum(distinct)).to_physical().to_numpy()])


def _frames(cells: pl.DataFrame, ids: Ints, payload: Payload, skipped: dict[str, int]) -> Frames:
    buses = {name: code for code, name in enumerate(cells["bus"].unique().sort())}
    bus = _each_once(cells["bus"], buses.__getitem__)
    return Frames(cells["time"].to_numpy(), ids, bus, tuple(buses), payload, skipped)
