"""What the models that a `demand` block names say of the run's days: keys, forecasts and coming titles."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from simulator.arrays import Floats
from simulator.errors import TwinError
from simulator.units import DAY_S
from twin.experiment.scenario.demand_schema import Demand
from twin.experiment.scenario.validation import validated
from twin.section import KeyedError, blame

if TYPE_CHECKING:
    import polars as pl

    from twin.demand.model import Saved
    from twin.demand.views.outlook import Outlook

CATALOGUE_KEYS = ("videos", "top_tenth_share", "life_days", "fading")  # a forecast has its own videos in their place
LEAD_DAYS = 3  # before the first coming title, where no history gives a date: for the warm-up and a round of copies


@dataclass
class Fitted:
    keys: Demand  # with those that the models set
    paths: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    upload_courses: dict[str, Floats] = field(default_factory=dict)  # a genre's uploads on each day, over their mean
    outlook: Outlook | None = None
    lead_days: float = 0.0  # from the outlook's start to the run's
    midnight: float | None = None  # before the run's start, in days since 1970, if the history has dates
    releases: pl.DataFrame | None = None  # `title`, `upload_s` and `hot_chance`
    release_spread: float = 0.0  # of past titles' log views: how far a hot one stands from a cold one

    def imply(self, kind: str, implied: dict[str, Any]) -> None:
        """Set the keys that nothing has set yet."""
        implied = {key: value for key, value in implied.items() if key not in self.keys.model_fields_set}
        if self.keys.model_fields_set & {"genres"} and isinstance(self.keys.genres, dict):
            implied.pop("uploads_per_day", None)
        if implied:
            said = (
                f"genres {len(value)}" if key == "genres" else f"{key} {value:,.4g}" for key, value in implied.items()
            )
            self.notes.append(f"From the {kind} model: {', '.join(said)}.")
        demand = validated({"demand": self.keys.model_dump(exclude_unset=True) | implied}).demand
        assert demand
        self.keys = demand


def load_models(keys: Demand, folder: Path, days: float) -> Fitted:
    fitted, saved = Fitted(keys), {}
    for kind in ("uploads", "views", "releases"):
        if not (name := getattr(keys, f"{kind}_model")):
            continue
        from twin.demand.model import restoring

        if keys.log:
            raise KeyedError(f"demand.{kind}_model", "`demand.log` gives the views already. Remove one of them.")
        fitted.paths.append(folder / Path(name).expanduser() / "model.json")
        with blame("demand", f"{kind}_model"), restoring(fitted.paths[-1].parent, kind) as model:
            saved[kind] = model
    if "uploads" in saved:
        _add_uploads(fitted, saved["uploads"], days)
    if "releases" in saved:
        fitted.imply("releases", {"uploads_per_day": 0})  # the coming titles are the uploads
    if "views" in saved:
        with blame("demand", "views_model"):
            _add_views(fitted, saved["views"], days)
    if "releases" in saved:
        with blame("demand", "coming_titles" if keys.coming_titles else "releases_model"):
            _add_releases(fitted, saved["releases"], folder, days)
    return fitted


def _add_uploads(fitted: Fitted, saved: Saved, days: float) -> None:
    genres = {name: dict(genre) for name, genre in saved.demand["genres"].items()}
    ahead = saved.state.tables.get("forecast")
    for name, expected in () if ahead is None else ahead.rows():
        if name in genres and (mean := float(np.mean(expected[: math.ceil(days)]))):
            genres[name]["uploads_per_day"], fitted.upload_courses[name] = mean, np.array(expected) / mean
    fitted.imply("uploads", {"genres": genres})


def _add_views(fitted: Fitted, saved: Saved, days: float) -> None:
    from twin.demand.views import MODELS
    from twin.demand.views.outlook import outlook_of
    from twin.demand.views.panel import Panel
    from twin.inputs.demand.view_series import MOST_CELLS

    keys, implied = fitted.keys, dict(saved.demand)
    if "history" not in saved.state.tables:
        fitted.notes.append("The views model holds no history, so the run has its past mean. Fit it again to forecast.")
        fitted.imply("views", implied)
        return
    about = saved.state.tables["clock"].row(0, named=True)
    panel = Panel.of_table(saved.state.tables["history"], about["step_days"])
    next_hour = 24 * (about["next_day"] % 1) if panel.step_days < 1 else 0.0
    start_hour = next_hour if keys.start_hour is None else keys.start_hour
    fitted.lead_days = lead_days = (start_hour - next_hour) % 24 / 24
    fitted.midnight = math.floor(about["next_day"]) + (start_hour < next_hour) if about["dated"] else None
    steps = math.ceil((lead_days + days) / panel.step_days - 1e-9)
    if steps * len(panel.videos) > MOST_CELLS:
        raise KeyedError("demand.days", f"That is over {MOST_CELLS:,} forecasts of views. Lower it.")
    outlook = outlook_of(panel, MODELS[saved.name].restore(saved.state).predict(panel, steps))
    if keys.releases_model and not len(outlook.lives):
        raise TwinError("Its history has no new video, to tell how a release is watched. Remove it, or the releases.")
    if "uploads_per_day" in keys.model_fields_set and not (keys.uploads_per_day or keys.releases_model):
        outlook = replace(outlook, births_per_day=0.0)
    if not (views := outlook.views_between(lead_days, lead_days + days)):
        raise TwinError("It forecasts no views. Fit it to a history that has some.")
    implied |= {"views_per_day": views / days, "uploads_per_day": outlook.births_per_day}
    if written := [key for key in CATALOGUE_KEYS if key in keys.model_fields_set]:
        fitted.notes.append(f"With `demand.{written[0]}`, videos are drawn, and only the forecast's mean is played.")
        fitted.imply("views", implied)
        return
    if panel.step_days < 1:  # its steps hold the daily cycle and the bursts already
        implied |= {"daily_swing": 0, "view_branching": 0, "start_hour": next_hour}
    elif "daily_swing" not in keys.model_fields_set:
        fitted.notes.append("The views model knows no hours, so peaks rest on the default `demand.daily_swing`.")
    if not len(outlook.lives) and (
        keys.uploads_model or ("uploads_per_day" in keys.model_fields_set and keys.uploads_per_day)
    ):
        fitted.notes.append("The history of views has no new video, so uploads get no views.")
    fitted.outlook = outlook
    fitted.imply("views", {key: value for key, value in implied.items() if key not in CATALOGUE_KEYS[1:]})


def _add_releases(fitted: Fitted, saved: Saved, folder: Path, days: float) -> None:
    import polars as pl

    from twin.demand.releases import MODELS
    from twin.inputs.demand.releases import read_catalogue
    from twin.inputs.dialect import Stated

    keys, model, coming = fitted.keys, MODELS[saved.name].restore(saved.state), saved.state.tables.get("coming")
    known = model.record
    if keys.coming_titles:
        fitted.paths.append(folder / Path(keys.coming_titles).expanduser())
        catalogue = read_catalogue(
            fitted.paths[-1], Stated.of(keys.columns, keys.dialect, "demand"), [], needs_views=False
        )
        fitted.notes += catalogue.notes
        known, coming = catalogue.titles.drop_nulls("views"), catalogue.titles.filter(pl.col("views").is_null())
    if coming is None or coming.is_empty():
        raise TwinError(
            "It has no title to come. List some, without views, in the catalogue or in `demand.coming_titles`."
        )
    if missing := [name for name in model.encoder.kinds if name not in coming]:
        raise TwinError(f"The model was fitted with the columns {', '.join(missing)}. Add them, even if empty.")

    due_days = coming["release"].dt.epoch("s").to_numpy() / DAY_S
    midnight = fitted.midnight
    if midnight is None:  # a title without views among the past ones is missing data, and not the next to come
        later = due_days[due_days >= model.known(known)["release"].dt.epoch("s").to_numpy().max() / DAY_S]
        midnight = math.floor(min(later if len(later) else due_days)) - LEAD_DAYS
    upload_s = DAY_S * (due_days - midnight - (fitted.keys.start_hour or 0) / 24)
    is_due, start = (upload_s >= 0) & (upload_s < DAY_S * days), np.datetime64(int(midnight), "D")
    if not is_due.any():
        raise TwinError(f"No title is due in the run's {days:g} days from {start}. Raise `demand.days`, or add titles.")
    due = coming.filter(is_due)
    fitted.releases = due.select("title", upload_s=upload_s[is_due], hot_chance=model.predict(known, due))
    fitted.releases = fitted.releases.sort(pl.all())
    fitted.release_spread = float(np.log1p(model.record["views"].to_numpy()).std())
    fitted.notes.append(
        f"The run starts on {start}, and {len(due):,} of the {len(coming):,} coming titles are due in it."
    )
