"""`twin.env`."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode

import twin
from tests.helpers import SERVICE

SCENARIO = {"sessions": 20, "video": {"duration_s": 30}, "viewers": {"model": "population"}}


def episode(env, rung):
    env.reset()
    total, has_ended = 0.0, False
    while not has_ended:
        seen, reward, has_ended, _, info = env.step(rung)
        assert seen in env.observation_space
        total += reward
    return total, info


@pytest.mark.parametrize("keys", [{}, {"live": {}}, {"player.profile": "hlsjs", "viewers.seeks_per_minute": 2}])
@pytest.mark.parametrize("reward", ["qoe", "watch_time"])
def test_it_passes_gymnasiums_checker(keys, reward):
    check_env(twin.env(SCENARIO, keys, reward=reward), skip_render_check=True)


@pytest.mark.parametrize("profile", ["dashjs", "hlsjs", "exoplayer"])
def test_episodes_are_the_sessions_of_a_run(profile):
    scenario = SCENARIO | {"player": {"profile": profile, "manifest_bytes": 0}}
    run = twin.run(scenario, {"player.abr": {"name": "fixed", "rung": 3}}).sessions
    by_qoe, by_time = (twin.env(scenario, reward=reward) for reward in ("qoe", "watch_time"))
    for row in run.to_dicts():
        total, info = episode(by_qoe, 3)
        assert total == pytest.approx((row["qoe_lin"] or 0) * row["played_s"] / 4, abs=1e-4)
        assert (info["stall_s"], episode(by_time, 3)[0]) == pytest.approx((row["stall_s"], row["played_s"]), abs=1e-4)


def test_an_observation_has_the_latest_download_last():
    link = {"traces": "3g", "min_kbps": 4000, "max_kbps": 4000, "rtt_ms": 0}
    video = {"ladder_kbps": [1000, 2000], "variation": 0, "duration_s": 20}
    env = twin.env({"network": link, "video": video, "player": {"profile": "sabre"}})
    env.reset()
    env.step(0)
    seen, reward, *_ = env.step(1)
    expected = [0.3, 2, 0.8, 0.05, 0, 0, *[0] * 6, 4, 4, *[0] * 6, 0.05, 0.1, 1, 2, 0.25, 0.5]
    assert (seen.tolist(), reward) == (pytest.approx(expected), pytest.approx(2 * 2 / 4 - 1))


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, "SameStep"])
def test_a_vector_resets_as_gymnasiums_own_does(mode):
    """With one session that is always the same, its own vector of our single environments must agree in full."""
    link = {"traces": "3g", "min_kbps": 3000, "max_kbps": 3000, "rtt_ms": 40}
    scenario = {"network": link, "video": {"duration_s": 8}, "player": {"profile": "sabre"}}
    ours = twin.env(scenario, num_envs=3, autoreset_mode=mode)
    theirs = gymnasium.vector.SyncVectorEnv([lambda: twin.env(scenario)] * 3, autoreset_mode=mode)
    assert ours.reset(seed=1)[0] == pytest.approx(theirs.reset(seed=1)[0])
    for actions in np.random.default_rng(0).integers(6, size=(14, 3)):
        (*own, own_info), (*other, other_info) = ours.step(actions), theirs.step(actions)
        for one, another in zip(own, other, strict=True):
            assert one == pytest.approx(another, abs=1e-5)
        assert own_info.keys() == other_info.keys()
        if "final_obs" in own_info:
            assert np.stack(own_info["final_obs"]) == pytest.approx(np.stack(other_info["final_obs"]), abs=1e-5)


def test_a_seed_gives_the_same_sessions_and_another_seed_others():
    envs = twin.env(SCENARIO, num_envs=64)
    first, again, other = ((envs.reset(seed=seed), envs.step(np.ones(64, int))[0])[1] for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).any(axis=1).all()


@pytest.mark.parametrize("action", [6, -1, 0.5, [1, 2]])
def test_a_wrong_action_is_refused(action):
    env = twin.env(SCENARIO)
    env.reset()
    with pytest.raises(twin.TwinError, match="from 0 to 5"):
        env.step(action)


@pytest.mark.parametrize(
    ("scenario", "options", "says"),
    [
        (SERVICE, {}, "independent sessions"),
        ({"sweep": {"player.buffer_s": [10, 20]}}, {}, "one variant"),
        ({"viewers": {"model": "none"}}, {"reward": "watch_time"}, "Everyone watches"),
        (SCENARIO, {"reward": "bytes"}, "not known"),
    ],
)
def test_what_is_no_environment_is_refused(scenario, options, says):
    with pytest.raises(twin.TwinError, match=says):
        twin.env(scenario, **options)
