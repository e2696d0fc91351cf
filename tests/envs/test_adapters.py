"""Envs that users bring, as our learners read them."""

import gymnasium
import numpy as np
import pytest
from gymnasium import wrappers
from gymnasium.vector import AutoresetMode

from sc2agents import UsageError, make_env, make_vec_env
from sc2agents.envs.gym_adapters import (
    GymnasiumVecEnv,
    as_vec_env,
    autoreset_mode_of,
    find_env,
    interface_of,
    learner_env,
)
from sc2agents.envs.interfaces import make_interface
from sc2agents.run.resolve import resolve
from sc2agents.scripted import make_expert
from sc2agents.sim.scenarios import load_scenario
from sc2agents.spec.interface import GymInterface
from tests.helpers import assert_same, probe

BEACON, QUICK = "sc2agents/MoveToBeacon-v0", {"step_mul": 96, "resolution": 16}
INTERFACE = make_interface(load_scenario("MoveToBeacon"), **QUICK)


def punished():
    return wrappers.TransformReward(gymnasium.make(BEACON, **QUICK), lambda reward: -reward)


def punished_batch(mode):
    envs = gymnasium.make_vec(BEACON, 1, autoreset_mode=mode, **QUICK)
    return wrappers.vector.TransformReward(envs, np.negative)


def scripted_episodes(env):
    """The score, summed rewards, length and last observation of the first two."""
    script, episodes, total = make_expert("MoveToBeacon", env.interface), [], 0
    observation, done = env.reset(), np.ones(1, bool)
    while len(episodes) < 2:
        observation, reward, done, info = env.step(script.act(observation, done))
        total += reward[0]
        if info.scored[0]:
            episodes.append([info.scores[0], total, info.lengths[0], info.final_observation])
            total = 0
    return episodes


@pytest.mark.parametrize("mode", AutoresetMode)
def test_a_wrapped_game_keeps_its_interface_and_the_maps_own_scores(mode):
    expected = scripted_episodes(make_vec_env("MoveToBeacon", 1, 3, backend="sim", **QUICK))
    for episode in expected:
        assert episode[0] > 5
        episode[1] *= -1
    one_by_one = gymnasium.vector.SyncVectorEnv([punished], autoreset_mode=mode)
    for wrapped in (punished(), punished_batch(mode), one_by_one):
        env = as_vec_env(wrapped, seed=3)
        np.testing.assert_equal(scripted_episodes(env), expected)
        assert (env.interface, env.game) == (INTERFACE, "simulator")
        assert as_vec_env(env) is env


def test_a_game_with_other_spaces_is_an_env_like_any_other():
    env = as_vec_env(wrappers.FilterObservation(punished(), ["screen"]))
    assert env.interface == GymInterface((2 * 16 * 16,), (3, 2, 2, 16, 16), 0)


def test_a_registered_wrapper_of_a_game_is_a_game(monkeypatch):
    spec = gymnasium.envs.registration.EnvSpec("Punished-v0", punished)
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    assert interface_of(find_env("punished-v0"), 1, 1) == INTERFACE
    assert_same(learner_env(spec, 1, 1).reset(seed=0)[0], punished().reset(seed=0)[0])
    assert isinstance(interface_of(spec, 2, 1), GymInterface)
    assert isinstance(interface_of(spec, 1, 1, as_arrays=True), GymInterface)


@pytest.mark.parametrize("name", ["Pendulum-v1", "Blackjack-v1"])
def test_an_outside_env_plays_the_same_however_it_is_brought(name):
    def history(env):
        space = env.action_space
        space.seed(0)
        first, steps = env.reset(), [env.step(space.sample()[None]) for _ in range(201)]
        assert env.observation_space.contains(first[0])
        return [env.interface, first, *([*step[:3], list(step.info)] for step in steps)]

    expected = history(as_vec_env(gymnasium.make(name), 4))
    np.testing.assert_equal(
        history(as_vec_env(make_vec_env(name, 1, 4, vec_env="dummy"))), expected
    )
    for mode in ("SameStep", "Disabled"):
        envs = gymnasium.make_vec(name, 1, "sync", {"autoreset_mode": mode})
        np.testing.assert_equal(history(as_vec_env(envs, 4)), expected)


