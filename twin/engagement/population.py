"""The built-in, synthetic population: viewers whose behaviour is known, after published figures."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from simulator import viewer
from simulator.arrays import Floats, Record, Records, new_record
from twin.section import Section, setting

PATIENCE_ENDS_S = (1.5, 2.5)  # of start-up, between which leaving begins in earnest
EARLY_START_SHARE = 1 / 15  # of the later hazard
# How the logs of the multipliers for start-up, stalls, quality and switches go together
CORRELATION = np.array([[1, 0.3, 0, 0], [0.3, 1, 0.26, 0.5], [0, 0.26, 1, 0], [0, 0.5, 0, 1]])


class Preset(NamedTuple):
    """How one kind of content is watched. docs/engagement.md gives the figures that each follows."""

    quitting: float  # times `quits_per_minute`
    length_power: float  # the hazard falls as the video's length to this power
    by_elapsed: Callable[[Floats], Floats]  # times the hazard, by the seconds played
    sampling: float  # the share by which the hazard is raised in the first part of a video
    startup: float  # times the hazard of start-up
    stalls: float  # times `stall_weight`, so that a stall costs the published watch time


def _first_seconds(elapsed_s: Floats) -> Floats:
    return 1 + np.exp(-elapsed_s / 5)


def _zapping(elapsed_s: Floats) -> Floats:
    """Most who tune in soon leave, and those who stay seldom do."""
    return 18 / (elapsed_s + 18) + 0.009


PRESETS = {
    "clips": Preset(quitting=1.0, length_power=0.36, by_elapsed=_first_seconds, sampling=1, startup=1.0, stalls=1.0),
    "episodes": Preset(quitting=0.46, length_power=1, by_elapsed=_first_seconds, sampling=1, startup=0.5, stalls=2.1),
    "live": Preset(quitting=1.58, length_power=0, by_elapsed=_zapping, sampling=0, startup=1.0, stalls=1.65),
}
SHORTEST_EPISODE_S = 900.0


class Population(Section):
    preset: Literal["clips", "episodes", "live"] | None = setting(
        None,
        "The kind of content. By default `live` for a live stream, `episodes` for videos of 15 minutes or more, and "
        "otherwise `clips`. It scales the rates of leaving to suit that content",
    )
    kind: Literal["hazard", "threshold"] = setting(
        "hazard",
        "Whether poor playback raises the chance of leaving, or builds up annoyance until it passes the viewer's limit",
    )
    seed: int = setting(0, "The seed for drawing the viewers, and the logs that their twins learn from", ge=0)
    logged_sessions: int = setting(
        200, "The number of sessions for each viewer in the synthetic logs that the twins learn from", ge=1, le=10_000
    )
    quits_per_minute: float = setting(
        0.7,
        "The rate at which viewers quit, per minute, late in a one-minute clip that plays flawlessly at 2 Mbit/s",
        gt=0,
        le=60,
    )
    startup_loss: float = setting(
        0.058,
        "The share of waiting viewers who leave in each second of a clip's start-up, after the first two seconds",
        ge=0,
        lt=1,
    )
    stall_weight: float = setting(
        1.0,
        "How much stalls matter. At 1, stalling for 1 % of a video cuts watch time by 5 %. At 0, nobody leaves during "
        "a stall",
        ge=0,
        le=10,
    )
    quality_weight: float = setting(
        0.25, "How much the picture matters. The hazard is proportional to picture ** -`quality_weight`", ge=0, le=5
    )
    switch_weight: float = setting(
        0.15,
        "How much switches matter: what a switch by a factor of e (2.72) in bitrate adds to the logarithm of the "
        "hazard",
        ge=0,
        le=5,
    )
    stall_memory_s: float = setting(
        25.0,
        "Seconds until a viewer's memory of a stall has faded to 37 %. A weaker memory lasts 12 times as long",
        ge=1,
    )
    switch_memory_s: float = setting(8.0, "Seconds until a viewer's memory of a switch has faded to 37 %", ge=1)
    network_bias: float = setting(
        0.0,
        "Makes viewers on faster networks more patient, whatever the playback. Patience is proportional to the "
        "trace's mean rate to this power",
        ge=-2,
        le=2,
    )
    patience_spread: float = setting(
        0.45,
        "How much viewers differ in patience: the standard deviation of the logarithm of their hazards",
        ge=0,
        le=3,
    )
    startup_spread: float = setting(
        0.2, "How much viewers differ in their reaction to start-up, as a coefficient of variation", ge=0, le=3
    )
    stall_spread: float = setting(
        0.65, "How much viewers differ in their reaction to stalls, as a coefficient of variation", ge=0, le=3
    )
    quality_spread: float = setting(
        0.35, "How much viewers differ in their reaction to the picture, as a coefficient of variation", ge=0, le=3
    )
    switch_spread: float = setting(
        1.0, "How much viewers differ in their reaction to switches, as a coefficient of variation", ge=0, le=3
    )

    def watching(self, duration_s: float, *, live: bool) -> "Population":
        """The population with the preset that suits a video of this length, unless one is given."""
        suited = "live" if live else "episodes" if duration_s >= SHORTEST_EPISODE_S else "clips"
        return self.model_copy(update={"preset": self.preset or suited})

    def behaviour(self) -> Record:
        preset = PRESETS[self.preset or "clips"]
        behaviour = viewer.new_behaviour(
            recent_stall=self.stall_memory_s, past_stall=12 * self.stall_memory_s, switching=self.switch_memory_s
        )
        value, curves = viewer.bin_values(), behaviour.curves
        per_s = self.quits_per_minute * preset.quitting / 60
        curves[viewer.LENGTH] = np.log(per_s) - preset.length_power * np.log(value[viewer.LENGTH] / 60)
        curves[viewer.ELAPSED] = np.log(preset.by_elapsed(value[viewer.ELAPSED]))
        curves[viewer.PROGRESS] = np.log1p(preset.sampling * np.exp(-value[viewer.PROGRESS] / 0.25))
        late_hazard = -np.log1p(-self.startup_loss) * preset.startup
        curves[viewer.STARTING_LENGTH] = np.log(late_hazard * EARLY_START_SHARE) if late_hazard else viewer.NEVER
        curves[viewer.STARTING] = np.interp(value[viewer.STARTING], PATIENCE_ENDS_S, [0, -np.log(EARLY_START_SHARE)])
        if self.kind == "threshold":
            behaviour.annoyance = self._annoyance()
            return behaviour
        stall_weight = self.stall_weight * preset.stalls
        curves[viewer.STALLED] = stall_weight * 0.55 * np.log1p(value[viewer.STALLED]) if stall_weight else viewer.NEVER
        curves[viewer.RECENT_STALL] = stall_weight * 0.12 * np.log1p(value[viewer.RECENT_STALL])
        curves[viewer.PAST_STALL] = stall_weight * 0.05 * np.log1p(value[viewer.PAST_STALL])
        curves[viewer.QUALITY] = -self.quality_weight * np.log(value[viewer.QUALITY] / viewer.ORDINARY_KBPS)
        curves[viewer.SWITCHING] = self.switch_weight * np.minimum(value[viewer.SWITCHING], 3)
        return behaviour

    def _annoyance(self) -> Record:
        """Annoyance, in units of the usual tolerance: 5 s of stalling reaches it, as does a minute at 300 kbit/s."""
        return new_record(
            viewer.ANNOYANCE,
            builds=True,
            keep=np.exp(-viewer.TICK_S / (4 * self.stall_memory_s)),
            per_stall_s=0.2 * self.stall_weight,
            per_switch=0.5 * self.switch_weight,
            per_poor_bin=0.01 * self.quality_weight,
            good_place=viewer.ORDINARY_PLACE,
        )

    def sensitivities(self, count: int) -> Records:
        """The first viewers are the same whatever the count."""
        normal = np.random.default_rng(self.seed).standard_normal((count, 5))
        spreads = np.array([self.startup_spread, self.stall_spread, self.quality_spread, self.switch_spread])
        sigma = np.sqrt(np.log1p(spreads**2))
        multipliers = np.exp(sigma * (normal[:, 1:] @ np.linalg.cholesky(CORRELATION).T) - sigma**2 / 2)
        return np.column_stack([self.patience_spread * normal[:, 0], multipliers]).view(viewer.SENSITIVITY)[:, 0]
