import json
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dualtake
from dualtake.support.archive import HEADER

STORED = Path(__file__).parents[1] / "stored"
DRIVE = STORED / "synthetic-drive.csv"
MODELS = sorted(STORED.glob("model-*.dualtake"))


def rewritten(original, path, change):
    with zipfile.ZipFile(original) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    header = json.loads(members[HEADER])
    change(header, members)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in (members | {HEADER: json.dumps(header)}).items():
            archive.writestr(name, content)
    return path


def predicts_or_refuses(path):
    try:
        probability = dualtake.predict(path, DRIVE)["probability"]
    except dualtake.InputError:
        return None
    assert probability.drop_nulls().is_between(0, 1).all()
    return probability


def places(node):
    for key, child in node.items() if isinstance(node, dict) else enumerate(node[:3]):
        yield node, key
        if isinstance(child, dict | list):
            yield from places(child)


@pytest.mark.parametrize("name", ["adaptive", "dnn", "lstm", "attention"])
def test_files_of_format_1_still_predict_what_they_did(name):
    wanted = pl.read_csv(STORED / "predictions-1.csv")[name]
    found = dualtake.predict(STORED / f"model-1-{name}.dualtake", DRIVE)["probability"]
    np.testing.assert_allclose(found, wanted, atol=1e-6)


def test_a_carried_model_and_a_profile_of_format_2_still_predict_what_they_did():
    model, wanted = (
        dualtake.load_model(STORED / "model-2-carried.dualtake"),
        STORED / "predictions-2.csv",
    )
    found = dualtake.predict(model, STORED / "synthetic-ride.csv")
    np.testing.assert_allclose(found["probability"], pl.read_csv(wanted)["probability"], atol=1e-6)
    profile = dualtake.Profile.load(STORED / "profile-2.json")
    assert profile.beliefs[model.identity]["scooter"].places


def test_a_model_of_format_1_is_the_same_once_saved_as_format_2(tmp_path):
    dualtake.save_model(dualtake.load_model(MODELS[0]), tmp_path / "again")
    assert dualtake.predict(tmp_path / "again", DRIVE).equals(dualtake.predict(MODELS[0], DRIVE))


def test_a_newer_file_asks_for_an_upgrade(tmp_path):
    path = rewritten(MODELS[0], tmp_path / "m", lambda header, _: header.update(format=99))
    with pytest.raises(dualtake.InputError, match=r"format 99, newer.*Upgrade"):
        dualtake.load_model(path)


def test_a_file_that_unpacks_past_the_limit_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "m", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:  # noqa: SIM117
        with archive.open("0/nodes", "w") as member:
            for _ in range(513):
                member.write(bytes(2**20))
    with pytest.raises(dualtake.InputError, match="unpacks to more than 512 MiB"):
        dualtake.load_model(tmp_path / "m")


@settings(max_examples=100)
@given(model=st.sampled_from(MODELS), seed=st.integers(0, 10**6), cut=st.booleans())
def test_damaged_bytes_give_the_same_result_or_our_error(tmp_path_factory, model, seed, cut):
    content, random = bytearray(model.read_bytes()), np.random.default_rng(seed)
    place = len(content) - int(np.exp(random.uniform(0, np.log(len(content)))))
    content[place:] = b"" if cut else bytes([random.integers(256)]) + content[place + 1 :]
    path = tmp_path_factory.getbasetemp() / "damaged"
    path.write_bytes(content)
    found = predicts_or_refuses(path)
    assert found is None or found.equals(predicts_or_refuses(model))


@settings(max_examples=200)
@given(
    model=st.sampled_from(MODELS),
    seed=st.integers(0, 10**6),
    value=st.sampled_from([None, -1, 0, 3, 10**30, 1e308, "", "vx", [], {}, [[]], True]),
)
def test_an_edited_header_gives_probabilities_or_our_error(tmp_path_factory, model, seed, value):
    def change(header, members):
        options = list(places(header))
        node, key = options[np.random.default_rng(seed).integers(len(options))]
        node[key] = value

    predicts_or_refuses(rewritten(model, tmp_path_factory.getbasetemp() / "edited", change))


@settings(max_examples=100)
@given(model=st.sampled_from(MODELS), seed=st.integers(0, 10**6))
def test_edited_arrays_give_probabilities_or_our_error(tmp_path_factory, model, seed):
    def change(header, members):
        random = np.random.default_rng(seed)
        name = random.choice(sorted(members.keys() - {HEADER}))
        words = np.frombuffer(members[name], "<i4").copy()
        words[random.integers(len(words))] = random.choice([-(2**31), -2, 0, 1, 999, 0x7F7FFFFF])
        members[name] = words.tobytes()

    predicts_or_refuses(rewritten(model, tmp_path_factory.getbasetemp() / "arrays", change))


def test_a_profile_of_format_1_still_opens():
    profile = dualtake.Profile.load(STORED / "profile-1.json")
    assert profile.habits["car"].takeovers == sum(profile.habits["car"].takeovers_by_speed) > 0
