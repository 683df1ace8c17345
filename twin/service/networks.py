"""The downloads from which a twin infers its viewers' networks, and which network each view plays on."""

import numpy as np
import polars as pl

from simulator.encoding import BYTES_PER_KBIT
from twin.inputs.downloads.capacity import LEAST_FLOW, USUAL_RTT_S

DOWNLOADS = "downloads.parquet"
MOST_NETWORKS, MOST_DOWNLOADS = 10_000, 1_000_000
USED_SHARE = 0.9  # of its estimate, by a player that is assumed
TOP_HEADROOM = 2.0  # the rung that would follow the top one, as a multiple of it


def miss_wait_s(video: pl.DataFrame) -> float:
    """How much longer than a hit a miss takes: by its first byte, or else by what the view's hits would have taken."""
    video = video.head(MOST_DOWNLOADS)
    if "wait_s" in video and video["wait_s"].count():
        extra_s = pl.col("wait_s") - pl.col("wait_s").filter("hit").median().over("view")
    else:
        alike = pl.col("took_s").filter("hit").median(), pl.col("bytes").filter("hit").median()
        extra_s = pl.col("took_s") - pl.col("bytes") * (alike[0] / alike[1]).over("view", "kbps")
    return max(video.select(extra_s.filter(~pl.col("hit")).median()).item() or 0.0, 0.0)


def as_timed(video: pl.DataFrame, miss_s: float) -> pl.DataFrame:
    """The downloads as the last mile alone would have made them. The twin's own CDN adds the wait for a miss."""
    spared_s = (
        pl.min_horizontal(miss_s, (1 - LEAST_FLOW) * pl.col("took_s")) * ~pl.col("hit").fill_null(True) if miss_s else 0
    )
    wait_s, rtt_s = (pl.col(name) if name in video else pl.lit(None, pl.Float64) for name in ("wait_s", "rtt_s"))
    return _table(
        video.drop_nulls("took_s"),
        request_s=pl.col("request_s") + spared_s,
        first_byte_s=pl.col("request_s") + wait_s.clip(spared_s, None),
        end_s=pl.col("end_s"),
        rtt_s=rtt_s,
    )


def as_chosen(video: pl.DataFrame, audio_kbps: float) -> pl.DataFrame:
    """Downloads on the networks that the rungs imply: each halfway to where the next rung would be chosen."""
    ladder = video.group_by("kbps").len().filter(pl.col("len") >= pl.max("len") / 1000)["kbps"].sort().to_numpy()
    kbps = video.select(pl.col("kbps").shift(-1).over("view").fill_null(pl.col("kbps"))).to_series().to_numpy()
    above = np.append(ladder, np.inf)[ladder.searchsorted(1.1 * kbps)].clip(None, TOP_HEADROOM * kbps)
    capacity_kbps = (np.sqrt(kbps * above) + audio_kbps) / USED_SHARE
    took_s = USUAL_RTT_S + pl.col("bytes") / BYTES_PER_KBIT / pl.Series(capacity_kbps)
    video = video.with_columns(took_s=took_s).with_columns(
        request_s=pl.col("took_s").cum_sum().over("view")
        + (pl.col("request_s") - pl.col("took_s").cum_sum() + pl.col("took_s")).cum_max().over("view")
        - pl.col("took_s")
    )
    first_byte_s, end_s = pl.col("request_s") + USUAL_RTT_S, pl.col("request_s") + pl.col("took_s")
    return _table(video, request_s=pl.col("request_s"), first_byte_s=first_byte_s, end_s=end_s)


def _table(video: pl.DataFrame, **times_s: pl.Expr) -> pl.DataFrame:
    """A table of downloads. Its times count from each view's start, so it does not say when anyone watched."""
    began_s = pl.min("request_s").over("view")
    return video.select(
        session="view",
        **{name: each if name == "rtt_s" else each - began_s for name, each in times_s.items()},
        bytes="bytes",
    )


def kept_views(views: pl.DataFrame, downloads: int) -> pl.Series:
    """The views whose own networks are kept: all of them, or in a large log a sample."""
    count = min(MOST_NETWORKS, max(MOST_DOWNLOADS * len(views) // downloads, 1), len(views))
    return views["view"].sample(count, seed=0).sort()


def nearest(views: pl.DataFrame, kept: pl.Series) -> pl.Series:
    """For each view, itself if it is kept, and otherwise a kept one of its device whose `speed` is nearest."""
    own = views.filter(pl.col("view").is_in(kept.implode())).select("device", "speed", network="view").sort("speed")
    by_speed = views.select("view", "device", "speed").sort("speed")
    like = by_speed.join_asof(own, on="speed", by="device", strategy="nearest", check_sortedness=False)
    anywhere = by_speed.join_asof(own.drop("device"), on="speed", strategy="nearest")["network"]
    network = (
        pl.when(pl.col("view").is_in(kept.implode())).then("view").otherwise(pl.col("network").fill_null(anywhere))
    )
    return like.with_columns(network=network).sort("view")["network"]
