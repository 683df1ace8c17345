"""The Hawkes intensity process (HIP) as a forecaster: a fit for each video, with its scores."""

from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import zeta

from simulator.arrays import Floats
from simulator.errors import TwinError
from twin.demand.model import State
from twin.demand.views.hip_solver import MOST_MOVES, PARAMETERS, STARTS, fit_curve, hip_curve
from twin.demand.views.panel import WEEK_DAYS, Forecast, Panel

LONGEST_FIT_STEPS = 360  # a fit costs the square of this; gamma stands for all that came before
AMPLE_STEPS = 28
FEWEST_STEPS, FEWEST_VIEWS = 7, 1000  # with less, a kernel of its own would fit noise, so a video borrows one
RESPONSE_STEPS = 10_000  # over which HIP's authors sum the response to one view
ANCHOR_VIEWS = 100  # enough to know a level to about a tenth
FEWEST_MARKED = 10
CHECKED_VIDEOS = 300
NORMAL_80 = (-1.28, 1.28)


class Hip:
    """`anchored` scales a forecast to the latest views. Without it, the curve runs freely, as in the paper."""

    def __init__(self, anchored: bool = True) -> None:
        self.anchored = anchored
        self.videos = pl.DataFrame()
        self.mark = {"kappa": 0.0, "beta": 0.0, "followers": 1.0, "theta": 1.0, "c": 1.0}
        self.error_bounds = list(NORMAL_80)

    def fit(self, history: Panel) -> Self:
        self.fit_curves(history)
        self.error_bounds = self._held_out_error_bounds(history)
        return self

    def predict(self, history: Panel, future: int, future_driver: Floats | None = None) -> Forecast:
        """`future_driver`, [video, step], is the paper's setting. Otherwise the driver stays at its recent mean."""
        shape = (len(history.videos), future)
        known = np.full(shape, np.nan) if future_driver is None else np.asarray(future_driver, float)
        if known.shape != shape:
            raise TwinError(f"future_driver has shape {known.shape}. Give a row a video and a column a step: {shape}.")
        mean = np.zeros(shape)
        for row, parameters in enumerate(self._parameters_for(history)):
            mean[row] = self._forecast(history, row, parameters, known[row])
        scale = _error_scale(mean, history.step_days)
        low, high = (np.expm1(np.log1p(mean) + bound * scale) for bound in self.error_bounds)
        return Forecast(mean, np.clip(low, 0, mean), np.maximum(high, mean))

    def state(self) -> State:
        values = {"anchored": self.anchored, "mark": self.mark, "error_bounds": self.error_bounds}
        return State(values, {"videos": self.videos})

    @classmethod
    def restore(cls, state: State) -> Self:
        model = cls(state.values["anchored"])
        model.videos, model.mark = state.tables["videos"], state.values["mark"]
        model.error_bounds = state.values["error_bounds"]
        return model

    def fit_curves(self, panel: Panel) -> Self:
        """All of `fit` but the interval, which would take as long again."""
        mature = is_mature(panel)
        fitted = np.zeros((len(mature), len(PARAMETERS)))
        for row in np.flatnonzero(mature).tolist():
            fitted[row] = self._fit_video(panel, row, mature=True)
        self.mark = self.mark | _fit_mark(scored(fitted[mature]), _followers(panel)[mature])
        for row in np.flatnonzero(~mature).tolist():
            fitted[row] = self._fit_video(panel, row, mature=False)
        errors = [training_rmse(parameters, *series(panel, row)) for row, parameters in enumerate(fitted)]
        self.videos = (
            _identities(panel)
            .hstack(scored(fitted))
            .with_columns(
                kappa=pl.col("branching") / self._influence(_followers(panel)),
                train_rmse=pl.Series(errors, dtype=pl.Float64),
                borrowed_kernel=~mature,
            )
        )
        return self

    def _influence(self, followers: Floats) -> Floats:
        """The mark m ** beta, where m is relative to the typical uploader."""
        relative = np.nan_to_num((1 + followers) / self.mark["followers"], nan=1.0)
        return np.power(relative, self.mark["beta"])

    def _fit_video(self, panel: Panel, row: int, mature: bool) -> Floats:
        views, driver = series(panel, row)
        seen = np.isfinite(views).sum()
        if mature:
            return fit_curve(views, driver, STARTS if seen >= AMPLE_STEPS else STARTS[:2], MOST_MOVES)
        theta, offset = self.mark["theta"], self.mark["c"]
        followers = np.nan if panel.followers is None else panel.followers[row]
        branching = min(self.mark["kappa"] * float(self._influence(np.asarray(followers))), 0.9)
        if seen < 2:  # nothing tells eta: take the one that keeps the level
            level = np.nansum(views)
            return np.array([0, level, level * (1 - branching), branching / _mass(theta, offset), theta, offset])
        within = branching * _mass(theta, offset, len(views)) / _mass(theta, offset)
        return fit_curve(views, driver, np.array([[within, np.log(theta), np.log(offset)]]), 0)

    def _parameters_for(self, panel: Panel) -> Floats:
        """Each video's parameters: the saved ones, or a new fit if the video is new or its data have changed."""
        wanted = _identities(panel)
        saved = self.videos.unique(wanted.columns, keep="first")
        parameters: Floats = (
            wanted.join(saved, wanted.columns, "left", maintain_order="left").select(PARAMETERS).to_numpy().copy("C")
        )
        mature = is_mature(panel)
        for row in np.flatnonzero(np.isnan(parameters[:, 0])).tolist():
            parameters[row] = self._fit_video(panel, row, mature[row])
        return parameters

    def _forecast(self, panel: Panel, row: int, parameters: Floats, known: Floats) -> Floats:
        views, driver = series(panel, row)
        seen = np.flatnonzero(np.isfinite(views))
        if not len(seen):
            return np.zeros(len(known))
        # A young video's launch is no guide to its driver from here on.
        held = driver[-min(panel.steps_in(WEEK_DAYS), max(len(driver) // 4, panel.steps_in(1))) :].mean()
        ahead = np.where(np.isfinite(known), np.maximum(known, 0), held)
        curve = hip_curve(parameters, np.concatenate([driver, ahead]))
        level, ceiling = 1.0, 10 * views[seen].max()
        if self.anchored:
            latest = seen[::-1][: panel.steps_in(WEEK_DAYS)]
            latest = latest[: max(int(np.searchsorted(views[latest].cumsum(), ANCHOR_VIEWS)) + 1, panel.steps_in(1))]
            level, ceiling = (1 + views[latest].sum()) / (1 + curve[latest].sum()), views[latest].max()
        push = (1 + np.maximum.accumulate(np.nan_to_num(known))) / (1 + held)  # it lifts the cap from its own step on
        lately = max(ceiling, views[seen[-panel.steps_in(WEEK_DAYS) :]].mean())
        forecast: Floats = np.minimum(level * curve[len(views) :], np.where(push > 1, push * lately, ceiling))
        return forecast

    def _held_out_error_bounds(self, history: Panel) -> list[float]:
        """The 10th and 90th percentiles of scaled errors, when the last quarter of the history is forecast."""
        sample, held_out = spaced_sample(history, CHECKED_VIDEOS), min(history.steps // 4, history.steps_in(28))
        past = sample.until(history.steps - held_out)
        mean = type(self)(self.anchored).fit_curves(past).predict(past, held_out).mean
        errors = (np.log1p(sample.views[:, past.steps :]) - np.log1p(mean)) / _error_scale(mean, history.step_days)
        errors = errors[np.isfinite(errors) & np.isfinite(past.views).any(axis=1, keepdims=True)]
        return np.quantile(errors, [0.1, 0.9]).tolist() if len(errors) >= 50 else list(NORMAL_80)


def is_mature(panel: Panel) -> NDArray[np.bool_]:
    """Which videos have the data for a kernel of their own."""
    views = panel.views[:, -LONGEST_FIT_STEPS:]
    mature: NDArray[np.bool_] = np.isfinite(views).sum(axis=1) >= np.where(
        np.nansum(views, axis=1) >= FEWEST_VIEWS, FEWEST_STEPS, AMPLE_STEPS
    )
    return mature


def series(panel: Panel, row: int) -> tuple[Floats, Floats]:
    """One video's views since it was first seen, and its driver with the gaps bridged."""
    views = panel.views[row, -LONGEST_FIT_STEPS:]
    views = np.ascontiguousarray(views[np.isfinite(views).argmax() :] if len(views) else views, float)
    driver = np.zeros(len(views)) if panel.driver is None else panel.driver[row, panel.steps - len(views) :]
    known = np.flatnonzero(np.isfinite(driver))
    if not len(known):
        return views, np.zeros(len(views))
    values = np.maximum(driver[known], 0)
    lately = values[-panel.steps_in(WEEK_DAYS) :].sum() / min(len(values), panel.steps_in(WEEK_DAYS))
    return views, np.interp(np.arange(len(views)), known, values, right=lately)


def scored(parameters: Floats) -> pl.DataFrame:
    """Adds the views that one view sets off directly (`branching`) and in all, with itself (`endogenous`), and those
    that one unit of the driver brings (`viral`). The last two are null where the cascade never ends."""
    table = pl.DataFrame(parameters, schema=list(PARAMETERS), orient="row")
    scale, theta, offset = table.select("C", "theta", "c").to_numpy().T
    return (
        table.with_columns(branching=scale * _mass(theta, offset))
        .with_columns(endogenous=pl.when(pl.col("branching") < 1).then(1 / (1 - pl.col("branching"))))
        .with_columns(viral=pl.col("mu") * pl.col("endogenous"))
    )


def spaced_sample(panel: Panel, most: int) -> Panel:
    return panel.take(np.linspace(0, len(panel.videos) - 1, min(most, len(panel.videos))).astype(np.intp))


def _mass(theta: Floats | float, offset: Floats | float, steps: int = RESPONSE_STEPS) -> Floats:
    """The kernel's sum over lags 1 to `steps`, for C = 1."""
    mass: Floats = zeta(1 + theta, 1 + offset) - zeta(1 + theta, 1 + offset + steps)
    return mass


def _fit_mark(fits: pl.DataFrame, followers: Floats) -> dict[str, float]:
    """The typical kernel, and branching = kappa m ** beta. Only many videos together tell kappa from beta."""
    fits = fits.with_columns(log_followers=np.log1p(followers)).filter(pl.col("branching").is_between(0.01, 0.99))
    if fits.is_empty():
        return {}
    mark = fits.select("theta", "c", kappa="branching").median().row(0, named=True) | {"beta": 0.0}
    log_followers, branching = fits.select("log_followers", "branching").drop_nans().to_numpy().T
    if len(branching) >= FEWEST_MARKED and np.ptp(log_followers) > 0.1:
        beta, log_kappa = np.polyfit(log_followers - log_followers.mean(), np.log(branching), 1)
        mark |= {
            "beta": float(beta),
            "kappa": float(np.exp(log_kappa)),
            "followers": np.exp(log_followers.mean()).item(),
        }
    return mark


def _followers(panel: Panel) -> Floats:
    return np.full(len(panel.videos), np.nan) if panel.followers is None else panel.followers


def _identities(panel: Panel) -> pl.DataFrame:
    """Each video's name, length and totals, which tell whether a saved fit was made to these very data."""
    driver = np.zeros((len(panel.videos), 0)) if panel.driver is None else panel.driver
    return pl.DataFrame(
        {
            "video": pl.Series(panel.videos, dtype=pl.String),
            "steps": np.full(len(panel.videos), panel.steps),
            "views": np.nansum(panel.views, axis=1, dtype=float),
            "driver": np.nansum(driver, axis=1, dtype=float),
        }
    )


def training_rmse(parameters: Floats, views: Floats, driver: Floats) -> float | None:
    errors = (hip_curve(parameters, driver) - views)[np.isfinite(views)]
    return float(np.sqrt(errors @ errors / len(errors))) if len(errors) else None


def _error_scale(mean: Floats, step_days: float) -> Floats:
    """The scale of the error in log views: the noise of counting, and a drift that grows with the horizon."""
    days = step_days * np.arange(1, mean.shape[1] + 1)
    return np.sqrt(1 / (1 + mean) + 0.04 * np.sqrt(days))
