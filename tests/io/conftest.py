import pytest

from dualtake.core.errors import InputError
from dualtake.io.study.opening import inspect_study, open_study


@pytest.fixture
def write(tmp_path):
    """Write files, given as {path: text or bytes}, and return their folder."""

    def write(files):
        for name, content in files.items():
            path = tmp_path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path

    return write


@pytest.fixture
def load():
    """The only drive at a path."""

    def load(path, lenient=False):
        (recording,) = (inspect_study if lenient else open_study)(path).recordings
        return recording.load()

    return load


@pytest.fixture
def drives():
    """Every drive of a study, by "participant/mobility/drive"."""

    def drives(source):
        recordings = open_study(source).recordings
        return {f"{r.participant}/{r.mobility}/{r.name}": r.load() for r in recordings}

    return drives


@pytest.fixture
def refusal(drives):
    """The message with which a study is refused."""

    def refusal(source):
        with pytest.raises(InputError) as caught:
            drives(source)
        return str(caught.value)

    return refusal
