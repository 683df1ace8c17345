from pathlib import Path

import pytest
from typer.testing import CliRunner

import twin
from tests.helpers import SERVICE, write_trace
from twin.cli import app

SMALL = {"sessions": 300, "video": {"duration_s": 40}, "network": {"traces": "3g"}, "viewers": {"model": "population"}}
FLEET = {"viewers.devices": {"web": {"player": {"profile": "hlsjs"}}, "tv": {"player": {"profile": "exoplayer"}}}}
SEEN = ("segment", "rung", "request_s", "end_s", "request_buffer_s", "estimate_kbps", "outcome")


@pytest.mark.parametrize(
    ("scenario", "keys", "replication"),
    [(SMALL, FLEET, 0), (SMALL, {"network.players_per_link": 3}, 0), (SERVICE, {"replications": 2}, 1)],
)
def test_a_session_of_a_summary_is_the_one_that_a_full_record_holds(scenario, keys, replication):
    twin.run(scenario, keys | {"record": "summary"}, out="run")
    full = twin.run(scenario, keys | {"record": "segments"})
    worst = full.sessions.filter(replication=replication).sort("stall_s").row(-1, named=True)
    playback = twin.explain("run", worst["session"], replication=replication)
    assert playback.summary["stall_s"] == worst["stall_s"] > 0
    recorded = full.segments.filter(session=worst["session"], replication=replication)
    assert playback.segments.select(SEEN).equals(recorded.select(SEEN))


def test_the_command_prints_the_requests_and_saves_the_plot():
    twin.run(SMALL | {"sweep": {"player.abr": ["bola", "throughput"]}}, out="run")
    done = CliRunner().invoke(app, ["explain", "run", "--session", "7", "--variant", "bola", "--out", "seven"])
    assert done.exit_code == 0, done.output
    assert "Chose:" in done.stdout and "Played by" in done.stdout
    assert "Over time" in Path("seven/report.html").read_text()


def test_a_session_that_cannot_be_played_again_is_refused():
    twin.run(SMALL | {"network": {"traces": [write_trace([(9, 900, 20)])]}}, out="run")
    with pytest.raises(twin.TwinError, match="give one from 0 to 299"):
        twin.explain("run", 300)
    write_trace([(9, 950, 20)])
    with pytest.raises(twin.TwinError, match=r"trace\.csv changed since the run"):
        twin.explain("run", 0)
