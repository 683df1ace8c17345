"""A synthetic service whose truth is known, and its access log. It shares no code with the engine.

Its player is none of ours. It has separate audio, signed URLs, three sites, titles of many lengths, and no CMCD.
"""

from collections import OrderedDict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

SITES, SITE_SHARES = ("FRA", "IAD", "SIN"), (0.45, 0.35, 0.2)
LADDER_KBPS = (350, 750, 1500, 2800, 5200)
SEGMENT_S, AUDIO_KBPS, BUFFER_S, SAFETY = 4.0, 128, 24.0, 0.8
DAY_S, FIRST_TIME_S = 86_400, 1_772_409_600
AGENTS = ("Mozilla/5.0 (Windows NT 10.0) Chrome/140.0", "Mozilla/5.0 (Linux; Android 15) Chrome/140.0 Mobile")


@dataclass(frozen=True)
class Service:
    views_per_day: int = 2000
    days: int = 2  # logged, after one more that warms the caches
    titles: int = 400
    edge_gb: float = 6.0
    shield_gb: float = 0.0
    rungs: int = len(LADDER_KBPS)
    seed: int = 0

    def requests(self) -> pl.DataFrame:
        """Those of the logged days, in order, with whether the edge had each and whether it came from the origin."""
        rows = self._played().sort("request_s")
        keys = rows.select((pl.col("title") * 10_000 + pl.col("segment")) * 10 + pl.col("rung") + 1).to_series()
        hit = _hits(rows["site"].to_list(), keys.to_list(), rows["bytes"].to_list(), self.edge_gb)
        missed, from_origin = np.flatnonzero(~hit), ~hit
        if self.shield_gb:
            asked = [0] * len(missed), keys[missed].to_list(), rows["bytes"][missed].to_list()
            from_origin[missed] = ~_hits(*asked, self.shield_gb)
        rows = rows.with_columns(hit=hit, from_origin=from_origin)
        return rows.filter(pl.col("request_s").is_between(0, self.days * DAY_S))

    def _played(self) -> pl.DataFrame:
        catalogue, rng = np.random.default_rng(self.seed), np.random.default_rng([self.seed, self.views_per_day])
        segments = np.clip(catalogue.lognormal(np.log(90), 0.9, self.titles), 8, 900).astype(int)
        scenes = catalogue.lognormal(-0.02, 0.2, (self.titles, segments.max()))
        popularity = 1 / np.arange(1, self.titles + 1) ** 0.9
        count, ladder = self.views_per_day * (self.days + 1), np.array(LADDER_KBPS[: self.rungs])

        hours = 1 + 0.7 * np.cos((np.arange(24) - 20) * np.pi / 12)
        began_s = 3600 * (24 * rng.integers(-1, self.days, count) + rng.choice(24, count, p=hours / hours.sum()))
        began_s = began_s + 3600 * rng.random(count)
        title, site = (
            rng.choice(self.titles, count, p=popularity / popularity.sum()),
            rng.choice(3, count, p=SITE_SHARES),
        )
        stays_s = SEGMENT_S * segments[title] * np.where(rng.random(count) < 0.25, 1, rng.beta(0.7, 1.6, count))
        mean_kbps, rtt_s = rng.lognormal(np.log(5000), 0.8, count).clip(600), rng.uniform(0.02, 0.12, count)

        now_s, lag_s, estimate, swing = began_s + 2 * rtt_s, np.zeros(count), np.full(count, 1000.0), np.zeros(count)
        view, frames = np.arange(count), []
        for segment in range(segments.max()):
            swing[view] = 0.85 * swing[view] + 0.2 * rng.standard_normal(len(view))
            link_kbps, start_s = mean_kbps[view] * np.exp(swing[view]), now_s[view]
            rung = (ladder.searchsorted(SAFETY * estimate[view], "right") - 1).clip(0)
            video_kbit = ladder[rung] * SEGMENT_S * scenes[title[view], segment]
            for kbit, track in ((video_kbit, rung), (np.full(len(view), AUDIO_KBPS * SEGMENT_S), -1)):
                took_s = rtt_s[view] + kbit / link_kbps
                frames.append(
                    pl.DataFrame(
                        {"view": view, "request_s": start_s, "took_s": took_s, "bytes": (125 * kbit).astype(int)}
                    ).with_columns(segment=segment, rung=pl.Series(np.broadcast_to(track, len(view))))
                )
            end_s = start_s + rtt_s[view] + video_kbit / link_kbps
            estimate[view] = 1 / (0.6 / estimate[view] + 0.4 / link_kbps) if segment else link_kbps
            lag_s[view] = np.maximum(lag_s[view] if segment else -np.inf, end_s - segment * SEGMENT_S)
            now_s[view] = np.maximum(end_s + 0.01, lag_s[view] + (segment + 1) * SEGMENT_S - BUFFER_S)
            view = view[(segment + 1 < segments[title[view]]) & (now_s[view] - lag_s[view] < stays_s[view])]
            if not len(view):
                break
        rows = pl.concat(frames)
        return rows.with_columns(title=title[rows["view"]], site=site[rows["view"]], began_s=began_s[rows["view"]])


