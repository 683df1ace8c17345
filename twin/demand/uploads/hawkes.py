"""The paper's Hawkes process for each genre, the same without genres, and the default, whose background moves."""

from typing import Any, Self

import numpy as np

from simulator.arrays import Floats, Ints
from simulator.units import DAY_S
from twin.demand.model import State
from twin.demand.uploads.futures import expected_counts, sampled_counts
from twin.demand.uploads.history import History, Horizon, Outlook, Stream
from twin.demand.uploads.likelihood import Estimate, Events, echoes, fit_hawkes
from twin.demand.uploads.trend import Trend, follow

MOST_FOR_BURSTS = 1.25  # beyond this, as with an imported archive, they are not expected again
CYCLE_ROUNDS = 3
CYCLE_PRIOR_UPLOADS = 5.0  # in each hour, which keeps a small log's cycle flat


def hours_of(stream: Stream) -> Ints:
    return (stream.days * 24).astype(np.int64)


class GenreHawkes:
    """A constant background for each genre."""

    values: Floats  # a row a genre: background a day, branching, decay a day
    # These three describe the fit, and are not saved.
    estimates: list[Estimate]
    shapes: Floats  # of the background, by genre and hour
    parameters: Floats  # counted by the AIC, for each genre

    def fit(self, history: History) -> Self:
        self.parameters = np.full(len(history.genres), 3.0)
        self._estimate(history, np.ones((len(history.genres), 24 * history.length)), longest_delay=100.0)
        return self

    def predict(self, history: History, future: Horizon) -> Outlook:
        rng = np.random.default_rng(0)
        days = history.end + np.arange(future.days)
        background, doubt = self.background(days), self._doubt(days, future.paths, rng)
        outlook = Outlook(np.empty_like(background), np.empty_like(doubt))
        for genre, (stream, (_, branching, decay)) in enumerate(zip(history.streams, self.values, strict=True)):
            excitation = branching * decay * np.exp(-decay * (history.length - stream.days)).sum()
            outlook.expected[genre] = expected_counts(background[genre], branching, decay, excitation)
            if future.paths:
                rates = background[genre] * doubt[:, genre]
                outlook.paths[:, genre] = sampled_counts(rates, branching, decay, excitation, rng)
        return outlook

    def background(self, days: Ints) -> Floats:
        """Uploads a day, by genre and day."""
        return np.repeat(self.values[:, :1], len(days), axis=1)

    def state(self) -> State:
        return State({"hawkes": self.values.tolist()})

    @classmethod
    def restore(cls, state: State) -> Self:
        model = cls()
        model.values = np.array(state.values["hawkes"], float)
        return model

    def intensities(self, genre: int, stream: Stream) -> tuple[Floats, Floats]:
        """The background rate at each fitted upload, and what earlier uploads add."""
        background, branching, decay = self.values[genre]
        return background * self.shapes[genre, hours_of(stream)], branching * decay * echoes(stream.days, decay)

    def _estimate(self, history: History, shapes: Floats, longest_delay: float) -> None:
        self.shapes = shapes / shapes.mean(axis=1, keepdims=True)
        self.estimates = [
            fit_hawkes(
                Events(stream.days, float(history.length), shape[hours_of(stream)]),
                history.shortest_delay_days,
                longest_delay,
            )
            for stream, shape in zip(history.streams, self.shapes, strict=True)
        ]
        self.values = np.array([estimate.values for estimate in self.estimates])

    def _doubt(self, days: Ints, paths: int, rng: np.random.Generator) -> Floats:
        return np.ones((paths, len(self.values), len(days)))


class UnclusteredHawkes(GenreHawkes):
    """One process for all uploads, shared among the genres as the history was."""

    def fit(self, history: History) -> Self:
        return super().fit(history.pooled())

    def predict(self, history: History, future: Horizon) -> Outlook:
        pooled = super().predict(history.pooled(), future)
        sizes = history.counts.sum(axis=1) + 1e-9
        shares = sizes / sizes.sum()
        paths = np.random.default_rng(0).multinomial(pooled.paths[:, 0].astype(np.int64), shares)
        return Outlook(shares[:, None] * pooled.expected, paths.transpose(0, 2, 1).astype(float))


class TrendHawkes(GenreHawkes):
    """The background is the whole service's trend, times the genre's share of it, times a daily cycle."""

    service: Trend
    shares: Trend
    scales: Floats  # from the product of those to a background
    last_day: int

    def fit(self, history: History) -> Self:
        self.last_day = history.end - 1
        (self.service, self.shares, daily, parameters), calm = follow(history.counts, self.last_day)
        has_clock = history.tick_s < DAY_S
        self.parameters = parameters + 2 + (23 / len(history.genres) if has_clock else 0)
        # The cycle is that of the uploads that nothing set off, and which those are depends on the fit.
        for round_ in range(CYCLE_ROUNDS if has_clock else 1):
            cycle = np.full(24, CYCLE_PRIOR_UPLOADS)
            for genre, stream in enumerate(history.streams if has_clock else ()):
                background, excited = self.intensities(genre, stream) if round_ else (np.ones(len(stream.days)), 0.0)
                cycle += np.bincount(hours_of(stream) % 24, background / (background + excited), 24)
            # A slower kernel could not be told from the trend, and would count growth twice.
            self._estimate(history, np.kron(daily, cycle), longest_delay=history.length / 10)
        # Bursts will come again, though in genres unknown, so all share what was cut off.
        for_bursts = min(len(history.rows) / max(calm.sum(), 1), MOST_FOR_BURSTS)
        kept = calm.sum(axis=1) / np.maximum(history.counts.sum(axis=1), 1)
        self.scales = self.values[:, 0] / daily.mean(axis=1) * kept * for_bursts
        return self

    def background(self, days: Ints) -> Floats:
        return self.scales[:, None] * self.service.ahead(self.last_day, days) * self.shares.ahead(self.last_day, days)

    def state(self) -> State:
        def plain(trend: Trend) -> dict[str, Any]:
            return {name: values.tolist() for name, values in zip(trend._fields, trend, strict=True)}

        trends = {"service": plain(self.service), "shares": plain(self.shares)}
        return State(super().state().values | trends | {"scales": self.scales.tolist(), "last_day": self.last_day})

    @classmethod
    def restore(cls, state: State) -> Self:
        model = super().restore(state)
        model.service, model.shares = (
            Trend(**{name: np.array(values, float) for name, values in state.values[part].items()})
            for part in ("service", "shares")
        )
        model.scales, model.last_day = np.array(state.values["scales"], float), int(state.values["last_day"])
        return model

    def _doubt(self, days: Ints, paths: int, rng: np.random.Generator) -> Floats:
        return self.service.doubt(self.last_day, days, paths, rng) * self.shares.doubt(self.last_day, days, paths, rng)
