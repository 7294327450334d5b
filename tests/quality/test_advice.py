"""Each cause is made, found, and mended by following its advice."""

import re

import numpy as np
import polars as pl
import pytest

import dualtake
from dualtake.quality import control_rules, signal_rules, study_rules
from dualtake.quality.findings import Harm, Kind

TIME = np.arange(1601) / 20
NAN = np.full(len(TIME), np.nan)
PULSE = np.sin(7.5 * TIME) + 0.4 * np.sin(15 * TIME)
BEATS = 0.8 + np.floor(TIME / 0.8) % 2 / 100


def during(start, end):
    return 1.0 * ((start <= TIME) & (end > TIME))


def sound(seed):
    wave = np.sin(TIME / (2 + seed)) + np.random.default_rng(seed).normal(0, 0.01, len(TIME))
    signals = {"vx": 9 + wave, "eda": 5 + wave, "hr": 70 + wave}
    return {"time": TIME, **signals, "brake": during(30, 32 + seed), "automation": 1 + 0 * TIME}


def write(folder, *changes, rows=None):
    """Three drives, of which the first few are changed. A None drops a column."""
    for seed, name in enumerate(['a "1"', "b", "c"]):
        columns = sound(seed) | (changes[seed] if seed < len(changes) else {})
        path = folder / "P1/car" / f"{name}.csv"
        path.parent.mkdir(parents=True, exist_ok=True)
        frame = pl.DataFrame({n: v for n, v in columns.items() if v is not None}).fill_nan(None)
        frame[: rows if seed == 0 else None].write_csv(path)


def kinds(result):
    return {finding.kind for cause in result.causes for _, finding in cause.occurrences}


FLICKERING = 1 - during(15, 15.05) - during(50, 50.2)
CASES = {
    signal_rules.FROZEN: {"hr": 70 + 0 * TIME},
    signal_rules.UNMOVING: {"vx": np.minimum(TIME, 6)},
    signal_rules.SATURATED: {"eda": np.minimum(5 + np.sin(TIME / 5), 5.5)},
    signal_rules.NO_CONTACT: {"eda": 0.005 + 0.001 * PULSE},
    signal_rules.CLOCK_JUMP: {"time": TIME + 12 * (TIME > 70)},
    signal_rules.EMPTY: {"eda": NAN, "hr": NAN},
    signal_rules.PATCHY: {"eda": np.where(TIME < 40, 5 + PULSE, NAN)},
    signal_rules.NO_BEATS: {"ppg": np.random.default_rng(0).normal(size=len(TIME))},
    signal_rules.ZEROS: {"eda": (5 + PULSE) * (TIME != 9)},
    signal_rules.REPEATS: {"ibi": BEATS},
    signal_rules.OUT_OF_RANGE: {"hr": 70 + PULSE + 400 * during(5, 8)},
    control_rules.ALWAYS_INTERVENING: {"brake": during(0, 79)},
    control_rules.FLICKER: {"automation": FLICKERING},
    control_rules.UNSEEN_INPUT: {"brake": NAN},
    control_rules.EMPTY_TAKEOVERS: {"takeover": NAN},
    control_rules.LOST_INPUT: {"brake": np.where(TIME < 15, 0, NAN)},
    control_rules.UNLABELLED: {},
    study_rules.EARLY: {"brake": during(6, 7)},
    study_rules.COPY: {name: values.round(3) for name, values in sound(1).items()},
    study_rules.ABSENT: {"eda": None},
}


def test_every_kind_has_a_case():
    modules = (control_rules, signal_rules, study_rules)
    known = {kind for module in modules for kind in vars(module).values() if isinstance(kind, Kind)}
    assert known == {*CASES, study_rules.NO_TAKEOVER}


@pytest.mark.parametrize("kind", CASES, ids=lambda kind: kind.title)
def test_pasting_the_lines_mends_the_cause_and_touches_no_other_drive(tmp_path, kind):
    write(tmp_path, CASES[kind], rows=240 if kind == control_rules.UNLABELLED else None)
    before = dualtake.check(tmp_path)
    (cause,) = (c for c in before.causes if c.occurrences[0].finding.kind == kind)
    (tmp_path / "study.toml").write_text(cause.toml)
    after = dualtake.check(tmp_path)
    assert after.problems == []
    assert after.drives[-1].channels == before.drives[-1].channels
    assert all(line in cause.toml for line in re.findall(r"`(\w+ = .*?)`", cause.fix))


