"""Recorders of physiology and vehicles, on files that their own libraries write."""

import gzip
import json
import os
import random
import tomllib
from datetime import UTC, date, datetime, time
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.io import savemat

import dualtake
from dualtake.core.errors import InputError
from dualtake.io.devices.biopac import segment_pauses
from dualtake.io.devices.labels import label_channels
from dualtake.io.streams import Stream

approx = pytest.approx
NOON = 1718280000
ROUNDS = int(os.environ.get("DUALTAKE_FUZZ_ROUNDS", "20"))
EDA = 3 + np.arange(40) / 100
CAR = "time,vx\n{0},1\n{1},1\n"


def causes(drive):
    return " ".join(problem.cause for problem in drive.problems)


def edf(kind="Edf"):
    import edfio

    signal = getattr(edfio, f"{kind}Signal")
    signals = [
        signal(np.sin(np.arange(1000) / 9), 100, label="ECG II", physical_dimension="mV"),
        signal(EDA * 1000, 4, label="GSR", physical_dimension="nS"),
        signal(EDA, 4, label="Temp"),
    ]
    return getattr(edfio, kind)(
        signals,
        recording=edfio.Recording(startdate=date(2024, 6, 13)),
        starttime=time(14),
        annotations=[edfio.EdfAnnotation(at, None, "sync") for at in (1, 4)],
    ).to_bytes()


@pytest.mark.parametrize("kind", ["Edf", "Bdf"])
def test_edf_signals_keep_their_rates_and_units(kind, write, load):
    drive = load(write({f"a.{kind}": edf(kind)}))
    assert drive.channels["eda"].values == approx(EDA, abs=1e-4)
    assert drive.channels["ecg"].time == approx(NOON + 7200 + np.arange(1000) / 100, abs=1e-6)
    assert causes(drive) == "these signals are not read: Temp"


@pytest.mark.parametrize(
    ("car", "toml", "start"),
    [
        (CAR.format(NOON, NOON + 9), 'timezone = "Europe/Berlin"', NOON),
        (CAR.format(0, 9), "", 0),
        (CAR.format(0, 9), "sources.edf.offset = 2.5", 2.5),
        (
            "time,vx,go\n20,1,0\n21,1,1\n22,1,0\n24,1,1\n",
            'sources.table.marker = "go"\nsources.edf = { marker = "events", sync = "table" }',
            20,
        ),
    ],
)
def test_the_date_of_a_header_counts_only_beside_other_dates(car, toml, start, write, load):
    drive = load(write({"a.edf": edf(), "car.csv": car, "study.toml": toml}))
    assert drive.channels["eda"].time[0] == approx(start, abs=1e-6)


def test_edf_with_a_pause_or_cut_short(write, load):
    data = edf().replace(b"EDF+C", b"EDF+D").replace(b"+9\x14\x14\x00\x00", b"+19\x14\x14\x00")
    time = load(write({"a.edf": data})).channels["eda"].time
    assert time[-5:] - time[0] == approx([8.75, 19, 19.25, 19.5, 19.75])
    drive = load(write({"a.edf": data[:-9]}))
    assert (len(drive.channels["eda"].time), "9 of 10 records" in causes(drive)) == (36, True)


def test_signals_are_mapped_by_label_and_idle_keys_are_listed(write, load, refusal):
    toml = '[sources.edf]\nrate = 5\nignore = "ecg"\nchannels.eda = { column = "temp", scale = 2 }'
    drive = load(write({"a.edf": edf(), "study.toml": toml}))
    assert (list(drive.channels), drive.channels["eda"].values) == (
        ["eda"],
        approx(2 * EDA, abs=1e-4),
    )
    assert "`rate` in study.toml has no effect" in causes(drive)
    assert "Did you mean 'Temp'?" in refusal(write({"study.toml": toml.replace("temp", "tmp")}))


@pytest.mark.parametrize(
    ("label", "unit", "channel"),
    [
        ("EDA - EDA100C-MRI", "microsiemens", "eda"),
        ("Skin Conductance", "µmho", "eda"),
        ("Phasic EDA", "microsiemens", None),
        ("Pulse - PPG100C", "Volts", "ppg"),
        ("Pulse Rate", "BPM", "hr"),
        ("ECG", "BPM", "hr"),
        ("ECG2", "uV", "ecg"),
        ("Respiration Rate", "BPM", None),
        ("Pulse oximetry", "%", None),
        ("ECG R-Height", "mV", None),
        ("EEG Fpz", "uV", None),
    ],
)
def test_what_a_label_and_its_unit_say(label, unit, channel):
    assert list(label_channels([label], [unit])) == ([channel] if channel else [])


