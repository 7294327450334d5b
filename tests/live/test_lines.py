import json
from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from dualtake import Monitor
from dualtake.core.channels import CHANNELS
from dualtake.core.settings import MAX_LINE_BYTES
from dualtake.live.sources.lines import LineReader
from dualtake.live.sources.messages import MOST_REPORTS, Messages

BAD = [b"{", b"[1]", b"\xff\xfe", b'{"vx": 1}', b'{"time": 1, "vx": "fast"}', b"[" * 100_000]
TEXT = b"\n".join(
    [
        b'\xef\xbb\xbf{"time": 0, "vx": 1, "gear": 2, "drive": "a"}\r',
        *BAD,
        b"",
        b'{"time": [1, 1.5], "gaze_object": ["caf\xc3\xa9", null], "gear": [2, 3]}\n',
    ]
)


@given(cuts=st.lists(st.integers(0, 130) | st.integers(len(TEXT) - 80, len(TEXT)), max_size=12))
def test_bad_lines_are_reported_and_skipped_wherever_reads_end(model, cuts):
    said, monitor = [], Monitor(model)
    reader = LineReader(Messages(monitor, said.append, "line"))
    edges = [0, *sorted(cuts), len(TEXT)]
    blocks = [b for i, j in pairwise(edges) for b in reader.feed(TEXT[i:j])]
    assert [block.columns for block in blocks] == [
        [("vx", (0,), (1,))],
        [("gaze_object", [1, 1.5], ["café", None])],
    ]
    assert monitor.counts["malformed"] == len(BAD)
    assert [message[:6] for message in said] == [f"line {number}" for number in range(1, 8)]
    assert "'gear' is no channel" in said[0]


def test_an_endless_line_is_refused_before_it_ends(model):
    said, monitor = [], Monitor(model)
    reader = LineReader(Messages(monitor, said.append, "line"))
    for _ in range(5):
        assert not reader.feed(b"x" * MAX_LINE_BYTES)
    assert len(said) == 1
    assert "longer than" in said[0]
    assert len(reader.feed(b'xx\n{"time": 1}\n')) == 1


def test_reports_stop_and_counting_goes_on(model):
    said, monitor = [], Monitor(model)
    reader = LineReader(Messages(monitor, said.append, "line"))
    reader.feed(b"?\n" * 1000)
    assert (monitor.counts["malformed"], len(said)) == (1000, MOST_REPORTS + 1)


SCALARS = st.none() | st.booleans() | st.floats() | st.text(max_size=3) | st.just(10**400)
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner, max_size=2), max_leaves=3)
SAMPLES = st.dictionaries(st.sampled_from(["time", "x", *CHANNELS]), VALUES, max_size=3)


@given(samples=st.lists(SAMPLES, min_size=15, max_size=15))
def test_any_json_leaves_valid_predictions(model, samples):
    monitor = Monitor(model)
    reader = LineReader(Messages(monitor, len, "line"))
    lines = []
    for second, sample in enumerate(samples):
        text = f'{{"time": {second}, "vx": 5}}\n{json.dumps({"time": second} | sample)}\n'
        lines += [line for block in reader.feed(text.encode()) for line in monitor.take(block)]
    assert lines
    assert all(line.probability is None or 0 <= line.probability <= 1 for line in lines)
