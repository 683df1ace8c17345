"""The scenario that plays a log's own views again: on their networks, by their players, through their caches."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from simulator.encoding import BYTES_PER_KBIT
from simulator.errors import TwinError
from twin.notes import note
from twin.options import column_option, option
from twin.service import networks, titles
from twin.service.caches import fit_caches
from twin.service.choices import Choices
from twin.service.devices import clues_of, devices_of, fleet_keys
from twin.service.fidelity import is_held_out
from twin.service.playback import in_turn, playbacks, without_pauses
from twin.service.player import Keys, fit_player
from twin.service.traffic import Traffic
from twin.service.views import Downloads, gather_views, paced_segment_s, with_title_numbers

UNEXPLAINED = 0.5  # an error in the choices so large that the download times cannot be those that the players saw
MOST_SKIPPED, NEARLY_EACH, FEW = 0.15, 0.9, 50
FASTEST_MISS_MBPS = 10_000
VIEWS, TITLES = "views.parquet", "titles.parquet"


@dataclass(frozen=True)
class Replica:
    scenario: dict[str, Any]  # with paths relative to the files
    files: dict[str, pl.DataFrame]
    views: pl.DataFrame  # as logged, in the order in which they are played, with `is_held_out`
    players: dict[str, Keys]  # by device
    cache_doubt: str | None

    def described(self, requests: int) -> dict[str, str]:
        catalogue, cdn, views = self.files[TITLES], self.scenario.get("cdn"), self.views
        ladders = catalogue.group_by("video").agg(
            pl.col("bitrate_kbps").round().cast(pl.Int64).cast(pl.String).str.join(", ")
        )
        audio = f", and {kbps:g} kbit/s of audio" if (kbps := self.scenario["video"].get("audio_kbps")) else ""
        found = {
            "views": f"{len(views):,}, from {requests:,} requests; "
            f"the last {views['is_held_out'].sum():,} check the twin",
            "titles": f"{len(ladders):,}, mostly at {ladders['bitrate_kbps'].mode().min()!s} kbit/s in segments of "
            f"{catalogue['segment_s'].median()!s} s{audio}",
        }
        if cdn:
            own = "".join(f"; {name} has {site['capacity']}" for name, site in list(cdn.get("sites", {}).items())[:10])
            found["edges"] = f"{views['site'].n_unique()}, taken to be LRU caches of {cdn['capacity']}{own}"
        return found


@dataclass(frozen=True)
class Given:
    """What the user says of the service."""

    manifests: titles.Manifests
    player: str | None
    capacity: str | None
    segment_s: float | None


def replicate(traffic: Traffic, given: Given, scratch: Path, report: Callable[[float], None]) -> Replica:
    downloads, views, catalogue, audio_kbps = views_and_titles(traffic, given)
    views = views.with_columns(device=devices_of(views, traffic.agents)).with_columns(is_held_out=is_held_out("device"))
    report(0.3)

    cdn, cache_doubt = _cdn(traffic, views, given.capacity)
    report(0.5)
    kept = networks.kept_views(views, len(downloads.video))
    video = downloads.video.filter(pl.col("view").is_in(kept.implode()))
    is_timed = "took_s" in video and video["took_s"].count() > len(video) / 2
    miss_s = networks.miss_wait_s(video) if cdn and is_timed and "hit" in video else 0.0
    if cdn and is_timed and "hit" in video:
        cdn |= {"miss_rtt_ms": round(1000 * miss_s), "miss_mbps": FASTEST_MISS_MBPS}

    players_on = partial(_players, views, video, catalogue, audio_kbps, traffic)
    error = np.inf
    if is_timed:
        table = networks.as_timed(video, miss_s)
        players, error = players_on(table, scratch / "timed", given.player)
    report(0.9)
    if error > UNEXPLAINED:
        why = (
            "The logged download times do not explain which rungs were chosen"
            if is_timed
            else "The log has no download times"
        )
        note(
            f"{why}, so each network is assumed from the rungs, and start-up and stalls are unknown. Log how long each "
            f"request took (in nginx, `rt=$request_time`), or name that field with {column_option('transfer_ms')}."
        )
        table, is_timed = networks.as_chosen(video, audio_kbps), False
        players, _ = players_on(table, scratch / "chosen", given.player or "sabre")
        views = views.with_columns(pl.lit(None, pl.Float64).alias(name) for name in ("startup_s", "stall_s"))
    if len(kept) < len(views):
        note(f"{len(kept):,} views keep their own networks. Each of the others plays on the one nearest to its speed.")
    speed = pl.col("throughput_kbps") if is_timed else pl.col("fetched_kbps")
    network = networks.nearest(views.with_columns(speed=speed.fill_nan(None).fill_null(0)), table["session"].unique())

    scenario = {
        "video": {"titles": TITLES} | ({"audio_kbps": audio_kbps} if audio_kbps else {}),
        "network": {"traces": [{"path": networks.DOWNLOADS, "format": "downloads"}]},
        **fleet_keys(players, views),
        "demand": {"log": VIEWS} | ({} if cdn else {"warmup_days": 0}),
        **({"cdn": cdn} if cdn else {}),
    }
    views = views.with_columns(site=pl.Series(traffic.sites).gather(views["site"]))
    files = {VIEWS: _view_log(views, network, len(players) > 1), TITLES: catalogue, networks.DOWNLOADS: table}
    return Replica(scenario, files, _as_figures(views, players), players, cache_doubt)


def views_and_titles(traffic: Traffic, given: Given) -> tuple[Downloads, pl.DataFrame, pl.DataFrame, float]:
    """The downloads; the views, as they were played; the table of titles; and the audio's bitrate."""
    objects, paths = with_title_numbers(traffic.objects)
    downloads, video = gather_views(traffic, objects["title"].to_numpy()), objects.filter(kind="video")
    _check_sessions(downloads, len(paths))
    manifests = titles.manifests_of(paths, given.manifests)
    is_stated = given.segment_s or given.manifests or video["segment_s"].count()
    lengths = titles.lengths(video, manifests, given.segment_s, None if is_stated else _segment_s(downloads, video))
    lengths = lengths.with_columns(name=pl.Series(titles.public_names(paths, downloads.views)))
    video = titles.with_bitrates(video, lengths, manifests)
    kbps = np.zeros(len(objects), np.float32)
    kbps[video["object"]] = video["kbps"]
    rows = downloads.video.with_columns(kbps=kbps[downloads.video["object"]])
    segments_s = lengths["segment_s"].gather(downloads.views["title"])
    downloads = Downloads(downloads.views, without_pauses(in_turn(rows), segments_s), downloads.is_coarse)
    views = playbacks(downloads, lengths)
    views = views.with_columns(video=lengths["name"].gather(views["title"]))
    return downloads, views, titles.catalogue(video, downloads, lengths, manifests), _audio_kbps(objects, views, rows)


