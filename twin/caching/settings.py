"""The settings of the forecast and of placement. A scenario may change them, and `twin cache` has their defaults."""

from typing import Annotated, Any, Literal, TypeAlias

from pydantic import AfterValidator, Field, model_validator

from twin.demand.views import MODELS
from twin.section import Section, nearest, setting

LEARNED, DECAYED = "learned", "decayed"
FORECASTERS = (LEARNED, DECAYED, *MODELS)
Hour: TypeAlias = Annotated[float, Field(ge=0, le=24)]


def _forecaster(name: str) -> str:
    if name not in FORECASTERS:
        raise ValueError(nearest(name, FORECASTERS).rstrip("."))
    return name


class Forecast(Section):
    model: Annotated[str, AfterValidator(_forecaster)] | None = setting(
        None,
        "The forecaster: `learned`, `decayed`, or any model of `twin forecast views`. By default `decayed`, or "
        "`learned` with a `demand.log` if the other `forecast` keys keep their defaults",
    )
    half_life_hours: float = setting(
        24.0, "Hours until a past request counts half as much in the `decayed` forecast", ge=0.01
    )
    refresh_hours: float = setting(
        4.0, "The most hours that pass before `decayed` scores the cached objects again", ge=0.05
    )

    def settled(self, *, on_log: bool) -> "Forecast":
        """With the default model. Drawn demand has no pattern that decayed counts miss, and they are far quicker."""
        return self.model_copy(update={"model": self.model or (LEARNED if on_log and self == Forecast() else DECAYED)})


class Placement(Section):
    policy: Literal["none", "fixed", "proportional", "predicted", "releases", "announced", "foresight"] = setting(
        "none", "How the objects to copy ahead of demand are chosen"
    )
    every_days: int = setting(1, "Days between rounds of copying", ge=1)
    copies: int = setting(
        2,
        "The number of copies of each new video under `fixed`, or of the average watched video under `proportional`",
        ge=1,
    )
    least_chance: float = setting(
        0.9,
        "A segment is copied only if it has at least this chance of being requested before its eviction or the next "
        "round",
        gt=0,
        lt=1,
    )
    capacity_share: float = setting(
        0.5, "The share of an edge's storage that one round of copying may fill", gt=0, le=1
    )
    mbps: float | None = setting(
        None,
        "The rate at which copies are sent to each edge, in Mbit/s. By default they are spread over `hours`",
        ge=0.01,
    )
    hours: tuple[Hour, Hour] | Literal["quietest"] | None = setting(
        "quietest",
        "The hours of the day between which copies are sent, such as `[5, 13]`. `quietest` is the eight quietest "
        "hours, and null is all day",
    )

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"policy": value} if isinstance(value, str) else value
