"""Liu et al.'s method: a video's coming views, from those of four related videos.

A video with three weeks of history has a wavelet network. A newer one follows what its relations did at its age.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from simulator.arrays import Floats
from twin.demand.views.history import filled, period, with_rough_interval
from twin.demand.views.morlet import INPUTS, OUTPUTS, new_networks, respond, train
from twin.demand.views.panel import Forecast, Panel
from twin.demand.views.simple import Direct, RecentMedian

SIMILAR = 12
LAG = OUTPUTS  # steps: a week of daily data
FEWEST_STEPS = 3 * LAG
PAIRS_AT_ONCE = 4_000_000
CYCLES = 8  # from which a pattern is taken
ANCHOR_STEPS = 3  # of a new video, that set its level
Indices = NDArray[np.intp]


class Relations(NamedTuple):
    videos: Indices
    related: Indices  # [video, 4], the closest first
    correlations: Floats


@dataclass
class Wavelet(Direct):
    """Each video's network is trained afresh for every forecast, on the latest `window_days` of samples."""

    window_days: float = 28

    def points(self, panel: Panel, steps: int) -> Floats:
        return self._follow(panel, steps)[0]

    def explain(self, panel: Panel, steps: int) -> tuple[Forecast, pl.DataFrame]:
        """The forecast, and a row for each `video` and `related` one, with their `correlation`."""
        points, relations = self._follow(panel, steps)
        videos, related, correlations = map(np.concatenate, zip(*relations, strict=True))
        names = {"video": panel.videos[videos.repeat(INPUTS)], "related": panel.videos[related.ravel()]}
        rows = pl.DataFrame(names | {"correlation": correlations.ravel().round(3)}).fill_nan(None)
        return with_rough_interval(points, panel.views), rows.sort("video", maintain_order=True)

    def _follow(self, panel: Panel, steps: int) -> tuple[Floats, list[Relations]]:
        points, known = RecentMedian().points(panel, steps), ~np.isnan(panel.views)
        ages, ready = panel.steps - known.argmax(axis=1), known.sum(axis=1) >= FEWEST_STEPS
        relations = [Relations(np.zeros(0, np.intp), np.zeros((0, INPUTS), np.intp), np.zeros((0, INPUTS)))]
        # One day's inputs cannot tell a network the weekday, and videos of one age differ in theirs.
        patterns = _patterns(np.log1p(panel.views), period(panel))
        cycle = patterns[:, np.arange(-panel.steps, steps) % patterns.shape[1]]
        past = filled(np.log1p(panel.views) - cycle[:, : panel.steps])
        logs, is_followed = np.hstack([past, np.log1p(points)]), np.zeros(len(points), bool)

        if len(rows := np.flatnonzero(ready)) > INPUTS:
            traits = _traits(past[rows]) if panel.attributes is None else panel.attributes[rows]
            window = past[rows, -max(panel.steps_in(self.window_days), 3) - LAG :]
            related, correlations = most_correlated(window[:, LAG:], window[:, :-LAG], most_similar(traits))
            logs[rows, panel.steps :], is_followed[rows] = _continued(window, related, steps), True
            relations.append(Relations(rows, rows[related], correlations))
        is_new = known.any(axis=1) & (ages < FEWEST_STEPS)
        for age in np.unique(ages[is_new])[::-1]:  # the older first, since the newer may follow their forecasts
            new = np.flatnonzero(is_new & (ages == age))
            older = np.flatnonzero((ages >= age + LAG) & known.any(axis=1))
            if len(older) >= INPUTS:
                logs[new, panel.steps :], found = _like_older(panel, logs, ages, new, older)
                is_followed[new] = True
                relations.append(found)
        return np.where(is_followed[:, None], np.expm1(logs + cycle)[:, panel.steps :], points), relations


def _continued(logs: Floats, related: Indices, steps: int) -> Floats:
    """The networks' forecasts. Later weeks are fed the related videos' own, since their views are not yet known."""
    centres, spans = logs[:, LAG:].mean(axis=1, keepdims=True), np.ptp(logs, axis=1, keepdims=True) + 1e-9
    scaled = (logs - centres) / spans
    networks = new_networks(len(logs))
    inputs = scaled[related, :-LAG].transpose(0, 2, 1)
    train(networks, inputs.copy(), sliding_window_view(scaled[:, 1:], OUTPUTS, axis=1).copy())
    weeks = [scaled]
    for _ in range(0, steps, OUTPUTS):
        weeks.append(np.clip(respond(networks, weeks[-1][related, -1]), -1, 1))
    ahead: Floats = centres + spans * np.hstack(weeks[1:])[:, :steps]
    return ahead


