"""A run's scores on a part of the tested windows, such as one condition or the first minute."""

from dataclasses import dataclass

import numpy as np

from dualtake.core.arrays import Flags
from dualtake.evaluation.alarm_metrics import AlarmMetrics
from dualtake.evaluation.protocol import Protocol, Run
from dualtake.evaluation.resampling import Resampling
from dualtake.evaluation.scores import Row, probability_metrics, ranking_scores
from dualtake.evaluation.trials import Outcome


@dataclass(frozen=True)
class SubsetScores:
    protocol: Protocol
    outcome: Outcome
    resampling: Resampling
    alarms: AlarmMetrics

    def of(self, run: Run, rows: Flags) -> Row:
        """`excess` is the mean probability less the share of positive windows."""
        resampling = self.resampling.within(rows)
        probability, labels = self.outcome.scores[run][rows], self.protocol.labels[rows]
        excess = resampling.ratio(probability - labels, np.ones(len(labels)))
        return (
            {"model": run.model, "regime": run.regime}
            | {"people": len(np.unique(self.protocol.person[rows])), "windows": len(labels)}
            | ranking_scores(resampling, resampling.ranking(probability, labels))
            | resampling.interval("excess", excess)
            | {"calibration_error": probability_metrics(probability, labels)["calibration_error"]}
            | self.alarms.metrics(self.outcome.alarms[run], self.resampling, rows)
        )
