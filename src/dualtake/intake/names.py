"""Column names as people write them: in any case, with spaces, with a unit in brackets."""

import re
import unicodedata
from functools import lru_cache

from dualtake.core.channels import CHANNELS, CONDITIONS
from dualtake.core.drive import KEYS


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
SAMPLED = frozenset(simplify(name) for name in CHANNELS if name not in CONDITIONS)
