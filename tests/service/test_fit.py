"""Twins of a made-up service, whose truth is known."""

import json
from pathlib import Path

import polars as pl
import pytest
from typer.testing import CliRunner

import twin
from benchmarks.made_up_service import AUDIO_KBPS, LADDER_KBPS, Service, as_log, write_nginx
from benchmarks.service import errors
from twin.cli import app
from twin.experiment.scenario.cdn_schema import capacity_bytes


def test_the_log_gives_the_ladder_audio_and_caches(fitted, service):
    fit, path = fitted
    titles = pl.read_parquet(path.parent / "titles.parquet")
    assert sorted(set(titles["bitrate_kbps"])) == pytest.approx(LADDER_KBPS, rel=0.03)
    assert set(titles["segment_s"]) == {4}
    assert fit.scenario["video"]["audio_kbps"] == pytest.approx(AUDIO_KBPS, abs=1)
    assert capacity_bytes(fit.scenario["cdn"]["capacity"], 0) == pytest.approx(1e9 * service.edge_gb, rel=0.05)
    assert "sites" not in fit.scenario["cdn"]


def test_fidelity_is_given_for_the_service_and_each_site(fitted):
    fit, path = fitted
    table = pl.read_csv(path.parent / "fidelity.csv")
    assert set(table["site"]) == {None, "FRA", "IAD", "SIN"}
    assert table.select((pl.col("logged") - pl.col("simulated")).abs() <= pl.col("tolerance")).to_series().all()
    assert len(fit.answer) == 1


def test_what_ifs_come_out_as_in_the_service_itself(fitted, service):
    for name, (hit_ratio, origin) in errors(service, fitted[1]).items():
        drawn_anew = name == "demand doubled"  # so the truth has its own luck
        assert abs(hit_ratio) < (0.03 if drawn_anew else 0.015), name
        assert abs(origin) < (0.1 if drawn_anew else 0.05), name


def test_the_folder_holds_no_address_token_or_user_agent(fitted):
    for file in fitted[1].parent.iterdir():
        text = (
            pl.read_parquet(file).drop("bytes", strict=False).write_csv()
            if file.suffix == ".parquet"
            else file.read_text()
        )
        assert not any(secret in text for secret in ("198.51.100", "token=", "Chrome/140")), file


def test_every_run_shows_the_fidelity_and_a_missed_figure_is_unknown(fitted):
    keys = {"sweep": {"player.first_kbps": [350, 2800]}, "replications": 5, "demand.days": 0.5, "cdn.capacity": "1GB"}
    held = twin.run(fitted[1], keys, out="held")
    assert "How well the twin reproduces its log" in Path("held/report.html").read_text()
    verdicts = dict(held.comparison.select("metric", "verdict").rows())
    assert (verdicts["startup_s"], verdicts["engagement"]) == ("worse", "unknown")

    missed = twin.run(fitted[1], keys | {"fidelity.startup_s.logged": 9}, out=False).comparison
    doubted = set(missed.filter(pl.col("reason").is_not_null())["metric"])
    assert doubted >= {"startup_p95_s", "stall_ratio"} and not doubted & {"mean_bitrate_kbps", "byte_hit_ratio"}
    assert "misses the start-up" in missed.filter(metric="startup_s", verdict="unknown")["reason"].item()


def test_a_site_that_differs_gets_its_own_size():
    small, large = (as_log(Service(views_per_day=500, titles=60, edge_gb=gb).requests()) for gb in (2, 6))
    write_nginx(pl.concat([small.filter(pl.col("site") != "SIN"), large.filter(site="SIN")]), Path("access.log"))
    cdn = twin.fit.service("access.log", player="hlsjs").scenario["cdn"]
    sizes = [capacity_bytes(each["capacity"], 0) for each in (cdn, *cdn["sites"].values())]
    assert (list(cdn["sites"]), sizes) == (["SIN"], pytest.approx([2e9, 6e9], rel=0.1))


