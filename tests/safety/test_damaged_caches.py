"""What we keep in the cache folder is made again if it is damaged."""

from pathlib import Path

import pytest

import twin
from simulator import jit
from twin.experiment.world import audiences


def double(number):
    return 2 * number


@pytest.fixture
def cache(monkeypatch):
    folder = Path("cache").resolve()
    monkeypatch.setattr(jit, "cache_folder", lambda: folder)
    return folder


def is_loaded_from_disk():
    dispatcher = jit.dispatcher(double, cache=True)
    assert dispatcher(2) == 4
    return bool(dispatcher.stats.cache_hits)


@pytest.mark.parametrize("pattern", ["*.nbc", "*.nbi"])
@pytest.mark.parametrize("harm", [lambda content: content[:100], lambda content: content.replace(b"double", b"trebel")])
def test_damaged_machine_code_is_compiled_again(cache, pattern, harm):
    assert [is_loaded_from_disk(), is_loaded_from_disk()] == [False, True]
    (path,) = cache.rglob(pattern)
    path.write_bytes(harm(path.read_bytes()))
    assert [is_loaded_from_disk(), is_loaded_from_disk()] == [False, True]


def test_code_runs_when_there_is_no_room_to_keep_it(cache, caplog):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    dispatcher = jit.dispatcher(double, cache=True)
    with caplog.at_level("CRITICAL", "twin"):  # the test's output is a file too
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
        try:
            doubled = dispatcher(2)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert doubled == 4
    assert [is_loaded_from_disk(), is_loaded_from_disk()] == [False, True]


def test_code_runs_when_the_cache_cannot_be_written(cache):
    cache.touch()
    assert [is_loaded_from_disk(), is_loaded_from_disk()] == [False, False]


def test_damaged_default_twins_are_fitted_again(monkeypatch):
    monkeypatch.setattr(audiences, "cache_folder", lambda: Path("cache"))
    scenario = {"sessions": 20, "viewers": {"model": "twins", "count": 10}}
    before = twin.run(scenario)
    next(Path("cache").rglob("model.json")).write_text("{")
    assert twin.run(scenario).summary.equals(before.summary)