def test_biopac_segments_keep_the_pauses_between_them():
    markers = [
        SimpleNamespace(sample_index=at, date_created_utc=datetime.fromtimestamp(NOON + s, UTC))
        for at, s in ((0, 0), (1000, 70))
    ]
    whole = Stream("a.acq")
    np.testing.assert_array_equal(segment_pauses(whole, markers, 100), [[0, 10], [0, 60]])
    assert whole.zero == (NOON, "unix")


def mdf(path, *signals, version="4.10", **options):
    from asammdf import MDF

    with MDF(version=version) as file:
        file.header.start_time = datetime.fromtimestamp(NOON, UTC)
        for group in signals:
            file.append(group)
        return file.save(path, overwrite=True, **options)


def signal(name, values, step=0.25, **more):
    from asammdf import Signal

    return Signal(np.array(values), np.arange(len(values)) * step, name=name, **more)


@pytest.mark.parametrize("compression", [0, 2])
def test_mdf_signals_with_conversions_invalid_samples_and_words(compression, tmp_path, write, load):
    words = {
        "val_0": 0,
        "text_0": "Manual",
        "val_1": 1,
        "text_1": "Auto",
        "val_2": 3,
        "text_2": "SNA",
    }
    invalid = np.array([False, True, False])
    speed = signal(
        "Speed",
        [360, 0, 720],
        unit="km/h",
        conversion={"a": 0.1, "b": 0},
        invalidation_bits=invalid,
    )
    mode = signal("Mode", [1, 3, 0], 0.5, conversion=words)
    mdf(tmp_path / "a.mf4", [speed, signal("eda", [1.0, 2, 3])], [mode], compression=compression)
    toml = '[sources.mdf.channels]\nvx = "Speed"\n'
    toml += 'automation = { column = "Mode", values = { auto = 1, manual = 0 } }'
    channels = load(write({"study.toml": toml})).channels
    assert channels["vx"].values == approx([10, np.nan, 20], nan_ok=True)
    np.testing.assert_array_equal(
        channels["automation"][:2], [NOON + np.arange(3) / 2, [1, np.nan, 0]]
    )
    assert channels["eda"].values == approx([1, 2, 3])


def test_mdf_3(tmp_path, load):
    mdf(tmp_path / "a.mdf", [signal("vx", [36.0, 72], unit="km/h")], version="3.30")
    assert load(tmp_path).channels["vx"].values == approx([10, 20])


def test_mdf_formulas_are_arithmetic_or_refused(tmp_path, load, refusal):
    mdf(tmp_path / "a.mf4", [signal("vx", [1.0, 2], conversion={"formula": "X * 2 + 1e0"})])
    assert load(tmp_path).channels["vx"].values == approx([3, 5])
    mdf(tmp_path / "a.mf4", [signal("vx", [1.0, 2], conversion={"formula": "len(X)"})])
    assert "more than arithmetic" in refusal(tmp_path)


@pytest.mark.parametrize(
    ("variables", "toml"),
    [
        ({"time": np.arange(40) / 4, "eda": EDA, "note": "hello"}, ""),
        ({"skin": {"fs": 4, "GSR": EDA[:, None]}, "car": {"fs": 10, "vx": np.ones(99)}}, ""),
        (
            {"d": np.c_[np.arange(40) * 250, EDA]},
            'time = "d.1"\ntime_unit = "ms"\nchannels.eda = "d.2"',
        ),
        ({"s": EDA}, 'rate = 4\nchannels.eda = "s"'),
        (
            {
                "data": np.c_[EDA, EDA * 0],
                "labels": ["GSR100C", "RSP"],
                "units": ["microsiemens", "V"],
                "isi": 250,
            },
            "",
        ),
    ],
)
def test_matlab_layouts(variables, toml, tmp_path, write, load):
    savemat(tmp_path / "a.mat", variables, do_compression=bool(toml))
    drive = load(write({"study.toml": f"[sources.matlab]\n{toml}"}))
    np.testing.assert_allclose(drive.channels["eda"][:2], [np.arange(40) / 4, EDA])


