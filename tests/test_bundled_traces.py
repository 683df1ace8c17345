import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from simulator.errors import TwinError
from twin.inputs.traces import BUNDLED, find_traces


def find(name):
    return find_traces(name, Path())


@pytest.mark.parametrize("name", BUNDLED)
def test_every_bundled_trace_is_playable_and_labelled_synthetic(name):
    assert "synthetic" in BUNDLED[name]
    for file in find(name):
        assert file.synthetic and file.path is None and file.name.startswith(f"synthetic/{name}")
        assert file.trace.duration_s.min() > 0 and file.trace.kbps.min() >= 0
        assert 100 < file.trace.mean_kbps < np.inf


@pytest.mark.parametrize("name", ["lte", "3g", "broadband", "5g"])
def test_a_family_is_the_same_every_time_and_its_traces_have_names(name):
    files = find(name)
    assert len(files) == 200
    assert all(file.trace.length_s == 600 and file.trace.rtt_ms.min() > 0 for file in files)
    (seventh,) = find(f"synthetic/{name}/007")
    np.testing.assert_array_equal(seventh.trace.kbps, files[7].trace.kbps)


def test_constants_and_cascades():
    assert find("constant-0.5")[0].trace.kbps.tolist() == [500]
    cascade = find("cascade-20")[0].trace
    assert cascade.kbps.tolist() == [10000, 5000, 2000, 1000, 2000, 5000]
    assert set(cascade.duration_s) == {20}


@pytest.mark.parametrize("name", ["constant-0", "constant--1", "constant-nan", "lte/200"])
def test_impossible_names_are_refused(name):
    with pytest.raises(TwinError, match=name):
        find(name)


def test_bundled_traces_load_no_table_library():
    code = "import sys, twin.inputs.traces as t; t.describe_traces(['lte']); print('polars' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
