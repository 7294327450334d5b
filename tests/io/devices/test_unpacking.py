"""Formats that pack their own samples are refused before those fill a capped memory."""

import json
import struct
import subprocess
import sys
import zlib

import fastavro
import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")

CAP = 2**30
CAPPED = f"""
import json, os, resource
os.environ |= dict.fromkeys(["POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS"], "1")
resource.setrlimit(resource.RLIMIT_DATA, ({CAP}, {CAP}))
from dualtake.core.errors import InputError
from dualtake.io.study.opening import open_study
messages = dict()
for name in set(os.listdir()) - {{"study.toml", "car.dbc"}}:
    try:
        open_study(name).recordings[0].load()
    except InputError as error:
        messages[name] = error.cause
print(json.dumps(messages))
"""
TOML = 'sources.can = { dbc = "car.dbc", channels.vx = "M.S" }'
DBC = 'VERSION ""\nBO_ 1 M: 8 X\n SG_ S : 0|8@1+ (1,0) [0|0] "" X\n'


def zeros(start=b"", size=2 * CAP):
    """A raw deflate stream. One packed piece is repeated, so that making it takes no time."""
    packer = zlib.compressobj(wbits=-15)
    first, piece = (
        packer.compress(part) + packer.flush(zlib.Z_FULL_FLUSH) for part in (start, bytes(2**22))
    )
    return first + piece * (size // 2**22) + packer.flush()


def avro(path, size=2 * CAP):
    values = {"name": "values", "type": {"type": "array", "items": "float"}}
    with path.open("wb") as file:
        schema = {"type": "record", "name": "r", "fields": [values]}
        fastavro.writer(file, schema, [], codec="deflate", sync_marker=bytes(16))
        fastavro.schemaless_writer(file, "long", 1)
        fastavro.schemaless_writer(file, "bytes", zeros(b"\x80\x80\x80\x0f", size))
        file.write(bytes(16))


def blf(path):
    packed = b"\x78\x9c" + zeros()
    container = struct.pack("<4sHHIIH14x", b"LOBJ", 16, 1, 32 + len(packed), 10, 2)
    path.write_bytes(struct.pack("<4sI136x", b"LOGG", 144) + container + packed)


def matlab(path):
    packed = b"\x78\x9c" + zeros()
    header = b"MATLAB 5.0".ljust(124) + b"\0\1IM"
    path.write_bytes(header + struct.pack("<II", 15, len(packed)) + packed)


def mdf(path):
    packed = b"\x78\x9c" + zeros()
    block = struct.pack("<4s4xQQ2s6xQQ", b"##DZ", 48 + len(packed), 0, b"DT", 2 * CAP, len(packed))
    path.write_bytes(b"MDF     4.10    ".ljust(64, b"\0") + block + packed)


def run(folder):
    (folder / "study.toml").write_text(TOML)
    (folder / "car.dbc").write_text(DBC)
    done = subprocess.run(
        [sys.executable, "-c", CAPPED], cwd=folder, capture_output=True, check=True
    )
    return json.loads(done.stdout)


def test_packed_samples_are_refused_before_they_are_unpacked(tmp_path):
    makers = {"a.avro": avro, "a.blf": blf, "a.mat": matlab, "a.mf4": mdf}
    # These floats are within the limit as bytes, but not as a list.
    makers["b.avro"] = lambda path: avro(path, 15 * 2**22)
    for name, make in makers.items():
        make(tmp_path / name)
    messages = run(tmp_path)
    assert {name: "unpacks to more" in cause for name, cause in messages.items()} == dict.fromkeys(
        makers, True
    )


def test_a_biopac_channel_that_unpacks_too_far(data, tmp_path):
    import bioread

    path = data / "devices/biopac_acq/bioread/physio-4.1.0-c.acq"
    header = bioread.read_headers(str(path)).channel_compression_headers[0]
    content, at = bytearray(path.read_bytes()), header.compressed_data_offset
    packed = (b"\x78\x9c" + zeros())[: header.compressed_data_len]
    content[at : at + len(packed)] = packed
    (tmp_path / "a.acq").write_bytes(content)
    assert "unpacks to more" in run(tmp_path)["a.acq"]
