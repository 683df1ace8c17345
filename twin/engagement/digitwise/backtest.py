"""Fitting to earlier views and scoring later ones."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from simulator.errors import TwinError
from twin.engagement.digitwise.filters import filter_views
from twin.engagement.digitwise.fit import DEFAULTS, fit_selected
from twin.engagement.digitwise.metrics import balanced_mae, benchmark_metrics
from twin.engagement.digitwise.model import Digitwise
from twin.engagement.digitwise.options import Options, Progress
from twin.engagement.digitwise.scenarios import COLUMNS, plan_fits
from twin.engagement.digitwise.users import select_training
from twin.inputs.logs.log import Batch
from twin.notes import note
from twin.options import option

NAMES = {"xgboost": "digitwise", "mlp": "digitwise-mlp"}


@dataclass(frozen=True)
class DigitwiseBacktest:
    # Aligned with the test views, NaN where filtered out. Of a sweep: the longest horizon at the options' threshold.
    predictions: dict[str, NDArray[np.float64]]
    rows: list[dict[str, Any]]
    dropped: dict[str, int]  # test views, by rule


def backtest_digitwise(
    train: Batch,
    test: Batch,
    features: Sequence[str] = (),
    *,
    scenario: int | None = None,
    first_s: float | None = None,
    progress: Progress | None = None,
    options: Options = DEFAULTS,
) -> DigitwiseBacktest:
    options = options if first_s is None else replace(options, first_s=first_s)
    fits = plan_fits(scenario, options, train.events is not None)
    training = select_training(train.views, options)
    views, dropped = _scorable(test.views, training.views["viewer"], options)
    if train.events is not None and fits[0].first_s is None:
        note(
            "A whole session gives its watch share away to digitwise. "
            f"For a forecast, add {option('first_s', 'SECONDS')}."
        )
    scored = test.views["view"].is_in(views["view"].implode()).to_numpy()
    predictions, rows = {}, []
    for index, fit in enumerate(fits):
        report = partial(_report_part, progress, index, len(fits)) if progress else None
        model = fit_selected(train, training, features, fit, report)
        for row, predicted in _score(model, Batch(views, test.events)):
            rows.append({name: row[name] for name in ("model", "default", "mae", "rmse", *COLUMNS[scenario])})
            if fit.threshold == options.threshold:
                predictions[row["model"]] = np.full(test.views.height, np.nan)
                predictions[row["model"]][scored] = predicted
    return DigitwiseBacktest(predictions, rows, {f"test {rule}": count for rule, count in dropped.items()})


def _scorable(views: pl.DataFrame, viewers: pl.Series, options: Options) -> tuple[pl.DataFrame, dict[str, int]]:
    """The test views to score, and how many each rule dropped. They are filtered as the paper's, but not balanced."""
    clean, dropped = filter_views(views, options)
    kept = clean.filter(pl.col("viewer").is_in(viewers.unique().implode()))
    dropped["views of viewers without a twin"] = clean.height - kept.height
    if kept.is_empty():
        losses = ", ".join(f"{count:,} {rule}" for rule, count in dropped.items())
        raise TwinError(f"digitwise's filters leave no view to test on: {losses}. Use the default model.")
    return kept, dropped


def _report_part(progress: Progress, index: int, parts: int, done: int, total: int) -> None:
    progress(index * total + done, parts * total)


def _score(model: Digitwise, test: Batch) -> Iterator[tuple[dict[str, Any], NDArray[np.float64]]]:
    """Every column that a scenario may show, for the unified model and then for its benchmark."""
    times_s, observed = model.fit_times_s, test.views["watch_share"].to_numpy()

    def row(predicted: NDArray[np.float64], suffix: str, stage: str) -> dict[str, Any]:
        return {
            "model": NAMES[model.options.architecture] + suffix,
            "default": False,
            "mae": float(np.abs(predicted - observed).mean()),
            "rmse": float(np.sqrt(np.mean((predicted - observed) ** 2))),
            "balanced_mae": balanced_mae(observed, predicted),
            "first_s": model.options.first_s,
            "threshold": model.options.threshold,
            "views": test.views.height,
            "viewers": model.sensitivities.height,
            "features": len(model.selected),
            "unified_fit_s": times_s[stage],
            **dict.fromkeys(("sensitivities_fit_s", "viewer_search_s", "mae_reduction")),
            **benchmark_metrics(test.views, predicted),
        }

    predicted = model.predict(test)
    personal = row(predicted, "", "unified")
    personal |= {"sensitivities_fit_s": times_s["sensitivities"], "viewer_search_s": times_s["viewer_search"]}
    if model.benchmark is None:
        yield personal, predicted
        return
    without = model.predict(test, sensitivities=False)
    plain = row(without, "-no-sensitivities", "benchmark")
    yield personal | {"mae_reduction": 1 - personal["mae"] / plain["mae"] if plain["mae"] else None}, predicted
    yield plain, without
