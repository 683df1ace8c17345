"""The scenario's `demand` keys that a panel of views implies."""

from dataclasses import replace

import numpy as np

from simulator.arrays import Floats
from simulator.hawkes import Background, exposure_s
from simulator.units import DAY_S
from twin.demand.views.life_curve import VIEW_KERNEL, Life, fit_shape, mean_life, offspring_shares
from twin.demand.views.panel import Panel


def implied_demand(panel: Panel) -> dict[str, float]:
    """The scenario's `demand` keys, without those that this panel cannot tell."""
    seen, totals = np.isfinite(panel.views), np.nansum(panel.views, axis=1)
    if not totals.any():
        return {}
    # A gap is as busy as the video's other steps. Its life ends where it was last seen.
    spans = panel.steps - seen.argmax(axis=1) - seen[:, ::-1].argmax(axis=1)
    totals = np.sort(totals * spans / np.maximum(seen.sum(axis=1), 1))
    keys = {
        "views_per_day": totals.sum() / (panel.steps * panel.step_days),
        "top_tenth_share": np.clip(totals[-max(round(len(totals) / 10), 1) :].sum() / totals.sum(), 0.1, 0.999),
    }
    daily = _by_day(panel)
    keys |= _branching_key(daily)
    if daily.steps and (life := mean_life(daily)):
        keys |= _fading_keys(life, (VIEW_KERNEL | keys)["view_branching"])
    return {"videos": min(len(totals), 5_000_000)} | {key: float(f"{value:.4g}") for key, value in keys.items()}


def _by_day(panel: Panel) -> Panel:
    """The panel summed over whole days, which the daily cycle does not disturb. A day with a gap is a gap."""
    steps = panel.steps_in(1)
    unborn = ~np.logical_or.accumulate(np.isfinite(panel.views), axis=1)
    shape, kept = (len(panel.videos), panel.steps // steps, steps), slice(panel.steps // steps * steps)
    views = np.where(unborn, 0.0, panel.views)[:, kept].reshape(shape).sum(axis=2)
    views[unborn[:, kept].reshape(shape).all(axis=2)] = np.nan
    return replace(panel, views=views, driver=None, step_days=steps * panel.step_days)


def _fading_keys(life: Life, branching: float) -> dict[str, float]:
    def viewed_by(age_days: Floats, point: Floats) -> Floats:
        return exposure_s(Background(DAY_S * np.exp(point[0]), point[1]), DAY_S * age_days)

    longest_days = len(life.shares) * life.step_days  # a longer life would only trade off against `fading`
    point, _ = fit_shape(life, viewed_by, (0.7, 0.8), ((np.log(0.01), 0), (np.log(longest_days), 5)), branching)
    return {"life_days": np.exp(point[0]), "fading": round(point[1], 3)}


def _branching_key(daily: Panel) -> dict[str, float]:
    """`view_branching`, from how much the daily counts vary.

    Counts of cascades vary 1 / (1 - branching) ** 2 times as much as Poisson counts, at every level of views.

    Where busy videos vary far more than that rule allows, something else moves them, and branching cannot be told.
    """
    aged = np.where(np.isfinite(daily.views).cumsum(axis=1) > 3, daily.views, np.nan)  # the launch bends too sharply
    before, now, after = aged[:, :-2], aged[:, 1:-1], aged[:, 2:]
    bends, sums = np.nansum((before - 2 * now + after) ** 2, axis=1), np.nansum(before + 4 * now + after, axis=1)
    levels = sums / np.maximum(np.isfinite(before + now + after).sum(axis=1), 1) / 6
    rows = np.flatnonzero(levels >= 5)  # a quieter video's cascades are too few to show their spread
    if len(rows) < 30:
        return {}
    rows = rows[np.argsort(levels[rows])]
    quiet, _, busy = (float(np.mean(bends[third] / sums[third])) for third in np.array_split(rows, 3))
    if not quiet / 2 < busy < 2.5 * quiet or busy > 400:
        return {}
    felt = offspring_shares(3, daily.step_days) @ (1, -4 / 6, 1 / 6)  # late offspring smooth the counts instead
    return {"view_branching": min(round((1 - max(busy, 1.0) ** -0.5) / felt, 2), 0.95)}
