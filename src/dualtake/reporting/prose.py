"""The sentences of a report: its warnings, its findings and its methods."""

from collections.abc import Iterator

import polars as pl

from dualtake.evaluation.results import Facts, Results
from dualtake.reporting.wording import Row, change, direction, estimate, listing, run_name, term

FEW_PEOPLE = 10
SCRIPTED = 0.8  # AUC of the clock alone, from which the findings say so
_INPUTS = {
    "brake": "braking",
    "throttle": "accelerating",
    "automation": "manual control",
    "takeover": "a logged event",
}
_VERDICTS = {1: "helped beyond chance", 0: "made no difference beyond chance", -1: "did harm"}


def best_run(results: Results) -> Row:
    metrics = results.tables["metrics"]
    return metrics.row(int(metrics["auc"].to_numpy().argmax()), named=True)


def scope(facts: Facts) -> str:
    sources = f" Source: {listing(facts.sources)}." if facts.sources else ""
    return (
        f"Target: {facts.target}.{sources} Horizon: {facts.settings.horizon:g} s. A takeover here "
        f"is the start of {' or '.join(_INPUTS[name] for name in facts.inputs)}. Brackets and "
        "error bars are 95% intervals over participants."
    )


def warnings(results: Results) -> Iterator[str]:
    if results.facts.settings.synthetic:
        yield "Synthetic data. These results test the software, and say nothing about real people."
    if results.facts.as_published:
        yield (
            "Run with --as-published. Labels count a press already under way, z-scores use all of "
            "a person's data, and gaps are filled from later samples. These scores are for "
            "comparison with the paper, and overstate what can be predicted live."
        )


def findings(results: Results) -> Iterator[str]:
    facts, best = results.facts, best_run(results)
    sentence = (
        f"On {best['people']} {facts.target} participants, each tested by models that saw none of "
        f"their {facts.target} drives, the best model was {run_name(best)}: "
        f"AUC {estimate(best, 'auc')} and average precision {estimate(best, 'average_precision')}, "
        f"where guessing gives 0.5 and {best['prevalence']:.3f}."
    )
    yield sentence + "".join(_rivals(results))
    yield from _transfer(results, best)
    lead = best["median_lead_time"]
    yield (
        f"With a budget of {facts.settings.false_alarms_per_hour:g} false alarms an hour, "
        f"{best['model']} caught {estimate(best, 'caught', '.0%')} of "
        f"{best['takeovers']:,} takeovers"
        f"{f', a median of {lead:.1f} s ahead,' if lead else ''} and raised "
        f"{estimate(best, 'false_alarms_per_hour', '.0f')} false alarms an hour."
    )
    if facts.clock_auc >= SCRIPTED:
        yield (
            f"Takeovers come at much the same time in every drive: the clock alone scores an AUC "
            f"of {facts.clock_auc:.2f}. No model is given the time, but one can recognise the "
            "route, so these scores may measure the scenario more than the person."
        )
    if best["people"] < FEW_PEOPLE:
        yield f"With only {best['people']} participants, the intervals themselves are rough."


def _rivals(results: Results) -> Iterator[str]:
    if "comparisons" not in results.tables:
        return
    rivals = results.tables["comparisons"].filter(
        pl.col("question") == "best", pl.col("model") != pl.col("other_model")
    )
    for row in rivals.top_k(1, by="auc_change").iter_rows(named=True):
        verdict = "behind" if direction(row) else "not clearly behind"
        yield f" The next model, {run_name(row)}, was {verdict}: {change(row)}."


def _transfer(results: Results, best: Row) -> Iterator[str]:
    facts = results.facts
    if not facts.sources:
        yield "There is one mobility, so transfer was not tested."
        return
    comparisons = results.tables.get("comparisons", pl.DataFrame(schema={"question": str}))
    rows = comparisons.filter(question="sources").to_dicts()
    for row in [row for row in rows if row["model"] == best["model"] != "speed"] or rows[:1]:
        yield (
            f"Adding {listing(facts.sources)} data {_VERDICTS[direction(row)]}: the AUC of "
            f"{run_name(row)} changed by {change(row)} from {run_name(row, 'other_')}."
        )
    for row in comparisons.filter(question="boosting").head(1).to_dicts():
        yield (
            f"The paper's boosting {_VERDICTS[direction(row)]}: {run_name(row)} differed by "
            f"{change(row)} from {run_name(row, 'other_')}."
        )


def methods(facts: Facts) -> Iterator[str]:
    yield " ".join(_windows(facts))
    yield " ".join(_protocol(facts))
    versions = ", ".join(f"{name} {number}" for name, number in facts.versions.items())
    yield (
        f"Software: {versions}. Seed: {facts.settings.seed}. Fingerprint of the drives' names and "
        f"samples: {facts.fingerprint}. The paper's features and models follow Zheng, Akash and "
        "Misu (HRI '24 Companion, arXiv 2401.10175)."
    )


def _windows(facts: Facts) -> Iterator[str]:
    s = facts.settings
    rules = {
        "brake": f"the brake exceeded {s.brake_threshold:g}",
        "throttle": f"the throttle exceeded {s.throttle_threshold:g}",
        "automation": "automation was off",
        "takeover": "a takeover was logged",
    }
    yield (
        f"Windows of {s.window:g} s ({s.gaze_window:g} s for gaze) ended every {s.stride:g} s. "
        f"A person counted as intervening where {' or '.join(rules[n] for n in facts.inputs)}."
    )
    if facts.as_published:
        yield (
            f"A window was positive if they intervened at all in the next {s.horizon:g} s. "
            "Physiology was standardised over all of a person's data, and gaps took the nearest "
            f"sample within {s.max_gap:g} s, as published."
        )
        return
    yield (
        "A window was eligible if they had not intervened in its last second, and positive if "
        f"they did in the next {s.horizon:g} s. Features used nothing after the window's end, and "
        f"gaps of up to {s.max_gap:g} s held the last value."
    )
    if {"eda", "hr"}.intersection(facts.signals):
        rest = "the person's rest, or without one on " if facts.resting_baselines else ""
        yield f"Physiology was standardised on {rest}the drive so far."
    if "eda" in facts.signals:
        yield f"Skin responses were rises of at least {s.scr_threshold:g} µS from trough to peak."


def _protocol(facts: Facts) -> Iterator[str]:
    models = (
        f"{name}, {text} (inputs: {facts.features[name]})" for name, text in facts.models.items()
    )
    yield f"The models were: {'; '.join(models)}."
    yield f"The {facts.target} participants were split into {facts.folds} folds of like prevalence."
    if facts.sources:
        yield (
            f"Training used {listing(facts.sources)} drives ({term('source_only')}), the other "
            f"folds' {facts.target} drives ({term('target_only')}), or both (pooled, or transfer "
            "where a model weighs them differently)."
        )
    if facts.known_people:
        yield f"The source drives of {facts.known_people} tested participants stayed in training."
    if facts.balanced:
        yield (
            f"For {listing(facts.balanced)}, each mobility's majority class was down-sampled to "
            "balance within the training folds."
        )
    yield (
        "Within each training set, Platt calibration and the threshold for "
        f"{facts.settings.false_alarms_per_hour:g} false alarms an hour were fitted on each half "
        "of the participants as predicted from the other half. Scores are over the pooled "
        "out-of-fold predictions. The 95% intervals use Student's t and the standard error from "
        f"{facts.resamples:,} resamples of participants, with the same resamples for every model. "
        "They leave out the variation that refitting would add, and are not corrected for "
        "choosing the best model."
    )
