"""One replication's views, drawn from the forecast of a fitted model."""

import numpy as np
from scipy.ndimage import map_coordinates
from scipy.signal import fftconvolve
from scipy.special import ndtr, ndtri

from simulator.arrays import Floats, Records
from simulator.arrivals import Interest
from simulator.hawkes import Kernel, Scheduled
from simulator.units import DAY_S
from twin.demand.views.outlook import Outlook
from twin.experiment.world.demand import LoadedDemand

FAINTEST_VIEWS = 1e-9  # a step, of a starting video: the caches' past takes shares of these


def as_forecast(library: Records, outlook: Outlook) -> None:
    """Make the starting catalogue that of the forecast. The more popular a video, the more talent it is given."""
    count = len(outlook.videos)
    ranks = outlook.known.sum(axis=1).argsort(kind="stable").argsort()
    library[:count] = library[library["talent"][:count].argsort()[ranks]]
    library["upload_s"][:count] = -DAY_S * outlook.ages_days


def forecast_views(
    library: Records, demand: LoadedDemand, interest: Interest, draw: tuple[int, int], rng: np.random.Generator
) -> Scheduled:
    """`draw` is the replication's number, and how many there are."""
    outlook, (replication, replications), lead_days = demand.fitted.outlook, draw, demand.fitted.lead_days
    assert outlook
    count, steps = outlook.known.shape
    edges_s = DAY_S * (outlook.step_days * np.arange(steps + 1) - lead_days)
    turns = (replication + np.random.default_rng(0).permutation(count)) % replications
    known = outlook.known * _luck(outlook.own_spreads, replications)[np.arange(count), turns, None] + FAINTEST_VIEWS
    views = np.vstack([known, _new_views(library[count:], outlook, edges_s)])
    level = interest.views_per_day * demand.length_s / DAY_S
    level /= outlook.views_between(lead_days, lead_days + demand.length_s / DAY_S)
    views *= level * outlook.total * _luck(outlook.spreads, replications)[:, replication] / views.sum(axis=0)

    is_old = library["upload_s"][:, None] < 0
    out_s = edges_s[1:] - np.maximum(edges_s[:-1], np.where(is_old, -np.inf, library["upload_s"][:, None]))
    rates = _unprompted(views, views[:, :1] * is_old, interest.kernel, DAY_S * outlook.step_days) / np.maximum(out_s, 1)
    first = int(np.searchsorted(edges_s, 0, "right")) - 1
    unfading = interest.background._replace(fading=0.0)
    return Scheduled(rates.T[first:], edges_s[first + 1 : -1], library["upload_s"], interest.kernel, unfading, rng)


def _unprompted(views: Floats, before: Floats, kernel: Kernel, step_s: float) -> Floats:
    """The views less those that earlier ones set off, where each earlier step had the views in `before`."""
    branching, lags = kernel.offspring.sum(), np.arange(views.shape[1] + 1.0)
    waited_s = -np.expm1(-np.outer(step_s * lags, kernel.decay)) @ (kernel.offspring / kernel.decay)
    by_lag = -np.diff(np.diff(waited_s) / step_s, prepend=branching)
    set_off = branching * before + fftconvolve(views - before, by_lag[None], axes=1)[:, : views.shape[1]]
    unprompted: Floats = np.maximum(views - set_off, FAINTEST_VIEWS) * (views > 0)
    return unprompted


def _luck(spreads: Floats, replications: int) -> Floats:
    """[spread, replication]: log-normal factors at evenly spaced quantiles, so that even a few have a mean of 1."""
    quantiles = ndtri((np.arange(replications) + 0.5) / replications)
    # The middle one comes first, since a report's examples and a lone replication are the first.
    factors = np.exp(np.outer(spreads, quantiles[np.abs(quantiles).round(9).argsort(kind="stable")]))
    scaled: Floats = factors / factors.mean(axis=1, keepdims=True)
    return scaled


def _new_views(uploads: Records, outlook: Outlook, edges_s: Floats) -> Floats:
    """[upload, step]. Each lives like a new video of the history, and together they have the views forecast."""
    if not len(outlook.lives):
        return np.zeros((len(uploads), len(edges_s) - 1))
    models = np.minimum(ndtr(uploads["talent"]) * len(outlook.lives), len(outlook.lives) - 1) // 1
    ages = np.maximum(edges_s - uploads["upload_s"][:, None], 0) / (DAY_S * outlook.step_days)
    places = np.minimum(2 * ages, ages + 0.5)  # a life's first step is half a step long, on average
    so_far = np.pad(outlook.lives.cumsum(axis=1), [(0, 0), (1, 0)])
    views = np.diff(map_coordinates(so_far, np.broadcast_arrays(models[:, None], places), order=1, mode="nearest"))
    scaled: Floats = np.maximum(views, 0) * outlook.new.sum() / max(views.sum(), FAINTEST_VIEWS)
    return scaled