def test_ignoring_at_the_top_and_pasting_for_several_causes(tmp_path):
    write(tmp_path, {"eda": NAN, "hr": 70 + 0 * TIME}, {"eda": NAN})
    frozen, empty = dualtake.check(tmp_path).causes
    (tmp_path / "study.toml").write_text(f"{frozen.toml}\n{empty.toml}")
    assert dualtake.check(tmp_path).problems == []
    line = re.search("`(.*?)`", empty.fix)[1]
    (tmp_path / "study.toml").write_text(f"{line}\n{frozen.toml}")
    after = dualtake.check(tmp_path)
    assert after.problems == []
    assert not any("eda" in drive.lanes for drive in after.drives)


def test_unreadable_drives_can_be_left_out(tmp_path):
    write(tmp_path)
    for name in "de":
        (tmp_path / f"P1/car/{name}.parquet").write_bytes(b"PAR1, and cut short")
    (cause,) = dualtake.check(tmp_path).causes
    assert (cause.harm, len(cause.recordings)) == (Harm.STOPS, 2)
    (tmp_path / "study.toml").write_text(cause.toml)
    assert dualtake.check(tmp_path).problems == []


def test_one_flicker_setting_serves_every_drive(tmp_path):
    write(tmp_path, {"automation": FLICKERING}, {"automation": 1 - during(9, 9.4) - during(60, 70)})
    (cause,) = (c for c in dualtake.check(tmp_path).causes if c.channels == ["automation"])
    assert cause.toml == "automation_flicker = 0.4"
    after = dualtake.check(tmp_path, automation_flicker=0.4)
    assert ([drive.counts.takeovers for drive in after.drives], after.problems) == ([1, 2, 1], [])


def test_a_drop_of_one_slow_sample_is_flicker():
    frame = pl.DataFrame({"time": TIME, "automation": 1 - during(20, 21) - during(50, 60)})[::20]
    (problem,) = dualtake.check(frame).problems
    assert "pass `automation_flicker=1`" in problem.fix
    assert dualtake.check(frame, automation_flicker=1).drives[0].counts.takeovers == 1


def test_short_trials_say_how_many_takeovers_the_first_window_swallows():
    trials = [pl.DataFrame(sound(n) | {"drive": f"d{n}", "brake": during(6, 7)}) for n in range(4)]
    frame = pl.concat(trial[:180] for trial in trials)
    problem = dualtake.check(frame).problems[0]
    assert problem.cause.startswith("4 of 4 takeovers")
    assert "pass `window=2`" in problem.fix
    after = dualtake.check(frame, window=2)
    assert ([drive.counts.positive for drive in after.drives], after.problems) == ([3] * 4, [])


@pytest.mark.parametrize(
    ("change", "toml"),
    [
        ({"brake": 0.04 * during(30, 32)}, "brake_threshold = 0.02"),
        ({"hands": during(30, 32)}, 'extra_channels = ["hands"]\ninputs = ["hands"]'),
    ],
)
def test_a_study_without_takeovers(tmp_path, change, toml):
    write(tmp_path, *[{"brake": 0 * TIME} | change] * 3)
    result = dualtake.check(tmp_path)
    assert (result.causes[0].harm, result.problems[0].place) == (Harm.STOPS, "car")
    assert all(key in result.problems[0].fix for key in re.findall(r"(\w+) =", toml))
    (tmp_path / "study.toml").write_text(toml)
    assert dualtake.check(tmp_path).problems == []


def test_a_pedal_that_is_no_takeover_leaves_the_inputs(tmp_path):
    write(tmp_path, *[{"throttle": 0.3 * during(0, 79)}] * 3)
    assert "mostly by throttle" in dualtake.check(tmp_path).problems[-1].cause
    assert dualtake.check(tmp_path, inputs=["brake", "automation"]).problems == []


def test_an_empty_takeover_column_filled_with_zeros_gives_labels():
    frame = pl.DataFrame({"time": TIME, "vx": 9 + PULSE, "takeover": NAN})
    before, after = dualtake.check(frame), dualtake.check(frame.fill_nan(0))
    assert (before.drives[0].counts.labelled, kinds(before)) == (0, {control_rules.EMPTY_TAKEOVERS})
    assert (after.drives[0].counts.labelled, after.problems) == (68, [])


def test_an_empty_takeover_column_is_no_problem_where_empty_means_none(tmp_path):
    write(tmp_path, {"takeover": NAN}, {"takeover": np.where(TIME == 50, 1, NAN)})
    assert dualtake.check(tmp_path).problems == []


def test_pedals_that_are_empty_in_manual_driving_are_not_lost(tmp_path):
    manual = during(30, 70)
    write(tmp_path, {"automation": 1 - manual, "brake": np.where(manual, np.nan, 0)})
    assert dualtake.check(tmp_path).problems == []
