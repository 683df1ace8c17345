"""The unified model: the average viewer's curves and the effects of circumstances, by penalised maximum likelihood."""

import numpy as np
import polars as pl

from simulator import viewer
from simulator.arrays import Floats, Ints
from twin.engagement.blocks import (
    CURVE_CELLS,
    CURVES,
    LEVELS,
    TERMS,
    block_scores,
    by_bin,
    expected_quits,
    information_by_cell,
)
from twin.engagement.circumstances import CATEGORIES, NETWORK_CELL, Circumstances
from twin.engagement.personal import departures_from_other_views, tempered
from twin.engagement.shapes import Shapes, boosted_ramps, smooth_shapes, spikes
from twin.engagement.timelines import Sliced

NETWORK_SIZE, CATEGORY_SIZE = 0.5, 0.3  # of their effects, as expected before the log is seen
PRIOR_WEIGHT = 0.5  # of an expected size, in shapes that the log has settled
WIDEST_SPREAD = 16.0  # so that curves stay smooth, and a sharp change is left to a ramp
MOST_ROUNDS, SPREAD_STEPS, VIEWER_STEPS = 15, 3, 2
SETTLED, STALE, LONGEST_MOVE = 0.05, 0.5, 1.5  # moves of a log hazard
LARGE_GAIN = 20.0  # in log likelihood. A short move gains so much only where a few slices swamp the information.
SHORTENINGS = np.array([1, 1 / 3, 1 / 10, 1 / 100, 0])  # of a move that makes the fit worse
EVERY_SLICE = slice(None)
FEWEST_QUITS = 3.0  # expected in a cell, for its move to count


