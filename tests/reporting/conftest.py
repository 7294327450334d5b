import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression

import dualtake
from dualtake.reporting import charts

LONG = "an_electric_kick_scooter_with_a_name_that_has_no_place_to_break_" + "x" * 30


@pytest.fixture(scope="session")
def names():
    """Participants whose names are markup, a formula, TeX, a number and very long."""
    hostile = ["<script>alert(1)</script>", "=1+1", r"$\frac$", "007", "participant_" * 8]
    return {f"P{number}": name for number, name in enumerate(hostile)}


@pytest.fixture(scope="package", autouse=True)
def _quick_pdfs():
    """Embedding whole TrueType fonts is half the time of drawing."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(charts._STYLE, "pdf.fonttype", 3)
        yield


@pytest.fixture(scope="package")
def full(planted, names, tmp_path_factory):
    """Several sources, long names, routes, sweeps, conditions, requests and positions."""
    drives = [
        planted(5, ("@<b>car", "bus" * 20, LONG), seconds=70, seed=number).with_columns(
            drive=pl.lit(f"{LONG}{number}"), task=pl.lit(task)
        )
        for number, task in enumerate(("=sum()", "reading_" * 10))
    ]
    time, keys = pl.col("time"), ("participant", "mobility", "drive")
    study = pl.concat(drives).with_columns(
        pl.col("participant").replace(names),
        aggressive=time > 40,
        request=pl.col("brake").shift(-4, fill_value=0).over(keys) * (time > 35),
        x=40 * (time / 5).cos(),
        y=40 * (time / 5).sin(),
    )
    return dualtake.evaluate(
        study,
        tmp_path_factory.mktemp("full"),
        target=LONG,
        models=[],
        estimators={"linear_" * 8: LogisticRegression(solver="liblinear")},
        folds=2,
        routes=True,
        horizons=[2],
        synthetic=True,
    )


@pytest.fixture(scope="package")
def crowd(planted, tmp_path_factory):
    """One mobility and 100 people, as published."""
    study = planted(100, ["car"], seconds=40).drop("hr")
    choices = {"models": "speed", "folds": 2, "experiments": False, "as_published": True}
    return dualtake.evaluate(study, tmp_path_factory.mktemp("crowd"), synthetic=True, **choices)