def rows(template, values=EDA):
    return "".join(
        template.format(i=i, s=i / 4, ms=i * 250, v=v) + "\n" for i, v in enumerate(values)
    )


def opensignals(**more):
    device = {"sensor": ["EDA"], "column": ["nSeq", "DI", "CH1"], "resolution": [16]}
    device |= {"date": "2024-6-13", "time": "12:0:0.0", "sampling rate": 4} | more
    return f"# OpenSignals Text File Format\n# {json.dumps({'a': device})}\n# EndOfHeader\n"


BIOPAC = "a.acq\n250 msec/sample\n2 channels\nRSP100C\nVolts\nGSR100C\nµS\n"
IMOTIONS = "#INFO\n#Study name,a\n#METADATA\n#Unit,Millisecond,,KiloOhm\n#DATA\n"
IMOTIONS += "Row,Timestamp,SlideEvent,GSR Resistance CAL\n"
TEXTS = {
    "biopac": {"a.txt": BIOPAC + "min\tCH1\tCH9\t\n\t40\t40\t\n" + rows("0\t1\t{v}\t")},
    "biopac without times": {
        "a.csv": (BIOPAC + "CH1,CH9,\n40 samples,40 samples,\n" + rows("1,{v},")).encode("cp1252")
    },
    "opensignals": {"a.txt": opensignals() + rows("{i}\t0\t{v}\t", EDA / 25 * 2**16)},
    "converted": {"a.txt": opensignals(convertedValues=1) + rows("{i}\t0\t{v}\t")},
    "imotions": {"a.csv": IMOTIONS + rows("{i},{ms},,{v}", 1000 / EDA)},
    "imotions as a table": {
        "a.csv": IMOTIONS.replace("GSR Resistance CAL", "Skin").replace("KiloOhm", "")
        + rows("{i},{ms},,{v}"),
        "study.toml": '[sources.table]\ntime = "Timestamp"\ntime_unit = "ms"\n'
        'channels.eda = "Skin"',
    },
    "bids": {
        "sub-01_task-a_physio.tsv.gz": gzip.compress(rows("0\t{v}").encode()),
        "task-a_physio.json": '{"SamplingFrequency": 4, "Columns": ["go", "skin_conductance"]}',
    },
    "bids as a table": {
        "sub-01_physio.tsv": rows("0\t{v}"),
        "study.toml": '[sources.table]\nheader = ["trigger", "eda"]\nrate = 4',
    },
}


@pytest.mark.parametrize("name", TEXTS)
def test_text_exports_give_the_same_signal(name, write, load):
    folder = write(TEXTS[name])
    time, values = load(folder).channels["eda"][:2]
    np.testing.assert_allclose([time - time[0], values], [np.arange(40) / 4, EDA])
    if "study.toml" not in TEXTS[name]:
        dualtake.init(folder)
        assert load(folder).channels["eda"].values == approx(EDA)


def test_opensignals_counter_wraps_and_shows_lost_samples(write, load):
    top = opensignals(device="bitalino_rev", sensor=["EDABITREV"], resolution=[4, 1, 10])
    eda = load(write({"a.txt": top + "".join(f"{n}\t0\t512\n" for n in (14, 15, 0, 3))})).channels[
        "eda"
    ]
    np.testing.assert_array_equal(eda[:2], [NOON + np.array([0, 0.25, 0.5, 1.25]), [12.5] * 4])


def test_polar_files_of_one_session(write, load):
    at = "2024-06-13T12:00:0"
    files = {
        "H10_ECG.txt": "Phone timestamp;sensor timestamp [ns];timestamp [ms];ecg [uV]\n"
        + "".join(f"{at}0.000;{599616000000000000 + i * 8_000_000};0;{i}\n" for i in range(3)),
        "H10_HR.txt": f"Phone timestamp;HR [bpm];HRV [ms]\n{at}0.000;70;\n{at}1.000;0;12,5\n",
        "H10_RR.txt": "Phone timestamp;RR-interval [ms]\n"
        f"{at}0.000;800\n{at}3.000;810\n{at}1.000;820\n",
        "H10_ACC.txt": f"Phone timestamp;sensor timestamp [ns];X [mg]\n{at}0.000;1;2\n",
    }
    drive = load(write(files))
    assert drive.channels["ecg"].time - NOON == approx([0, 0.008, 0.016], abs=1e-6)
    assert drive.channels["hr"].values == approx([70, np.nan], nan_ok=True)
    np.testing.assert_allclose(
        drive.channels["ibi"][:2], [NOON + np.array([0, 3, 3]), [0.8, 0.81, 0.82]]
    )
    assert "X [mg]" in causes(drive)


