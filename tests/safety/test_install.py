"""Nothing is written beside the source, so an install may be read-only."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import simulator
import twin
from tests.helpers import write
from twin.experiment.world import audiences

PROGRAM = """from simulator.jit import entry

@entry()
def double(number):
    return 2 * number
"""


def test_compiled_code_is_cached_outside_the_install():
    install = Path("install").resolve()
    shutil.copytree(Path(simulator.__file__).parent, install / "simulator", ignore=lambda *_: ["__pycache__"])
    write(install / "simulator" / "doubling.py", PROGRAM)
    write(install / "simulator" / "__pycache__", "")  # unlike a permission, this stops root too
    before = set(install.rglob("*"))
    home = Path("home").resolve()
    settings = {"HOME": str(home), "XDG_CACHE_HOME": str(home), "TWIN_CACHE_DIR": "", "NUMBA_DEBUG_CACHE": "1"}
    command = [sys.executable, "-B", "-c", "from simulator.doubling import double; assert double(2) == 4"]
    first, second = (
        subprocess.check_output(command, cwd=install, env=os.environ | settings, text=True) for _ in range(2)
    )
    assert "data saved" in first and "data loaded" in second and "data saved" not in second
    assert any("streamtwin" in path.parts for path in home.rglob("*.nbc"))
    assert set(install.rglob("*")) == before

    nowhere = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "TWIN_CACHE_DIR"), str(write("a-file", "").resolve()))
    refused = subprocess.run(command, cwd=install, env=os.environ | nowhere, text=True, capture_output=True)
    assert "Set TWIN_CACHE_DIR" in refused.stderr.splitlines()[-1]


def test_a_cache_folder_that_cannot_be_written_names_its_fix(monkeypatch):
    monkeypatch.setattr(audiences, "cache_folder", lambda: write("a-file", ""))
    with pytest.raises(twin.TwinError, match="TWIN_CACHE_DIR"):
        twin.run({"sessions": 1, "viewers": {"model": "twins", "count": 5}})