def _check_sessions(downloads: Downloads, titles: int) -> None:
    steps = downloads.video.head(100_000).select(pl.col("segment").diff().over("view")).to_series()
    skips, moves = int((steps > 1).sum()), int((steps > 0).sum())
    if skips > max(MOST_SKIPPED * moves, FEW):
        raise TwinError(
            f"{skips / moves:.0%} of the requests skip a segment, so the log seems to be a sample. "
            "A twin needs every request of a site: give all of its servers' logs."
        )
    if titles > max(NEARLY_EACH * int((~downloads.views["resumes"]).sum()), FEW):
        note(
            "Nearly every view has a title of its own. If the paths hold a viewer's token, take it out with "
            f"{option('key', 'without=REGEX')}."
        )


def _segment_s(downloads: Downloads, video: pl.DataFrame) -> float:
    paced_s = paced_segment_s(downloads.video)
    sized_s = video.select((pl.col("bytes") / BYTES_PER_KBIT / pl.col("kbps")).median()).item()
    if paced_s and (not sized_s or paced_s % 0.5 == 0):
        segment_s = paced_s
        note(f"Segments are taken to last {segment_s:g} s, the pace at which players with full buffers ask for them.")
    elif sized_s:
        segment_s = max(round(2 * sized_s) / 2, 0.5)
        note(f"Segments are taken to last {segment_s:g} s, from their sizes and bitrates.")
    else:
        raise TwinError(
            "Nothing tells how long a segment is: "
            "the log has no CMCD, and too few of its players ask at a steady pace. "
            f"Give {option('manifest')} or {option('segment_s')}."
        )
    return float(segment_s)


