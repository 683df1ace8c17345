"""The keys of the `viewers` block."""

from typing import Literal

from pydantic import model_validator

from twin.engagement.population import Population
from twin.experiment.scenario.player_schema import PlayerKeys
from twin.section import Section, Text, setting

MAX_LOGGED = 4_000_000  # sessions that the built-in population's twins learn from


class Device(Section):
    share: float = setting(1.0, "Of the sessions, relative to the other devices", gt=0)
    max_kbps: float | None = setting(None, "The highest bitrate that it plays", gt=0)
    player: PlayerKeys | None = setting(None, "Any keys of `player` in which this device differs")


class Viewers(Section):
    model: Literal["twins", "population", "digitwise", "logged", "none"] | None = setting(
        None, "Who decides when to quit"
    )
    twins: Text | None = setting(None, "A saved model; otherwise twins are fitted to the built-in population")
    count: int = setting(200, "Viewers in the built-in population", ge=1, le=20_000)
    population: Population = setting(Population(), "The built-in population's behaviour")
    devices: dict[str, Device] = setting({}, "By name, such as `phone: {share: 0.6, max_kbps: 1800}`")
    seeks_per_minute: float = setting(0.0, "Of playing", ge=0, le=60)
    seek_s: float = setting(30.0, "How far a seek jumps; negative goes back")

    @model_validator(mode="after")
    def _log_fits_in_memory(self) -> "Viewers":
        if self.count * self.population.logged_sessions > MAX_LOGGED:
            raise ValueError(f"`count` times `population.logged_sessions` may be {MAX_LOGGED:,} at most. Lower one")
        return self
