"""`twin.env`: a scenario for reinforcement learning."""

from collections.abc import Mapping
from typing import Any, Literal

from simulator.errors import TwinError
from twin.experiment.running.study import ScenarioLike, open_study
from twin.section import KeyedError


def env(
    scenario: ScenarioLike,
    overrides: Mapping[str, Any] | None = None,
    *,
    num_envs: int | None = None,
    reward: Literal["qoe", "watch_time"] = "qoe",
    autoreset_mode: Any = "NextStep",
) -> Any:
    """A `gymnasium.Env` in which an episode is a session and an action a rung; with `num_envs`, a `VectorEnv`.

    An episode's rewards add up to its linear QoE, or to the seconds that were watched. `autoreset_mode` is a
    `gymnasium.vector.AutoresetMode`, or its value.
    """
    try:
        from gymnasium.vector import AutoresetMode

        from twin.training.environment import StreamingEnv, StreamingVectorEnv
    except ImportError:
        raise TwinError("`twin.env` needs Gymnasium. Install it with `pip install '.[rl]'` in your clone.") from None
    if reward not in ("qoe", "watch_time"):
        raise TwinError(f"reward={reward!r}: not known. Give 'qoe' or 'watch_time'.")
    if num_envs is not None and not 1 <= num_envs <= 1_000_000:
        raise TwinError(f"num_envs={num_envs!r}: give a whole number from 1 to 1,000,000.")
    modes = {name: mode for mode in AutoresetMode for name in (mode, mode.value)}
    if autoreset_mode not in modes:
        raise TwinError(f"autoreset_mode={autoreset_mode!r}: give 'NextStep', 'SameStep' or 'Disabled'.")

    study = open_study(scenario, overrides)
    setup, *others = study.setups
    with study.source.locating():
        if others:
            raise KeyedError("sweep", "An environment plays one variant. Remove this, or override it with `{}`.")
        if setup.demand or setup.scenario.network.players_per_link > 1:
            key = "demand" if setup.demand else "network.players_per_link"
            raise KeyedError(key, "An environment plays independent sessions. Remove this.")
        if reward == "watch_time" and not setup.viewer_model.quits:
            raise KeyedError("viewers.model", "Everyone watches to the end here. Set it to `twins`, or reward QoE.")
    job = setup, study.audiences[0]
    if num_envs is None:
        return StreamingEnv(job, reward)
    return StreamingVectorEnv(job, reward, num_envs, modes[autoreset_mode])
