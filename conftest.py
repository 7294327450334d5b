"""The examples in docstrings write files, so they run in a scratch folder."""

import pytest


@pytest.fixture(autouse=True)
def _scratch_folder(request, monkeypatch):
    if isinstance(request.node, pytest.DoctestItem):
        folder = request.getfixturevalue("tmp_path")
        monkeypatch.chdir(folder)
        monkeypatch.setenv("DUALTAKE_CACHE", str(folder / "cache"))
