"""A whole service's coming views: those of its videos, those of videos yet to be uploaded, and the doubt about both."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import ndtri

from simulator.arrays import Floats
from twin.demand.views.history import filled, period
from twin.demand.views.panel import WEEK_DAYS, Forecast, Panel

EDGE_SDS = float(ndtri(0.9))  # from the middle of an 80 % interval to its ends
NEW_DAYS = 28  # videos that first had views in so many of the last days stand for the coming ones
DRIFT_WEEKS, WANDER_WEEKS = 2, 4  # of the service's total, from which its drift and its wandering are taken
USUAL_WANDER = 0.1  # in log views from one week to the next. It counts as one week of evidence.
WIDEST_SD = 1.0
FEWEST_CYCLES, MOST_CYCLES = 2, 8  # from which the service's weekly pattern is taken


@dataclass(frozen=True)
class Outlook:
    """Spreads are standard deviations of log views."""

    step_days: float
    videos: NDArray[np.str_]  # the oldest first
    ages_days: Floats
    known: Floats  # [video, step]
    own_spreads: Floats  # [video]: of its level
    lives: Floats  # [video, age in steps], of the new videos; the least viewed first
    births_per_day: float
    pattern: Floats  # [step]: the factor of its weekday and hour on the service's views
    spreads: Floats  # [step]: of the service's level
    noise: float  # the spread of one step's total about that level

    @property
    def new(self) -> Floats:
        """[step]: the views of videos that are not yet uploaded."""
        so_far: Floats = self.lives.sum(axis=0).cumsum() / max(len(self.lives), 1)
        return self.births_per_day * self.step_days * so_far * self.pattern

    @property
    def total(self) -> Floats:
        total: Floats = self.known.sum(axis=0) + self.new
        return total

    def views_between(self, start_days: float, end_days: float) -> float:
        ends_days = self.step_days * np.arange(len(self.total) + 1)
        return float(np.diff(np.interp([start_days, end_days], ends_days, np.append(0, self.total.cumsum())))[0])

    def totals(self, days: pl.Series) -> pl.DataFrame:
        """A row a step, with 80 % intervals for its own views and for all so far."""
        total, so_far = self.total, self.total.cumsum()
        own = np.exp(EDGE_SDS * np.hypot(self.spreads, self.noise))
        summed = np.hypot((total * self.spreads).cumsum(), self.noise * np.sqrt((total**2).cumsum()))
        together = np.exp(EDGE_SDS * summed / np.maximum(so_far, 1e-9))
        columns = {"views": total, "low": total / own, "high": total * own, "of_new_videos": self.new}
        columns |= {"cumulative": so_far, "cumulative_low": so_far / together, "cumulative_high": so_far * together}
        return pl.DataFrame({"day": days} | {name: values.round(2) for name, values in columns.items()})

    def pooled(self, count: int) -> Self:
        """With only `count` videos, each of which has the views of several that are about as popular."""
        ranked = np.argsort(-self.known.sum(axis=1), kind="stable")
        firsts = np.arange(count) * len(ranked) // count
        order = np.argsort(ranked[firsts])
        kept, known = ranked[firsts][order], np.add.reduceat(self.known[ranked], firsts)[order]
        own = {name: getattr(self, name)[kept] for name in ("videos", "ages_days", "own_spreads")}
        return replace(self, known=known, **own)


def outlook_of(panel: Panel, forecast: Forecast) -> Outlook:
    """The outlook of a service with this history, given the forecast of each of its videos."""
    is_out = np.logical_or.accumulate(panel.views > 0, axis=1)
    past, born = filled(panel.views) * is_out, (~is_out).sum(axis=1)
    lately, steps = min(panel.steps_in(NEW_DAYS), panel.steps // 2), forecast.mean.shape[1]
    young = np.flatnonzero((born >= panel.steps - lately) & is_out[:, -1])
    whole_lives = np.hstack([past[young], forecast.mean[young]])
    lives = np.take_along_axis(whole_lives, born[young, None] + np.arange(steps), axis=1)
    order = np.argsort(born, kind="stable")
    week = panel.steps_in(WEEK_DAYS)
    pattern = _pattern(past.sum(axis=0), steps, (week, period(panel)))
    outlook = Outlook(
        panel.step_days,
        panel.videos[order],
        panel.step_days * np.maximum(panel.steps - born[order] - 0.5, 0.5),
        forecast.mean[order] * _missing(pattern, forecast.mean.sum(axis=0), week),
        _own_spreads(forecast)[order],
        lives[np.argsort(lives.sum(axis=1), kind="stable")],
        len(young) / (max(lately, 1) * panel.step_days),
        pattern,
        np.zeros(steps),
        0.0,
    )
    spreads, noise = _doubt(past.sum(axis=0), outlook.total, week)
    return replace(outlook, spreads=spreads, noise=noise)


def _pattern(past: Floats, steps: int, cycles: tuple[int, ...]) -> Floats:
    """The factors, with a mean of 1, that the coming steps have in the first of these cycles that the past repeats."""
    cycle = next((each for each in cycles if len(past) >= (FEWEST_CYCLES + 1) * each), 1)
    if cycle == 1:
        return np.ones(steps)
    logs = np.log1p(past)
    swings = logs[cycle // 2 : len(logs) - (cycle - 1) // 2] - np.convolve(logs, np.ones(cycle) / cycle, "valid")
    seen = min(len(swings) // cycle, MOST_CYCLES)
    rounds = swings[-seen * cycle :].reshape(seen, cycle)
    usual = np.median(rounds, axis=0)  # a hit's first days are no part of it
    chance = rounds.var(axis=0, ddof=1).mean() / seen
    factors = np.exp(usual * max(1 - chance / max(usual.var(), 1e-12), 0))
    coming: Floats = (factors / factors.mean())[(np.arange(steps) + (cycle - 1) // 2) % cycle]
    return coming


def _missing(pattern: Floats, total: Floats, week: int) -> Floats:
    """The part of the pattern that a forecast lacks. One video's counts are too noisy to show a model all of it.

    It moves views between days, and adds none to the forecast's whole weeks.
    """
    wanted, found = np.diff(np.log(pattern)), np.diff(np.log1p(total))
    kept = np.clip(wanted @ found / (wanted @ wanted), 0, 1) if wanted.any() else 1.0
    lacking: Floats = pattern ** (1 - kept)
    weeks = total[: len(total) // week * week]
    return lacking / float(np.average(lacking[: len(weeks)], weights=weeks)) if weeks.any() else lacking


def _own_spreads(forecast: Forecast) -> Floats:
    """What the videos' intervals hold beyond the noise of counting."""
    variances = ((np.log1p(forecast.high) - np.log1p(forecast.low)) / (2 * EDGE_SDS)) ** 2 - 1 / (1 + forecast.mean)
    spreads: Floats = np.sqrt(np.clip(variances.mean(axis=1), 0, WIDEST_SD**2))
    return spreads


