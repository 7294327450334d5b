"""Words and codes in cells, as numbers."""

from collections.abc import Iterable, Mapping
from math import nan

import numpy as np

from dualtake.core.arrays import Flags, Floats

LOST = ["", "-", "--", ".", "na", "n/a", "nan", "-nan", "nat", "null", "none", "<na>"]
LOST += ["#n/a", "#div/0!", "#value!", "#num!", "#null!", "#ref!"]
LOST += ["nan(ind)", "-nan(ind)", "-1.#ind", "1.#qnan", "-1.#qnan"]  # as Windows prints NaN
FLAGS = {"true": "1", "yes": "1", "on": "1", "false": "0", "no": "0", "off": "0"}
UNKNOWN_WORD = (
    "is not among the channel's `values`",
    'Add it to `values` in study.toml, or give "*" a value for all others.',
)


def decode(cells: Iterable[object], values: Mapping[str, float]) -> tuple[Floats, Flags]:
    """Each cell's number in a channel's `values`, and which cells those do not cover.

    "*" stands for any other cell but a lost one. Case does not matter, and 2.0 is 2.

    >>> decode(["Auto", 2.0, None, "x"], {"auto": 1, "2": 0})
    (array([ 1.,  0., nan, nan]), array([False, False, False,  True]))
    """
    known = dict.fromkeys(LOST, values.get("", nan)) | {_word(w): n for w, n in values.items()}
    found = [known.get(_word(cell), values.get("*")) for cell in cells]
    return np.array(found, dtype=np.float64), np.array([n is None for n in found], dtype=bool)


def _word(cell: object) -> str:
    word = "" if cell is None else str(cell).strip().lower()
    whole, mark, fraction = word.replace(",", ".").partition(".")
    return whole if mark and whole.lstrip("-").isdigit() and fraction in ("0", "00") else word
