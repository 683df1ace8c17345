"""A service's catalogue: when each video is uploaded, and what is known of it beforehand."""

from typing import NamedTuple

import numpy as np

from simulator.arrays import Floats, Records, record_type
from simulator.hawkes import LONGEST_MEMORY_S, Background, Kernel, Scheduled
from simulator.units import DAY_S

VIDEO = record_type(
    upload_s=np.float64,  # negative in the starting catalogue
    genre=np.int64,
    studio=np.int64,
    series=np.int64,  # -1 for a title that stands alone
    budget=np.float64,
    announced_views=np.float64,  # that the service expects of a premiere
    hot_chance=np.float64,  # by the user's own model, or 0
    talent=np.float64,  # hidden: a standard normal, which its appeal grows with
)
STUDIOS = 30
IN_SERIES, SERIES_LENGTH = 0.4, 4
# Of the variance of talent: genre, studio, series, budget, and luck, which nothing foretells
TALENT_SHARES = (0.05, 0.15, 0.3, 0.15, 0.35)
STEADY = np.ones(1)


class Genre(NamedTuple):
    uploads_per_day: float
    kernel: Kernel
    course: Floats = STEADY  # the factor on each day's uploads; the last one lasts


def draw_library(videos: int, genres: list[Genre], length_s: float, rng: np.random.Generator) -> Records:
    """The starting catalogue, as old as the upload rate implies, and then the uploads. In order of time."""
    rates = np.array([genre.uploads_per_day for genre in genres])
    history_s = DAY_S * (videos / rates.sum() if rates.any() else 365)
    times_s = [-history_s * (1 - rng.random(videos)), *(_uploads(genre, length_s, rng) for genre in genres)]
    library = np.zeros(sum(map(len, times_s)), VIDEO)
    library["upload_s"] = np.concatenate(times_s)
    library["genre"][:videos] = rng.choice(len(genres), videos, p=rates / rates.sum() if rates.any() else None)
    library["genre"][videos:] = np.repeat(np.arange(len(genres)), list(map(len, times_s[1:])))
    library = library[np.argsort(library["upload_s"], kind="stable")]
    _draw_traits(library, rng)
    return library


def _uploads(genre: Genre, length_s: float, rng: np.random.Generator) -> Floats:
    rates = genre.course[:, None] * (genre.uploads_per_day / DAY_S * (1 - genre.kernel.offspring.sum()))
    midnights_s, born_s = DAY_S * np.arange(1.0, len(rates)), np.array([-LONGEST_MEMORY_S])
    return Scheduled(rates, midnights_s, born_s, genre.kernel, Background(), rng).sample(length_s)[0]


def _draw_traits(library: Records, rng: np.random.Generator) -> None:
    count = len(library)
    series_count = max(int(count * IN_SERIES / SERIES_LENGTH), 1)
    library["series"] = np.where(rng.random(count) < IN_SERIES, rng.integers(series_count, size=count), -1)
    library["studio"] = rng.integers(STUDIOS, size=count)
    money, premise, luck = rng.standard_normal((3, count))
    library["budget"] = np.exp(money)
    genre = rng.standard_normal(library["genre"].max() + 1)[library["genre"]]
    studio = rng.standard_normal(STUDIOS)[library["studio"]]
    series = np.where(library["series"] < 0, premise, rng.standard_normal(series_count)[library["series"]])
    library["talent"] = np.sqrt(TALENT_SHARES) @ np.array([genre, studio, series, money, luck])