def test_a_step_that_only_resets_is_an_episode_that_goes_nowhere_and_has_no_score():
    env = as_vec_env(gymnasium.make_vec("CartPole-v1", 1), 0)  # It cannot reset just some envs.
    env.reset()
    while not (last := env.step(np.ones((1, 1), int))).done[0]:
        pass
    assert last.info.scores[last.info.scored] == last.info.lengths > 5
    observation, reward, _, info = env.step(np.ones((1, 1), int))
    assert (reward[0], info.truncated[0], info.scored[0]) == (0, True, False)
    assert (info.final_observation == last.info.final_observation).all()
    assert abs(observation).max() <= 0.05  # A new episode's.
    assert env.step(np.ones((1, 1), int)).info.lengths == 1


def test_what_is_no_env_is_named():
    with pytest.raises(UsageError, match="not 'CartPole-v1'"):
        as_vec_env("CartPole-v1")


@pytest.mark.parametrize(
    ("env", "nstack", "interface"),
    [
        ("CartPole-v1", 3, GymInterface((12,), (2,), 0)),
        ("Pendulum-v1", 1, GymInterface((3,), (), 1)),
        ("Blackjack-v1", 1, GymInterface((32 + 11 + 2,), (2,), 0)),
        (probe("Picture"), 2, GymInterface((36, 36, 6), (2,), 0)),
        ("ALE/Pong-v5", 4, GymInterface((84, 84, 4), (6,), 0)),
    ],
)
def test_outside_envs_become_vectors_or_images(env, nstack, interface):
    assert interface_of(find_env(env), nstack, 1) == interface
    observation, _ = learner_env(find_env(env), nstack, 1).reset(seed=0)
    expected = interface.empty_observation()
    assert (observation.shape, observation.dtype) == (expected.shape, expected.dtype)


def test_an_action_is_repeated_and_frames_stack_oldest_first():
    ours, plain = learner_env(find_env("CartPole-v1"), 2, 3), gymnasium.make("CartPole-v1")
    ours.reset(seed=0)
    frames = [plain.reset(seed=0)[0], *(plain.step(1)[0] for _ in range(3))]
    observation, reward, *_ = ours.step(np.array([1]))
    np.testing.assert_array_equal(observation, np.concatenate([frames[0], frames[3]]))
    assert reward == 3


def test_make_env_gives_atari_the_frames_that_the_command_line_does():
    with make_env("ALE/Pong-v5", 1) as env:
        assert env.reset().shape == (1, 84, 84, 4)
        assert env.options.action_repeat == 4
    typed = resolve({"env": "ALE/Pong-v5"}).experiment.env
    assert (typed.nstack, typed.action_repeat) == (4, 4)


def test_a_vector_envs_own_autoreset_mode_counts_over_shared_metadata():
    envs = gymnasium.vector.SyncVectorEnv([punished], autoreset_mode=AutoresetMode.SAME_STEP)
    envs.metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP}
    assert autoreset_mode_of(envs) is AutoresetMode.SAME_STEP


def test_a_batch_steps_under_wrappers_that_take_its_interface_away():
    """That is how `SB3VecEnv` holds it, whose own tests need PyTorch."""
    options = {"autoreset_mode": "Disabled", "resolution": 8, "max_episode_steps": 1}
    envs = gymnasium.make_vec("sc2agents/MoveToBeacon-v0", 2, **options)
    with GymnasiumVecEnv(gymnasium.wrappers.vector.FilterObservation(envs, ["screen"])) as env:
        assert env.spaces.interface is None
        env.reset()
        observation, _, done, _ = env.step(np.zeros((2, 5), int))
    assert list(observation) == ["screen"]
    assert done.all()
