"""The tables of the report's sections, from scores that the tests choose themselves."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import dualtake
from dualtake.dataset.building import build_windows
from dualtake.evaluation.alarm_metrics import AlarmMetrics
from dualtake.evaluation.development import first_minutes, minutes_so_far
from dualtake.evaluation.protocol import Protocol, Run
from dualtake.evaluation.requests import by_request
from dualtake.evaluation.resampling import Resampling
from dualtake.evaluation.script import script_tables
from dualtake.evaluation.subsets import SubsetScores
from dualtake.evaluation.trials import Outcome
from dualtake.extraction.plan import DEFAULT, FeaturePlan
from dualtake.io.study.opening import open_study
from dualtake.support.workers import Workers

RUN = Run("mine", "target_only")
QUICK = {"models": "speed", "folds": 2, "experiments": False}


def drive(person, takeovers, name="one", seconds=120, start=0.0, **columns):
    """The brake is pressed at each of `takeovers`. Columns are functions of the time into it."""
    time = np.arange(0, seconds, 0.5)
    noise = np.random.default_rng([person, *map(ord, name)]).normal(size=len(time))
    channels = {"vx": 8 + noise, "brake": np.isin(time, takeovers) * 1.0}
    channels |= {key: value(time) if callable(value) else value for key, value in columns.items()}
    keys = {"participant": f"P{person}", "mobility": "car", "drive": name}
    return pl.DataFrame(keys | {"time": start + time} | channels)


def protocol_of(source):
    study = open_study(source)
    plan = FeaturePlan(study.settings, DEFAULT)
    return Protocol(build_windows(study, plan, Workers(1)), (), "car", 2)


def scored(protocol, probability, alarm=False):
    """`probability` and `alarm` are expressions of the tested windows."""
    scores, alarms = protocol.index.with_columns(p=probability, a=alarm).select("p", "a")
    outcome = Outcome(
        scores={RUN: np.array(scores, dtype=float)},
        alarms={RUN: np.array(alarms.fill_null(False))},
        thresholds={},
        rounds=pl.DataFrame(),
    )
    resampling = Resampling(protocol.unit, protocol.random())
    return SubsetScores(protocol, outcome, resampling, AlarmMetrics(protocol))


def some(person, moments):
    """Two thirds of the moments, so that people differ at each."""
    return [moment for index, moment in enumerate(moments) if (index + person) % 3]


@given(st.integers(0, 1000))
def test_the_matched_auc_counts_the_pairs_of_different_people_at_one_point(seed):
    random = np.random.default_rng(seed)
    person, point = np.repeat(np.arange(5), 16), random.integers(6, size=80)
    labels, scores = (random.random(80) < 0.3) * 1.0, random.integers(4, size=80) * 1.0
    resampling = Resampling(person, random)
    draws, compared = resampling.matched_auc(scores, labels, point)
    pairs = (labels[:, None] > labels) & (point[:, None] == point) & (person[:, None] != person)
    wins = (1 + np.sign(scores[:, None] - scores)) / 2
    assert compared == pairs.any(axis=1).sum() / labels.sum()
    weights = np.outer(*[resampling._weights[person, 1]] * 2)
    for draw, counted in ((0, pairs), (1, pairs * weights)):
        assert not counted.any() or draws[draw] == pytest.approx(np.average(wins, weights=counted))


def test_pairs_from_only_two_people_give_no_interval():
    random = np.random.default_rng(0)
    resampling = Resampling(np.repeat([0, 1, 2], 20), random)
    point = np.repeat([0, 0, 1], 20)
    draws, _ = resampling.matched_auc(random.random(60), np.resize([1.0, 0.0], 60), point)
    found = resampling.share_interval("auc", draws)
    assert np.isnan(list(found.values())).tolist() == [False, True, True]


@pytest.mark.parametrize("names", ["shared", "each their own", "two routes"])
def test_a_clock_has_no_skill_beyond_the_script_however_the_drives_are_named(names):
    """Each drive has its own clock, and on a second route the events come at other times."""
    moments = np.array([30.5, 60.5, 90.5])
    study = pl.concat(
        drive(p, some(p, moments + 12 * route), f"{name}{route}", start=1000.0 * p)
        for p in range(9)
        for name in [f"by {p}" if names == "each their own" else "all"]
        for route in range(1 + (names == "two routes"))
    )
    protocol = protocol_of(study)
    phase = (pl.col("time") % 1000 - 12 * pl.col("drive").str.tail(1).cast(int)) % 30
    clock = script_tables(scored(protocol, (phase >= 28) | (phase == 0)), [RUN])
    knows, alone = clock["script_baselines"].select("knows", "auc").row(0)
    assert (knows, alone > 0.97) == ("route_time" if names == "two routes" else "time", True)
    assert clock["script"]["auc"].item() > 0.97
    assert clock["script"].select("matched_auc", "compared").row(0) == (0.5, 1)
    oracle = script_tables(scored(protocol, pl.col("label")), [RUN])
    assert oracle["script"]["matched_auc"].item() == 1


def test_with_positions_the_script_is_the_place_and_the_map_shows_it():
    """People pass 400, 700 and 1000 m at different times."""
    study = pl.concat(
        drive(
            p,
            some(p, np.array([40.5, 70.5, 100.5]) + 5 * p),
            seconds=160,
            x=lambda time, p=p: 10.0 * (time - 5 * p),
            y=0.0,
        )
        for p in range(9)
    )
    near = pl.col("x").is_between(375, 1005) & ((pl.col("x") - 375) % 300 < 30)
    tables = script_tables(scored(protocol_of(study), near), [RUN])
    baselines = dict(tables["script_baselines"].select("knows", "auc").rows())
    assert baselines["position"] > 0.97 > 0.8 > baselines["time"]
    assert tables["script"]["matched_auc"].item() == 0.5
    hot = tables["hot_spots"].filter(pl.col("prevalence") > 0)
    assert {round(x / 300 - 1.3) for x in hot["x"]} == {0, 1, 2}
    assert ((hot["x"] - 390 + 150) % 300 - 150).abs().max() <= hot["size"][0]
    assert tables["hot_spots"]["people"].min() >= 3


def test_the_score_on_a_new_road_is_that_without_the_map():
    """Only the place foretells a takeover, and people reach it at different times."""
    places = np.array([40.5, 70.5, 100.5])
    study = pl.concat(
        drive(p, places + 5 * p, seconds=160, x=lambda time, p=p: 10.0 * (time - 5 * p), y=0.0)
        for p in range(8)
    )
    result = dualtake.evaluate(study, models="trees", folds=2, modalities=["can", "place"])
    table = result.tables["experiments"]
    known = table.filter(experiment="reference")["auc"].item()
    new = table.filter(experiment="lost", detail="place")["auc"].item()
    assert known > 0.9 > 0.7 > new
    (finding,) = (text for text in result.findings if "new road" in text)
    assert finding.index(f"{known:.3f}") < finding.index("new road") < finding.index(f"{new:.3f}")


def test_events_on_a_timer_are_matched_by_time_even_with_positions():
    study = pl.concat(
        drive(p, some(p, [40.5, 70.5, 100.5]), x=lambda time, p=p: 10.0 * (time - 4 * p), y=0.0)
        for p in range(9)
    )
    timer = (pl.col("time") - 38) % 30 < 3
    tables = script_tables(scored(protocol_of(study), timer), [RUN])
    assert tables["script_baselines"]["knows"].to_list() == ["time", "position"]
    assert tables["script"]["matched_auc"].item() == 0.5


def test_a_study_where_all_act_alike_is_called_scripted_and_shows_no_skill():
    result = dualtake.evaluate(pl.concat(drive(p, [104.5]) for p in range(4)), **QUICK)
    assert "the clock alone" in (findings := " ".join(result.findings))
    assert "cannot show skill beyond the script" in findings


def test_requested_takeovers_are_scored_apart_and_against_the_request():
    study = pl.concat(
        drive(p, [30.5 + p, 64.5 + 3 * p + p % 3], request=lambda time, p=p: time == 60 + 3 * p)
        for p in range(8)
    )
    asked = pl.col("since_request").is_not_null()
    scores = scored(protocol_of(study), asked, asked & (pl.col("label") == 1))
    rows = by_request(scores, [RUN]).rows_by_key("kind", named=True, unique=True)
    requested, own = rows["requested"], rows["self_initiated"]
    counts = ("takeovers", "caught", "hits", "hits_after_request")
    assert [requested[name] for name in counts] == [8, 1, 8, 8]
    assert [own[name] for name in counts] == [8, 0, 0, 0]
    assert own["auc"] < 0.5 < 0.95 < requested["auc"] < requested["baseline_auc"]
    assert requested["matched_auc"] == 0.5


def test_the_first_minutes_run_on_through_ordered_drives(tmp_path):
    for person in range(4):
        (folder := tmp_path / f"P{person}/car").mkdir(parents=True)
        for name in "abc":
            rows = drive(person, [30.5], name, seconds=60.5, start=500.0)
            rows.select("time", "vx", "brake").write_csv(folder / f"{name}.csv")
    orders = '[[drives]]\ndrive = "a"\norder = 2\n[[drives]]\ndrive = "b"\norder = 1\n'
    (tmp_path / "study.toml").write_text(orders)
    protocol = protocol_of(tmp_path)
    before = minutes_so_far(protocol) - (protocol.index["time"].to_numpy() - 500) / 60
    np.testing.assert_allclose(before, protocol.index["drive"] == "a", atol=1e-9)
    later = pl.col("drive") == "a"
    table = first_minutes(scored(protocol, 0.5 * later, later & (pl.col("time") == 550)), "mine")
    windows = protocol.index.filter(later, participant="P0").height
    assert table["after"].to_list() == [0, 1]
    assert table["false_alarms_per_hour"].to_list() == pytest.approx([0, 3600 / windows])
    assert table["excess"].to_list() == pytest.approx([-3 / windows, 0.5 - 3 / windows])


@pytest.fixture(scope="module")
def tasks():
    """Reading delays the takeover after a request. The speed falls in the 2 s before each."""
    delays = {"none": [2, 3, 4, 5, 3, 2], "reading": [4, 4.5, 6, 8, 5, 3.5]}
    study = pl.concat(
        drive(
            p,
            [60 + delay],
            task,
            request=lambda time: time == 60,
            vx=lambda time, at=60 + delay, p=p: 10.0 + p - 4 * ((at - 2 <= time) & (time < at)),
            steering=np.random.default_rng([p, len(task)]).uniform(-1, 1, 240),
            task=task,
            group="odd" if p % 2 else "even",
        )
        for task, own in delays.items()
        for p, delay in enumerate(own)
    )
    return delays, dualtake.evaluate(study, **QUICK)


def test_conditions_are_contrasted_within_people_where_each_had_both(tasks):
    delays, result = tasks
    times = result.tables["measures"].filter(measure="takeover_time", condition="task")
    assert times["mean"].to_list() == pytest.approx([np.mean(own) for own in delays.values()])
    tests = result.tables["contrasts"].filter(measure="takeover_time")
    assert dict(tests.select("condition", "test").rows()) == {"task": "paired", "group": "Welch"}
    paired = stats.ttest_rel(delays["reading"], delays["none"])
    found = tests.filter(condition="task").select("difference", "^difference_.*$", "p").row(0)
    assert found == pytest.approx((2, *paired.confidence_interval(), paired.pvalue))
    assert "differed by “task”: +2.00" in " ".join(result.findings)
    rates = result.tables["conditions"].filter(condition="task")
    assert rates.select("level", "takeovers").rows() == [("none", 6), ("reading", 6)]
    assert rates["rate"].to_list() == pytest.approx(6 / rates["hours"])
    assert result.tables["condition_scores"]["windows"].sum() == 2 * result.metrics["windows"][0]


def test_a_course_shows_what_comes_before_a_takeover_and_not_a_matched_moment(tasks):
    speed = tasks[1].tables["courses"].filter(signal="vx")
    dip = speed.filter(pl.col("mean") < 12.49)
    assert dip.select("moment", "mean").unique().rows() == [("takeover", 8.5)]
    assert (dip["lag"].min(), dip["lag"].max()) == (-2, -0.25)


def test_someone_with_little_eligible_time_does_not_decide_a_contrast_of_rates():
    drives = [drive(p, [20.5 + p, 50.5, 80.5], "a", task="a") for p in range(6)]
    drives += [drive(p, [20.5 + p], "b", seconds=120 if p else 25, task="b") for p in range(6)]
    tables = dualtake.evaluate(pl.concat(drives), **QUICK).tables
    first, second = tables["conditions"]["rate"]
    found = tables["contrasts"].filter(measure="rate").row(0, named=True)
    assert found["difference"] == pytest.approx(second - first)
    assert found["difference_high"] < 0


def test_a_condition_with_many_levels_is_named_and_not_compared():
    study = pl.concat(drive(p, [30.5 + p], seconds=60, age=f"{20 + p} years") for p in range(14))
    result = dualtake.evaluate(study, **QUICK)
    assert "age" in result.facts.skipped["conditions"]
    assert "contrasts" not in result.tables


def test_a_pilot_says_that_it_shows_nothing_about_new_people():
    drives = (drive(0, [30.5 + n, 70.5], f"d{n}", task="ab"[n % 2]) for n in range(4))
    result = dualtake.evaluate(pl.concat(drives), models="speed", experiments=False)
    assert result.facts.folds == 4
    assert "nothing about new people" in result.findings[0]
    assert "intervals over drives" in result._repr_html_()
    assert result.metrics["people"].item() == 1


def test_windows_without_any_sensor_are_counted_in_the_findings():
    def speed(time, seed):
        noise = np.random.default_rng(seed).normal(8, 1, len(time))
        return np.where((time > 50) & (time < 100), np.nan, noise)

    study = pl.concat(
        drive(p, [30.5 + p] if p else [80.5], vx=lambda t, p=p: speed(t, p)) for p in range(4)
    )
    result = dualtake.evaluate(study, **QUICK | {"folds": 4})
    assert result.facts.folds == 3  # one person takes over only while blind
    labelled = len(dualtake.features(study))
    blind = labelled - result.metrics["windows"].item()
    assert blind >= 4 * 40
    assert f"No sensor had data in {blind} of the {labelled} labelled" in " ".join(result.findings)


def test_participants_and_modalities_can_be_chosen(planted):
    choices = {"participants": ["P0", "P2", "P3"], "modalities": ["heart"], "models": "trees"}
    result = dualtake.evaluate(planted(4, ["car"], seconds=80), **QUICK | choices)
    assert set(result.predictions["participant"]) == {"P0", "P2", "P3"}
    assert result.facts.modalities == {"trees": ("heart",)}
