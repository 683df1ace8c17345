from pathlib import Path

import pytest

import twin
from twin.emulation.content import ladder_kbps
from twin.emulation.obstacles import obstacle
from twin.emulation.parts import find_parts
from twin.experiment.running.study import open_study
from twin.players import PLAYERS


@pytest.mark.parametrize(
    ("overrides", "reason"),
    [
        ({"demand": {"videos": 10}, "cdn": {}}, "cdn: .* without a CDN"),
        ({"player.abr": "bba"}, "dash.js lacks the rule `bba`"),
        ({"player.abr": "bola"}, "Its own version is `dashjs-bola`"),
        ({"player.abr": {"name": "dashjs-l2a", "horizon": 9}}, "player.abr.horizon: dash.js has no setting"),
        ({"player.estimator": "harmonic"}, "player.estimator: dash.js has no setting"),
        ({"player.window": 9}, "player.window: This would be ignored"),
        ({"player": {"profile": "sabre", "abr": "dashjs"}}, "player.profile"),
        ({"player.profile": "exoplayer"}, "`exoplayer` does not run in a browser"),
        ({"player": {"profile": "hlsjs", "start_buffer_s": 4}}, "start_buffer_s: hls.js has no setting"),
        ({"network.players_per_link": 2}, "a shared link"),
    ],
)
def test_what_a_real_player_cannot_play_is_refused_with_the_reason(overrides, reason):
    with pytest.raises(twin.TwinError, match=reason):
        twin.emulate({"network": {"traces": "3g"}}, overrides)


def test_missing_parts_are_one_message_with_their_install_commands(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    for name in ("CHROMIUM", "FFMPEG", "DASHJS"):
        monkeypatch.delenv(f"TWIN_{name}", raising=False)
    monkeypatch.setattr("twin.emulation.parts.user_data_path", lambda name: tmp_path)
    monkeypatch.setattr("twin.emulation.parts.find_spec", lambda name: None)
    with pytest.raises(
        twin.TwinError, match=r"(?s)install chromium.*install ffmpeg.*npm install .*@5.3.0.*\[emulate\]"
    ):
        twin.emulate({})
    with pytest.raises(twin.TwinError, match=r"mine\.js is not its file"):
        twin.emulate({}, dashjs="mine.js")


@pytest.mark.parametrize(
    ("given", "meant"), [("./program", "program"), (Path("./program"), "program"), ("program", "bin/program")]
)
def test_only_a_bare_name_is_looked_for_on_the_path(monkeypatch, given, meant):
    Path("bin").mkdir()
    for name in ("program", "bin/program", "mine.js"):
        Path(name).touch(0o755)
    monkeypatch.setenv("PATH", str(Path("bin").absolute()))
    monkeypatch.setattr("twin.emulation.parts.find_spec", lambda name: True)
    found = find_parts({"dashjs": "mine.js"}, given, given)
    assert found.chromium == found.ffmpeg == Path(meant).absolute()


def test_a_folder_that_cannot_be_written_is_refused_before_anything_plays(parts, monkeypatch):
    monkeypatch.setattr("twin.emulation.schedule.Schedule.run", lambda self: pytest.fail("It played."))
    Path("file").touch()
    with pytest.raises(twin.TwinError, match="file/real: cannot be written"):
        twin.emulate({"viewers": {"model": "none"}}, out="file/real")


def test_a_single_rule_turns_the_others_off_and_the_scenarios_keys_reach_the_player(sessions_of):
    player = {"abr": {"name": "dashjs-l2a", "safety": 0.8}, "buffer_s": 9, "first_rung": 5}
    viewers = {"model": "none", "devices": {"phone": {"max_kbps": 1200}}}
    (session,) = sessions_of({"player": player, "viewers": viewers, "live": {"target_latency_s": 2}})
    settings = PLAYERS["dashjs"].settings(session.setup, ladder_kbps(session.setup, session.plan))["streaming"]
    assert len(settings["abr"]["rules"]) == 8
    assert [name for name, rule in settings["abr"]["rules"].items() if rule["active"]] == ["l2ARule"]
    assert settings["abr"]["throughput"]["bandwidthSafetyFactor"] == 0.8
    assert settings["abr"]["initialBitrate"] == {"video": 1100}
    assert (settings["buffer"]["bufferTimeAtTopQuality"], settings["delay"]["liveDelay"]) == (9, 2)
    assert not settings["buffer"]["fastSwitchEnabled"]


def test_dashjs_can_play_every_variant_of_the_scenario_that_init_writes():
    assert list(map(obstacle, open_study(twin.init(), None).setups)) == [None] * 3
