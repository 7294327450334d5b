"""CPU time of the device readers on generated files: `python benchmarks/readers.py [OLD_SRC]`.

Each reader gets 1 and 20 minutes of recording. With the `src` folder of another version,
that version also decodes the CAN logs, and must give the same values.
"""

import gzip
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

RATE = 500  # samples or frames a second
SIGNALS = "".join(f' SG_ S{i} : {16 * i}|16@1+ (0.001,0) [0|0] "" X\n' for i in range(4))
DBC = 'VERSION ""\n' + "".join(f"BO_ {256 + i} M{i}: 8 X\n{SIGNALS}" for i in range(10))
TOML = '[sources.can]\ndbc = "car.dbc"\n[sources.can.channels]\n'
TOML += 'vx = "M0.S0"\nvy = "M1.S1"\nsteering = { column = "M2.S2", full_lock = 70 }\n'


def can_log(path, count):
    """Ten messages take turns, and three of them are mapped."""
    import can

    data = np.random.default_rng(0).integers(0, 40_000, (count, 4), dtype="<u2")
    with can.Logger(path) as log:
        for i, row in enumerate(data):
            keys = {"arbitration_id": 256 + i % 10, "is_extended_id": False, "channel": 0}
            log(can.Message(timestamp=1.7e9 + i / RATE, data=row.tobytes(), **keys))
    path.with_name("car.dbc").write_text(DBC)
    path.with_name("study.toml").write_text(TOML)


def wave(count):
    return (3 + np.sin(np.arange(count) / 70)).round(4)


def text(top, separator, *columns):
    rows = pl.DataFrame({str(i): column for i, column in enumerate(columns)})
    return (top + rows.write_csv(include_header=False, separator=separator)).encode()


def edf(path, count):
    import edfio

    edfio.Edf([edfio.EdfSignal(wave(count), RATE, label=n) for n in ("EDA", "ECG")]).write(path)


def mdf(path, count):
    import asammdf

    with asammdf.MDF() as file:
        times = np.arange(count) / RATE
        file.append([asammdf.Signal(wave(count), times, name=name) for name in ("vx", "eda")])
        file.save(path)


def matlab(path, count):
    from scipy.io import savemat

    savemat(path, {"fs": RATE, "eda": wave(count), "ecg": wave(count)}, do_compression=True)


def biopac(path, count):
    top = f"a.acq\n2 msec/sample\n2 channels\nEDA\nuS\nECG\nmV\nCH1\tCH2\n{count}\t{count}\n"
    path.write_bytes(text(top, "\t", wave(count), wave(count)))


def opensignals(path, count):
    about = {"sensor": ["EDA"], "column": ["nSeq", "CH1"], "resolution": [16], "time": "9:0:0"}
    about |= {"date": "2024-1-1", "sampling rate": RATE}
    top = f"# OpenSignals Text File Format\n# {json.dumps({'a': about})}\n# EndOfHeader\n"
    path.write_bytes(text(top, "\t", np.arange(count), (wave(count) * 1000).astype(int)))


def imotions(path, count):
    top = "#METADATA\n#DATA\nRow,Timestamp,GSR Conductance CAL\n"
    path.write_bytes(text(top, ",", np.arange(count), np.arange(count) * 2, wave(count)))


def polar(path, count):
    top = "Phone timestamp;sensor timestamp [ns];ecg [uV]\n"
    phone = pl.Series(np.arange(count) * 2 + 17 * 10**11).cast(pl.Datetime("ms"))
    path.write_bytes(text(top, ";", phone, np.arange(count) * 2 * 10**6, wave(count)))


def bids(path, count):
    path.write_bytes(gzip.compress(text("", "\t", wave(count), wave(count)), 1))
    about = {"SamplingFrequency": RATE, "Columns": ["cardiac", "eda"]}
    path.with_name("sub-1_physio.json").write_text(json.dumps(about))


WRITERS = {
    **dict.fromkeys(["candump.log", "vector.asc", "vector.blf"], can_log),
    **{"a.edf": edf, "a.mf4": mdf, "a.mat": matlab, "biopac.txt": biopac, "polar.txt": polar},
    **{"opensignals.txt": opensignals, "imotions.csv": imotions, "sub-1_physio.tsv.gz": bids},
}


def read(folder):
    """The CPU seconds of a second reading, when all is imported, and each channel's sum."""
    try:
        from dualtake.io.study.opening import open_study
    except ImportError:
        from dualtake.io.study import open_study

    for _ in range(2):
        start = time.process_time()
        drive = open_study(folder).recordings[0].load()
    sums = {name: round(float(s.values.sum()), 3) for name, s in drive.channels.items()}
    print(json.dumps([time.process_time() - start, sums]))


def measure(folder, source=None):
    environment = os.environ | ({"PYTHONPATH": source} if source else {})
    command = [sys.executable, __file__, "--read", folder]
    return json.loads(
        subprocess.run(command, env=environment, capture_output=True, check=True).stdout
    )


def main(old=None):
    print("| file | minutes | MB | CPU s | the other version | times as fast |")
    print("| --- | --- | --- | --- | --- | --- |")
    for name, write in WRITERS.items():
        for minutes in (1, 20):
            with tempfile.TemporaryDirectory() as folder:
                write(path := Path(folder, name), 60 * minutes * RATE)
                seconds, sums = measure(folder)
                race = " | "
                if old and write is can_log:
                    before, same = measure(folder, old)
                    assert same == sums, (same, sums)
                    race = f"{before:.3f} | {before / seconds:.1f}"
                size = path.stat().st_size / 1e6
            print(f"| {name} | {minutes} | {size:.1f} | {seconds:.3f} | {race} |", flush=True)


if __name__ == "__main__":
    read(sys.argv[2]) if sys.argv[1:2] == ["--read"] else main(*sys.argv[1:])
