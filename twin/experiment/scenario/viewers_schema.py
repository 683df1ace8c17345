"""The keys of the `viewers` block."""

from typing import Literal

from pydantic import model_validator

from twin.engagement.population import Population
from twin.experiment.scenario.player_schema import PlayerKeys
from twin.section import Section, Text, setting

MAX_LOGGED = 4_000_000  # sessions that the built-in population's twins learn from


class Device(Section):
    share: float = setting(1.0, "This device's share of the sessions, as a weight relative to the other devices", gt=0)
    max_kbps: float | None = setting(None, "The highest bitrate that this device plays, in kbit/s", gt=0)
    player: PlayerKeys | None = setting(None, "Any keys of `player` in which this device differs")


class Viewers(Section):
    model: Literal["twins", "population", "digitwise", "logged", "none"] | None = setting(
        None, "The model that decides when viewers quit"
    )
    twins: Text | None = setting(
        None, "A folder from `twin fit engagement`. Without one, twins are fitted to the built-in population"
    )
    count: int = setting(200, "The number of viewers in the built-in population", ge=1, le=20_000)
    population: Population = setting(Population(), "How the built-in, synthetic viewers behave")
    devices: dict[str, Device] = setting(
        {}, "The kinds of device that viewers use, by name, such as `phone: {share: 0.6, max_kbps: 1800}`"
    )
    seeks_per_minute: float = setting(0.0, "The mean number of seeks in a minute of playing", ge=0, le=60)
    seek_s: float = setting(30.0, "Seconds that a seek jumps ahead. A negative value jumps back")

    @model_validator(mode="after")
    def _log_fits_in_memory(self) -> "Viewers":
        if self.count * self.population.logged_sessions > MAX_LOGGED:
            raise ValueError(f"`count` times `population.logged_sessions` may be {MAX_LOGGED:,} at most. Lower one")
        return self
