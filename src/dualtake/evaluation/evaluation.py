"""A whole evaluation: run the trials, then turn their predictions into tables."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import polars as pl

from dualtake.dataset.table import DRIVE_KEYS
from dualtake.evaluation import description, scores
from dualtake.evaluation.alarm_metrics import AlarmMetrics
from dualtake.evaluation.differences import differences, person_means
from dualtake.evaluation.experiments import Experiments, Unsupported, compare_models
from dualtake.evaluation.protocol import Protocol, Run
from dualtake.evaluation.resampling import RESAMPLES
from dualtake.evaluation.results import Facts, Results
from dualtake.evaluation.trials import Outcome, Trial, run_trials, versions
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
        self._protocol, self._recipes = protocol, recipes
        self._skipped: dict[str, str] = {}
        trials = [*compare_models(protocol, recipes), *self._variations(questions)]
        self._outcome: Outcome = run_trials(protocol, trials, workers)
        self._rankings = scores.Rankings(protocol, self._outcome.scores)

    def predictions(self) -> pl.DataFrame:
        """The out-of-fold predictions: one row for each model, regime and window."""
        protocol, outcome = self._protocol, self._outcome
        windows = protocol.index.select(*DRIVE_KEYS, "time", "label")
        windows = windows.with_columns(fold=protocol.fold[protocol.tested] + 1)
        return self._for_runs(
            [run for run in outcome.alarms if run.experiment == "models"],
            lambda run: windows.with_columns(
                probability=outcome.scores[run], alarm=outcome.alarms[run]
            ),
        )

    def results(self, *, as_published: bool, resting_baselines: bool) -> Results:
        protocol, windows = self._protocol, self._protocol.windows
        tables = self._data_tables() | self._model_tables()
        lead = self._recipes[0]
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
            clock_auc=scores.clock_auc(protocol),
            known_people=protocol.known_people,
            resting_baselines=resting_baselines,
            signals=tuple(sorted(windows.plan.signals)),
            inputs=windows.inputs,
            balanced=tuple(r.name for r in self._recipes if r.sampler is balanced),
            features={r.name: len(r.columns(windows.columns)) for r in self._recipes},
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
            "conditions": description.by_condition(windows, protocol.random(4)),
            "coverage": description.coverage(windows),
        }
        if means is not None:
            tests = differences(means, protocol.sources, protocol.target)
            tables |= {"person_means": means, "differences": tests}
        return tables

    def _model_tables(self) -> dict[str, pl.DataFrame]:
        protocol, rankings = self._protocol, self._rankings
        probability, alarms, rounds, _ = self._outcome
        alarms = {run: flags for run, flags in alarms.items() if run.experiment == "models"}
        labels, catches, best = protocol.labels, AlarmMetrics(protocol), rankings.best()
        people = {run: scores.by_person(protocol, probability[run]) for run in alarms}
        metrics = pl.DataFrame(
            {"model": run.model, "regime": run.regime}
            | rankings.of(run)
            | {"mean_person_auc": people[run]["auc"].mean()}
            | scores.probability_metrics(probability[run], labels)
            | catches.metrics(alarms[run], rankings.resampling)
            | {"people": rankings.resampling.people, "windows": len(labels)}
            for run in alarms
        )
        each = partial(self._for_runs, [rankings.best(recipe.name) for recipe in self._recipes])
        return {
            "metrics": metrics,
            "comparisons": rankings.comparisons(self._recipes),
            "experiments": rankings.experiments(),
            "rounds": rounds,
            "roc": each(lambda run: scores.roc(probability[run], labels)),
            "precision_recall": each(lambda run: scores.precision_recall(probability[run], labels)),
            "calibration": each(lambda run: scores.calibration_bins(probability[run], labels)),
            "people": each(people.__getitem__),
            "trade_off": each(lambda run: catches.trade_off(probability[run])),
            "lead_times": catches.lead_time_counts(alarms[best]),
            "timelines": catches.examples(probability[best], alarms[best]),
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
