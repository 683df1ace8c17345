import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

import twin
from twin.cli import app

SMALL = {"sessions": 40, "video": {"duration_s": 20}, "network": {"traces": "3g"}, "viewers": {"model": "none"}}
FLEET = {"viewers.devices": {"web": {"player": {"profile": "hlsjs"}}, "tv": {"player": {"profile": "exoplayer"}}}}


@pytest.mark.parametrize(
    ("profile", "theirs"),
    [
        ("hlsjs", {"abrEwmaDefaultEstimate": 500_000, "maxBufferLength": 30, "maxMaxBufferLength": 600}),
        ("hlsjs", {"maxBufferSize": 60e6, "abrBandWidthUpFactor": 0.7, "abrEwmaSlowVoD": 9}),
        ("shaka", {"streaming": {"bufferingGoal": 10, "rebufferingGoal": 0, "updateIntervalSeconds": 1}}),
        ("exoplayer", {"initialBitrateEstimate": 1e6, "maxBufferMs": 50_000, "bufferForPlaybackMs": 1000}),
    ],
)
def test_a_profile_exports_its_players_own_defaults(profile, theirs):
    settings = twin.export({"player": {"profile": profile}})
    assert {key: settings[key] for key in theirs} == theirs


def test_a_variant_of_a_fleet_becomes_a_file_for_each_player():
    twin.run(SMALL, FLEET | {"sweep": {"player.first_kbps": [1100, 350]}}, out="run")
    for player, file in (("hlsjs", "hls.json"), ("exoplayer", "Player.kt")):
        done = CliRunner().invoke(
            app, ["export", "run", "--player", player, "--variant", "first_kbps=350", "--out", file]
        )
        assert done.exit_code == 0, done.output
    assert json.loads(Path("hls.json").read_text())["abrEwmaDefaultEstimate"] == 350_000
    assert "/* initialBitrateEstimate = */ 500000L" in Path("Player.kt").read_text()
    with pytest.raises(twin.TwinError, match=r"hls\.json"):
        twin.export("run", "hlsjs", variant="first_kbps=1100", out="hls.json")


def test_a_tuned_winner_is_exported():
    timid = {"profile": "shaka", "abr": {"safety": 0.1}}
    tune = {"ranges": {"player.abr.safety": {"min": 0.6, "max": 0.9}}, "trials": 4, "objective": "mean_bitrate_kbps"}
    tuning = twin.tune(SMALL | {"sessions": 400, "player": timid, "tune": tune}, out="tuned")
    won = tuning.values[tuning.winner]["player.abr.safety"]
    assert twin.export("tuned")["abr"]["bandwidthDowngradeTarget"] == won


@pytest.mark.parametrize(
    ("keys", "options", "said"),
    [
        (FLEET, {}, "The fleet plays hlsjs, exoplayer. Choose one with `--player`"),
        ({"sweep": {"player.buffer_s": [10, 20]}}, {}, "Choose one with `--variant`"),
        ({"player": {"profile": "exoplayer", "refill_buffer_s": 1}}, {}, "refill_buffer_s: ExoPlayer refuses"),
        ({"player": {"profile": "exoplayer", "abr": {"discard_below_kbps": 300}}}, {}, "discards by height"),
        ({}, {"player": "shaka"}, "its results hold for no other player"),
        ({"player": {"profile": "shaka", "abr": "bola"}}, {}, "Shaka Player lacks the rule `bola`"),
        ({"player": {"profile": "shaka", "resume_buffer_s": 3}}, {}, "resume_buffer_s: Shaka Player has no setting"),
    ],
)
def test_settings_that_would_not_do_as_the_variant_does_are_refused(keys, options, said):
    twin.run(SMALL, keys, out="run")
    with pytest.raises(twin.TwinError, match=said):
        twin.export("run", **options)
