"""Liu et al.'s wavelet network: a video's next week, from the views of four related videos."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from simulator.arrays import Floats
from twin.demand.views.history import filled
from twin.demand.views.morlet import INPUTS, OUTPUTS, new_networks, respond, train
from twin.demand.views.panel import Panel
from twin.demand.views.simple import Direct, RecentMedian

SIMILAR = 12
LAG = OUTPUTS  # steps: a week of daily data
FEWEST_STEPS = 3 * LAG
PAIRS_AT_ONCE = 4_000_000


@dataclass
class Wavelet(Direct):
    """Each video's network is trained afresh for every forecast, on the latest `window_days` of samples."""

    window_days: float = 28

    def points(self, panel: Panel, steps: int) -> Floats:
        points = RecentMedian().points(panel, steps)
        ready = (~np.isnan(panel.views)).sum(axis=1) >= FEWEST_STEPS
        if ready.sum() > INPUTS:
            points[ready] = self._continue(panel.take(ready), steps)
        return points

    def _continue(self, panel: Panel, steps: int) -> Floats:
        logs = np.log1p(filled(panel.views))
        similar = most_similar(_traits(logs) if panel.attributes is None else panel.attributes)
        logs = logs[:, -max(panel.steps_in(self.window_days), 3) - LAG :]
        related = most_correlated(logs, similar)
        centres, spans = logs[:, LAG:].mean(axis=1, keepdims=True), np.ptp(logs, axis=1, keepdims=True) + 1e-9
        scaled = (logs - centres) / spans
        networks = new_networks(len(logs))
        inputs = scaled[related, :-LAG].transpose(0, 2, 1)
        train(networks, inputs.copy(), sliding_window_view(scaled[:, 1:], OUTPUTS, axis=1).copy())
        # Later weeks are fed the related videos' own forecasts, since their real views are not yet known.
        weeks = [scaled]
        for _ in range(0, steps, OUTPUTS):
            weeks.append(np.clip(respond(networks, weeks[-1][related, -1]), -1, 1))
        points: Floats = np.expm1(centres + spans * np.hstack(weeks[1:])[:, :steps])
        return points


def most_similar(attributes: Floats) -> NDArray[np.intp]:
    """The 12 videos most like each, by the cosine between attributes that are each scored from 0 to 100."""
    scores = 100 * (attributes - attributes.min(axis=0)) / (np.ptp(attributes, axis=0) + 1e-12)
    directions = scores / (np.linalg.norm(scores, axis=1, keepdims=True) + 1e-12)
    count, nearest = len(scores), []
    for rows in np.array_split(np.arange(count), 1 + count**2 // PAIRS_AT_ONCE):
        unlikeness = -directions[rows] @ directions.T
        unlikeness[np.arange(len(rows)), rows] = np.inf
        kept = min(SIMILAR, count - 1)
        nearest.append(np.argpartition(unlikeness, kept - 1, axis=1)[:, :kept].copy())
    return np.concatenate(nearest)


def most_correlated(series: Floats, candidates: NDArray[np.intp]) -> NDArray[np.intp]:
    """[video, 4]: the candidates whose views a week earlier correlate best with the video's."""
    later, earlier = (
        (part - part.mean(axis=1, keepdims=True)) / (part.std(axis=1, keepdims=True) + 1e-9)
        for part in (series[:, LAG:], series[:, :-LAG])
    )
    correlations = np.einsum("vt,vct->vc", later, earlier[candidates])
    return np.take_along_axis(candidates, np.argsort(-correlations, axis=1)[:, :INPUTS], axis=1)


def _traits(logs: Floats) -> Floats:
    """A video's traits, in place of attributes: size, peak, trends and roughness."""
    last, before = logs[:, -LAG:].mean(axis=1), logs[:, -2 * LAG : -LAG].mean(axis=1)
    roughness = np.abs(np.diff(logs[:, -FEWEST_STEPS:], axis=1)).mean(axis=1)
    return np.column_stack([last, logs.max(axis=1) - last, last - before, last - logs.mean(axis=1), roughness])
