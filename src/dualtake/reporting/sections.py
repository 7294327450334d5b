"""The sections of the report. Each is a run of paragraphs, tables and charts."""

from collections.abc import Callable, Iterator

import polars as pl

from dualtake.evaluation.results import Results
from dualtake.reporting import figures, prose
from dualtake.reporting.blocks import (
    CHANGES,
    RUN,
    SCORES,
    Absent,
    Block,
    Folded,
    interval,
    number,
    table_of,
    text,
)
from dualtake.reporting.charts import FULL, HALF, Chart, rows_height
from dualtake.reporting.pages import TextTable, cell
from dualtake.reporting.wording import estimate, listing, p_value, run_name, term

# Accuracy and AUC as the paper prints them, on its private recordings, by the run that matches.
PUBLISHED = {
    ("forest", "source_only"): ("0.787", "0.595"),
    ("dnn", "source_only"): ("0.856", "0.741"),
    ("tradaboost", "transfer"): ("0.861", "0.767"),
    ("lstm", "source_only"): ("0.738", "0.541"),
}
PAPER_PANELS = ("hr_mean", "eda_max", "gaze_y_min", "gaze_on_person")


def _experiment(results: Results, *names: str) -> pl.DataFrame:
    table = results.tables.get("experiments", pl.DataFrame(schema={"experiment": str}))
    return table.filter(pl.col("experiment").is_in(names))


def _absent(results: Results, part: str, question: str) -> Absent:
    option = "needs --routes" if question == "routes" else "is left out by --no-experiments"
    return Absent(part, results.facts.skipped.get(question, f"Not run: it {option}."))


def data(results: Results) -> Iterator[Block]:
    tables = results.tables
    mobility = {"Mobility": text("mobility")}
    amounts = {"People": number("people"), "Hours": number("hours", ",.1f")}
    amounts |= {"Takeovers": number("takeovers")}
    labelled = {"Labelled windows": number("labelled"), "Positive": number("positive")}
    columns = mobility | {"Drives": number("drives")} | amounts | labelled
    yield table_of(tables["mobilities"], 1, columns | {"Prevalence": number("prevalence", ".1%")})
    yield "A window gets no label for one of three reasons."
    dropped = {
        "All windows": number("windows"),
        "Already intervening": number("intervening"),
        "Horizon passes the drive's end": number("too_late"),
        "Input unknown in the horizon": number("unknown"),
    }
    yield table_of(tables["mobilities"], 1, mobility | dropped)
    if "coverage" in tables:
        yield "Coverage is the share of labelled windows in which a signal has any valid sample."
        parts = tables["coverage"].partition_by("mobility")
        rows = [(p["mobility"][0], *(cell(c, ".1%") for c in p["coverage"])) for p in parts]
        yield TextTable(("Mobility", *map(term, parts[0]["signal"])), rows)
    if "conditions" not in tables:
        yield Absent("Conditions", "The study gives no driving style or audio mode.")
        return
    yield "By condition, hours and takeovers are those of the labelled windows."
    columns = mobility | {"Condition": text("condition")} | amounts
    yield table_of(tables["conditions"], 2, columns | {"Prevalence": interval("prevalence", ".1%")})
    caption = "Takeover rates by driving style and audio mode."
    yield Chart("conditions", caption, tables["conditions"], figures.conditions, FULL, 2.6)


def models(results: Results) -> Iterator[Block]:
    tables, best = results.tables, prose.best_run(results)
    metrics = tables["metrics"]
    yield TextTable(("Model", "What it is"), list(results.facts.models.items()), 2)
    yield (
        "AUC is the chance that a window before a takeover scores above one that is not. Guessing "
        f"gives an AUC of 0.5 and an average precision of {best['prevalence']:.3f}. Always giving "
        f"the commoner answer is right in {best['majority_rate']:.1%} of windows, so accuracy says "
        "little. Calibration error is the mean gap between predicted and observed shares."
    )
    yield (
        "The pooled AUC also rewards telling people who often take over from those who do not; "
        "the mean of each person's own AUC does not. For comparison, the time since a drive's "
        f"start, which no model is given, scores {results.facts.clock_auc:.3f}."
    )
    others = {
        "Mean AUC of a person": number("mean_person_auc", ".3f"),
        "Calibration error": number("calibration_error", ".3f"),
        "Accuracy": number("accuracy", ".3f"),
        "Majority rate": number("majority_rate", ".3f"),
    }
    yield table_of(metrics, 2, RUN | SCORES | others)
    if "speed" not in results.facts.models:
        yield Absent("Speed-only baseline", "The study has no speed channel.")
    if "comparisons" in tables:
        paired = table_of(tables["comparisons"].filter(question="best"), 2, RUN | CHANGES)
        yield Folded(f"Paired differences from the best, {run_name(best)}", paired)
    yield Chart(
        "roc",
        "ROC curves (the paper's Figure 6), of each model in its best regime.",
        tables["roc"],
        figures.roc,
    )
    curves = tables["precision_recall"].with_columns(prevalence=best["prevalence"])
    yield Chart("precision_recall", "Precision against recall.", curves, figures.precision_recall)
    caption = "Calibration, in ten bins of equal count. Perfect calibration is the diagonal."
    yield Chart("calibration", caption, tables["calibration"], figures.calibration)
    caption = "Each person's AUC. Someone without takeovers has none."
    yield Chart("people", caption, tables["people"], figures.people, FULL)
    yield from _beside_the_paper(metrics)


