"""CPU time to fit each release model and predict, as a multiple of one plain XGBoost's. The titles are synthetic."""

import time
from collections.abc import Callable

import numpy as np
import polars as pl

from twin.demand.releases import MODELS
from twin.demand.releases.backtest import Trial, make_folds


def catalogue(count: int) -> pl.DataFrame:
    random = np.random.default_rng(0)
    genre, cast = random.integers(20, size=count), random.integers(500, size=(count, 3))
    return pl.DataFrame(
        {
            "title": [" ".join(f"w{word}" for word in words) for words in random.zipf(1.3, (count, 4))],
            "release": pl.Series(random.integers(60 * 86400 * 10**6, size=count)).cast(pl.Datetime),
            "series": random.integers(count, size=count).astype(str),
            "genre": genre.astype(str),
            "cast": ["|".join(map(str, actors)) for actors in cast],
            "views": np.exp(genre / 10 + random.normal(size=count)),
        }
    )


def cpu_s(work: Callable[..., object], *arguments: object) -> float:
    before_s = time.process_time()
    work(*arguments)
    return time.process_time() - before_s


if __name__ == "__main__":
    for count in (2400, 50_000):
        fold = make_folds(catalogue(count))[-1]
        plain_s = cpu_s(fold.call, Trial("xgboost", "uncalibrated"))
        times_s = {name: cpu_s(fold.call, Trial(name)) for name in MODELS}
        for name, spent_s in times_s.items():
            print(f"{len(fold.train):,} titles, {name}: {spent_s / plain_s:.1f} times XGBoost ({spent_s:.2f} s)")