def _like_older(panel: Panel, logs: Floats, ages: Indices, new: Indices, older: Indices) -> tuple[Floats, Relations]:
    """The coming log views of `new` videos of one age: they change as those of their relations did from that age."""
    age, both = int(ages[new[0]]), np.concatenate([new, older])
    places = panel.steps - ages[both, None] + np.arange(age + logs.shape[1] - panel.steps)
    lives = logs[both[:, None], places]
    traits = _traits(lives[:, :age], max(age // 3, 1)) if panel.attributes is None else panel.attributes[both]
    similar = most_similar(traits, len(new))
    related, correlations = most_correlated(lives[: len(new), :age], lives[:, :age], similar)
    levels = lives[:, :age][:, -min(ANCHOR_STEPS, max(age // 3, 1)) :].mean(axis=1, keepdims=True)
    ahead = levels[: len(new)] + np.median((lives[:, age:] - levels)[related], axis=1)
    return ahead, Relations(new, both[related], correlations if age > 2 else np.full(related.shape, np.nan))


def _patterns(logs: Floats, cycle: int) -> Floats:
    """[video, step of the cycle that comes next]: log views above their level.

    It is the pattern of all videos, and as much of a video's own as stands out from its noise.
    """
    cycles = min((logs.shape[1] - cycle) // cycle, CYCLES)
    if cycle < 2 or cycles < 1:
        return np.zeros((len(logs), 1))
    levels = sliding_window_view(logs, cycle, axis=1).mean(axis=2)[:, -cycles * cycle :]
    end = logs.shape[1] - (cycle - 1) // 2
    swings = (logs[:, end - cycles * cycle : end] - levels).reshape(len(logs), cycles, cycle)
    seen = np.isfinite(swings).sum(axis=1)
    if not seen.any(axis=0).all():
        return np.zeros((len(logs), 1))
    patterns = np.tile(np.nanmedian(swings, axis=(0, 1)), (len(logs), 1))
    told = seen.min(axis=1) > 2
    own = np.nanmedian(swings[told], axis=1) - patterns[told]
    noise = np.pi / 2 * (np.nanvar(swings[told], axis=1, ddof=1) / seen[told]).mean(axis=1)  # of a median
    patterns[told] += np.clip(1 - noise / (own.var(axis=1) + 1e-9), 0, 1)[:, None] * own
    centred: Floats = patterns - patterns.mean(axis=1, keepdims=True)
    return np.roll(centred, end - logs.shape[1], axis=1)


def most_similar(attributes: Floats, new: int = 0) -> Indices:
    """The 12 videos most like each, by the cosine between attributes that are each scored from 0 to 100.

    If the first few are `new`, it finds only theirs, and only among the others.
    """
    scores = 100 * (attributes - attributes.min(axis=0)) / (np.ptp(attributes, axis=0) + 1e-12)
    directions = scores / (np.linalg.norm(scores, axis=1, keepdims=True) + 1e-12)
    count, kept, nearest = new or len(scores), min(SIMILAR, len(scores) - (new or 1)), []
    for rows in np.array_split(np.arange(count), 1 + count * len(scores) // PAIRS_AT_ONCE):
        unlikeness = -directions[rows] @ directions.T
        unlikeness[np.arange(len(rows)), rows] = unlikeness[:, :new] = np.inf
        nearest.append(np.argpartition(unlikeness, kept - 1, axis=1)[:, :kept].copy())
    return np.concatenate(nearest)


def most_correlated(own: Floats, others: Floats, candidates: Indices) -> tuple[Indices, Floats]:
    """[video, 4]: the candidates among the `others` that correlate best with each video's series, and how well."""
    own, others = (
        (part - part.mean(axis=1, keepdims=True)) / (part.std(axis=1, keepdims=True) + 1e-9) for part in (own, others)
    )
    correlations = np.einsum("vt,vct->vc", own, others[candidates]) / own.shape[1]
    best = np.argsort(-correlations, axis=1, kind="stable")[:, :INPUTS]
    return np.take_along_axis(candidates, best, axis=1), np.take_along_axis(correlations, best, axis=1)


def _traits(logs: Floats, span: int = LAG) -> Floats:
    """A video's traits, in place of attributes: size, peak, trends and roughness."""
    last, before = logs[:, -span:].mean(axis=1), logs[:, -2 * span :][:, :span].mean(axis=1)
    roughness = np.abs(np.diff(logs[:, -FEWEST_STEPS:], axis=1)).sum(axis=1)
    return np.column_stack([last, logs.max(axis=1) - last, last - before, last - logs.mean(axis=1), roughness])