@pytest.mark.parametrize(("name", "scale"), [("2024-06-13 12-00.txt", 1000), ("P1_RR.csv", 1)])
def test_a_list_of_intervals_is_timed_by_its_sum(name, scale, write, load):
    ibi = (0.8 + 0.03 * np.sin(np.arange(50) * 1.3)).round(3)
    drive = load(write({name: "".join(f"{value * scale:g}\r\n" for value in ibi)}))
    np.testing.assert_allclose(drive.channels["ibi"][:2], [np.cumsum(ibi), ibi])


def test_a_bare_waveform_is_no_list_of_intervals(write, refusal):
    pulse = (520 + 60 * np.sin(np.arange(400) / 13)).astype(int)
    assert "a.txt" in refusal(write({"a.txt": rows("{v}", pulse)}))


@pytest.mark.parametrize(
    ("files", "named"),
    [
        ({"r.dat": bytes(range(256)), "r.hea": "r 1 250\n"}, "WFDB"),
        ({"a.asc": "** CONVERTED FROM a.edf\n"}, "EyeLink"),
        ({"a.edf": "SR_RESEARCH_1000FILE\n"}, "EyeLink"),
        ({"a.mat": "MATLAB 7.3 MAT-file"}, "-v7"),
        ({"sub-01_physio.tsv": "1\t2\n"}, "_physio.json"),
    ],
)
def test_what_cannot_be_read_is_named(files, named, write, refusal):
    assert named in refusal(write(files))


def test_init_lists_the_signals_of_a_recorder(write):
    dualtake.init(folder := write({"P1/car/a.edf": edf()}))
    draft = (folder / "study.toml").read_text(encoding="utf-8")
    assert "'Temp'" in draft
    assert tomllib.loads(draft)["sources"] == {"edf": {}}


@pytest.mark.parametrize(
    "name", ["a.edf", "a.mat", "a.mf4", "biopac", "opensignals", "imotions", "bids"]
)
def test_damage_gives_samples_or_a_message(name, tmp_path, write, load):
    if name == "a.mat":
        savemat(
            tmp_path / name, {"time": np.arange(40) / 4, "s": {"eda": EDA}}, do_compression=True
        )
    elif name == "a.mf4":
        mdf(tmp_path / name, [signal("eda", EDA)])
    write(TEXTS.get(name, {name: edf()} if name == "a.edf" else {}))
    path, rng = max(tmp_path.iterdir()), random.Random(name)
    original = path.read_bytes()
    for _ in range(ROUNDS):
        data = bytearray(original[: rng.choice([None, None, rng.randrange(len(original))])] or b" ")
        for _ in range(3):
            data[rng.randrange(len(data))] = rng.choice(b"09-.,\n\0\xffe")
        path.write_bytes(data)
        try:
            drive = load(tmp_path)
        except InputError:
            continue
        for series in drive.channels.values():
            assert np.isfinite(series.time).all()
            assert (np.diff(series.time) >= 0).all()


def test_a_sources_dated_files_keep_their_distance_on_an_undated_clock(write, load):
    files = {
        "a_HR.txt": "Phone timestamp;HR [bpm]\n2024-06-13T12:00:00.000;70\n",
        "a_RR.txt": "Phone timestamp;RR-interval [ms]\n2024-06-13T12:00:05.000;800\n",
        "car.csv": CAR.format(0, 9),
        "study.toml": "sources.polar.offset = 2",
    }
    channels = load(write(files)).channels
    assert (channels["hr"].time, channels["ibi"].time) == ([2], [7])


@pytest.mark.parametrize("title", ["RR", "rr (ms)", "RR_ms"])
def test_a_list_of_intervals_may_have_a_title(title, write, load):
    drive = load(write({"a.csv": f"{title}\n800\n810\n790\n805\n795\n"}))
    np.testing.assert_allclose(drive.channels["ibi"].time, [0.8, 1.61, 2.4, 3.205, 4])