@pytest.mark.parametrize("took_s", [None, 0.05])
def test_without_true_download_times_stalls_are_unchecked_and_traffic_still_holds(requests, took_s):
    log = as_log(requests).drop("took_s").rename({"client": "client_ip", "cache": "cache_status"})
    fit = twin.fit.service(log.with_columns(request_time=took_s) if took_s else log)
    whole = fit.scenario["fidelity"]
    assert whole["stall_ratio"]["logged"] is whole["startup_s"]["logged"] is None
    assert whole["delivered_gb"]["simulated"] == pytest.approx(whole["delivered_gb"]["logged"], rel=0.1)


@pytest.mark.parametrize(
    ("profile", "keys"),
    [("hlsjs", {}), ("dashjs", {}), ("shaka", {"buffer_s": 24}), ("exoplayer", {"abr": {"safety": 0.9}})],
)
def test_a_table_of_downloads_names_its_player_and_settings(profile, keys):
    player = {"profile": profile} | keys
    truth = {"sessions": 100, "video": {"duration_s": 120}, "network": {"traces": ["3g", "lte"]}, "player": player}
    rows = twin.run(truth | {"record": "segments", "viewers": {"model": "none"}}).segments
    kbps = pl.col("rung").replace_strict(dict(enumerate([300, 600, 1100, 1800, 3000, 4500])))
    log = rows.select("session", "segment", "request_s", "first_byte_s", "end_s", "bytes", bitrate_kbps=kbps)
    assert twin.fit.service(log).scenario["player"] == player


def test_a_player_log_beside_the_downloads_gives_twins():
    truth = {"sessions": 1500, "player": {"profile": "hlsjs"}, "viewers": {"model": "population", "count": 20}}
    rows = twin.run(truth | {"record": "segments"}, out="run").segments
    kbps = pl.col("rung").replace_strict(dict(enumerate([300, 600, 1100, 1800, 3000, 4500])))
    rows.select("session", "segment", "request_s", "end_s", "bytes", bitrate_kbps=kbps).write_csv("downloads.csv")
    done = CliRunner().invoke(
        app, ["fit", "service", "downloads.csv", "run", "--out", "twin", "--player", "hlsjs", "--json"]
    )
    assert {row["metric"] for row in json.loads(done.stdout)} >= {"engagement", "startup_s", "stall_ratio"}
    result = twin.run("twin/scenario.yaml", out=False)
    assert "twins" in result.about["basis"]["viewers"]
    assert result.summary["engagement"][0] == pytest.approx(twin.load("run").summary["engagement"][0], abs=0.03)


@pytest.mark.parametrize(
    ("dropped", "said"),
    [(["time"], "`--column time"), (["bytes"], "`--column size"), (["client_ip", "query"], "`--column client_ip")],
)
def test_a_missing_field_is_named(requests, dropped, said):
    with pytest.raises(twin.TwinError, match=said):
        twin.fit.service(as_log(requests).rename({"client": "client_ip"}).drop(dropped))


@pytest.mark.parametrize(
    ("dropped", "said"), [("end_s", "`end_s` or `transfer_ms`"), ("bitrate_kbps", "`bitrate_kbps`")]
)
def test_a_table_that_lacks_a_column_names_it(dropped, said):
    table = pl.DataFrame({"session": "a", "request_s": [0, 2], "end_s": [1, 3], "bytes": 1e5, "bitrate_kbps": 400})
    with pytest.raises(twin.TwinError, match=said):
        twin.fit.service(table.drop(dropped))


def test_expiry_is_not_taken_for_a_small_cache():
    """These caches keep everything for an hour or less, so a larger one would save nothing."""
    is_stored = ~pl.struct("site", "title", "rung", "segment", pl.col("request_s") // 3600).is_first_distinct()
    log = as_log(Service(views_per_day=1000, titles=20).requests().with_columns(hit=is_stored))
    fit = twin.fit.service(log.rename({"client": "client_ip"}), player="hlsjs")
    assert "expire" in fit.scenario["fidelity"]["byte_hit_ratio"]["doubt"]


@pytest.mark.parametrize("rows", [1, 2, 9])
def test_a_tiny_log_gives_a_twin_that_vouches_for_nothing(requests, rows):
    log = as_log(requests.filter(pl.col("rung") >= 0, view=requests["view"].mode().min()).head(rows))
    fit = twin.fit.service(log.rename({"client": "client_ip"}), segment_s=4)
    assert fit.fidelity["logged"].is_null().all()
