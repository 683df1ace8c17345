"""Short playbacks in the real players. Late ones are kept, so nothing here rests on the machine being idle."""

import asyncio
import os
import signal
from pathlib import Path

import numpy as np
import psutil
import pytest

import twin
from simulator.abr import learned
from tests.validation.real_retries import retry_both_ways
from twin.emulation.sample import Fault
from twin.experiment.world.weights import as_lists
from twin.saved.manifest import write_folder

SCENARIO = {
    "sessions": 1,
    "video": {"duration_s": 5, "segment_s": 1, "ladder_kbps": [200, 800, 2000]},
    "network": {"traces": "3g", "min_kbps": 4000, "max_kbps": 4000},
    "viewers": {"model": "none"},
    "player": {"abr": "dashjs-throughput"},
}


def test_on_demand_and_live(parts, sessions_of):
    sweep = {"live": {"on-demand": None, "live": {"join_s": 0.5}}}
    result = twin.emulate(SCENARIO | {"sweep": sweep}, repeats=1, keep_late=True, out="real")
    assert result.about["versions"]["dashjs"] == "5.3.0"
    assert result.summary["engagement"].to_list() == pytest.approx([1, 1], abs=0.35)
    assert 2 < result.summary["latency_s"][1] < 8

    (session,) = sessions_of(SCENARIO)
    sizes = session.setup.catalogue.table[session.setup.catalogue.titles[0].bytes_row :]
    fetched = result.segments.filter(variant="on-demand", outcome="ok")
    assert fetched["segment"].to_list() == [0, 1, 2, 3, 4]
    assert (fetched["rung"][0], fetched["rung"].max()) == (1, 2)
    assert fetched["bytes"].to_list() == sizes[fetched["segment"], fetched["rung"]].tolist()
    assert (fetched["end_s"] - fetched["request_s"] > fetched["bytes"] * 8 / 4e6).all()


def test_hlsjs_and_shaka_play_with_the_settings_that_are_exported(parts):
    openings = {"low": {"first_kbps": 200}, "high": {"first_kbps": 2000}}
    fleet = SCENARIO | {"player": {}, "sweep": {"player.profile": ["hlsjs", "shaka"], "player": openings}}
    result = twin.emulate(fleet, repeats=1, keep_late=True, out="real")
    assert (result.about["versions"]["hlsjs"], result.about["versions"]["shaka"]) == ("1.7.5", "5.3.8")
    for variant in result.summary["variant"]:
        requests = result.segments.filter(variant=variant)
        assert requests["rung"][0] == (2 if "high" in variant else 0), variant
        assert set(requests.filter(outcome="ok")["segment"]) == {0, 1, 2, 3, 4}, variant
    assert result.summary["engagement"].to_list() == pytest.approx([1] * 4)


def test_each_player_plays_an_exported_rule(parts):
    """With these weights the rule takes the lowest rung, which no stock rule would on this link."""
    weights = np.zeros(1, learned.WEIGHTS)
    weights["direct"][0, 0] = -1
    Path("rule").mkdir()
    write_folder(Path("rule"), "rule", {"rule.json": {"weights": as_lists(weights)}})
    player = {"abr": {"name": "learned", "model": "rule"}, "first_kbps": 2000}
    fleet = SCENARIO | {"player": player, "sweep": {"player.profile": ["hlsjs", "dashjs", "shaka"]}}
    result = twin.emulate(fleet, repeats=1, keep_late=True, out="real")
    assert result.segments.filter(outcome="ok")["rung"].to_list() == [2, 0, 0, 0, 0] * 3


@pytest.mark.parametrize(("profile", "seconds"), [("hlsjs", 5), ("dashjs", 1.6), ("dashjs", 5)])
def test_a_player_retries_as_it_is_simulated_to(parts, profile, seconds):
    ((real, simulated),) = retry_both_ways(parts, [(profile, Fault(segment=1, seconds=seconds))])
    assert (real.attempts, real.has_failed) == (simulated.attempts, simulated.has_failed)
    assert real.attempts >= 3


def test_a_file_that_is_not_dashjs_is_one_message(parts):
    Path("mine.js").write_text("// nothing")
    with pytest.raises(twin.TwinError, match=r"mine\.js did not play"):
        twin.emulate(SCENARIO, repeats=1, dashjs="mine.js")


@pytest.fixture
def ctrl_c_interrupts():
    """A background job starts with SIGINT ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def test_ctrl_c_leaves_no_process_and_no_folder(parts, monkeypatch, ctrl_c_interrupts):
    started, wait_for, before = [], asyncio.wait_for, set(psutil.Process().children(recursive=True))

    played_on = []

    async def interrupted(playing, timeout):
        started.extend(set(psutil.Process().children(recursive=True)) - before)
        os.kill(os.getpid(), signal.SIGINT)
        played_on.append(await wait_for(playing, timeout))

    monkeypatch.setattr(asyncio, "wait_for", interrupted)
    with pytest.raises(KeyboardInterrupt):
        twin.emulate(SCENARIO, {"video.duration_s": 60}, repeats=1, keep_late=True, out="real")
    assert not played_on
    assert len(started) >= 3
    _, left = psutil.wait_procs(started, timeout=5)
    assert [process for process in left if process.status() != psutil.STATUS_ZOMBIE] == []
    assert not Path("real").exists()
