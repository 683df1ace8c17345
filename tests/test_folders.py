"""What saving may replace, and what it must keep."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import pytest

from simulator.errors import TwinError
from tests.helpers import write
from twin.experiment.results.saving import RUN
from twin.saved.folders import Destination, model_kind, new_file
from twin.saved.manifest import MANIFEST, is_whole
from twin.saved.rows import BACKTEST, CACHE_REPLAY, FORECAST
from twin.tuning.saving import TUNING

KINDS = [RUN, TUNING, model_kind("views", "report.html"), BACKTEST, FORECAST, CACHE_REPLAY]
every_kind = pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.name)
REPORT = "<!doctype html><title>Scores · StreamTwin</title>"


def save(destination, text, *more):
    destination.save(dict.fromkeys((*destination.kind.files, *more), text))
    return destination.folder


def texts(folder):
    return {path.name: path.read_text() for path in Path(folder).iterdir() if path.name != MANIFEST}


@every_kind
def test_a_users_file_with_one_of_our_names_is_refused_even_with_replace(kind):
    for name in kind.files:
        write(f"{name}-folder/{name}", '{"format": 1, "keys": []}')
        with pytest.raises(TwinError, match=r"Name a new or empty|Move that file away"):
            Destination(kind, f"{name}-folder", replace=True)


@every_kind
def test_replacing_removes_our_old_files_and_no_others(kind):
    save(Destination(kind, "out", replace=False), "old", "trial-1.yaml")
    mine = {name: write(f"out/{name}", "mine").read_text() for name in ("trial-3.yaml", "shares.txt", "load.parquet")}
    with pytest.raises(TwinError, match="add `--replace`"):
        Destination(kind, "out", replace=False)
    save(Destination(kind, "out", replace=True), "new")
    assert texts("out") == dict.fromkeys(kind.files, "new") | mine


def test_an_edited_file_is_kept_and_moving_it_away_is_enough():
    save(Destination(RUN, "out", replace=False), "old")
    edited = write("out/scenario.yaml", "mine")
    with pytest.raises(TwinError, match=r"scenario\.yaml was written or changed .* Move that file away"):
        Destination(RUN, "out", replace=True)
    assert Destination(RUN, "out", replace=True, named=False).folder == Path("out-2")
    edited.rename("mine.yaml")
    assert is_whole(save(Destination(RUN, "out", replace=True), "new"))


def test_a_clash_that_shows_only_after_the_work_loses_neither_side():
    save(Destination(TUNING, "out", replace=False), "old")
    write("out/trial-3.yaml", "mine")
    with pytest.raises(TwinError, match=r"trial-3\.yaml was written .* saved in out-2"):
        save(Destination(TUNING, "out", replace=True), "new", "trial-3.yaml")
    assert (texts("out")["trial-3.yaml"], texts("out-2")["trial-3.yaml"]) == ("mine", "new")


def test_one_kind_does_not_replace_another():
    save(Destination(FORECAST, "out", replace=False), "old")
    with pytest.raises(TwinError, match="holds a forecast, not a backtest"):
        Destination(BACKTEST, "out", replace=True)


@every_kind
@pytest.mark.parametrize("replace", [False, True])
def test_a_named_folder_that_is_taken_meanwhile_keeps_both_and_says_so(kind, replace):
    slower = Destination(kind, "out", replace=replace)
    save(Destination(kind, "out", replace=replace), "faster")
    with pytest.raises(TwinError, match="saved in out-2"):
        save(slower, "slower")
    assert [set(texts(folder).values()) for folder in ("out", "out-2")] == [{"faster"}, {"slower"}]


def test_equal_results_at_once_share_a_folder():
    both = [Destination(BACKTEST, "out", replace=False) for _ in range(2)]
    assert {save(each, "same") for each in both} == {Path("out")}


@pytest.mark.parametrize("exists", [False, True])
def test_saves_at_the_same_moment_each_get_a_whole_folder(exists):
    if exists:
        Path("out").mkdir()
    together = Barrier(8)

    def race(text):
        destination = Destination(RUN, "out", replace=True, named=False)
        together.wait()
        return save(destination, text)

    with ThreadPoolExecutor(8) as pool:
        folders = list(pool.map(race, "abcdefgh"))
    assert [set(texts(folder).values()) for folder in folders] == [{text} for text in "abcdefgh"]
    assert sum(map(is_whole, Path().iterdir())) == 8


def test_a_folder_without_a_manifest_is_recognised_by_its_contents():
    write("out/backtest.csv", "model,default,mae\n")
    with pytest.raises(TwinError, match="Move that file away"):
        Destination(BACKTEST, "out", replace=True)
    write("out/report.html", REPORT)
    assert set(texts(save(Destination(BACKTEST, "out", replace=True), "new")).values()) == {"new"}


def test_a_manifest_does_not_lead_out_of_its_folder():
    outside = write("mine.parquet", "mine")
    write(f"out/{MANIFEST}", json.dumps({"kind": "backtest", "files": {"../mine.parquet": ""}, "keys": []}))
    save(Destination(BACKTEST, "out", replace=True), "new")
    assert outside.exists()


def test_a_file_that_appears_meanwhile_is_not_overwritten():
    with pytest.raises(TwinError, match="exists"), new_file(Path("log")) as scratch:
        write(scratch, "ours")
        write("log", "theirs")
    assert texts(".") == {"log": "theirs"}
