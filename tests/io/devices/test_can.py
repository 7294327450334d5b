"""CAN logs against python-can's writers and cantools' decoder, one frame at a time."""

import io
import struct

import can
import cantools
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dualtake.io.devices.can.signals import decode_signal

approx = pytest.approx
NOON = 1718280000
DBC = """VERSION ""
BO_ 256 Drive: 4 X
 SG_ Speed : 0|16@1+ (0.01,0) [0|250] "km/h" X
 SG_ Pedal : 16|8@1+ (0.4,0) [0|100] "%" X
"""
TOML = '[sources.can]\ndbc = "car.dbc"\nchannels.vx = "Drive.Speed"\n'
PEDAL = TOML + 'channels.brake = "Drive.Pedal"\n'
J1939 = DBC.replace("256", str(0x98FEF1FE)) + (
    'BA_DEF_ BO_ "VFrameFormat" ENUM "StandardCAN","ExtendedCAN","reserved","J1939PG";\n'
    'BA_DEF_DEF_ "VFrameFormat" "J1939PG";\n'
)
WRITERS = {"log": can.CanutilsLogWriter, "asc": can.ASCWriter, "blf": can.BLFWriter}


@pytest.fixture
def decode(write, load):
    def decode(log, dbc=DBC, toml=TOML):
        files = {"a.log": log} if log else {}
        return load(write(files | {"car.dbc": dbc, "study.toml": toml}))

    return decode


def dump(*frames):
    return "".join(f"({i + 1}.0) can0 {frame}\n" for i, frame in enumerate(frames))


def frame(time, id_=256, data=b"\x10\x0e\0\0", **more):
    more = {"channel": 0, "is_extended_id": id_ > 0x7FF} | more
    return can.Message(timestamp=NOON + time, arbitration_id=id_, data=data, **more)


def save(path, frames):
    with WRITERS[path.suffix[1:]](path) as writer:
        for message in frames:
            writer.on_message_received(message)


def causes(drive):
    return " ".join(problem.cause for problem in drive.problems)


@settings(max_examples=150, deadline=None)
@given(
    st.integers(0, 63), st.integers(1, 64), st.sampled_from(["0+", "0-", "1+", "1-"]), st.booleans()
)
def test_any_signal_decodes_as_in_cantools(start, length, kind, is_float):
    length = (32 if length < 48 else 64) if is_float else length
    text = f'VERSION ""\nBO_ 1 M: 16 X\n SG_ S : {start}|{length}@{kind} (0.5,-3) [0|0] "" X\n'
    text += f"SIG_VALTYPE_ 1 S : {length // 32};\n" * is_float
    (message,) = cantools.database.load_string(text, "dbc").messages
    data = np.random.default_rng(start).integers(0, 256, (20, 16), dtype=np.uint8)
    values, _ = decode_signal(message, message.signals[0], data, np.full(20, 16))
    assert values == approx([message.decode(bytes(row))["S"] for row in data], nan_ok=True)


@pytest.mark.parametrize("kind", WRITERS)
def test_each_format_keeps_every_frame_or_counts_it(kind, tmp_path, decode):
    speeds = np.random.default_rng(0).integers(0, 20000, 6000)
    frames = [
        frame(i / 100, data=struct.pack("<H", v).ljust(12 if i % 3 else 2, b"\0"), is_fd=i % 3 > 0)
        for i, v in enumerate(speeds)
    ]
    others = [frame(60, 0x1234567, b"LOBJLOBJ"), frame(60, data=None, is_remote_frame=True)]
    save(tmp_path / f"a.{kind}", [*frames, *others, frame(60, is_error_frame=True)])
    drive = decode(None)
    time, vx = drive.channels["vx"][:2]
    assert time - time[0] == approx(np.arange(6000) / 100, abs=1e-5)
    assert vx == approx(speeds / 360)
    assert "0x1234567 × 1" in causes(drive)
    assert "2 error or remote frames" in causes(drive)


@pytest.mark.parametrize("kind", WRITERS)
def test_a_log_that_is_cut_short_says_so(kind, tmp_path, decode):
    save(
        path := tmp_path / f"a.{kind}",
        [frame(i / 100, data=struct.pack("<I", i)) for i in range(4000)],
    )
    data = path.read_bytes()
    cut = {"log": data.rfind(b"#"), "asc": data.rfind(b" d 4") + 3, "blf": len(data) - 200}
    path.write_bytes(data[: cut[kind]])
    drive = decode(None)
    assert 3000 < len(drive.channels["vx"].time) < 4000
    assert "were skipped" in causes(drive)


@pytest.mark.parametrize("kind", ["asc", "blf"])
def test_a_bus_has_the_number_that_its_log_gives_it(kind, tmp_path, decode):
    save(tmp_path / f"a.{kind}", [frame(0), frame(0, data=b"\x50\x46", channel=1)])
    assert decode(None, toml=TOML + 'bus = "1"').channels["vx"].values == approx([10])
    with pytest.raises(ValueError, match="as the log names it: '1', '2'"):
        decode(None, toml=TOML + 'bus = "0"')


