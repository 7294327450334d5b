"""What was run, in sentences that a manuscript can start from."""

from collections.abc import Iterator

import polars as pl

from dualtake.evaluation.results import Facts
from dualtake.reporting.blocks import Block, number, table_of, text
from dualtake.reporting.subject import Subject
from dualtake.reporting.wording import counted, listing, term


def blocks(subject: Subject) -> Iterator[Block]:
    facts = subject.facts
    yield " ".join(_recordings(subject))
    yield " ".join(_labels(facts))
    yield " ".join(_features(facts))
    yield _models(facts)
    yield " ".join(_protocol(subject))
    yield " ".join(_alarms(subject))
    yield (
        "Scores are over the predictions of all folds together. The 95% intervals use Student's t "
        f"and the standard error from {facts.resamples:,} resamples of {subject.unit}s, with the "
        "same resamples for every model. They leave out the variation that refitting would add, "
        "and are not corrected for choosing the best model."
    )
    versions = ", ".join(f"{name} {number}" for name, number in facts.versions.items())
    yield (
        f"Software: {versions}. Seed: {facts.settings.seed}. Fingerprint of the drives' names and "
        f"samples: {facts.fingerprint}."
    )


def _recordings(subject: Subject) -> Iterator[str]:
    amounts = (
        f"{counted(row['drives'], row['mobility'] + ' drive')} by "
        f"{counted(row['people'], 'participant')} ({row['hours']:,.1f} h, "
        f"{counted(row['takeovers'], 'takeover')})"
        for row in subject.tables["mobilities"].to_dicts()
    )
    yield f"The study had {listing(amounts)}."
    if len(coverage := subject.rows("coverage")):
        for own in coverage.filter(pl.col("coverage") > 0).partition_by("mobility"):
            signals = listing(dict.fromkeys(map(term, own["signal"])))
            yield f"The signals on {own['mobility'][0]} were {signals}."
    if "request" in subject.facts.signals:
        yield "Takeover requests were logged."


def _labels(facts: Facts) -> Iterator[str]:
    s = facts.settings
    flicker = f" for over {s.automation_flicker:g} s" if s.automation_flicker else ""
    rules = {
        "brake": f"the brake exceeded {s.brake_threshold:g}",
        "throttle": f"the throttle exceeded {s.throttle_threshold:g}",
        "automation": f"automation was off{flicker}",
        "takeover": "a takeover was logged",
    }
    inputs = listing((rules.get(name, f"{name} was on") for name in facts.inputs), "or")
    yield (
        f"A person counted as intervening where {inputs}, and a takeover was the start of that "
        f"after at least 1 s without. A window ended every {s.stride:g} s, from {s.window:g} s "
        "into a drive."
    )
    if facts.as_published:
        yield f"It was positive if the person intervened at all in the next {s.horizon:g} s."
    else:
        yield (
            "It was eligible if the person had not intervened in its last second, and positive if "
            f"they did in the next {s.horizon:g} s."
        )


def _features(facts: Facts) -> Iterator[str]:
    s, physiology = facts.settings, {"eda", "hr"}.intersection(facts.signals)
    if facts.as_published:
        yield f"As published, gaps took the nearest sample within {s.max_gap:g} s."
    else:
        yield (
            f"Features used nothing after the window's end, and gaps of up to {s.max_gap:g} s held "
            "the last value."
        )
    if physiology:
        rest = "the person's rest, or without one on " if facts.resting_baselines else ""
        past = "all of a person's data" if facts.as_published else f"{rest}the drive so far"
        yield f"Where a feature standardises physiology, it did so on {past}."
    if "eda" in physiology:
        yield f"Skin responses were rises of at least {s.scr_threshold:g} µS from trough to peak."


def _models(facts: Facts) -> Block:
    rows = pl.DataFrame(
        {
            "model": name,
            "description": description + _inputs(facts.modalities.get(name, ())),
            "features": facts.features[name],
            "seconds": facts.look_back.get(name) or None,
        }
        for name, description in facts.models.items()
    )
    caption = "The models."
    if any(facts.look_back.values()):
        caption += (
            " The look-back is the longest stretch of a signal that one feature summarises. The "
            "time since an event, and the person's own past, can reach further."
        )
    names = {"Model": text("model"), "What it is": text("description")}
    columns = {"Features": number("features"), "Look-back (s)": number("seconds", "g")}
    return table_of(caption, rows, names, columns)


def _inputs(modalities: tuple[str, ...]) -> str:
    return f". Inputs: {listing(map(term, modalities))}." if modalities else ""


def _protocol(subject: Subject) -> Iterator[str]:
    facts = subject.facts
    yield (
        f"The {facts.target} {subject.unit}s were split into {facts.folds} folds of like "
        "prevalence, and each fold was tested by models fitted without its "
        f"{facts.target} drives."
    )
    if facts.sources:
        yield (
            f"Training used {listing(facts.sources)} drives (source only), the other folds' "
            f"{facts.target} drives (target only), or both (pooled, or transfer where a model "
            "weighs them differently)."
        )
    if facts.known_people:
        tested = counted(facts.known_people, "tested participant")
        yield f"The source drives of {tested} stayed in training."
    if facts.balanced:
        yield (
            f"For {listing(facts.balanced)}, each mobility's majority class was down-sampled to "
            "balance within the training folds."
        )


def _alarms(subject: Subject) -> Iterator[str]:
    s = subject.facts.settings
    yield (
        "An alarm was raised at an eligible window whose probability passed a threshold, unless "
        f"one had been raised in the last {s.horizon:g} s. Within each training set, two further "
        f"fits on halves of the {subject.unit}s predicted the other half. Those predictions set a "
        f"Platt calibration and a threshold for {s.false_alarms_per_hour:g} false alarms an hour."
    )
    if subject.facts.follows_outcomes:
        yield (
            f"During testing, each window's outcome became known {s.horizon:g} s later. From these "
            "outcomes a Kalman filter corrected the person's log-odds, overall and by their speed, "
            "any on/off states and any position. It carried the corrections "
            "along their drives where the order was known; models that do not adapt got this only "
            "on a mobility that their training never saw. The threshold followed the outcomes "
            "too, to keep the person's false alarms near the budget."
        )
