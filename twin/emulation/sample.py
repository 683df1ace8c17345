"""The sessions to play for real: some of the scenario's own, so that they pair with a simulated run's."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from simulator import engine
from simulator.arrays import Record, Records, new_record
from simulator.journal import Journal, with_journal
from simulator.session import World
from simulator.viewer import BEHAVIOUR
from twin.experiment.world.audience import Audience
from twin.experiment.world.plans import draw_plans
from twin.experiment.world.setup import Setup


class Viewing(NamedTuple):
    """One playback, real or simulated, in the engine's records."""

    outcomes: Records  # just the one
    journal: Journal


class Fault(NamedTuple):
    """The server fails requests for one segment, for a while from the first, with an error or by never answering."""

    segment: int
    seconds: float
    is_silent: bool = False


@dataclass(frozen=True, eq=False)
class Session:
    setup: Setup
    audience: Audience
    plans: Records  # just the one
    sends_cmcd: bool = False
    fault: Fault | None = None

    @property
    def plan(self) -> Record:
        return self.plans[0]

    @property
    def player(self) -> Setup:
        """The setup as this session's device plays it."""
        return self.setup.player_of(self.plan)

    @property
    def profile(self) -> str:
        return self.player.scenario.player.profile

    def world(self, *, to_the_end: bool) -> World:
        behaviour = new_record(BEHAVIOUR) if to_the_end else self.audience.behaviour
        return self.setup.world(behaviour, self.audience.sensitivities)

    def simulate(self, *, to_the_end: bool) -> Viewing:
        world = self.world(to_the_end=to_the_end)
        return Viewing(*with_journal(lambda journal: engine.play(world, self.plans, journal), 1000, 1000))

    @cached_property
    def expected_s(self) -> float:
        return float(self.simulate(to_the_end=True).outcomes[0].wall_s)

    @property
    def longest_s(self) -> float:
        """A playback that takes longer than this has hung."""
        return 3 * self.expected_s + 60 + (self.fault.seconds if self.fault else 0)


def sample_sessions(setup: Setup, audience: Audience, count: int) -> list[Session]:
    """Drawn sessions are in no order, so the first will do. Those of `each-trace` are taken evenly."""
    count = min(count, setup.sessions)
    step = setup.sessions / count if setup.scenario.sessions == "each-trace" else 1
    numbers = (np.arange(count) * step).astype(int).tolist()
    return [Session(setup, audience, draw_plans(setup, audience.activity, 0, number, 1)) for number in numbers]