def _audio_kbps(objects: pl.DataFrame, views: pl.DataFrame, video: pl.DataFrame) -> float:
    """What the views fetched beside their video, for each second of that."""
    if not (objects["kind"] == "audio").any():
        return 0.0
    fetched_s = views["segment_s"].gather(video.filter("is_whole")["view"]).sum()
    audio_bytes = views["bytes"].to_numpy().sum() - video["bytes"].to_numpy().sum(dtype=float)
    return float(max(round(audio_bytes / BYTES_PER_KBIT / float(fetched_s)), 0))


def _cdn(traffic: Traffic, views: pl.DataFrame, capacity: str | None) -> tuple[dict[str, Any], str | None]:
    edges = {"edges": 1} if len(traffic.sites) == 1 else {}
    if capacity:
        return edges | {"capacity": capacity}, None
    if "hit" in traffic.requests:
        held_from_s = views.select(pl.max_horizontal(pl.col("time_s").filter("is_held_out").min(), pl.median("time_s")))
        if edges:
            note(f"The log names no more than one site, so all requests go to one edge. See {column_option('site')}.")
        keys, doubt = fit_caches(traffic, held_from_s.item())
        return edges | keys, doubt
    if not traffic.is_timed_at_start:
        note(
            f"The log has no cache status, so the twin has no CDN. Name that field with {column_option('cache')}, "
            f"or give the size of an edge with {option('capacity')}."
        )
    return {}, None


def _players(
    views: pl.DataFrame,
    video: pl.DataFrame,
    catalogue: pl.DataFrame,
    audio_kbps: float,
    traffic: Traffic,
    table: pl.DataFrame,
    folder: Path,
    profile: str | None,
) -> tuple[dict[str, Keys], float]:
    """Each device's player on the networks of this table of downloads, and the mean error of their choices."""
    folder.mkdir()
    fitted = views.filter(~pl.col("is_held_out"), pl.col("view").is_in(table["session"].unique().implode()))
    players, errors = {}, []
    for index, (device, count) in enumerate(
        views["device"].value_counts().sort("count", "device", descending=True).rows()
    ):
        own = fitted.filter(device=device) if device in fitted["device"] else fitted
        own = own if own["resumes"].all() else own.filter(~pl.col("resumes"))
        choices = Choices(own, video, table, catalogue, folder / str(index))
        clues = clues_of(own, traffic.agents)._replace(profile=profile, views=len(choices.plans))
        players[device], error = fit_player(partial(choices.error, audio_kbps=audio_kbps), clues)
        errors.append(error * count / len(views))
    return players, sum(errors)


def _view_log(views: pl.DataFrame, network: pl.Series, has_devices: bool) -> pl.DataFrame:
    """The table for `demand.log`. No two times are equal, so that the views are played in this order."""
    step_s = 1e-4 * pl.int_range(pl.len())
    return views.select(
        time_s=(pl.col("time_s").clip(0) - step_s).cum_max() + step_s,
        video="video",
        **({"site": "site"} if views["site"].n_unique() > 1 else {}),
        **({"device": "device"} if has_devices else {}),
        network=network,
        start_position_s=pl.when(pl.col("start_position_s") > 0).then(pl.col("start_position_s") + 1e-4).otherwise(0),
        watched_s="watched_s",
    )


def _as_figures(views: pl.DataFrame, players: dict[str, Keys]) -> pl.DataFrame:
    """The views with the columns that `fidelity` reads. ExoPlayer shows a frame once a second of content has come."""
    partial_devices = [device for device, keys in players.items() if keys["profile"] == "exoplayer"]
    sooner_s = pl.col("first_took_s") * (1 - 1 / pl.col("segment_s")).clip(0) * pl.col("device").is_in(partial_devices)
    return views.with_columns(
        startup_s=pl.col("startup_s") - sooner_s,
        played_s="watched_s",
        watch_share=(pl.col("start_position_s") + pl.col("watched_s")) / pl.col("duration_s"),
        asked_bytes="bytes",
        hit_bytes="hit_bytes" if "hit_bytes" in views else pl.lit(None, pl.Float64),
    )
