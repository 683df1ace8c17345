"""A scenario's sessions as Gymnasium environments, in which the agent chooses each segment's rung."""

from dataclasses import replace
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from simulator import engine, stepping
from simulator.arrays import Floats, new_record
from simulator.errors import TwinError
from simulator.journal import new_journal
from simulator.session import PLAN, SESSION
from twin.experiment.running.workers import Job
from twin.experiment.world.plans import draw_plans

PLANS_AT_ONCE = 4096
FIGURES = ("played_s", "stall_s", "startup_s", "bytes")  # of a finished session, in `info`
Observations = NDArray[np.float32]
Mask = NDArray[np.bool_]


class Sessions:
    """Slots that each play one of the scenario's sessions after another, in a run's order."""

    def __init__(self, job: Job, count: int, reward: str) -> None:
        self.setup, self.audience = setup, audience = job
        self.world = setup.world(audience.behaviour, audience.sensitivities)
        self.world.settings["events"] = 0  # the profile's own rule has no part in this
        self.journal = new_journal()
        self.slots = (*engine.new_slots(self.world, count), np.zeros(count, stepping.LEDGER))
        penalties = setup.scenario.qoe.model_dump(include={"stall_penalty", "switch_penalty"})
        self.rewarding = new_record(stepping.REWARDING, by_watch_time=reward == "watch_time", **penalties)
        rungs = int(setup.catalogue.titles["rungs"].max())
        self.actions = gymnasium.spaces.Discrete(rungs)
        self.observations = gymnasium.spaces.Box(0, stepping.MOST, (stepping.RATES + 2 * rungs,), np.float32)
        self.seen, self.ended = np.zeros((count, *self.observations.shape), np.float32), np.ones(count, bool)
        self.blank, self.has_started = np.zeros(1, SESSION), False
        self.reseed(setup.scenario.seed)

    def reseed(self, seed: int) -> None:
        scenario = self.setup.scenario.model_copy(update={"seed": seed})
        self.setup = replace(self.setup, variant=replace(self.setup.variant, scenario=scenario))
        self.drawn, self.plans = 0, np.zeros(0, PLAN)

    def start(self, wanted: Mask) -> None:
        self.has_started, self.ended[wanted], wanted, tried = True, False, wanted.copy(), 0
        while wanted.any():
            if not len(self.plans):
                self._draw()
            taken = stepping.start(self.world, self.journal, *self.slots, self.blank, self.plans, wanted, self.seen)
            self.plans, tried = self.plans[taken:], tried + taken
            if tried > 100 * (len(wanted) + PLANS_AT_ONCE):
                raise TwinError("Nearly every viewer leaves before the first segment. Check the traces and viewers.")

    def step(self, actions: Any) -> Floats:
        if not self.has_started:
            raise gymnasium.error.ResetNeeded("Call `reset` before `step`.")
        rungs, rewards = np.asarray(actions), np.zeros(len(self.ended))
        if (
            rungs.dtype.kind not in "iu"
            or rungs.shape != rewards.shape
            or rungs.min() < 0
            or rungs.max() >= self.actions.n
        ):
            raise TwinError(f"An action is a whole number from 0 to {self.actions.n - 1}, one for each environment.")
        rungs = rungs.astype(np.int64)
        stepping.step(self.world, self.journal, *self.slots, self.rewarding, rungs, self.ended, rewards, self.seen)
        return rewards

    def figures(self) -> dict[str, Floats]:
        """Of the sessions that have ended, and 0 for the others."""
        figures = {name: np.zeros(len(self.ended)) for name in FIGURES}
        ended = np.flatnonzero(self.ended)
        for name, values in figures.items():
            values[ended] = self.slots[0]["outcome"][name][ended]
        return figures

    def _draw(self) -> None:
        # A run with `each-trace` has only so many sessions, and they come round again.
        period = self.setup.sessions if self.setup.scenario.sessions == "each-trace" else 2**62
        first = self.drawn % period
        count = min(PLANS_AT_ONCE, period - first)
        self.plans = draw_plans(self.setup, self.audience.activity, 0, first, count)
        self.plans["logged"], self.drawn = False, self.drawn + count


class StreamingEnv(gymnasium.Env[Observations, Any]):
    """One session at a time."""

    def __init__(self, job: Job, reward: str) -> None:
        self.sessions = Sessions(job, 1, reward)
        self.observation_space, self.action_space = self.sessions.observations, self.sessions.actions

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None:
            self.sessions.reseed(seed)
        self.sessions.start(np.ones(1, bool))
        return self.sessions.seen[0].copy(), {}

    def step(self, action: Any) -> tuple[Observations, float, bool, bool, dict[str, Any]]:
        sessions = self.sessions
        reward, has_ended = sessions.step(np.reshape(action, -1)).item(), bool(sessions.ended[0])
        info = {name: values.item() for name, values in sessions.figures().items()} if has_ended else {}
        return sessions.seen[0].copy(), reward, has_ended, False, info


class StreamingVectorEnv(VectorEnv[Any, Any, Any]):
    """Many sessions, stepped in one compiled call."""

    def __init__(self, job: Job, reward: str, num_envs: int, autoreset_mode: AutoresetMode) -> None:
        self.sessions, self.num_envs = Sessions(job, num_envs, reward), num_envs
        self.metadata = {"autoreset_mode": autoreset_mode}
        self.single_observation_space, self.single_action_space = self.sessions.observations, self.sessions.actions
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None:
            self.sessions.reseed(seed)
        self.sessions.start(np.array((options or {}).get("reset_mask", np.ones(self.num_envs)), bool))
        return self.sessions.seen.copy(), {}

    def step(self, actions: Any) -> tuple[Observations, Floats, Mask, Mask, dict[str, Any]]:
        sessions, mode, info = self.sessions, self.metadata["autoreset_mode"], {}
        waiting = sessions.ended.copy()
        rewards = sessions.step(actions)
        if mode == AutoresetMode.NEXT_STEP:
            sessions.start(waiting)
        if (ended := sessions.ended.copy()).any():
            info = _for_some(sessions.figures(), ended)
            if mode == AutoresetMode.SAME_STEP:
                last = np.full(self.num_envs, None)
                for slot in np.flatnonzero(ended):
                    last[slot] = sessions.seen[slot].copy()
                info = _for_some({"final_obs": last, "final_info": info}, ended)
                sessions.start(ended)
        return sessions.seen.copy(), rewards, ended, np.zeros_like(ended), info


def _for_some(values: dict[str, Any], mask: Mask) -> dict[str, Any]:
    """A vector environment's `info` says beside each key for which of its environments that holds."""
    return values | {f"_{name}": mask.copy() for name in values}
