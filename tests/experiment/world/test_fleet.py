"""Devices with players of their own."""

import polars as pl
import pytest

import twin
from tests.helpers import SERVICE

BASE = {"sessions": 400, "video": {"duration_s": 60}, "network": {"traces": "3g"}, "viewers": {"model": "population"}}
DEVICES = {
    "web": {"share": 0.6, "player": {"profile": "hlsjs"}},
    "tv": {"share": 0.4, "player": {"profile": "exoplayer"}},
}
FLEET = {"viewers.devices": DEVICES}
FIGURES = ("session", "startup_s", "stall_s", "played_s", "bytes")


def test_each_device_plays_as_its_player_does_alone():
    fleet = twin.run(BASE, FLEET).sessions
    for name, device in DEVICES.items():
        alone = twin.run(BASE | {"player": device["player"]}).sessions.select(FIGURES)
        own = fleet.filter(device=name).select(FIGURES)
        assert len(own) == pytest.approx(400 * device["share"], abs=40)
        assert own.equals(alone.filter(pl.col("session").is_in(own["session"].implode())))


def test_a_sweep_of_one_device_leaves_the_other_as_it_was():
    result = twin.run(BASE, FLEET | {"sweep": {"viewers.devices.tv.player.start_buffer_s": [1, 4]}})
    changes = result.devices.filter(metric="startup_s").drop_nulls("verdict")
    assert dict(changes.select("device", "verdict").rows()) == {"web": "tie", "tv": "worse"}
    whole = result.comparison.filter(metric="startup_s")["difference"].item()
    assert whole == pytest.approx((changes["difference"] * changes["sessions"]).sum() / 400)


def test_a_sweep_of_player_reaches_every_device_and_is_saved():
    twin.run(BASE, FLEET | {"sweep": {"player.first_kbps": [300, 3000]}}, out="fleet")
    changes = twin.load("fleet").devices.filter(metric="startup_s").drop_nulls("verdict")
    assert changes["verdict"].to_list() == ["worse", "worse"]


def test_a_fleet_plays_through_a_cdn():
    result = twin.run(SERVICE | {"player": {}, "replications": 1}, FLEET)
    means = result.sessions.group_by("device").agg(pl.col("startup_s").mean()).rows()
    assert dict(result.devices.filter(metric="startup_s").select("device", "value").rows()) == pytest.approx(
        dict(means)
    )


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"player.profile": "shaka"}, "player.profile: This would be ignored, as every device has its own"),
        ({"viewers.devices.web.player.profile": "avplayer"}, "Apple's player is closed"),
        ({"viewers.devices.web.player.abr": {"up_buffer_s": 3}}, "viewers.devices.web.player.abr"),
    ],
)
def test_what_a_fleet_cannot_mean_is_refused(keys, said):
    with pytest.raises(twin.TwinError, match=said):
        twin.check(BASE, FLEET | keys)


def test_a_changed_key_of_player_replaces_the_devices_own():
    own = {name: {"player": {"first_kbps": kbps}} for name, kbps in (("web", 300), ("tv", 3000))}
    scenario = BASE | {"viewers": {"model": "none", "devices": own}, "record": "segments"}
    for keys in ({"player.first_kbps": 600}, {"sweep": {"player.first_kbps": [600]}}):
        assert set(twin.run(scenario, keys).segments.group_by("session").first()["rung"]) == {1}
