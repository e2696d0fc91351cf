import itertools

import numpy as np
import pytest

from sc2agents import UsageError
from sc2agents.algorithms import ALGORITHMS
from sc2agents.training.config import Config
from sc2agents.training.resolving import new_config
from tests.helpers import learning, probe


def test_scripts_are_on_by_default_and_num_scripts_0_alone_turns_imitation_off():
    assert new_config({"algorithm": "a2c"}).num_scripts > 0
    assert new_config({}).imitates
    assert not new_config({"num_scripts": 0}).imitates
    assert new_config({"num_scripts": 0, "imitation_weight": 1.0}).imitates


@pytest.mark.parametrize(
    ("options", "learner"),
    [
        ({}, ("ppo", "entity")),
        ({"network": "entity"}, ("ppo", "entity")),
        ({"algorithm": "ppo"}, ("ppo", "fullyconv-fast")),
        ({"network": "atari"}, ("a2c", "atari")),
        ({"layers": "all"}, ("a2c", "fullyconv-fast")),
    ],
)
def test_a_map_alone_gets_the_best_learner_and_naming_a_part_gets_the_plain_rest(options, learner):
    config = new_config({"map": "DefeatRoaches"} | options)
    assert (config.algorithm, config.network) == learner


@pytest.mark.usefixtures("protocol_door")
def test_an_installed_game_is_taken_with_a_thriftier_preset_that_flags_override():
    real, simulated = new_config({}), new_config({"backend": "sim"})
    assert (real.backend, real.games) == ("sc2", 4)
    assert real.timesteps <= 250_000 < simulated.timesteps
    assert new_config({"nsteps": 3}).settings.nsteps == 3


def test_a_rate_of_0_is_drawn_from_the_seed():
    rates = [new_config({"lr": 0, "seed": seed}).settings.lr for seed in (0, *range(40))]
    assert rates[0] == rates[1]
    assert 1e-5 <= min(rates) < 3e-5
    assert 3e-4 < max(rates) <= 1e-3


def test_every_preset_is_valid_and_survives_storing():
    tasks = [{"map": "DefeatRoaches"}, {}, {"env": "CartPole-v1"}, {"env": probe("Picture")}]
    for algorithm, task in itertools.product(ALGORITHMS.keys() - {"deepq-4way"}, tasks):
        config = new_config(task | {"algorithm": algorithm, "num_agents": 1})
        assert Config.from_json(config.to_json()) == config


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"env": "Pendulum-v1", "algorithm": "dqn"}, "continuous actions. Use ppo"),
        ({"env": probe("Pair"), "algorithm": "async-q"}, "several choices"),
        ({"env": "Pendulum-v1", "epsilon": 0.1}, "discrete actions"),
        ({"env": "CartPole-v1", "algorithm": "deepq-4way"}, "is for maps"),
        ({"env": "CartPole-v1", "network": "nature"}, "Use mlp"),
        ({"env": "CartPole-v1", "map": "MoveToBeacon"}, "map is for maps"),
        ({"env": "CartPole-v1", "num_scripts": 1}, "has no script"),
        ({"env": "sc2agents/MoveToBeacon-v0"}, "Use --map MoveToBeacon"),
        ({"env": "no_such_module:Env-v0"}, "Cannot import"),
        ({"env": ""}, "Unknown env"),
        ({"env": probe("Picture"), "normalize_obs": True}, "is for vectors"),
        ({"nstack": 4}, "is for Gymnasium envs"),
        ({"prioritized": True}, "no effect on ppo"),
        ({"algorithm": "acktr", "optimizer": "adam"}, "no effect on acktr"),
        ({"algorithm": "deepq", "network": "fullyconv-lstm"}, "recurrent"),
        ({"algorithm": "deepq", "functions": "all"}, "too many"),
        ({"algorithm": "deepq", "buffer_size": 100}, "at least 128"),
        ({"algorithm": "deepq-4way", "num_scripts": 2}, "cannot imitate"),
        ({"algorithm": "deepq-4way", "map": "BuildMarines"}, "moves an army"),
        ({"algorithm": "a3c", "num_workers": 4, "num_agents": 2}, "needs a game"),
        ({"algorithm": "ppo", "minibatches": 4000}, "Lower minibatches"),
        ({"num_scripts": 2, "imitation_weight": 0}, "teach nothing"),
        ({"num_cpu": 2, "num_agents": 2}, "given twice"),
        ({"vec_env": "dummy"}, "no effect on the simulator"),
        ({"network": "entity", "layers": "all"}, "reads the unit list"),
        ({"script": "no.Such"}, "Cannot import the agent"),
        ({"script": "pysc2.agents.random_agent.RandomAgent", "algorithm": "a3c"}, "Use a2c, ppo"),
        ({"num_scripts": 0, "rl_weight": 0}, "without imitation"),
        ({"ray_address": "somewhere"}, "local, auto or HOST:PORT"),
        ({"ray_address": "local", "algorithm": "a3c", "workers": "threads"}, "with ray_address"),
        ({"env": "CartPole-v1", "render": True}, "render is for maps"),
        ({"gamma": float("nan")}, "from 0 to 1"),
    ],
)
def test_what_makes_no_sense_is_refused(options, message):
    with pytest.raises(UsageError, match=message):
        new_config(options)


@pytest.mark.usefixtures("without_xla")
def test_rewards_are_clipped_normalised_and_scaled_but_scores_are_not():
    def first_rollout(**options):
        plain = {"env": probe("Ending"), "nsteps": 3, "gamma": 1.0, "normalize_reward": False}
        with learning(**plain | options) as (_, pool):
            rollout, activity = pool.collect(0)
        assert {episode.score for episode in activity.episodes} == {3}
        return rollout.rewards

    assert first_rollout(action_repeat=3, reward_scale=0.5) == pytest.approx(1.5)
    assert first_rollout(action_repeat=3, reward_scale=0.5, clip_reward=True) == pytest.approx(0.5)
    assert first_rollout(normalize_reward=True) == pytest.approx(1 / np.std([1, 2, 3]))
