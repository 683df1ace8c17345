"""A service's demand: uploads by genre, and the views of each video."""

from dataclasses import dataclass

import numpy as np

from simulator.arrays import Floats
from simulator.hawkes import DAY_S, Background, Hawkes, Kernel, exposure_s

WIDEST_APPEAL = 6.0


@dataclass(frozen=True)
class Demand:
    length_s: float
    videos: int
    uploads_per_day: float
    genres: int
    upload_kernel: Kernel
    views_per_day: float
    top_tenth_share: float
    view_kernel: Kernel
    view_background: Background


def draw_upload_times(demand: Demand, rng: np.random.Generator) -> Floats:
    """For the starting catalogue (before time 0), then for the uploads. Genres differ in size by Zipf's law."""
    history_s = DAY_S * (demand.videos / demand.uploads_per_day if demand.uploads_per_day else 365)
    shares = 1 / np.arange(1.0, demand.genres + 1)
    background = demand.uploads_per_day / DAY_S * (1 - demand.upload_kernel.offspring.sum())
    long_ago_s = np.full(demand.genres, -3650 * DAY_S)
    uploads = Hawkes(background * shares / shares.sum(), long_ago_s, demand.upload_kernel, Background(), rng)
    return np.concatenate(
        [-np.sort(rng.uniform(0, history_s, demand.videos))[::-1], uploads.sample(demand.length_s)[0]]
    )


def draw_views(demand: Demand, upload_s: Floats, rng: np.random.Generator) -> Hawkes:
    """Appeal is log-normal, spread and scaled so that this catalogue expects the stated views and skew."""
    background = demand.view_background
    exposure = exposure_s(background, demand.length_s - upload_s) - exposure_s(background, -upload_s)
    talent = rng.standard_normal(len(upload_s))
    appeal = np.exp(_spread(talent, exposure, demand.top_tenth_share) * talent)
    expected = Hawkes(appeal, upload_s, demand.view_kernel, background, rng).expected_count(demand.length_s)
    scale = demand.views_per_day * demand.length_s / DAY_S / expected
    return Hawkes(scale * appeal, upload_s, demand.view_kernel, background, rng)


def _spread(talent: Floats, exposure: Floats, top_tenth_share: float) -> float:
    from scipy.optimize import brentq

    def excess(spread: float) -> float:
        views = np.sort(np.exp(spread * talent) * exposure)
        return float(views[-max(round(len(views) / 10), 1) :].sum() / views.sum()) - top_tenth_share

    if excess(0.0) >= 0:  # age alone makes it this skewed
        return 0.0
    return WIDEST_APPEAL if excess(WIDEST_APPEAL) <= 0 else float(brentq(excess, 0.0, WIDEST_APPEAL, xtol=1e-3))
