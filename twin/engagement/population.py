"""The built-in, synthetic population: viewers whose behaviour is known, after published figures."""

from typing import Literal

import numpy as np

from simulator import viewer
from simulator.arrays import Record, Records, new_record
from twin.section import Section, setting

PATIENT_START_S = 2.0
EARLY_START_SHARE = 1 / 15  # of the later hazard
# How the logs of the multipliers for start-up, stalls, quality and switches go together
CORRELATION = np.array([[1, 0.3, 0, 0], [0.3, 1, 0.26, 0.5], [0, 0.26, 1, 0], [0, 0.5, 0, 1]])


class Population(Section):
    kind: Literal["hazard", "threshold"] = setting(
        "hazard", "Does trouble raise the chance of leaving, or build up to a limit"
    )
    seed: int = setting(0, "Draws the viewers, and the logs that their twins learn from", ge=0)
    logged_sessions: int = setting(200, "For each viewer, in those logs", ge=1, le=10_000)
    quits_per_minute: float = setting(0.7, "Late in flawless playback of a one-minute video at 2 Mbit/s", gt=0, le=60)
    startup_loss: float = setting(0.058, "Share that leaves in each second of start-up after two", ge=0, lt=1)
    stall_weight: float = setting(
        1.0, "At 1, stalls of 1 % of a video cut watch time by 5 %; at 0, nobody leaves in one", ge=0, le=10
    )
    quality_weight: float = setting(0.25, "The hazard falls as the bitrate to this power", ge=0, le=5)
    switch_weight: float = setting(0.15, "Log hazard added by a switch of a factor e in bitrate", ge=0, le=5)
    stall_memory_s: float = setting(25.0, "How long a stall rankles; a trace lasts 12 times as long", ge=1)
    switch_memory_s: float = setting(8.0, "How long a switch does", ge=1)
    network_bias: float = setting(0.0, "Interest rises as the trace's mean rate to this power", ge=-2, le=2)
    patience_spread: float = setting(0.45, "Between viewers: standard deviation of the log hazard", ge=0, le=3)
    startup_spread: float = setting(0.2, "Coefficient of variation of the start-up effect", ge=0, le=3)
    stall_spread: float = setting(0.65, "The same for stalls", ge=0, le=3)
    quality_spread: float = setting(0.35, "The same for quality", ge=0, le=3)
    switch_spread: float = setting(1.0, "The same for switches", ge=0, le=3)

    def behaviour(self) -> Record:
        behaviour = viewer.new_behaviour(self.stall_memory_s, 12 * self.stall_memory_s, 1.0, self.switch_memory_s)
        value, table = viewer.bin_values(), behaviour.watching
        table[viewer.LENGTH] = np.log(self.quits_per_minute / 60) - 0.36 * np.log(value[viewer.LENGTH] / 60)
        table[viewer.ELAPSED] = np.log1p(np.exp(-value[viewer.ELAPSED] / 5))
        table[viewer.PROGRESS] = np.log1p(np.exp(-value[viewer.PROGRESS] / 0.25))
        late_hazard = -np.log1p(-self.startup_loss)
        behaviour.start_level = np.log(late_hazard * EARLY_START_SHARE) if late_hazard else viewer.NEVER
        late = np.arange(viewer.BINS) * viewer.WAIT_TICK_S >= PATIENT_START_S
        behaviour.starting = late * -np.log(EARLY_START_SHARE)
        if self.kind == "threshold":
            behaviour.annoyance = self._annoyance()
            return behaviour
        table[viewer.STALLED] = self.stall_weight * 0.55 * np.log1p(value[viewer.STALLED])
        if not self.stall_weight:
            table[viewer.STALLED, 1:] = viewer.NEVER
        table[viewer.RECENT_STALL] = self.stall_weight * 0.12 * np.log1p(value[viewer.RECENT_STALL])
        table[viewer.PAST_STALL] = self.stall_weight * 0.05 * np.log1p(value[viewer.PAST_STALL])
        table[viewer.QUALITY] = -self.quality_weight * np.log(value[viewer.QUALITY] / 2000)
        table[viewer.SWITCHING] = self.switch_weight * np.minimum(value[viewer.SWITCHING], 3)
        return behaviour

    def _annoyance(self) -> Record:
        """In units of the usual tolerance: 5 s of stalling reaches it, and so does a minute at 300 kbit/s."""
        return new_record(
            viewer.ANNOYANCE,
            builds=True,
            keep=np.exp(-viewer.TICK_S / (4 * self.stall_memory_s)),
            per_stall_s=0.2 * self.stall_weight,
            per_switch=0.5 * self.switch_weight,
            per_poor_bin=0.01 * self.quality_weight,
            good_bin=viewer.bitrate_bin(2000.0),
        )

    def sensitivities(self, count: int) -> Records:
        """The first viewers are the same whatever the count."""
        normal = np.random.default_rng(self.seed).standard_normal((count, 5))
        spreads = np.array([self.startup_spread, self.stall_spread, self.quality_spread, self.switch_spread])
        sigma = np.sqrt(np.log1p(spreads**2))
        multipliers = np.exp(sigma * (normal[:, 1:] @ np.linalg.cholesky(CORRELATION).T) - sigma**2 / 2)
        return np.column_stack([self.patience_spread * normal[:, 0], multipliers]).view(viewer.SENSITIVITY)[:, 0]
