"""The default model on the real studies: `python benchmarks/accuracy.py [--sensors]`.

`--sensors` adds what a lost sensor costs.
"""

import sys
from dataclasses import replace

import numpy as np
from real_studies import ROLES, folder, print_table, protocol_of
from sklearn.metrics import roc_auc_score

import dualtake
from dualtake.evaluation.experiments import Experiments
from dualtake.evaluation.protocol import TRANSFER
from dualtake.evaluation.scores import Rankings
from dualtake.evaluation.trials import run_trials
from dualtake.reporting.wording import change, estimate, term
from dualtake.support.workers import Workers
from dualtake.training.fitting import Training
from dualtake.training.recipes import DEFAULT_MODEL, RECIPES
from dualtake.training.scoring import score_rows

DEFAULT = replace(RECIPES[DEFAULT_MODEL], lighter=None)
DRAWS = 5


def two_riders(draw: int) -> float:
    """Train on the cars and two riders, and test on all other riders."""
    protocol = protocol_of("car-scooter")
    windows = protocol.windows
    riders = np.random.default_rng(draw).choice(np.unique(protocol.person), 2, replace=False)
    tested = protocol.on_target & ~np.isin(windows.person, riders)
    predictor, _ = Training(windows, DEFAULT, protocol.roles(TRANSFER)).fit(np.flatnonzero(~tested))
    scores = score_rows(predictor, windows, np.flatnonzero(tested))
    return roc_auc_score(windows.timeline.label[tested], scores)


def headline() -> None:
    scooter, physiology = (
        dualtake.evaluate(folder(study), target=target, models=DEFAULT_MODEL, experiments=False)
        .metrics.filter(model=DEFAULT_MODEL)
        .rows_by_key("regime", named=True, unique=True)
        for study, (_, target) in ROLES.items()
    )
    runs = {
        "car + scooter → new riders": scooter["transfer"],
        "scooter only → new riders": scooter["target_only"],
        "car only → scooter": scooter["source_only"],
        "physiology": physiology["target_only"],
    }
    header = ["task", "AUC", "average precision", "calibration error", "caught", "false alarms/h"]
    rows = [
        [
            task,
            estimate(row, "auc"),
            estimate(row, "average_precision"),
            f"{row['calibration_error']:.3f}",
            estimate(row, "caught", ".0%"),
            estimate(row, "false_alarms_per_hour", ".0f"),
        ]
        for task, row in runs.items()
    ]
    aucs = Workers().map("Two riders", two_riders, range(DRAWS))
    spread = f"{np.mean(aucs):.3f} (draws: {min(aucs):.3f} to {max(aucs):.3f})"
    print_table(header, [*rows, ["car + 2 riders → the other riders", spread, "", "", "", ""]])


def sensors() -> None:
    rows = []
    for study in ROLES:
        protocol = protocol_of(study)
        outcome = run_trials(protocol, Experiments(protocol, DEFAULT).ablation(), Workers())
        rankings = Rankings(protocol, outcome.scores)
        for lost in (run for run in outcome.scores if run.experiment == "lost"):
            without = lost._replace(experiment="without")
            aucs = [f"{rankings.of(run)['auc']:.3f}" for run in (without, lost)]
            rows.append(
                [study, term(lost.detail), *aucs, change(rankings.difference(lost, without))]
            )
    print_table(["study", "modality", "never fitted", "lost after training", "difference"], rows)


if __name__ == "__main__":
    headline()
    if "--sensors" in sys.argv:
        sensors()
