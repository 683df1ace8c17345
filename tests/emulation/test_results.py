"""The whole command, with a mock in place of the browser."""

import asyncio
import json
from contextlib import nullcontext
from dataclasses import replace

import pytest
from typer.testing import CliRunner

import twin
from twin.cli import app

SCENARIO = {
    "sessions": 12,
    "video": {"duration_s": 30},
    "network": {"traces": "3g"},
    "viewers": {"model": "none"},
    "sweep": {"player.abr": ["dashjs-throughput", "bba", {"name": "dashjs-throughput", "safety": 0.3}]},
}


@pytest.fixture
def player(parts, monkeypatch):
    """Call it with what stands in for a playback. It returns how many were playing as each began."""

    def use(record):
        playing, at_once = set(), []

        async def play(playwright, parts, session, launching, keep_late):
            playing.add(asyncio.current_task())
            at_once.append(len(playing))
            await asyncio.sleep(0)
            playing.remove(asyncio.current_task())
            return record(session)

        monkeypatch.setattr("twin.emulation.schedule.play", play)
        monkeypatch.setattr("twin.emulation.schedule.async_playwright", nullcontext)
        return at_once

    return use


def test_the_folder_pairs_with_a_simulated_run_and_is_never_reused(player, as_recorded):
    player(as_recorded)
    real = twin.emulate(SCENARIO, sample=12, out="real")
    simulated = twin.run(SCENARIO, {"record": "segments"}, out="simulated")
    assert "bba is left out" in real.notes[0]
    assert real.summary["sessions"].to_list() == [24, 24]
    assert not set(real.about["keys"]) & set(simulated.about["keys"])
    differences = twin.compare("simulated", "real")
    assert differences["paired"].all()
    assert differences["difference"].abs().max() < 0.01

    emulation = twin.load("real").about["emulation"]
    assert max(row["error"] for row in emulation["errors"]) < 1e-3
    assert emulation["ranking"]
    page = (real.folder / "report.html").read_text(encoding="utf-8")
    assert all(text in page for text in ("ranking held in every", "Real and simulated sessions", "real 2"))
    with pytest.raises(twin.TwinError, match="--replace"):
        twin.emulate(SCENARIO, out="real")


def test_a_ranking_that_the_real_player_reverses_is_reported(player, as_recorded, tmp_path):
    def timid_rule_plays_the_top_rung(session):
        recording, rung = as_recorded(session), 5 * (session.setup.rule.parameters["safety"] < 0.5)
        return replace(recording, requests=[request._replace(rung=rung) for request in recording.requests])

    player(timid_rule_plays_the_top_rung)
    (tmp_path / "rules.yaml").write_text(json.dumps(SCENARIO))
    printed = CliRunner().invoke(app, ["emulate", "rules.yaml", "--sample", "4"], catch_exceptions=False).stdout
    assert "ranking failed" in printed
    errors = twin.load("results/rules-emulated").about["emulation"]["errors"]
    assert all(row["error"] > 0.1 and row["spread"] == 0 for row in errors if row["measure"] == "bitrate")


def test_the_basis_counts_the_traces_that_were_played(player, as_recorded):
    player(as_recorded)
    result = twin.emulate(SCENARIO, {"sessions": "each-trace"}, sample=3)
    assert result.about["basis"]["traces"] == "3 of 200 synthetic"


def test_late_playbacks_are_repeated_with_fewer_at_once(player, as_recorded):
    lateness = iter([1.0] * 4)
    at_once = player(lambda session: as_recorded(session, next(lateness, 0.0)))
    result = twin.emulate(SCENARIO, sample=2, jobs=4)
    assert (len(at_once), max(at_once[:4]), max(at_once[4:7])) == (12, 4, 3)
    assert result.about["emulation"]["rejected"] == 4
    assert result.summary["sessions"].to_list() == [4, 4]


def test_a_session_that_is_never_on_time_leaves_every_variant(player, as_recorded):
    player(
        lambda session: as_recorded(
            session, session.plan.session == 0 and session.setup.rule.parameters["safety"] < 0.5
        )
    )
    result = twin.emulate(SCENARIO, sample=2)
    assert set(result.sessions["session"]) == {1}
    assert any("1 of 2 sessions are left out" in note for note in result.notes)
    with pytest.raises(twin.TwinError, match="--keep-late"):
        twin.emulate(SCENARIO, sample=1)
    assert any("were kept: 2" in note for note in twin.emulate(SCENARIO, sample=1, keep_late=True).notes)
