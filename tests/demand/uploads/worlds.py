"""Synthetic upload logs with known parameters, drawn as family trees and so apart from the product's sampler."""

import numpy as np
import polars as pl

from twin.demand.uploads.history import History

START = 19_000  # days since 1970


def hawkes_days(rng, background, branching, decay):
    """`background` is a rate a day, for each hour."""
    hours = np.repeat(np.arange(len(background)), rng.poisson(np.asarray(background) / 24))
    generations = [(hours + rng.random(len(hours))) / 24]
    while len(generations[-1]):
        parents = np.repeat(generations[-1], rng.poisson(branching, len(generations[-1])))
        generations.append(parents + rng.exponential(1 / decay, len(parents)))
    days = np.sort(np.concatenate(generations))
    return days[days < len(background) / 24]


def history_of(streams, length, tick_s=0.001):
    rows = pl.DataFrame(
        {
            "time_s": START * 86400 + np.concatenate(streams) * 86400 // tick_s * tick_s,
            "genre": np.repeat(np.arange(len(streams)), [len(days) for days in streams]),
        }
    )
    rows = rows.sort("time_s").with_columns(uploader=pl.lit(None, pl.Int64), popularity=0.0)
    return History(rows, tuple(f"genre {index}" for index in range(len(streams))), START, START + length)


def synthetic_log(length=45, seed=0):
    rng = np.random.default_rng(seed)
    history = history_of([hawkes_days(rng, np.full(24 * length, rate), 0.4, 8) for rate in (12, 6)], length, 1)
    return history.rows.select(
        time=pl.from_epoch(pl.col("time_s").cast(pl.Int64)),
        tags=pl.col("genre").replace_strict({0: "cats|pets", 1: "news|world"}),
        uploader=pl.Series(rng.integers(20, size=len(history.rows))),
        views=pl.Series(rng.integers(1000, size=len(history.rows))),
    )
