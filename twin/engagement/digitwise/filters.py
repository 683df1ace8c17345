"""The paper's filters on single views. Corrupt rows and shared accounts went when the log was read."""

import polars as pl

from twin.engagement.digitwise.options import Options


def filter_views(views: pl.DataFrame, options: Options) -> tuple[pl.DataFrame, dict[str, int]]:
    """The views that remain, and how many each rule dropped. A view of unknown length stays."""
    watched_s = pl.coalesce("played_s", pl.col("watch_share") * pl.col("duration_s"))
    rules = {
        "views without a viewer": pl.col("viewer").is_null(),
        "views that ended in an error": pl.col("ending") == "lost",
        f"views watched for under {options.min_watched_s:g} s": watched_s < options.min_watched_s,
    }
    dropped = {}
    for rule, applies in rules.items():
        kept = views.filter(~applies.fill_null(False))
        dropped[rule], views = views.height - kept.height, kept
    return views, dropped