def _doubt(past: Floats, ahead: Floats, week: int) -> tuple[Floats, float]:
    """The spread of the service's level at each step `ahead`, and of a step's total about its level.

    Videos' errors do not cancel, since all share the service's fortunes. So the doubt comes from the total itself: its
    log wanders from week to week about a drift. Where the forecast departs from that drift, either may be right.
    """
    width = min(week, len(past))
    both = np.concatenate([past, ahead])
    weekly = np.log1p(np.convolve(both, np.ones(width), "valid"))
    seen, foreseen = weekly[: -len(ahead)], weekly[-len(ahead) :]
    changes = (seen[width:] - seen[:-width])[-WANDER_WEEKS * week :]
    drift = changes[-DRIFT_WEEKS * week :].mean() if len(changes) else 0.0
    evidence = len(changes) / week
    wander = (USUAL_WANDER**2 + evidence * (changes.var() if len(changes) else 0)) / (1 + evidence)
    weeks = np.arange(1, len(ahead) + 1) / week
    departures = foreseen - seen[-1] - drift * weeks
    weeks += 0.5  # from the middle of the last week that was seen
    variances = wander * (weeks + weeks**2 / np.clip(evidence, 1, WANDER_WEEKS)) + departures**2
    logs = np.log1p(past[-WANDER_WEEKS * week :])
    repeats = logs[width:] - logs[:-width] if len(logs) > width + 1 else np.diff(logs, prepend=logs[0])
    return np.minimum(np.sqrt(variances), WIDEST_SD), min(float(repeats.std() / np.sqrt(2)), WIDEST_SD)