def test_blf_is_in_utc_from_python_can_and_local_from_vector(tmp_path, decode):
    save(path := tmp_path / "a.blf", [frame(0)])
    berlin = 'timezone = "Europe/Berlin"\n'
    assert decode(None, toml=berlin + TOML).start == NOON
    assert decode(None, toml=TOML + berlin).start == NOON - 7200
    with io.FileIO(path, "r+") as stream:
        stream.seek(8)
        stream.write(bytes([2, 11]))
    assert decode(None, toml=berlin + TOML).start == NOON - 7200


@pytest.mark.parametrize(
    "log",
    [
        "(-5.0)   can0 100#100E\n(-4.9) slcan0 200#00\n",
        " (-5.000000)  can0  100   [2]  10 0E\n",
        "base hex timestamps absolute\n  -5.000000 1  100  Rx   d 2 10 0E\n",
        "base dec timestamps absolute\r\n-5.0 1 256 Tx d 2 16  14 Length = 1\r\n",
        "base hex\n-5.0 1  Fahrt  Rx d 2 10 0E  Length = 150 BitCount = 78 ID = 256\n",
        "base hex\n-5.0\t1\tDrive\tRx\td 2 10 E\n",
    ],
)
def test_spellings_of_one_frame(log, decode):
    np.testing.assert_allclose(decode(log).channels["vx"][:2], [[-5], [10]])


@pytest.mark.parametrize(
    ("dbc", "code"),
    [
        (DBC + 'VAL_ 256 Pedal 200 "SNA" ;', "C8"),
        (DBC + 'VAL_ 256 Pedal 0 "Released" 201 "Error" ;', "C9"),
        (DBC, "FF"),
    ],
)
def test_not_available_is_no_press(dbc, code, decode):
    drive = decode(dump("100#100E00", f"100#100E{code}", "100#100EFA"), dbc, PEDAL)
    assert drive.channels["brake"].values == approx([0, np.nan, 1], nan_ok=True)
    assert '"not available" in 1 frames' in causes(drive)


def test_a_state_that_is_called_unavailable_stays_a_state(decode):
    dbc = DBC + ' SG_ Mode : 24|3@1+ (1,0) [0|7] "" X\nVAL_ 256 Mode 2 "Unavailable" 7 "SNA" ;'
    toml = TOML + 'channels.automation = { column = "Drive.Mode", values = { 1 = 1, "*" = 0 } }'
    drive = decode(dump(*(f"100#100E000{mode}" for mode in (1, 2, 7))), dbc, toml)
    assert drive.channels["automation"].values == approx([1, 0, np.nan], nan_ok=True)


def test_faults_of_the_dbc_elsewhere_cost_nothing(decode):
    dbc = DBC + ' SG_ Both : 8|16@1+ (1,0) [0|0] "" X\nBO_ 419361024 Unflagged: 8 X\n'
    dbc += ' SG_ A : 0|8@1+ (1,0) [0|0] "" X\n'
    drive = decode(dump("100#100E", "18FEF100#07"), dbc, TOML + 'channels.vy = "Unflagged.A"')
    assert (drive.channels["vx"].values, drive.channels["vy"].values) == (approx([10]), [7])


def test_multiplexed_signals_count_only_in_their_own_frames(decode):
    dbc = DBC.replace("Speed :", "Speed m1 :").replace("Pedal :", "Pedal M :")
    drive = decode(dump("100#100E01", "100#FF0F02"), dbc)
    assert drive.channels["vx"].values == approx([10, np.nan], nan_ok=True)


def test_j1939_matches_by_group_and_reads_the_sender_that_has_the_signal(decode):
    log = dump("18FEF100#FFFF", "0CFEF117#100E", "18FEF100#FFFF", "0CFEF117#00FE")
    drive = decode(log, J1939)
    assert drive.channels["vx"].values == approx([10, np.nan], nan_ok=True)
    assert "0xCFEF117 is read" in causes(drive)
    with pytest.raises(ValueError, match="source address"):
        decode(log, J1939.partition("BA_DEF_")[0])


def test_frames_too_short_for_the_signal_are_named(decode):
    with pytest.raises(ValueError, match="length is too short"):
        decode(dump("100#10"))


def test_reserved_codes_past_the_maximum_are_missing(decode):
    drive = decode(dump(*(f"100#100E{code:02X}00" for code in (250, 251, 253))), toml=PEDAL)
    assert drive.channels["brake"].values == approx([1, np.nan, np.nan], nan_ok=True)


@pytest.mark.parametrize(
    ("stamp", "cause"),
    [("000.{:06d}", "since the one before"), ("2024-01-01 10:00:00.{:06d}", "local dates")],
)
def test_candump_times_of_other_kinds_are_named(stamp, cause, write, refusal):
    log = "".join(f" ({stamp.format(i % 2 * 900)})  can0  100  [2]  10 0E\n" for i in range(50))
    assert cause in refusal(write({"a.log": log, "car.dbc": DBC, "study.toml": TOML}))
