import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=20, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    """The folder of real recordings."""
    if not os.environ.get("DUALTAKE_DATA"):
        pytest.skip("DUALTAKE_DATA is unset")
    return Path(os.environ["DUALTAKE_DATA"]).resolve()
