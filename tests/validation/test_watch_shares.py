"""The default watch-share model on four public data sets, through the files and options that the manual gives."""

import numpy as np
import polars as pl
import pytest

import twin

# MAE and RMSE of a separately written stacked model, on the same test rows
REFERENCES = {
    "waterloo": (0.1177, 0.1549),
    "kuairand": (0.2724, 0.3380),
    "mars": (0.1187, 0.2245),
    "mooc": (0.2280, 0.3047),
}
VIEW_SETS = {
    "kuairand": (3736, {"min_views": 30, "features": ["hour"]}),
    "mars": (6476, {"min_views": 30, "features": ["hour"]}),
    "mooc": (2848, {"min_views": 10, "features": ["video"], "columns": {"order": "video"}}),
}


def check(name, rows, test_rows):
    ours = rows.row(by_predicate=pl.col("default"), named=True)
    assert ours["test_rows"] == test_rows
    assert ours["mae"] <= 1.01 * REFERENCES[name][0]
    assert ours["rmse"] <= 1.01 * REFERENCES[name][1]
    assert ours["gain_low"] > 0


@pytest.mark.parametrize("name", VIEW_SETS)
def test_views(data, name):
    test_rows, options = VIEW_SETS[name]
    check(name, twin.backtest("engagement", data / "engagement" / f"{name}_views.csv.gz", **options), test_rows)


def test_waterloo_ratings(data):
    ratings, chunks, sessions = (
        pl.read_csv(data / "engagement" / f"waterloo4_{name}.csv.gz") for name in ("ratings", "chunks", "sessions")
    )
    vmaf, waits_s = pl.col("vmaf"), pl.col("stall_s")
    features = {
        "mean_vmaf": vmaf.mean(),
        "lowest_vmaf": vmaf.min(),
        "last_vmaf": vmaf.last(),
        "vmaf_step": vmaf.diff().abs().mean(),
        "log_stall": waits_s.slice(1).sum().log1p(),
        "interruptions": (waits_s.slice(1) > 0).sum(),
        "first_wait": waits_s.first(),
        "log_bitrate": pl.col("bitrate_kbps").mean().log(),
    }
    streams = chunks.sort("chunk").group_by("session").agg(**features).join(sessions, on="session")
    tested = np.random.default_rng(0).permutation(sessions["session"].sort())[:270].tolist()
    part = pl.when(pl.col("session").is_in(tested)).then(pl.lit("test")).otherwise(pl.lit("train"))
    table = ratings.join(streams, on="session", maintain_order="left")
    table.select("user", "content", "device", *features, watch_share=pl.col("rating") / 100, part=part).write_csv(
        "w.csv"
    )
    check("waterloo", twin.backtest("engagement", "w.csv", features=list(features), split="part"), 5554)
