"""How well a download's time is predicted from the earlier downloads of its session."""

import polars as pl

from twin.inputs.downloads.capacity import TOOK_S, one_at_a_time, with_capacity

SETTLED = 9  # earlier downloads that a prediction needs
CHANGE = pl.col("bytes") / pl.col("bytes").shift()
CHANGES = {"all": pl.lit(True), "doubled": CHANGE >= 2, "halved": CHANGE <= 0.5}
MODELS = {
    "capacity": pl.col("usual_wait_s").shift() + 8e-3 * pl.col("bytes") / pl.col("level_kbps").shift(),
    "replay": TOOK_S.shift() * CHANGE,
}


def backtest(downloads: pl.DataFrame) -> pl.DataFrame:
    """The medians of the signed and the absolute relative error, by model and by the change in size."""
    rows = with_capacity(one_at_a_time(downloads), so_far=True)
    rows = rows.with_columns(**MODELS, **CHANGES).filter(pl.int_range(pl.len()).over("session") >= SETTLED)
    return pl.concat(
        rows.filter(change).select(
            model=pl.lit(model),
            default=model == "capacity",
            change=pl.lit(change),
            downloads=pl.len().cast(pl.Int64),
            bias=(error := pl.col(model) / pl.col("took_s") - 1).median(),
            error=error.abs().median(),
        )
        for model in MODELS
        for change in CHANGES
    )
