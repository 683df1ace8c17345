"""Synthetic panels whose parameters are known."""

import numpy as np

from simulator.arrivals import Interest, draw_views
from simulator.hawkes import Background, power_law_kernel
from simulator.units import DAY_S
from twin.demand.views.panel import Panel


def panel_of(views, **columns):
    return Panel(np.array([f"v{row}" for row in range(len(views))]), np.array(views, float), **columns)


def hip_views(driver, mu=20.0, gamma=3000.0, eta=50.0, branching=0.6, theta=1.5, c=1.0):
    """The paper's recursion, written apart from the product's."""
    kernel = (np.arange(1.0, 10_001) + c) ** -(1 + theta)
    kernel *= branching / kernel.sum()
    views = np.zeros(len(driver))
    for step in range(len(driver)):
        views[step] = (eta if step else gamma) + mu * driver[step] + views[:step][::-1] @ kernel[:step]
    return views


def bursts(videos, steps, seed=0):
    return np.random.default_rng(seed).gamma(0.5, 40, (videos, steps))


def simulated_service(days, life_days=2.0, fading=0.8, branching=0.6, views_per_day=20_000, step_days=1.0, seed=0):
    """Counts from the simulator: 1,000 videos, 30 uploads a day, and 70 % of views for the top tenth."""
    rng = np.random.default_rng(seed)
    background = Background(life_days * DAY_S, fading, 0.6, 0.0)
    interest = Interest(views_per_day, 0.7, power_law_kernel(branching, 1800, 0.8), background)
    upload_s = DAY_S * np.concatenate([rng.uniform(-33, 0, 1000), rng.uniform(0, days, 30 * days)])
    library = np.rec.fromarrays([upload_s, rng.standard_normal(len(upload_s))], names="upload_s,talent")
    times_s, videos = draw_views(library, interest, days * DAY_S, rng).sample(days * DAY_S)
    step_s, views = step_days * DAY_S, np.zeros((len(upload_s), round(days / step_days)))
    np.add.at(views, (videos, (times_s // step_s).astype(int)), 1)
    views[np.arange(views.shape[1]) < (upload_s // step_s)[:, None]] = np.nan
    return panel_of(views, step_days=step_days)
