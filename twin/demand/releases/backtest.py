"""Folds in time: each model learns from the titles released before an origin, and calls those up to the next."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from simulator.arrays import Floats
from simulator.errors import TwinError
from twin.demand.releases import DEFAULT, MODELS
from twin.demand.releases.baselines import BASELINES, baseline_scores
from twin.demand.releases.calibrated import FEWEST_TITLES
from twin.demand.releases.columns import screen
from twin.demand.releases.features import Encoder, Inputs, Mask
from twin.demand.releases.hybrid import Hybrid, recent
from twin.demand.releases.network import Network
from twin.demand.releases.optimisers import OPTIMISERS
from twin.demand.releases.scores import resampled, with_interval
from twin.demand.releases.standing import cohorts, ranked

COMPARISONS = ("embeddings", "optimisers", "windows")
ORIGINS = (0.7, 0.85)  # as shares of the titles
WINDOWS = (1 / 16, 1 / 8, 1 / 4, 1 / 2, 1)  # as shares of the longest history


@dataclass(frozen=True)
class Trial:
    model: str
    setting: str = ""  # as it is shown
    embeddings: bool | None = None  # None: the hybrid has them, and the baselines do not
    optimiser: str = "ftrl"
    windows_days: tuple[float, float] | None = None


@dataclass(frozen=True)
class Calls:
    chance: Floats
    called: Mask
    losses: list[float]  # the network's, by epoch


class Fold:
    def __init__(self, titles: pl.DataFrame, start: datetime, end: datetime, trusted: Collection[str] = ()) -> None:
        self.start = start
        self.train = titles.filter(pl.col("release") < start)
        tested = titles["release"].is_between(start, end, closed="left")
        self.test, self.hot = titles.filter(tested).drop("views"), ranked(titles)["hot"].filter(tested).to_numpy()
        if len(self.train) < FEWEST_TITLES or self.test.is_empty():
            raise TwinError(
                f"the origin {start:%Y-%m-%d} leaves {len(self.train):,} titles to learn from and {len(self.test):,} "
                f"to test. Choose one with at least {FEWEST_TITLES} before it and some after."
            )
        self.kinds, self.refused = screen(self.train, self.test, trusted)

    @cached_property
    def inputs(self) -> tuple[Inputs, Inputs]:
        encoder = Encoder.fit(self.train, self.kinds)
        return encoder.encode(self.train, self.train), encoder.encode(self.train, self.test)

    @cached_property
    def _train_hot(self) -> Mask:
        return ranked(self.train)["hot"].to_numpy()

    @cached_property
    def _embedded(self) -> list[Floats]:
        network = Network().fit(self.inputs[0], self._train_hot)
        return [network.embedded(part) for part in self.inputs]

    def call(self, trial: Trial) -> Calls:
        if trial.model in BASELINES and trial != Trial(DEFAULT):
            train, test = self._embedded if trial.embeddings else (part.matrix() for part in self.inputs)
            kept = recent(self.inputs[0].day, np.ones(len(self.train), bool), max(trial.windows_days or [np.inf]))
            chance = baseline_scores(trial.model, train[kept], self._train_hot[kept], test)
            return Calls(chance, chance >= 0.5, [])
        paper = Hybrid(
            kinds=self.kinds,
            windows_days=trial.windows_days,
            embeddings=trial.embeddings is not False,
            optimiser=trial.optimiser,
        )
        model = (paper if trial.model == "hybrid" else MODELS[trial.model](kinds=self.kinds)).fit(self.train)
        chance = model.predict(self.train, self.test)
        return Calls(chance, chance >= model.threshold, paper.network.losses)


def make_folds(known: pl.DataFrame, origins: Sequence[datetime] = (), trusted: Collection[str] = ()) -> list[Fold]:
    """The backtest's folds.

    Without `origins`, they start with the cohorts nearest to 70 and 85 % of the way through the titles.
    """
    known = known.sort("release", maintain_order=True)
    if not origins:
        firsts = np.flatnonzero(np.diff(cohorts(known["release"]))) + 1
        if not len(firsts):
            raise TwinError("too few titles or release dates to test later titles on earlier ones. Add more.")
        origins = [known["release"][int(firsts[np.abs(firsts - share * len(known)).argmin()])] for share in ORIGINS]
    starts = sorted(set(origins))
    return [Fold(known, *span, trusted) for span in zip(starts, [*starts[1:], datetime.max], strict=True)]


def make_trials(folds: list[Fold], compare: Collection[str], windows_days: tuple[float, float] | None) -> list[Trial]:
    """The default comes first, and the baselines are always there."""
    trials = [Trial(name, windows_days=windows_days if name == "hybrid" else None) for name in MODELS | BASELINES]
    if "embeddings" in compare:
        trials.append(Trial("hybrid", "one-hot", False, windows_days=windows_days))
        trials += [Trial(name, "embeddings", True) for name in BASELINES]
    if "optimisers" in compare:
        trials += [Trial("hybrid", name, None, name, windows_days) for name in OPTIMISERS if name != "ftrl"]
    if "windows" in compare:
        span_days = np.ptp(folds[-1].inputs[0].day) + 1
        for days in sorted({int(np.ceil(share * span_days)) for share in WINDOWS}):
            trials += [Trial(name, f"{days} days", windows_days=(days, days)) for name in ("hybrid", *BASELINES)]
    return trials


def run_trials(
    folds: list[Fold], trials: list[Trial], progress: Callable[[int, int], None]
) -> tuple[pl.DataFrame, dict[str, list[float]]]:
    """A row of pooled scores for each trial, and the last fold's training losses for each optimiser."""
    hot = np.concatenate([fold.hot for fold in folds])
    sequel = np.concatenate([fold.inputs[1].sequel for fold in folds])
    rows: list[dict[str, Any]] = []
    losses: dict[str, list[float]] = {}
    draws = []
    for trial in trials:
        progress(len(rows), len(trials))
        calls = [fold.call(trial) for fold in folds]
        chance, called = np.concatenate([c.chance for c in calls]), np.concatenate([c.called for c in calls])
        draws.append(resampled(hot, chance, called).T)
        precision, recall, f1, average = draws[-1]
        if calls[-1].losses:
            losses.setdefault(trial.optimiser, calls[-1].losses)
        rows.append(
            {"model": trial.model, "default": not rows, "setting": trial.setting}
            | {"precision": precision[0], "recall": recall[0]}
            | with_interval("f1", f1)
            | with_interval("average_precision", average)
            | with_interval("default_lead", draws[0][-1] - average)
            | {"f1_sequels": _f1(hot[sequel], called[sequel]), "f1_others": _f1(hot[~sequel], called[~sequel])}
        )
    frame = pl.DataFrame(rows, infer_schema_length=None)
    return frame if any(frame["setting"]) else frame.drop("setting"), losses


def _f1(hot: Mask, called: Mask) -> float | None:
    return float(2 * (hot & called).sum() / (hot.sum() + called.sum())) if hot.any() else None
