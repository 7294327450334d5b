"""The terms of a report. The page defines each one where it first appears."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from dualtake.reporting.subject import Subject
from dualtake.reporting.wording import listing

PAPER = "Zheng, Akash and Misu's DualTake paper (HRI '24 Companion, arXiv 2401.10175)"


class Term(NamedTuple):
    """`pattern` finds the term in a text, where its name would not."""

    name: str
    meaning: str
    pattern: str = ""

    def is_in(self, text: str) -> bool:
        return bool(re.search(rf"\b({self.pattern or self.name})", text, re.IGNORECASE))


def terms(subject: Subject) -> Iterator[Term]:
    """A meaning uses only terms that come before it."""
    facts, settings = subject.facts, subject.facts.settings
    yield Term("The paper", f"{PAPER}.")
    yield Term(
        "Window",
        f"One moment to predict at, with the recording before it. There is one every "
        f"{settings.stride:g} s. It is positive if a takeover follows within the horizon of "
        f"{settings.horizon:g} s.",
        "window|horizon",
    )
    yield Term(
        "Eligible",
        "With the paper's labels, every window is eligible."
        if facts.as_published
        else "A window is eligible if the person has not intervened for a second.",
    )
    yield Term("Prevalence", "The share of windows that are positive.")
    yield Term(
        "AUC",
        "The area under the ROC curve: the chance that a positive window scores above another "
        "one. Guessing gives 0.5, and a perfect model 1.",
    )
    yield Term(
        "Average precision",
        "The share of positive windows among those above a threshold, averaged over thresholds. "
        "Guessing gives their share among all windows.",
    )
    yield Term(
        "Calibration error",
        "The mean gap between the predicted probability and the share of windows that were "
        "positive, in ten groups of windows from low to high probability.",
    )
    yield Term(
        "Hit, false alarm",
        "An alarm at a positive window is a hit, and catches that takeover. Any other is false. "
        "The budget is the number of false alarms an hour that the study allows.",
        "hits?\\b|false alarm|caught",
    )
    yield Term("Lead time", "The time from the first hit to the takeover.")
    yield Term(
        "Fold",
        f"One of {facts.folds} groups of {subject.unit}s. Each group is tested by models that "
        f"were fitted without its {facts.target} drives.",
        "folds?\\b",
    )
    yield Term(
        "Script",
        "What is the same for everyone, such as a bend or a planned event at a fixed point of "
        "the route. Knowing it predicts takeovers without knowing anything about the person.",
    )
    yield Term(
        "Requested",
        "A takeover is requested if it is the first after a request that is still on, or that "
        f"began within {settings.request_window:g} s. Any other is self-initiated.",
        "requested|self-initiated",
    )
    yield Term("Modality", "The features that come from one sensor or kind of past.", "modalit")
    yield Term(
        "Extended features",
        "DualTake's own summaries of each signal over several lengths of time, and of the "
        "person's earlier takeovers.",
    )
    yield Term(
        "Default features",
        "DualTake's own summaries of each signal's recent past, of the person's earlier "
        "takeovers and, with positions, of where others took over.",
    )
    yield Term(
        "The paper's features",
        f"Summaries of each signal, such as its mean, over the last {settings.window:g} s, or "
        f"{settings.gaze_window:g} s for gaze.",
        "paper's (features|random forest|network|64)",
    )
    yield Term(
        "CAN",
        "The vehicle's data bus, here its speed, lateral speed and yaw rate.",
        "(?-i:CAN)\\b",
    )
    yield Term(
        "Holm's correction",
        "It raises p-values so that a whole family of tests keeps its 5% risk of a false finding.",
        "Holm|corrected p",
    )
    if facts.sources:
        sources = listing(facts.sources)
        yield Term(
            "Regime",
            f"What a model was trained on. Source only: {sources} drives. Target only: "
            f"{facts.target} drives. Pooled: both, treated alike. Transfer: both, with weights "
            f"that favour {facts.target}.",
            "regime|source only|target only|pooled|transfer\\)",
        )
