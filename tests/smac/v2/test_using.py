"""The ways to play SMACv2, and what they refuse."""

from contextlib import closing

import numpy as np
import pytest
from pettingzoo.test import parallel_api_test

import sc2agents
from sc2agents import UsageError
from sc2agents.evaluation.recordings import Recording
from sc2agents.run.checkpoint import pretrained_path
from sc2agents.smac import (
    BatchedEnv,
    StarCraft2Env,
    parallel_env,
)
from sc2agents.smac import StarCraftCapabilityEnvWrapper as Wrapper
from tests.smac.test_values import STOP
from tests.smac.test_ways_to_play import episode
from tests.smac.v2.staging import PLACES, TERRANS, config, staged


def test_a_replay_shows_a_turn_as_no_action_and_the_attacks_after_it(tmp_path):
    env = staged([("marine", 16, 16)], [("marine", 16.5, 20)], conic_fov=True, replay_dir=tmp_path)
    env.step([9])
    env.step([18])
    arrays = Recording.load(env.save_replay()).arrays
    assert arrays["agent_actions"][:, 0].tolist() == [-1, 6, -1]
    assert arrays["agent_available"][:2, 0, 6].tolist() == [0, 1]
    np.testing.assert_allclose(arrays["agent_observations"][-1], env.get_obs(), atol=1e-3)


def test_a_subclass_can_call_the_inner_env_and_is_refused_what_is_never_called():
    class Doubled(Wrapper):
        def get_obs(self):
            return [2 * each for each in self.env.get_obs()]

    doubled, plain = (kind("zerg_5_vs_5", seed=0).reset()[0] for kind in (Doubled, Wrapper))
    assert np.array_equal(doubled, 2 * np.array(plain))
    for name in ("get_can_shoot", "get_agent_action"):
        with pytest.raises(UsageError, match="Override step"):
            type("Mine", (Doubled,), {name: lambda self: None})


def test_both_backends_play_the_same_and_the_server_numbers_types_as_smacv2_expects(
    protocol_server,
):
    arguments = {"seed": 3, "conic_fov": True, "action_mask": False, "prob_obs_enemy": 0.5}
    with closing(Wrapper("terran_5_vs_5", backend="sc2", **arguments)) as served:
        batched = Wrapper("terran_5_vs_5", **arguments)
        for _ in range(2):
            assert np.array_equal(
                *(episode(env, np.random.default_rng(0)) for env in (served, batched))
            )
        names = served._battles.controller.data().units
        assert [names[len(names) - back] for back in (9, 5, 1)] == [
            "Baneling_RL",
            "Marine_RL",
            "Zergling_RL",
        ]


def test_pettingzoo_and_both_sides():
    env = parallel_env("terran_5_vs_5", both_sides=True)
    parallel_api_test(env, 20)
    assert env.possible_agents[4:6] == ["agent_4", "enemy_agent_0"]
    both = StarCraft2Env("zerg_5_vs_5", both_sides=True, seed=0, step_mul=20)
    before = both.reset()[1][5 * 7 :][: 5 * 6]
    both.step([STOP] * 5, [STOP] * 5)  # The map's trigger does not move a side that is played.
    np.testing.assert_allclose(both.get_state()[5 * 7 :][: 5 * 6], before, atol=0.01)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"map_name": "3m"}, "use SMAC's StarCraft2Env"),
        ({"capability_config": {}}, "Give a capability_config"),
        ({"capability_config": config(attack={})}, "attack is not supported"),
        ({"capability_config": config(101)}, "n_units must be a whole number from 1 to 100"),
        ({"capability_config": config(team_gen=PLACES)}, "is for start_positions, not team_gen"),
        ({"capability_config": config(team_gen={"dist_type": "weighted"})}, "mean weighted_teams"),
        ({"capability_config": config(team_gen=TERRANS | {"weights": [1, 1, 1]})}, "add up to 3"),
        (
            {"capability_config": config(team_gen=TERRANS | {"weights": [0, 0, 1]})},
            "only exception",
        ),
        ({"capability_config": config(start_positions=PLACES | {"n_enemies": 6})}, "is 6, but"),
        ({"map_name": "10gen_zerg"}, "Unknown unit type on 10gen_zerg: 'marine'"),
        ({"conic_fow": True}, "Did you mean conic_fov"),
        ({"prob_obs_enemy": 2}, "prob_obs_enemy must be a number from 0 to 1"),
        ({"obs_starcraft": False}, "Give obs_timestep_number"),
        ({"cheap_talk": True}, "cheap_talk is not supported"),
    ],
)
def test_a_wrong_argument_is_named(arguments, message):
    with pytest.raises(UsageError, match=message):
        Wrapper(**{"map_name": "10gen_terran", "capability_config": config()} | arguments)


def test_what_cannot_take_effect_is_refused_and_leaves_the_env_usable():
    env = Wrapper("terran_5_vs_5", cheap_talk=False, debug=True, replay_dir="", game_version=None)
    with pytest.raises(UsageError, match="number of actions cannot change"):
        env.conic_fov = True
    with pytest.raises(UsageError, match="ally_team has 1 units"):
        env.reset({"team_gen": {"ally_team": ["marine"], "enemy_team": ["marine"]}})
    with pytest.raises(UsageError, match="no effect on 3m"):
        BatchedEnv("3m", 1, prob_obs_enemy=0.5)
    assert len(env.reset()[0]) == 5


@pytest.mark.usefixtures("without_xla")
def test_a_team_of_sets_plays_another_size_but_not_another_race():
    checkpoint = pretrained_path("protoss_5_vs_5")
    larger = sc2agents.evaluate(run_dir=checkpoint, map="protoss_10_vs_10", episodes=32)
    assert larger.win_rate > 0.5
    with pytest.raises(UsageError, match="other units"):
        sc2agents.evaluate(run_dir=checkpoint, map="zerg_5_vs_5")
