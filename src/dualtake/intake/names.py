"""Column names as people write them: in any case, with spaces, with a unit in brackets."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from dualtake.core.channels import CHANNELS, CONDITIONS
from dualtake.core.drive import KEYS

# Only names that can mean nothing else. `init` guesses at others, such as "Speed".
_SYNONYMS = {
    "eda": ("gsr", "skinconductance", "electrodermalactivity", "galvanicskinresponse"),
    "hr": ("heartrate",),
    "ibi": ("interbeatinterval", "rrinterval"),
    "ecg": ("ekg", "electrocardiogram"),
    "ppg": ("bvp", "bloodvolumepulse", "pleth", "photoplethysmogram"),
}


@lru_cache(maxsize=4096)
def simplify(name: str) -> str:
    """
    >>> simplify(" Yaw Rate") == simplify("yaw_rate")
    True
    """
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


@lru_cache(maxsize=4096)
def split_unit(name: str) -> tuple[str, str]:
    """The simplified name, and the unit that it states.

    >>> split_unit("Vx [km/h]"), split_unit("time_ms")
    (('vx', 'km/h'), ('time', 'ms'))
    """
    name = unicodedata.normalize("NFKC", name).strip()
    found = re.fullmatch(r"([^(\[]+)[(\[](.*)[)\]]", name) or re.fullmatch(
        r"(.*time(?:stamp)?)[_ ](s|ms|us|ns)", name, re.IGNORECASE
    )
    return (simplify(found[1]), found[2].strip()) if found else (simplify(name), "")


@lru_cache(maxsize=256)
def simplify_unit(unit: str) -> str:
    """
    >>> simplify_unit("µS"), simplify_unit("kΩ"), simplify_unit("° / s")
    ('us', 'kohm', 'deg/s')
    """
    unit = "".join(unicodedata.normalize("NFKC", unit).casefold().split())
    unit = unit.replace("μ", "u").replace("ω", "ohm").replace("°", "deg")
    unit = re.sub(r"degrees?", "deg", unit).replace("ohms", "ohm").replace("siemens", "s")
    return re.sub(r"sec(ond)?s?$", "s", unit).replace("micro", "u").replace("milli", "m")


OUR_COLUMNS = frozenset(simplify(name) for name in ("time", *KEYS, *CHANNELS))
# The names that show a table to be a recording. Any table may have an `x` or a `y`.
SAMPLED = frozenset(simplify(name) for name in CHANNELS if name not in (*CONDITIONS, "x", "y"))


def channel_of(label: str, channels: Iterable[str] = CHANNELS) -> str | None:
    """The one of `channels` that a column, a label or a stream's type names.

    A channel of the user's own goes before a synonym of one of ours.

    >>> channel_of("HeartRate"), channel_of("GSR [µS]"), channel_of("Gear")
    ('hr', 'eda', None)
    """
    return _spellings(tuple(channels)).get(split_unit(label)[0])


@lru_cache(maxsize=64)
def _spellings(channels: tuple[str, ...]) -> dict[str, str]:
    synonyms = {word: name for name in channels for word in _SYNONYMS.get(name, ())}
    return synonyms | {simplify(name) or name: name for name in channels}


def class_key(name: str) -> str:
    """Two names of a gaze object are one class if their keys are equal.

    >>> class_key("TrafficLight") == class_key("traffic_light") == class_key("Traffic light")
    True
    """
    return simplify(name) or name
