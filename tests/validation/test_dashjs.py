import numpy as np
import polars as pl
import pytest

from simulator.abr import RULES
from simulator.abr.rule import Download, Player, Video
from tests.validation import dashjs_recordings

LADDER_KBPS = np.array([300.0, 600, 1100, 1800, 3000, 4500])
VIDEO = Video(LADDER_KBPS, np.log(LADDER_KBPS / 300), 2.0, 90.0, 45, None, None, LADDER_KBPS, 0.0)
PLAYER = Player(0.0, 0, 1, 0.0, 18.0, False, 0.0, 0.0, 0, 600.0, 600.0, 0.0, False, 0.0, 0.0, 1.0, None, 2.0, 16 / 3)


def replay(rule, decisions, requests):
    """The rule's choice at each recorded decision, given what the real player had seen by then."""
    own, player = rule.new_own({}), PLAYER
    events = [(row["end_s"], 0, row) for row in requests] + [(row["time_s"], 1, row) for row in decisions]
    for time_s, is_decision, row in sorted(events, key=lambda event: event[:2]):
        if is_decision:
            player = player._replace(
                time_s=time_s,
                rung=row["rung_before"],
                buffer_s=row["buffer_s"],
                buffer_empty=row["buffer_state"] == "empty",
                throughput_kbps=row["estimate_kbps"] or player.throughput_kbps,
            )
            yield rule.choose(player, VIDEO, own)
            continue
        player = player._replace(
            time_s=time_s,
            rung=row["rung"],
            buffer_s=row["player_buffer_at_end_s"],
            samples=player.samples + 1,
            sample_kbps=row["sample_kbps"] or player.sample_kbps,
            download=Download(row["bytes"], row["bytes"], time_s - row["request_s"], 0.0, False),
        )
        if rule.ran_dry and player.buffer_s <= 0.3:
            rule.ran_dry(player, VIDEO, own)
        if rule.downloaded:
            rule.downloaded(player, VIDEO, own)


@pytest.mark.parametrize("name", ["throughput", "bola", "dynamic", "l2a", "lolp"])
def test_every_recorded_decision_is_made(data, name):
    decisions = pl.read_csv(data / "dashjs/decisions.csv").filter(pl.col("session").str.contains(f"-{name}-"))
    requests = pl.read_csv(data / "dashjs/requests.csv").filter(kind="media")
    assert len(decisions) > 400
    for (session,), rows in decisions.group_by("session"):
        ours = replay(RULES[f"dashjs-{name}"], rows.to_dicts(), requests.filter(session=session).to_dicts())
        assert list(ours) == rows["rung_after"].to_list(), session


@pytest.fixture(scope="module")
def playbacks(data):
    return dashjs_recordings.on_demand_errors(data)


def test_single_rules_are_as_close_as_two_real_playbacks(playbacks):
    rows = playbacks.filter(pl.col("rule") != "stock")
    assert len(rows) == 45
    assert rows["bitrate_error"].median() <= 0.023
    assert rows["stall_error_s"].median() <= 0.55
    assert rows["same_rung"].median() >= 0.85


def test_stock_is_as_close_as_two_real_playbacks(playbacks):
    rows = playbacks.filter(rule="stock")
    assert len(rows) == 9
    assert rows["bitrate_error"].median() < 0.096


def test_live_stays_near_the_recordings(data):
    rows = dashjs_recordings.live_errors(data)
    assert len(rows) == 12
    assert rows["bitrate_error"].median() < 0.1
    assert rows["latency_error_s"].median() < 0.2
