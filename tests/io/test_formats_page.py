"""docs/formats.md keeps up with study.toml."""

import re
import tomllib
from pathlib import Path

import pytest

from dualtake.core.channels import CHANNELS, GAZE_CLASSES
from dualtake.intake import maps
from dualtake.io import schema

PAGE = (Path(__file__).parents[2] / "docs/formats.md").read_text(encoding="utf-8")


def test_every_key_channel_and_device_is_explained():
    models = [*maps.Section.__subclasses__()]
    names = {
        *CHANNELS,
        *GAZE_CLASSES,
    }.union(*(m.model_fields for m in models))
    assert names - set(re.findall(r"`(\w+)[` ]", PAGE)) == set()


@pytest.mark.parametrize("example", re.findall(r"```toml\n(.*?)```", PAGE, re.DOTALL))
def test_the_examples_are_valid(example):
    table = tomllib.loads(example)
    assert schema.StudyFile.model_validate(table).model_fields_set == set(table)
