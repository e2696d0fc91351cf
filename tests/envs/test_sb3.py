"""Skipped unless stable-baselines3 and sb3-contrib are installed: they bring PyTorch."""

import gymnasium
import numpy as np
import pytest
from gymnasium.wrappers import vector as wrappers

from sc2agents import UsageError

sb3_contrib = pytest.importorskip("sb3_contrib")

from sc2agents.sb3 import SB3VecEnv  # noqa: E402

BEACON, QUICK = "sc2agents/MoveToBeacon-v0", {"resolution": 8, "step_mul": 480}


def assert_trains_within_the_masks(env):
    model = sb3_contrib.MaskablePPO("MlpPolicy", env, n_steps=64, n_epochs=1, seed=0)
    model.learn(64)
    buffer = model.rollout_buffer
    masks = buffer.action_masks.reshape(-1, buffer.action_masks.shape[-1])
    functions = buffer.actions[..., 0].ravel().astype(int)
    assert not masks.all()
    assert masks[np.arange(len(functions)), functions].all()
    assert {episode["l"] for episode in model.ep_info_buffer} == {4}


def test_maskable_ppo_trains_on_a_batch_under_wrappers():
    envs = gymnasium.make_vec(BEACON, 2, autoreset_mode="Disabled", **QUICK)
    envs = wrappers.FlattenObservation(wrappers.FilterObservation(envs, ["screen"]))
    assert_trains_within_the_masks(SB3VecEnv(envs))


def test_maskable_ppo_trains_on_a_single_env():
    env = gymnasium.wrappers.FilterObservation(gymnasium.make(BEACON, **QUICK), ["screen"])
    assert_trains_within_the_masks(gymnasium.wrappers.FlattenObservation(env))


def test_seeds_and_time_limits_arrive_as_stable_baselines3_expects():
    env = SB3VecEnv(gymnasium.make_vec(BEACON, 2, max_episode_steps=1, **QUICK))
    env.seed(3)
    expected = gymnasium.make(BEACON, **QUICK).reset(seed=4)[0]["screen"]
    np.testing.assert_array_equal(env.reset()["screen"][1], expected)
    observation, _, done, (info, _) = env.step(np.zeros((2, 5), int))
    assert done.all()
    assert info["TimeLimit.truncated"]
    assert (info["terminal_observation"]["game_loop"], observation["game_loop"][0]) == (480, 0)


def test_infos_and_reset_options_pass_through():
    env = SB3VecEnv(gymnasium.make_vec(BEACON, 2, autoreset_mode="Disabled", **QUICK))
    env.reset()
    assert [info["map_score"] for info in env.step(np.zeros((2, 5), int))[3]] == [0, 0]
    env.set_options({"reset_mask": np.array([True, False])})
    assert env.reset()["game_loop"].ravel().tolist() == [0, 480]


def test_next_step_mode_is_refused():
    with pytest.raises(UsageError, match=r"'Disabled'.*VecNormalize"):
        SB3VecEnv(gymnasium.make_vec(BEACON, autoreset_mode="NextStep"))