def _beside_the_paper(metrics: pl.DataFrame) -> Iterator[Block]:
    rows = [
        (
            run_name(row),
            *(cell(row[n], ".3f") for n in ("accuracy", "majority_rate", "auc")),
            *theirs,
        )
        for row in metrics.iter_rows(named=True)
        if (theirs := PUBLISHED.get((row["model"], row["regime"])))
    ]
    if not rows:
        yield Absent("The paper's Table 2", "It needs the paper's models and two mobilities.")
        return
    yield (
        "The paper's Table 2, with our figures beside those it prints. Its recordings are "
        "private and its labels differ, so compare the order of the models and not the levels."
    )
    header = ("Model", "Accuracy", "Majority rate", "AUC", "Paper's accuracy", "Paper's AUC")
    yield TextTable(header, rows)


def alarms(results: Results) -> Iterator[Block]:
    tables, settings, best = results.tables, results.facts.settings, prose.best_run(results)
    budget = settings.false_alarms_per_hour
    yield (
        f"An alarm is a hit if a takeover follows within {settings.horizon:g} s, and no new one is "
        f"raised for that long. Each threshold was set on training participants for {budget:g} "
        "false alarms an hour of eligible time; the table shows what it did on new people. "
        f"It counts the {best['takeovers']:,} takeovers that have a labelled window before them."
    )
    columns = {
        "Takeovers caught": interval("caught", ".0%"),
        "False alarms an hour": interval("false_alarms_per_hour", ".0f"),
        "Median lead time (s)": number("median_lead_time", ".1f"),
    }
    yield table_of(tables["metrics"], 2, RUN | columns)
    caption = "Takeovers caught as the threshold falls."
    curves = tables["trade_off"].with_columns(budget=budget)
    yield Chart("trade_off", caption, curves, figures.trade_off)
    caption = f"Time from the first hit to the takeover, for {run_name(best)}."
    if best["caught"]:
        yield Chart("lead_times", caption, tables["lead_times"], figures.lead_times)
    else:
        yield Absent("Lead times", f"No takeover was caught by {run_name(best)}.")
    caption = (
        "Stretches of up to 3 minutes at the 10th, 50th and 90th percentile of takeovers caught "
        f"by {run_name(best)}, among the half with the most takeovers. The line breaks while the "
        "person is intervening."
    )
    height = 0.7 + 1.5 * tables["timelines"]["example"].n_unique()
    yield Chart("timelines", caption, tables["timelines"], figures.timelines, FULL, height)


def transfer(results: Results) -> Iterator[Block]:
    tables, facts = results.tables, results.facts
    if facts.sources:
        yield (
            f"Source only means trained on {listing(facts.sources)}, and target only on other "
            f"people's {facts.target} drives. Pooled uses both alike; transfer weighs them. All "
            "are tested on the same folds."
        )
        caption = "Each model under each regime. The grey lines are guessing."
        height = rows_height(len(facts.models), 0.45)
        yield Chart("regimes", caption, tables["metrics"], figures.regimes, FULL, height)
        if "comparisons" in tables:
            pairs = tables["comparisons"].filter(pl.col("question") != "best")
            names = {"Model": run_name, "Against": lambda row: run_name(row, "other_")}
            yield table_of(pairs, 2, names | CHANGES)
    else:
        yield Absent("Source against target", "There is one mobility, so nothing to transfer.")
    if len(curve := _experiment(results, "riders")):
        caption = f"What more {facts.target} participants are worth. Model: {facts.varied_model}."
        curve = curve.with_columns(participants=pl.col("detail").cast(int))
        yield Chart("riders", caption, curve, figures.riders)
    else:
        yield _absent(results, "Number of target participants", "riders")
    if "rounds" in tables:
        caption = (
            "TrAdaBoost by round, one line a fold (the paper's Figure 5). Weight moves to the "
            "target even between identical domains, so it is no evidence that those rows matter."
        )
        yield Chart("rounds", caption, tables["rounds"], figures.rounds)
    elif facts.sources:
        yield Absent("Weights by round", "TrAdaBoost was not among the models.")
    yield from _knowledge(results)


