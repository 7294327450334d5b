"""The default model on the real studies: `python benchmarks/accuracy.py [PART ...]`.

The parts are `studies`, `riders` and `paper`. By default, all run.
"""

import sys

import numpy as np
import polars as pl
from real_studies import folder, print_table
from sklearn.metrics import average_precision_score, roc_auc_score

import dualtake

KEYS = ["participant", "mobility", "drive", "time"]
TARGETS = (
    *(("takeovers", "tx20"), ("takeovers", "tx22"), ("level3", "car")),
    *(("car-scooter", "scooter"), ("real-roads", "road_car"), ("physiology", "car")),
)
DRAWS = 5


def interval(row, name, form=".3f"):
    return f"{row[name]:{form}} [{row[f'{name}_low']:{form}}, {row[f'{name}_high']:{form}}]"


def studies():
    rows = []
    for study, target in TARGETS:
        result = dualtake.evaluate(
            folder(study), target=target, models="adaptive", experiments=False
        )
        rows += [
            [
                *(study, target, row["regime"], interval(row, "auc")),
                f"{row['average_precision']:.3f}",
                f"{row['calibration_error']:.3f}",
                f"{row['caught']:.0%}",
                f"{row['false_alarms_per_hour']:.0f}",
            ]
            for row in result.metrics.filter(model="adaptive").iter_rows(named=True)
        ]
        print(study, target, *result.findings, sep="\n  ", file=sys.stderr)
    scores = ["AUC", "average precision", "calibration error", "caught", "false alarms an hour"]
    print_table(["study", "target", "trained on", *scores], rows)


def riders():
    """Train with two riders, with the cars' recordings or only their model. Test on the others."""
    study = folder("car-scooter")
    people = sorted(path.name for path in study.iterdir() if path.is_dir())
    scooter = [name for name in people if (study / name / "scooter").exists()]
    drivers = [name for name in people if name not in scooter]
    labels = dualtake.features(study, participants=scooter).select(*KEYS, "label")
    cars, scores = dualtake.train(study, source="car"), {}
    for draw in range(DRAWS):
        two = np.random.default_rng(draw).choice(scooter, 2, replace=False).tolist()
        models = {
            "cars and 2 riders": dualtake.train(
                study, target="scooter", participants=drivers + two
            ),
            "`--from` a car model, 2 riders": dualtake.train(
                study, from_model=cars, participants=two
            ),
        }
        for name, model in models.items():
            others = dualtake.predict(model, study, participants=sorted({*scooter} - {*two}))
            table = labels.join(others, on=KEYS).drop_nulls("probability")
            pair = table["label"], table["probability"]
            false = 3600 * table.select((pl.col("alarm") & (pl.col("label") == 0)).mean()).item()
            scores.setdefault(name, []).append(
                (roc_auc_score(*pair), average_precision_score(*pair), false)
            )
    rows = [
        [
            name,
            *(
                f"{x.mean():{f}} ({x.min():{f}} to {x.max():{f}})"
                for x, f in zip(np.array(found).T, (".3f", ".3f", ".0f"), strict=True)
            ),
        ]
        for name, found in scores.items()
    ]
    print_table(["trained on", "AUC", "average precision", "false alarms an hour"], rows)


def paper():
    models = "tradaboost,tradaboost_dai,forest,lstm,attention"
    result = dualtake.evaluate(
        folder("car-scooter"), source="car", models=models, experiments=False
    )
    table = result.metrics.pivot("regime", index="model", values="auc")
    cells = [[row[0], *("" if x is None else f"{x:.3f}" for x in row[1:])] for row in table.rows()]
    print_table(table.columns, cells)


if __name__ == "__main__":
    for part in sys.argv[1:] or ("studies", "riders", "paper"):
        {"studies": studies, "riders": riders, "paper": paper}[part]()
