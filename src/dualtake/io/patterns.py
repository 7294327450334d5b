"""Path patterns such as `{participant}/sim_{drive}.csv`."""

import re
from functools import lru_cache

from dualtake.core.drive import KEYS
from dualtake.core.errors import suggest

FIELDS = (*KEYS, "order", "route")
_WILDCARDS = {"**/": "(?:[^/]+/)*", "*": "[^/]*?", "?": "[^/]"}
_MOST_WILDCARDS = 8  # each one multiplies the ways in which a path can fail to match


@lru_cache(maxsize=1024)
def compile_pattern(pattern: str) -> re.Pattern[str]:
    """A pattern matches a file, with or without its extension, or a folder that holds it.

    With a {field} it starts at the study's folder; without, at any depth.
    """
    tokens = re.split(r"(\{[^{}]*\}|\*\*/|\*+|\?)", pattern.replace("\\", "/").removeprefix("./"))
    if len(tokens) // 2 > _MOST_WILDCARDS:
        raise ValueError(f"has more than {_MOST_WILDCARDS} fields and wildcards")
    regex = "" if "{" in pattern else _WILDCARDS["**/"]
    for index, token in enumerate(tokens):
        name = token[1:-1]
        if index % 2 == 0:
            regex += re.escape(token.rstrip("/") if index == len(tokens) - 1 else token)
        elif not token.startswith("{"):
            regex += _WILDCARDS.get(token, _WILDCARDS["*"])
        elif name not in FIELDS:
            raise ValueError(f"has the unknown field {token}. {suggest(name, FIELDS)}")
        elif f"(?P<{name}>" in regex:
            regex += f"(?P={name})"
        else:
            regex += "(?P<order>[0-9]+)" if name == "order" else f"(?P<{name}>[^/]+?)"
    return re.compile(regex + r"(?:/|(?:\.[a-z][a-z0-9]{0,6})?(?:\.gz)?$)", re.IGNORECASE)


def match(pattern: str, path: str) -> dict[str, str] | None:
    """The fields that a path, written with forward slashes, gives to a pattern.

    >>> match("{participant}/run{order}", "007/run2.csv.gz")
    {'participant': '007', 'order': '2'}
    """
    found = compile_pattern(pattern).match(path)
    return found.groupdict() if found else None
