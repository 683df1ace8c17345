"""Results folders that were cut short or edited."""

import shutil
from pathlib import Path

import pytest

import twin
from tests.helpers import write
from tests.safety.samples import FORMAT_1

SMALL = {"sessions": 50, "video": {"duration_s": 10}, "viewers": {"model": "none"}}
RULES = {"sweep.player.abr": {"bola": "bola", "two\nlines": "bba"}}


def test_csv_files_are_exports_so_edits_to_them_change_no_result():
    saved = twin.run(SMALL, RULES, out="out")
    write("out/summary.csv", "variant\nmine\n")
    Path("out/comparison.csv").unlink()
    loaded = twin.load("out")
    assert all(getattr(loaded, name).equals(getattr(saved, name)) for name in ("summary", "comparison", "breakdown"))
    assert (loaded.scenario, loaded.about["format"]) == (saved.scenario, 2)


@pytest.mark.parametrize("name", ["summary.parquet", "variants.parquet", "run.json", "twin-manifest.json"])
def test_a_changed_or_missing_file_is_named(name):
    twin.run(SMALL, RULES, out="out")
    path = Path("out", name)
    for harm in (lambda: path.write_bytes(path.read_bytes()[:-1]), path.unlink):
        harm()
        with pytest.raises(twin.TwinError, match=f"out: not a whole .*{name} is"):
            twin.load("out")


@pytest.mark.parametrize("name", ["summary.csv", "comparison.csv", "breakdown.csv"])
def test_a_csv_of_format_1_that_is_cut_at_any_row_or_within_the_last_is_refused(name):
    path = Path(shutil.copytree(FORMAT_1 / "run", "old"), name)
    whole = path.read_bytes()
    row_ends = [at + 1 for at, byte in enumerate(whole[:-1]) if byte == ord("\n")]
    for end in [*row_ends, len(whole) - 3]:
        path.write_bytes(whole[:end])
        with pytest.raises(twin.TwinError, match=f"old: not a whole .*{name} is cut short"):
            twin.load("old")


def zero_a_stretch(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 4 : len(content) // 2] = bytes(len(content) // 2 - len(content) // 4)
    path.write_bytes(content)


@pytest.mark.parametrize(("harm", "cause"), [(zero_a_stretch, "damaged"), (Path.unlink, "missing")])
def test_a_harmed_table_is_named_on_loading_and_made_again_by_a_run(harm, cause):
    sessions = twin.run(SMALL, RULES, out="out").sessions
    shutil.copytree(FORMAT_1 / "run", "old")
    for folder in ("out", "old"):
        harm(Path(folder, "sessions.parquet"))
        with pytest.raises(twin.TwinError, match=rf"sessions\.parquet is {cause}"):
            twin.load(folder)
    twin.run(SMALL, RULES, out="out")
    assert twin.load("out").sessions.equals(sessions)


def test_a_large_table_that_is_removed_after_loading_is_named(monkeypatch):
    monkeypatch.setattr("twin.saved.files.SMALL_BYTES", 0)
    result = twin.run(SMALL, out="out")
    Path("out/sessions.parquet").unlink()
    with pytest.raises(twin.TwinError, match=r"sessions\.parquet has been damaged or removed"):
        _ = result.sessions


def test_a_users_table_is_not_taken_for_one_of_the_runs():
    twin.run(SMALL, out="out")
    mine = write("out/segments.parquet", "mine")
    twin.run(SMALL, {"seed": 1}, out="out", replace=True)
    assert (twin.load("out").segments, mine.read_text()) == (None, "mine")


def test_runs_compare_after_their_scenario_is_edited():
    for rule in ("bola", "bba"):
        twin.run(SMALL, {"player.abr": rule}, out=rule)
    before = twin.compare("bola", "bba")
    write("bola/scenario.yaml", "sessions: 50\n")
    assert twin.compare("bola", "bba").equals(before)


@pytest.mark.parametrize(
    ("key", "value"),
    [("profile", "pensieve"), ("buffer_s", 6), ("abr", "bola"), ("top_buffer_s", 8), ("first_rung", 1)],
)
def test_a_saved_scenario_answers_a_change_as_the_original_does(key, value):
    original = {"sessions": 50, "video": {"duration_s": 60}, "viewers": {"model": "none"}}
    saved = twin.run(original, out="saved")
    assert saved.scenario["player"]["top_buffer_s"] == 30
    expected = twin.run(original, {f"player.{key}": value}).sessions
    assert twin.run("saved/scenario.yaml", {f"player.{key}": value}, out=False).sessions.equals(expected)
    saved.scenario["player"][key] = value
    assert twin.run(saved.scenario).sessions.equals(expected)
