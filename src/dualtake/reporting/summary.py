"""The top of a report: what it is about, what to beware of, and what it found."""

from collections.abc import Iterator
from typing import NamedTuple

from dualtake.reporting.sections import SECTIONS, Section
from dualtake.reporting.subject import Subject
from dualtake.reporting.terms import PAPER
from dualtake.reporting.wording import listing

_INPUTS = {
    "brake": "braking",
    "throttle": "accelerating",
    "automation": "manual control",
    "takeover": "a logged event",
}


class Summary(NamedTuple):
    study: str
    scope: str
    warnings: list[str]
    findings: list[tuple[Section, str]]


def summary(subject: Subject) -> Summary:
    texts = ((section, " ".join(section.findings(subject))) for section in SECTIONS)
    findings = [(section, text) for section, text in texts if text]
    return Summary(subject.facts.study, _scope(subject), list(_warnings(subject)), findings)


def _scope(subject: Subject) -> str:
    facts = subject.facts
    inputs = listing((_INPUTS.get(name, name) for name in facts.inputs), "or")
    roles = f"The mobility, or kind of vehicle, is {facts.target}."
    if facts.sources:
        source = "sources" if len(facts.sources) > 1 else "source"
        roles = (
            f"They are tested on the mobility (kind of vehicle) {facts.target}, the target, and "
            f"may also learn from {listing(facts.sources)}, the {source}."
        )
    return (
        f"A takeover here is the start of {inputs}. Models predict one up to "
        f"{facts.settings.horizon:g} s ahead. {roles} Brackets and error bars are 95% intervals "
        f"over {subject.unit}s."
    )


def _warnings(subject: Subject) -> Iterator[str]:
    facts = subject.facts
    if facts.settings.synthetic:
        yield "Synthetic data. These results test the software, and say nothing about real people."
    if facts.as_published:
        yield (
            "Run with --as-published. Labels count a press already under way, z-scores use all of "
            "a person's data, and gaps are filled from later samples. These scores are for "
            f"comparison with {PAPER}, and overstate what can be predicted live."
        )
    if facts.by_drive:
        yield (
            "A pilot with one participant. Models were trained on some of this person's drives "
            "and tested on the others, so these results show nothing about new people."
        )
