"""Contenders for window statistics, skin responses and heartbeats, on signals made from a seed."""

import numpy as np

WINDOW = 10
MOTION_RATE, SKIN_RATE, ECG_RATE = 100, 32, 250
STATISTICS = ("mean", "std", "min", "max")


def clock(minutes, rate):
    return np.arange(int(minutes * 60 * rate)) / rate


def motion(size, seed):
    """Evenly sampled and without gaps, so that the peers can take their fastest paths.

    It gives the times, the values, and the samples in a window and in a stride.
    """
    minutes, stride = size
    time = clock(minutes, MOTION_RATE)
    values = np.random.default_rng(seed).normal(size=len(time)).cumsum()
    return time, values, WINDOW * MOTION_RATE, round(stride * MOTION_RATE)


def summary(statistics):
    """The last window's, which shows that all contenders compute the same."""
    return "last " + " ".join(f"{value:.3f}" for value in statistics[-1])


def windows_dualtake(size, seed):
    from dualtake.extraction.statistics import window_statistics

    time, values, length, step = motion(size, seed)
    ends = time[length - 1 :: step].copy()
    return lambda: summary(window_statistics(time, values, ends, WINDOW))


def windows_polars_rolling(size, seed):
    import polars as pl

    _, values, length, step = motion(size, seed)
    frame, x = pl.DataFrame({"x": values}), pl.col("x")
    rolled = x.rolling_mean(length), x.rolling_std(length, ddof=0)
    rolled += x.rolling_min(length), x.rolling_max(length)
    columns = {n: r.gather_every(step, length - 1) for n, r in zip(STATISTICS, rolled, strict=True)}
    return lambda: summary(frame.select(**columns).to_numpy())


def windows_polars_groups(size, seed):
    import polars as pl

    _, values, length, step = motion(size, seed)
    frame, x = pl.DataFrame({"i": np.arange(len(values)), "x": values}).set_sorted("i"), pl.col("x")
    columns = dict(zip(STATISTICS, (x.mean(), x.std(ddof=0), x.min(), x.max()), strict=True))
    whole = (len(values) - length) // step + 1

    def compute():
        groups = frame.group_by_dynamic("i", every=f"{step}i", period=f"{length}i")
        return summary(groups.agg(**columns).head(whole).drop("i").to_numpy())

    return compute


def windows_pandas(size, seed):
    import pandas as pd

    _, values, length, step = motion(size, seed)
    series = pd.Series(values)

    def compute():
        rolling = series.rolling(length)
        columns = rolling.mean(), rolling.std(ddof=0), rolling.min(), rolling.max()
        return summary(np.column_stack([c.to_numpy()[length - 1 :: step] for c in columns]))

    return compute


def windows_tsflex(size, seed):
    import pandas as pd
    from tsflex.features import FeatureCollection, FuncWrapper, MultipleFeatureDescriptors

    _, values, length, step = motion(size, seed)
    series = pd.Series(np.append(values, 0), name="x")  # it drops a window that ends the series
    functions = [FuncWrapper(getattr(np, n), n, vectorized=True, axis=-1) for n in STATISTICS]
    features = FeatureCollection(MultipleFeatureDescriptors(functions, "x", length, step))
    columns = [f"x__{name}__w={length}" for name in STATISTICS]
    return lambda: summary(features.calculate(series, return_df=True, n_jobs=0)[columns].to_numpy())


def pulses(time, random, shortest, longest, shape):
    """A copy of the shape after each of some random intervals, and how many there are."""
    onsets = random.uniform(shortest, longest, int(time[-1] / shortest)).cumsum()
    impulses = np.zeros(len(time))
    impulses[time.searchsorted(onsets[onsets < time[-1] - longest])] = 1
    return np.convolve(impulses, shape)[: len(time)], int(impulses.sum())


def skin(minutes, seed):
    time, random = clock(minutes, SKIN_RATE), np.random.default_rng(seed)
    since = clock(0.5, SKIN_RATE)
    responses, count = pulses(time, random, 8, 20, np.exp(-since / 4) - np.exp(-since))
    return time, 5 + np.sin(time / 200) + responses + random.normal(0, 0.001, len(time)), count


def skin_dualtake(minutes, seed):
    from dualtake import Settings
    from dualtake.signals.skin import ResponseDetector

    (time, eda, count), threshold = skin(minutes, seed), Settings().scr_threshold
    return lambda: f"{len(ResponseDetector(threshold).push(time, eda))} of {count}"


def skin_neurokit(minutes, seed):
    import neurokit2 as nk

    _, eda, count = skin(minutes, seed)

    def detect():
        phasic = nk.eda_phasic(nk.eda_clean(eda, SKIN_RATE), SKIN_RATE)["EDA_Phasic"].to_numpy()
        return f"{len(nk.eda_findpeaks(phasic, SKIN_RATE)['SCR_Peaks'])} of {count}"

    return detect


def ecg(minutes, seed):
    time, random = clock(minutes, ECG_RATE), np.random.default_rng(seed)
    since = clock(0.01, ECG_RATE)
    waves = ((0.1, 0.05, 0.03), (1.0, 0.2, 0.012), (-0.2, 0.23, 0.012), (0.25, 0.45, 0.05))
    shape = sum(height * np.exp(-(((since - at) / width) ** 2)) for height, at, width in waves)
    beats, count = pulses(time, random, 0.75, 0.9, shape)
    return time, beats + 0.2 * np.sin(time) + random.normal(0, 0.02, len(time)), count


def beats_dualtake(minutes, seed):
    from dualtake.signals.beats import BeatDetector

    time, values, count = ecg(minutes, seed)
    return lambda: f"{len(BeatDetector('ecg').push(time, values).time)} of {count}"


def beats_neurokit(minutes, seed):
    import neurokit2 as nk

    _, values, count = ecg(minutes, seed)

    def detect():
        peaks = nk.ecg_findpeaks(nk.ecg_clean(values, ECG_RATE), ECG_RATE)["ECG_R_Peaks"]
        return f"{len(peaks)} of {count}"

    return detect
