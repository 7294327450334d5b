"""A whole evaluation: run the trials, then turn their predictions into tables."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from dualtake.dataset.table import DRIVE_KEYS
from dualtake.evaluation import conditions, description, development, scores
from dualtake.evaluation.alarm_metrics import AlarmMetrics
from dualtake.evaluation.differences import differences, person_means
from dualtake.evaluation.experiments import Experiments, Unsupported, compare_models
from dualtake.evaluation.protocol import MODELS, Protocol, Run
from dualtake.evaluation.requests import by_request
from dualtake.evaluation.resampling import RESAMPLES
from dualtake.evaluation.results import Facts, Results
from dualtake.evaluation.script import script_tables
from dualtake.evaluation.subsets import SubsetScores
from dualtake.evaluation.takeovers import TakeoverTables, measures
from dualtake.evaluation.trials import Outcome, Trial, run_trials, versions
from dualtake.io.study.opening import Study
from dualtake.support.digests import digest
from dualtake.support.workers import Workers
from dualtake.training.recipes import Recipe
from dualtake.training.sampling import balanced


class Evaluation:
    """Compares all `recipes`, and asks the `questions` of the first."""

    def __init__(
        self,
        protocol: Protocol,
        recipes: Sequence[Recipe],
        questions: Sequence[str],
        workers: Workers,
    ) -> None:
        self._protocol, self._recipes, self._workers = protocol, recipes, workers
        self._skipped: dict[str, str] = {}
        trials = [*compare_models(protocol, recipes), *self._variations(questions)]
        self._outcome: Outcome = run_trials(protocol, trials, workers)
        self._rankings = scores.Rankings(protocol, self._outcome.scores)
        self._runs = [run for run in self._outcome.alarms if run.experiment == MODELS]
        resampling, alarms = self._rankings.resampling, AlarmMetrics(protocol)
        self._subsets = SubsetScores(protocol, self._outcome, resampling, alarms)

    def predictions(self) -> pl.DataFrame:
        """The out-of-fold predictions: one row for each model, regime and window."""
        protocol, outcome = self._protocol, self._outcome
        windows = protocol.index.select(*DRIVE_KEYS, "time", "label")
        windows = windows.with_columns(fold=protocol.fold[protocol.tested] + 1)
        return self._for_runs(
            self._runs,
            lambda run: windows.with_columns(
                probability=outcome.scores[run], alarm=outcome.alarms[run]
            ),
        )

    def results(self, study: Study, *, as_published: bool) -> Results:
        protocol, windows = self._protocol, self._protocol.windows
        tables = self._data_tables() | self._model_tables() | self._takeover_tables(study)
        lead, measured = self._recipes[0], windows.measured(np.arange(len(windows.index)))
        columns = {recipe.name: recipe.columns(windows.columns) for recipe in self._recipes}
        used = {name: [c for c in own if c.name in measured] for name, own in columns.items()}
        facts = Facts(
            study=Path(windows.place).resolve().name,
            fingerprint=digest(windows.drives.select(*DRIVE_KEYS, "fingerprint").rows()),
            versions=versions(),
            settings=windows.plan.settings,
            as_published=as_published,
            sources=protocol.sources,
            target=protocol.target,
            folds=protocol.folds,
            resamples=RESAMPLES,
            by_drive=protocol.by_drive,
            follows_outcomes=True,
            known_people=protocol.known_people,
            resting_baselines=any(recording.baseline for recording in study.recordings),
            signals=tuple(sorted(windows.plan.signals)),
            inputs=windows.inputs,
            balanced=tuple(r.name for r in self._recipes if r.sampler is balanced),
            features={name: len(own) for name, own in used.items()},
            modalities={
                name: tuple(dict.fromkeys(m for column in own for m in column.modalities))
                for name, own in used.items()
            },
            look_back={
                name: max((c.seconds for c in own), default=0) for name, own in used.items()
            },
            models={recipe.name: recipe.description for recipe in self._recipes},
            varied_model=lead.lighter.description if lead.lighter else lead.name,
            skipped=self._skipped,
        )
        return Results(facts, {name: table for name, table in tables.items() if len(table)})

    def _variations(self, questions: Sequence[str]) -> Iterator[Trial]:
        experiments = Experiments(self._protocol, self._recipes[0])
        if questions:
            yield from experiments.reference()
        for question in questions:
            try:
                yield from list(getattr(experiments, question)())
            except Unsupported as reason:
                self._skipped[question] = str(reason)

    def _data_tables(self) -> dict[str, pl.DataFrame]:
        protocol, windows = self._protocol, self._protocol.windows
        means = person_means(protocol) if protocol.sources else None
        tables = {
            "mobilities": description.by_mobility(windows),
            "coverage": description.coverage(windows),
        }
        if means is not None:
            tests = differences(means, protocol.sources, protocol.target)
            tables |= {"person_means": means, "differences": tests}
        return tables

    def _model_tables(self) -> dict[str, pl.DataFrame]:
        protocol, rankings, outcome = self._protocol, self._rankings, self._outcome
        probability, alarms, labels = outcome.scores, outcome.alarms, protocol.labels
        catches, fullest = self._subsets.alarms, rankings.fullest()
        people = {run: scores.by_person(protocol, probability[run]) for run in self._runs}
        metrics = pl.DataFrame(
            {"model": run.model, "regime": run.regime}
            | rankings.of(run)
            | {"mean_person_auc": people[run]["auc"].mean()}
            | scores.probability_metrics(probability[run], labels)
            | catches.metrics(alarms[run], rankings.resampling)
            | {"people": len(people[run]), "windows": len(labels)}
            for run in self._runs
        )
        each, main = partial(self._for_runs, fullest), partial(self._for_runs, fullest[:1])
        return script_tables(self._subsets, fullest) | {
            "metrics": metrics,
            "comparisons": rankings.comparisons(self._recipes),
            "experiments": rankings.experiments(),
            "rounds": outcome.rounds,
            "roc": each(lambda run: scores.roc(probability[run], labels)),
            "precision_recall": each(lambda run: scores.precision_recall(probability[run], labels)),
            "calibration": each(lambda run: scores.calibration_bins(probability[run], labels)),
            "people": each(people.__getitem__),
            "trade_off": each(lambda run: catches.trade_off(probability[run])),
            "lead_times": main(lambda run: catches.lead_time_counts(alarms[run])),
            "timelines": main(
                lambda run: catches.examples(probability[run], outcome.thresholds[run], alarms[run])
            ),
            "requests": by_request(self._subsets, fullest),
            "first_minutes": development.first_minutes(self._subsets, fullest[0].model),
            "riders": development.riders(self._subsets),
        }

    def _takeover_tables(self, study: Study) -> dict[str, pl.DataFrame]:
        protocol = self._protocol
        levels = conditions.window_levels(protocol.windows, study.recordings)
        if many := [
            name for name, own in levels.items() if own.n_unique() > conditions.MOST_LEVELS
        ]:
            self._skipped["conditions"] = (
                f"Those with more than {conditions.MOST_LEVELS} levels are not compared: "
                f"{', '.join(many)}. Give them fewer, such as age groups for ages."
            )
            levels = {name: own for name, own in levels.items() if name not in many}
        takeovers = TakeoverTables(study, protocol, self._workers)
        means = takeovers.person_means(list(levels))
        rates = conditions.person_rates(protocol, levels)
        return {
            "conditions": conditions.by_condition(protocol, levels),
            "condition_scores": conditions.scores_by_condition(
                self._subsets, levels, self._runs[0]
            ),
            "contrasts": conditions.contrasts(pl.concat([*rates, means], how="diagonal")),
            "takeover_kinds": takeovers.counts(),
            "measures": measures(means),
            "courses": takeovers.courses(),
        }

    @staticmethod
    def _for_runs(runs: Sequence[Run], table: Callable[[Run], pl.DataFrame]) -> pl.DataFrame:
        return pl.concat(
            table(run).with_columns(model=pl.lit(run.model), regime=pl.lit(run.regime))
            for run in runs
        )


def sweep_point(protocol: Protocol, recipe: Recipe, workers: Workers) -> scores.Row:
    """The scores under other settings. The labels differ, so these are not paired."""
    outcome = run_trials(protocol, Experiments(protocol, recipe).reference(), workers)
    settings = protocol.windows.plan.settings
    point = {"window": settings.window, "horizon": settings.horizon}
    ranking = scores.Rankings(protocol, outcome.scores).of(*outcome.scores)
    return point | {"prevalence": protocol.labels.mean()} | ranking
