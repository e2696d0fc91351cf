import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from sc2agents.envs.gym.outside_envs import find_env, interface_of, learners_view
from sc2agents.spec.batches import take
from sc2agents.spec.gym_interface import GymInterface
from tests.helpers import MAPS, assert_same, probe


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", MAPS)
def test_every_map_passes_gymnasiums_checker(name):
    check_env(gymnasium.make(f"sc2agents/{name}-v0", render_mode="rgb_array").unwrapped)


def test_the_vector_env_plays_as_single_ones_do_across_an_ending():
    options = {"id": "sc2agents/CollectMineralShards-v0", "step_mul": 640, "resolution": 16}
    vector, single = gymnasium.make_vec(num_envs=3, **options), gymnasium.make(**options)
    assert type(vector).__name__ == "MiniGameVectorEnv"
    assert_same(take(vector.reset(seed=10)[0], 2), single.reset(seed=12)[0])
    vector.action_space.seed(0)
    for _ in range(3):
        actions = vector.action_space.sample()
        observation, rewards, ended, cut, infos = vector.step(actions)
        last, *outcome, info = single.step(actions[2])
        assert outcome == [rewards[2], ended[2], cut[2]]
    assert ended.all()
    assert_same(infos["final_obs"][2], last)
    assert infos["final_info"]["map_score"][2] == info["map_score"]
    assert_same(take(observation, 2), single.reset()[0])


def test_pictures_show_each_game():
    env = gymnasium.make_vec("sc2agents/MoveToBeacon-v0", 2, render_mode="rgb_array")
    env.reset(seed=0)
    first, second = env.render()
    assert (first.dtype, first.shape[2]) == (np.uint8, 3)
    assert 0 < (first != second).any(axis=2).mean() < 0.2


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
    observation, _ = learners_view(find_env(env), nstack, 1).reset(seed=0)
    expected = interface.empty_observation()
    assert (observation.shape, observation.dtype) == (expected.shape, expected.dtype)


def test_an_action_is_repeated_and_frames_stack_oldest_first():
    ours, plain = learners_view(find_env("CartPole-v1"), 2, 3), gymnasium.make("CartPole-v1")
    ours.reset(seed=0)
    frames = [plain.reset(seed=0)[0], *(plain.step(1)[0] for _ in range(3))]
    observation, reward, *_ = ours.step(np.array([1]))
    np.testing.assert_array_equal(observation, np.concatenate([frames[0], frames[3]]))
    assert reward == 3