class Unified:
    """The cells' `heights` are a weighted sum of `shapes`. The weights' priors have the variances `spreads`."""

    def __init__(self, sample: Sliced) -> None:
        slices, self.circumstances = sample.slices, Circumstances.of(sample.views)
        self._mean_design = self.circumstances.mean_design(sample.views)
        self.logged_s = by_bin(slices, slices["exposure_s"])

        cells = np.eye(self.circumstances.cell_count)
        self.shapes, self.weights, self.spreads = NETWORK_SIZE * cells[[NETWORK_CELL]], np.zeros(1), np.ones(1)
        self._groups: list[slice] = []
        self.smooth_shapes = smooth_shapes(self.logged_s)
        self._add(self.smooth_shapes + spikes(self.logged_s))
        self._add([Shapes(-1, CATEGORY_SIZE * cells[self.circumstances.spans[name]], True) for name in CATEGORIES])
        self._start = np.zeros(len(cells))
        for level, rows in zip(LEVELS, (slices[~slices["starting"]], slices[slices["starting"]]), strict=True):
            rate = (
                max(rows["quit"].sum(), 0.5) / rows["exposure_s"].sum(dtype=float)
                if len(rows)
                else np.exp(viewer.NEVER)
            )
            self._start[:CURVE_CELLS].reshape(CURVES)[level] = np.log(rate)

    @property
    def heights(self) -> Floats:
        heights: Floats = self._start + self.weights @ self.shapes
        return heights

    @property
    def curves(self) -> Floats:
        return self.heights[:CURVE_CELLS].reshape(CURVES)

    def for_average_view(self, heights: Floats) -> Floats:
        """The curves' cells of these heights, [..., cell], with the mean effect of the circumstances in their level."""
        is_level = np.isin(np.arange(CURVE_CELLS) // viewer.BINS, LEVELS)
        return heights[..., :CURVE_CELLS] + np.multiply.outer(heights @ self._mean_design, is_level)

    def offsets(self, views: pl.DataFrame) -> Floats:
        """What its circumstances add to each view's log hazard."""
        network, categories = self.circumstances.effects(views, self.heights)
        return network + categories

    def departures_of(self, views: pl.DataFrame) -> Floats:
        """The departures in sensitivity for other views of the viewers that it was last fitted to."""
        known = pl.from_numpy(self.departures, list(TERMS)).group_by(self.sample.views["viewer"]).mean()
        return views.select("viewer").join(known, on="viewer", maintain_order="left")[:, 1:].to_numpy(order="c")

    def in_circumstances(self, views: pl.DataFrame, departures: Floats) -> Floats:
        """The departures of these views' viewers, with the views' offsets added to their impatience."""
        return np.column_stack([departures[:, 0] + self.offsets(views), departures[:, 1:]])

    def fit(self, sample: Sliced) -> None:
        """Fit the curves and the viewers in turn: the impatient leave first, which would flatten every effect."""
        self._use(sample, np.zeros((len(sample.views), len(TERMS))))
        self._settle()
        self._update_viewers()
        ramps, self.booster = boosted_ramps(sample.slices, self._expected, self.logged_s)
        self._add(ramps)
        self._update_viewers()

    def refit(self, sample: Sliced) -> None:
        """Go on from the last fit, with its ramps, on other views."""
        scores = block_scores(sample.slices, self.curves)[1]
        self._use(sample, tempered(self.departures_of(sample.views), scores, sample.slices["of_view"]))
        self._update_viewers()

    def gradient(self, rows: Ints | slice = EVERY_SLICE) -> Floats:
        """The gradient of the log likelihood of these slices, by cell."""
        slices, cells, values = (each[rows] for each in (self.sample.slices, *self._design))
        surprise = slices["quit"] - self._expected[rows]
        gradient = np.bincount(cells.ravel(), (values * surprise[:, None]).ravel(), len(self._start)).astype(float)
        gradient[:CURVE_CELLS] = by_bin(slices, surprise, self.departures).ravel()
        return gradient

    def information(self, rows: Ints | slice = EVERY_SLICE) -> Floats:
        slices, cells, values = (each[rows] for each in (self.sample.slices, *self._design))
        return information_by_cell(slices, self._expected[rows], self.departures, cells, values, len(self._start))

    def _use(self, sample: Sliced, departures: Floats) -> None:
        self.sample, self._design = sample, self.circumstances.design(sample.views, sample.slices)
        self.departures = departures  # of each view's viewer

    def _take_weights(self, weights: Floats) -> float:
        """Take these weights, and give the log likelihood."""
        slices, (cells, values), self.weights = self.sample.slices, self._design, weights
        in_circumstances = np.exp(np.einsum("sc,sc->s", self.heights[cells], values))
        self._expected = expected_quits(slices, self.curves, self.departures) * in_circumstances
        return float(np.log(self._expected[slices["quit"]] + 1e-300).sum() - self._expected.sum())

    def _update_viewers(self) -> None:
        for _ in range(VIEWER_STEPS):
            self._take_weights(self.weights)
            self.departures = departures_from_other_views(self.sample, self.curves, self._expected, self.departures)
        self._settle()

    def _add(self, groups: list[Shapes]) -> None:
        for _, cells, is_adaptive in groups:
            if is_adaptive:
                self._groups.append(slice(len(self.shapes), len(self.shapes) + len(cells)))
            self.shapes = np.vstack([self.shapes, np.pad(cells, ((0, 0), (0, self.shapes.shape[1] - cells.shape[1])))])
            self.weights, self.spreads = (
                np.append(self.weights, [0] * len(cells)),
                np.append(self.spreads, [1] * len(cells)),
            )

    def _settle(self) -> None:
        """Fit the weights by Newton's method. The costly information is reused until the hazard has moved far."""
        likelihood, moved = self._take_weights(self.weights), np.inf
        for _ in range(MOST_ROUNDS):
            if moved > STALE:
                by_cell, moved = self.information(), 0.0
                information = self.shapes @ by_cell @ self.shapes.T
            before = self.weights
            move = self._best_weights(information, self.shapes @ self.gradient() + information @ before) - before
            longest = np.abs(move @ self.shapes)[by_cell.diagonal() > FEWEST_QUITS].max(initial=0)
            score = likelihood - before**2 @ (0.5 / self.spreads)
            for share in min(LONGEST_MOVE / (longest + 1e-9), 1) * SHORTENINGS:
                likelihood = self._take_weights(before + share * move)
                if (gain := likelihood - self.weights**2 @ (0.5 / self.spreads) - score) >= 0:
                    break
            moved += longest + STALE * (gain > LARGE_GAIN)
            if longest < SETTLED and gain < LARGE_GAIN:
                return

    def _best_weights(self, information: Floats, pull: Floats) -> Floats:
        """The shapes' best weights. On the way it learns how large each group of shapes is, by MacKay's fixed point."""
        for _ in range(SPREAD_STEPS):
            doubt = np.linalg.inv(information + np.diag(1 / self.spreads))
            weights: Floats = doubt @ pull
            squares, settled = weights**2, 1 - doubt.diagonal() / self.spreads
            for group in self._groups:
                spread = (squares[group].sum() + PRIOR_WEIGHT) / (settled[group].sum() + PRIOR_WEIGHT)
                self.spreads[group] = min(spread, WIDEST_SPREAD)
        return weights
