import os
from pathlib import Path

import pytest
from hypothesis import settings

from twin.cli.options import as_flag
from twin.options import worded

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def data():
    """The folder of outside data. CI may not go without it."""
    if not SHARED_DATA.is_dir():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("needs the outside data in ../shared/data")
    return SHARED_DATA


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def advice_as_typed():
    """Advice names options as the command line does, where most people read it."""
    with worded(as_flag):
        yield
