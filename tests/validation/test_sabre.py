import polars as pl
import pytest

import twin


@pytest.fixture(scope="module")
def both(data):
    """Our sessions beside Sabre's, for its 20 traces."""
    reference = pl.read_csv(data / "abr/reference/sabre/totals.csv")
    scenario = {
        "sessions": "each-trace",
        "video": {"files": [data / "abr/videos/sabre/bbb.json"]},
        "network": {"traces": [data / "abr/traces/sabre_json"]},
        "player": {"profile": "sabre"},
        "sweep": {
            "player.abr": ["bola", "throughput", "dynamic"],
            "player.abandonment": {"off": False, "on": True},
        },
    }
    ours = twin.run(scenario).sessions
    reference = reference.with_columns(variant=pl.format("{}/{}", "rule", "abandonment"))
    return reference.join(ours, on=["variant", "trace"], suffix="_ours")


@pytest.mark.parametrize("variant", ["bola/off", "throughput/off", "dynamic/off", "bola/on"])
def test_every_trace_matches(both, variant):
    rows = both.filter(variant=variant)
    assert len(rows) == 20
    assert rows["stall_s"].to_list() == pytest.approx(rows["rebuffer_s"].to_list(), abs=1e-4)
    for column in ("mean_bitrate_kbps", "startup_s", "switches", "abandoned"):
        assert rows[f"{column}_ours"].to_list() == pytest.approx(rows[column].to_list(), abs=1e-4)
    assert rows["wall_s"].to_list() == pytest.approx(rows["session_s"].to_list(), abs=1e-4)


def test_an_abandoned_download_restarts_lower(both):
    """Sabre forgets the rung that its throughput rule asked for, and stalls more for it."""
    stall_s = {variant: both.filter(variant=variant)["stall_s"].mean() for variant in both["variant"].unique()}
    assert (
        stall_s["throughput/on"] < stall_s["throughput/off"] < both.filter(variant="throughput/on")["rebuffer_s"].mean()
    )