def _knowledge(results: Results) -> Iterator[Block]:
    """What a model owes to knowing the person, and to knowing the road."""
    model = results.facts.varied_model
    if len(_experiment(results, "stranger")):
        yield (
            "A known rider's own source drives are in training and give their profile. A "
            f"stranger has neither. The change is what personalisation is worth. Model: {model}."
        )
        rider = {"Rider": lambda row: row["experiment"].replace("reference", "known")}
        yield _versus(
            table_of(_experiment(results, "reference", "stranger"), 1, rider | SCORES | CHANGES)
        )
    else:
        yield _absent(results, "Known against stranger", "stranger")
    if len(routes := _experiment(results, "routes")):
        yield (
            "The same fits were tested on new people, once on routes in their training data and "
            f"once on routes left out. The change is owed to knowing the road. Model: {model}."
        )
        yield _versus(table_of(routes, 1, {"Route": text("detail")} | SCORES | CHANGES))
    else:
        yield _absent(results, "Known against new routes", "routes")


def _versus(table: TextTable) -> TextTable:
    """The first row is the reference, and has no change."""
    first, *others = table.rows
    return table._replace(rows=[(*first[: -len(CHANGES)], *[""] * len(CHANGES)), *others])


def sensors(results: Results) -> Iterator[Block]:
    for row in _experiment(results, "reference").iter_rows(named=True):
        yield (
            f"Changes are from an AUC of {estimate(row, 'auc')} with everything. Model: "
            f"{results.facts.varied_model}. Signals that carry the same information cover for "
            "each other, so a small change does not show that a signal is uninformative."
        )
    for question, title, caption, experiments in (
        (
            "ablation",
            "Ablation",
            "Ablation by modality. Never fitted is a model trained without it. Lost after "
            "training is the full model when that sensor fails.",
            ("without", "lost"),
        ),
        (
            "importance",
            "Importance",
            "Importance of each group of features: the change when it is shuffled among the "
            "test windows.",
            ("shuffled",),
        ),
    ):
        if len(rows := _experiment(results, *experiments)):
            height = rows_height(rows["detail"].n_unique(), 0.2 + 0.1 * len(experiments))
            yield Chart(question, caption, rows, figures.changes, HALF, height)
        else:
            yield _absent(results, title, question)
    if len(rows := _experiment(results, "without")):
        yield table_of(rows, 1, {"Without": lambda row: term(row["detail"])} | SCORES | CHANGES)
    if "sweep" in results.tables:
        rows = results.tables["sweep"]
        caption = "Other windows and horizons. A horizon changes the labels, and so the task."
        yield Chart("sweep", caption, rows, figures.sweep, HALF * rows["varied"].n_unique(), 3)
        lengths = {"Window (s)": number("window", "g"), "Horizon (s)": number("horizon", "g")}
        once = rows.unique(["window", "horizon"], maintain_order=True)
        yield table_of(once, 0, lengths | {"Prevalence": number("prevalence", ".1%")} | SCORES)


def differences(results: Results) -> Iterator[Block]:
    facts = results.facts
    if "differences" not in results.tables:
        reason = "Too few people, or no feature that varies in both mobilities."
        yield Absent("Differences", reason if facts.sources else "There is one mobility.")
        return
    tests = results.tables["differences"].sort(-pl.col("effect_size").abs(), maintain_order=True)
    yield (
        f"{(tests['p_holm'] < 0.05).sum()} of {len(tests)} comparisons differ at 0.05 after Holm's "
        "correction. Each person gives one mean a mobility, in physical units. The test is "
        "paired where the same people used both, and Welch's where they differ. The effect size "
        f"g is {facts.target} minus source, in standard deviations (of the differences, if paired)."
    )
    shown = tests.sort(~pl.col("feature").is_in(PAPER_PANELS), maintain_order=True).head(8)
    points = (
        shown.select("feature", "source", "effect_size", "p_holm")
        .join(results.tables["person_means"], on="feature", maintain_order="left_right")
        .with_columns(is_target=pl.col("mobility") == facts.target)
        .filter(pl.col("is_target") | (pl.col("mobility") == pl.col("source")))
    )
    caption = (
        "The paper's Figure 4: its four features where the study has them, then the largest "
        "effects. Points are people, bars are means, and p is corrected."
    )
    yield Chart(
        "differences", caption, points, figures.differences, FULL, 2.6 + 2.4 * (len(shown) > 4)
    )
    columns = {
        "Feature": text("feature"),
        "Source": text("source"),
        "Test": text("test"),
        "People": lambda row: f"{row['source_people']}, {row['target_people']}",
        "Source mean": number("source_mean", ".3g"),
        "Target mean": number("target_mean", ".3g"),
        "g": number("effect_size", ".2f"),
        "t": number("t", ".1f"),
        "p": lambda row: p_value(row["p"]),
        "Holm's p": lambda row: p_value(row["p_holm"]),
    }
    yield Folded(f"All {len(tests)} tests", table_of(tests, 3, columns))


SECTIONS: dict[str, Callable[[Results], Iterator[Block]]] = {
    "The data": data,
    "Models": models,
    "Alarms": alarms,
    "Transfer": transfer,
    "Sensors and features": sensors,
    "Differences between mobilities": differences,
    "Methods": lambda results: prose.methods(results.facts),
}
