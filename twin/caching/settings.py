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
        "`learned`, `decayed`, or any model of `twin forecast views`. "
        "By default `learned` on a log, unless a key below is set, and otherwise `decayed`",
    )
    half_life_hours: float = setting(24.0, "How fast `decayed` forgets its counts", ge=0.01)
    refresh_hours: float = setting(4.0, "The longest time before `decayed` scores again what is cached", ge=0.05)

    def settled(self, *, on_log: bool) -> "Forecast":
        """With the default model. Drawn demand has no pattern that decayed counts miss, and they are far quicker."""
        return self.model_copy(update={"model": self.model or (LEARNED if on_log and self == Forecast() else DECAYED)})


class Placement(Section):
    policy: Literal["none", "fixed", "proportional", "predicted", "releases", "announced", "foresight"] = setting(
        "none", "What is copied ahead of demand"
    )
    every_days: int = setting(1, "Between rounds", ge=1)
    copies: int = setting(2, "Of each upload under `fixed`; of the average watched video under `proportional`", ge=1)
    least_chance: float = setting(
        0.9, "That a segment is requested before it is evicted or the next round, for it to be copied", gt=0, lt=1
    )
    capacity_share: float = setting(0.5, "Of an edge, that one round may fill", gt=0, le=1)
    mbps: float | None = setting(None, "At which copies go to each edge; by default spread over `hours`", ge=0.01)
    hours: tuple[Hour, Hour] | Literal["quietest"] | None = setting(
        "quietest", "Of the day, between which they do, such as `[5, 13]`; `quietest` is eight hours; null is always"
    )

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"policy": value} if isinstance(value, str) else value
