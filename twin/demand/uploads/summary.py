"""A fitted model in tables: its forecast, and its parameters, goodness of fit and attribution."""

import numpy as np
import polars as pl
from scipy.special import xlogy
from scipy.stats import kstest

from simulator.arrays import Floats
from twin.demand.uploads.attribution import SHARES, attribute, with_usual_popularity
from twin.demand.uploads.genres import ALL
from twin.demand.uploads.hawkes import GenreHawkes, UnclusteredHawkes
from twin.demand.uploads.history import INTERVAL, History, Horizon, Stream, dates
from twin.demand.uploads.likelihood import FEWEST_EVENTS, echoes
from twin.demand.uploads.models import UploadsModel

ESTIMATES = ("background_per_day", "branching", "decay_per_day")
CHECKS = ("log_likelihood", "aic", "aic_less_poisson", "ks_distance", "ks_p")
PATHS = 500


def forecast_rows(model: UploadsModel, history: History, horizon: int) -> pl.DataFrame:
    expected, paths = model.predict(history, Horizon(horizon, PATHS))
    series = {name: (expected[index], paths[:, index]) for index, name in enumerate(history.genres)}
    frames = []
    for name, (mean, drawn) in ({ALL: (expected.sum(axis=0), paths.sum(axis=1))} | series).items():
        low, high = np.quantile(drawn, INTERVAL, axis=0, method="nearest")
        sum_low, sum_high = np.quantile(drawn.cumsum(axis=1), INTERVAL, axis=0, method="nearest")
        daily = {"genre": name, "date": dates(history.end, horizon), "forecast": mean, "low": low, "high": high}
        so_far = {"cumulative": mean.cumsum(), "cumulative_low": sum_low, "cumulative_high": sum_high}
        frames.append(pl.DataFrame(daily | so_far))
    return pl.concat(frames)


def summarise(model: UploadsModel, history: History) -> pl.DataFrame:
    if isinstance(model, UnclusteredHawkes):
        history = history.pooled()
    sizes = history.counts.sum(axis=1)
    table = pl.DataFrame({"genre": history.genres, "uploads": sizes.astype(np.int64)})
    if not isinstance(model, GenreHawkes):
        return table.with_columns(uploads_per_day=model.predict(history, Horizon(7)).expected.mean(axis=1))
    # Near a branching of 1, the long run is far from anything that the log has shown.
    busiest = 2 * np.maximum(sizes / history.length, history.counts[:, -7:].mean(axis=1))
    long_run = model.background(history.end + np.arange(-3, 4)).mean(axis=1) / (1 - model.values[:, 1])
    rows = with_usual_popularity(history.rows)
    details = [_details(model, genre, stream, rows, history.length) for genre, stream in enumerate(history.streams)]
    described = pl.DataFrame(details, dict.fromkeys(details[0], pl.Float64)).fill_nan(None)
    return table.with_columns(uploads_per_day=np.minimum(long_run, busiest)).hstack(described)


def rescaled_gaps(model: GenreHawkes, genre: int, stream: Stream) -> Floats:
    """The expected count between each upload and the next. If the model is right, these are Exp(1)."""
    background, branching, decay = model.values[genre]
    by_hour = np.concatenate([[0], model.shapes[genre].cumsum()]) / 24
    first_events = background * np.interp(24 * stream.days, np.arange(len(by_hour)), by_hour)
    expected: Floats = first_events + branching * (np.arange(len(stream.days)) - echoes(stream.days, decay))
    return np.diff(expected, prepend=0)


def _details(model: GenreHawkes, genre: int, stream: Stream, rows: pl.DataFrame, length: int) -> dict[str, float]:
    values, errors, log_likelihood = model.estimates[genre]
    details: dict[str, float] = {}
    for name, value, error in zip(ESTIMATES, values, errors, strict=True):
        details |= {name: value, f"{name}_se": error}
    details |= {"delay_hours": 24 / values[2]} | dict.fromkeys((*CHECKS, "background_share", *SHARES), np.nan)
    count = len(stream.days)
    if count < FEWEST_EVENTS:
        return details
    aic = 2 * (model.parameters[genre] - log_likelihood)
    poisson_aic = 2 * (1 - xlogy(count, count / length) + count)
    check = kstest(rescaled_gaps(model, genre, stream), "expon", method="asymp")
    details |= zip(CHECKS, (log_likelihood, aic, aic - poisson_aic, check.statistic, check.pvalue), strict=True)
    background, excited = model.intensities(genre, stream)
    details["background_share"] = (background / (background + excited)).mean()
    if excited.any() and not rows["uploader"].has_nulls():
        shares = attribute(rows[stream.rows], stream.days, background + excited, values[2])
        details |= shares if rows["popularity"].sum() else {"self_share": shares["self_share"]}
    return details
