import subprocess
import sys

KERNEL = """
from dualtake.support.kernels import kernel
from constants import FACTOR

@kernel
def scaled(x):
    return FACTOR * x
"""


def test_a_cached_kernel_follows_a_constant_from_another_file(tmp_path):
    (tmp_path / "loop.py").write_text(KERNEL)
    for factor in (2, 3):
        (tmp_path / "constants.py").write_text(f"FACTOR = {factor}")
        command = [sys.executable, "-B", "-c", "import loop; print(loop.scaled(5))"]
        assert int(subprocess.check_output(command, cwd=tmp_path)) == 5 * factor
        assert any(tmp_path.rglob("*.nbi"))
