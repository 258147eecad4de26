"""Makes a wheel of the program that is already built, installs it, and runs tests/python there."""

import os
import re
import subprocess
import sys
import sysconfig
import venv

from conftest import BINARY, ROOT


def run(*command, **options):
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)
    assert done.returncode == 0, done.stdout


def test_the_installed_module_passes_its_tests_and_runs_the_manual(tmp_path):
    with_program = os.environ | {"TOKWATT_PROGRAM": str(BINARY)}
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=ROOT, env=with_program)
    (wheel,) = tmp_path.glob("tokwatt-*-py3-none-manylinux_2_*.whl")
    venv.create(tmp_path / "venv")
    python = tmp_path / "venv" / "bin" / "python"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-index", wheel)
    # pandas and pytest come from this environment, so that nothing is downloaded.
    (packages,) = tmp_path.glob("venv/lib/*/site-packages")
    (packages / "tools.pth").write_text(sysconfig.get_path("purelib"))
    run(python, "-m", "pytest", "-p", "no:cacheprovider", ROOT / "tests" / "python", cwd=tmp_path)
    blocks = re.findall(r"^```python\n(.*?)^```", (ROOT / "docs" / "python.md").read_text(), re.DOTALL | re.MULTILINE)
    assert blocks
    run(python, "-c", "".join(blocks), cwd=tmp_path)
