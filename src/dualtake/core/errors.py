"""The one error that users are meant to see."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Input that the user must fix. The command prints it and exits with status 2.

    Args:
        place: The file, line or argument that is at fault.
        cause: What is wrong with it.
        fix: What to do about it.

    Example:
        >>> print(InputError("a.csv, line 3", "time runs backwards", "Sort the rows by time."))
        a.csv, line 3: time runs backwards. Sort the rows by time.
    """

    def __init__(self, place: object, cause: str, fix: str) -> None:
        super().__init__(str(place), cause, fix)
        self.place, self.cause, self.fix = str(place), cause, fix

    def __str__(self) -> str:
        return f"{self.place}: {self.cause}. {self.fix}"


def suggest(name: str, choices: Iterable[str]) -> str:
    """The fix for an unknown name: the nearest choice, or all of them.

    >>> suggest("strde", ["stride", "window"])
    "Did you mean 'stride'?"
    """
    known = sorted(choices)
    near = get_close_matches(name.lower(), known, n=1)
    return f"Did you mean {near[0]!r}?" if near else f"Use one of: {', '.join(known)}."


def missing_extra(job: str, extra: str) -> InputError:
    return InputError(
        job,
        f"this needs the extra {extra!r}",
        f'In your copy of DualTake, run: pip install ".[{extra}]"',
    )
