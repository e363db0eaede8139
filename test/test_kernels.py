import subprocess
import sys

POINT = "from typing import NamedTuple\nclass Point(NamedTuple):\n    x: float\n"
PROGRAM = """
from spatial_context.common.kernels import kernel
from {} import Point
@kernel
def doubled(point):
    return 2 * point.x
print(doubled(Point(1.5)))
"""


def test_a_kernel_is_compiled_anew_when_an_update_has_moved_its_arguments_class(tmp_path):
    for module in ("before", "after"):
        (tmp_path / f"{module}.py").write_text(POINT)
        (tmp_path / "program.py").write_text(PROGRAM.format(module))
        command = [sys.executable, "-c", "import sys; sys.path.append('.'); import program"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert done.stdout == "3.0\n", done.stderr
        (tmp_path / f"{module}.py").unlink()
