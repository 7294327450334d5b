"""What can be wrong with live input. Each is counted, and none stops the monitor."""

from collections import Counter

from dualtake.intake.doubts import Doubt

# Counts by kind of fault and by channel, which is "" where a fault has none.
Faults = Counter[tuple[str, str]]

# These two are explained where they are found.
MALFORMED, WRONG_UNIT = "malformed", "wrong_unit"

EXPLANATIONS = {
    "late": "samples came after their window was predicted, and count only for later windows. "
    "A larger tolerance waits for them.",
    "out_of_order": "samples came too long after newer ones, and are dropped. "
    "A larger tolerance puts them in order.",
    "repeated": "samples came again with the same time and value, and are used once.",
    "stray": "samples are far from the drive's clock, and are dropped. "
    "Send all times in seconds, on one clock.",
    "too_fast": "too many samples came for one stride, and the rest are dropped. "
    "Check that the time runs, in seconds.",
    "gaps": "the clock jumped forward, which is taken for a gap in the drive.",
    "restarts": "the clock went back or far ahead, so a new drive begins.",
}


def refusal(doubt: Doubt) -> str:
    """In the words of `check`, whose fixes reach the monitor only through its study."""
    return f"{doubt.cause}. {doubt.fix} The monitor reads that file with --study."
