"""A synthetic catalogue, in which genre, one word, length and the series bear on views."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl


def synthetic_titles(count=400, days=2900, seed=0):
    random = np.random.default_rng(seed)
    genre, series, word = (
        random.integers(5, size=count),
        random.integers(count // 2 + 1, size=count),
        random.integers(6, size=count),
    )
    minutes = random.integers(5, 90, count)
    appeal = 0.6 * genre + (word == 0) + minutes / 60 + random.normal(0, 0.7, count + 1)[series]
    return pl.DataFrame(
        {
            "title": [f"tale of w{w} {index}" for index, w in enumerate(word)],
            "release": [
                datetime(2016, 1, 1) + timedelta(day) for day in np.sort(random.uniform(0, days, count)).tolist()
            ],
            "series": [f"s{number}" if number % 3 else None for number in series],
            "genre": [f"g{number}" for number in genre],
            "cast": [f"a{a}|a{b}" for a, b in random.integers(20, size=(count, 2))],
            "minutes": minutes,
            "views": np.round(1000 * np.exp(appeal + random.normal(0, 0.4, count))),
        }
    )