def _hits(sites: list[int], keys: list[int], sizes: list[int], capacity_gb: float) -> np.ndarray:
    caches, used = [OrderedDict[int, int]() for _ in SITES], [0] * len(SITES)
    hits = np.zeros(len(keys), bool)
    for row, (site, key, size) in enumerate(zip(sites, keys, sizes, strict=True)):
        if key in (cache := caches[site]):
            cache.move_to_end(key)
            hits[row] = True
            continue
        cache[key] = size
        used[site] += size
        while used[site] > 1e9 * capacity_gb:
            used[site] -= cache.popitem(last=False)[1]
    return hits


def as_log(requests: pl.DataFrame) -> pl.DataFrame:
    """What a CDN would log of each, as its response ends."""
    track = pl.col("rung").replace_strict({-1: "audio/en"} | {at: f"video/r{at}" for at in range(len(LADDER_KBPS))})
    return requests.select(
        time=FIRST_TIME_S + pl.col("request_s") + pl.col("took_s"),
        site=pl.col("site").replace_strict(dict(enumerate(SITES))),
        bytes="bytes",
        client=pl.format("198.51.100.{}", pl.col("view") % 250),
        path=pl.format("/synthetic/t{}/{}/seg_{}.m4s", "title", track, pl.col("segment") + 1),
        query=pl.format(
            "Expires={}&token={}", (FIRST_TIME_S + pl.col("began_s")).cast(pl.Int64), pl.col("view").hash()
        ),
        agent=(pl.col("view") % 2).replace_strict(dict(enumerate(AGENTS))),
        cache=pl.when("hit").then(pl.lit("Hit")).otherwise(pl.lit("Miss")),
        took_s=pl.col("took_s").round(3),
    ).sort("time")


def write_cloudfront(log: pl.DataFrame, path: Path) -> None:
    """With its clock of whole seconds."""
    stamp = pl.from_epoch(pl.col("time").cast(pl.Int64))
    fields = {
        "date": stamp.dt.date(),
        "time": stamp.dt.strftime("%H:%M:%S"),
        "x-edge-location": pl.col("site"),
        "sc-bytes": pl.col("bytes"),
        "c-ip": pl.col("client"),
        "cs-method": pl.lit("GET"),
        "cs-uri-stem": pl.col("path"),
        "sc-status": pl.lit(200),
        "cs(User-Agent)": pl.col("agent").str.replace_all(" ", "%20"),
        "cs-uri-query": pl.col("query"),
        "x-edge-result-type": pl.col("cache"),
        "time-taken": pl.col("took_s"),
    }
    with path.open("wb") as file:
        file.write(f"#Version: 1.0\n#Fields: {' '.join(fields)}\n".encode())
        log.select(**fields).write_csv(file, separator="\t", include_header=False)


def write_nginx(log: pl.DataFrame, path: Path) -> None:
    line = '{} - - [{} +0000] "GET {}?{} HTTP/1.1" 200 {} "-" "{}" rt={} {} pop={}'
    stamp = pl.from_epoch(pl.col("time").cast(pl.Int64)).dt.strftime("%d/%b/%Y:%H:%M:%S")
    cells = ("client", stamp, "path", "query", "bytes", "agent", "took_s", pl.col("cache").str.to_uppercase(), "site")
    log.select(pl.format(line, *cells)).write_csv(path, include_header=False, quote_style="never")
