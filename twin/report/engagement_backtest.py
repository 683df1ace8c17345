"""What a backtest of watch share says."""

import polars as pl

from twin.engagement.backtest import DEFAULT

CHARTED = {"mae": "Mean absolute error of watch share", "rmse": "Root mean squared error of watch share"}


def verdict(rows: pl.DataFrame) -> list[str]:
    """What the scores say, in sentences."""
    ours, median = (rows.row(by_predicate=pl.col("model") == name, named=True) for name in (DEFAULT, "median"))
    sentences = [f"The default model misses a view's watch share by {100 * ours['mae']:.1f} points on average."]
    if ours["gain_low"] is None or ours["gain_low"] <= 0 <= ours["gain_high"]:
        sentences.append("These views do not show whether knowing the viewer helps.")
    else:
        change = "lowers" if ours["gain"] > 0 else "raises"
        sentences.append(f"Knowing the viewer {change} that error by {100 * abs(ours['gain']):.1f} %.")
    if median["mae"] <= ours["mae"]:
        sentences.append(
            "A constant, the median, misses by no more. The model estimates the mean, so compare RMSE too."
        )
    return sentences
