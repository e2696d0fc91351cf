"""SMACv2's observations, masks and rewards, worked by hand."""

import numpy as np
import pytest

from sc2agents.smac import (
    V2_MAP_NAMES,
    BatchedEnv,
)
from sc2agents.smac import StarCraftCapabilityEnvWrapper as Wrapper
from tests.smac.test_values import STOP
from tests.smac.v2.staging import TERRANS, config, staged


def enemy_rows(env):
    """[agent, enemy, feature]."""
    enemies, size = env.get_obs_enemy_feats_size()
    return np.array(env.get_obs())[:, 4 : 4 + enemies * size].reshape(env.n_agents, enemies, size)


def test_all_scenarios_have_smacv2s_sizes():
    assert len(V2_MAP_NAMES) == 15
    for name in V2_MAP_NAMES:
        race, agents, _, enemies = name.split("_")
        agents, enemies, unit = int(agents), int(enemies), 8 + (race == "protoss")
        env = Wrapper(name.upper(), seed=0)
        obs, state = env.reset()
        assert np.shape(obs) == (agents, 4 + (agents - 1 + enemies) * unit + unit - 2)
        assert len(state) == agents * (unit + 6 + enemies) + enemies * (unit - 1) - agents - enemies
        assert len(env.get_obs_feature_names()) == env.get_obs_size() == len(obs[0])
        assert len(env.get_state_feature_names()) == env.get_state_size() == len(state)
        assert env.episode_limit == 200
        assert all(unit.health for unit in (*env.agents.values(), *env.enemies.values()))


def test_an_observation_has_each_types_own_ranges_and_the_agents_place():
    env = staged([("marine", 8, 16), ("marauder", 8, 20)], [("marine", 13.5, 16)])
    marauder, marine = env.get_obs()  # In the order of their names, unlike their type bits.
    assert [env.unit_sight_range(0), env.unit_shoot_range(0)] == [10, 6]
    enemy = env.enemies[0].pos
    right, up = enemy.x - 8, enemy.y - 16
    assert 5 < right < 6
    expected = [1] * 4 + [0, np.hypot(right, up) / 9, right / 9, up / 9, 1, 1, 0, 0]
    expected += [1, 4 / 9, 0, 4 / 9, 1, 0, 1, 0, 1, 8 / 32, 16 / 32, 1, 0, 0]
    np.testing.assert_allclose(marine, expected, atol=1e-6)
    assert marauder[6] == pytest.approx(right / 10)
    assert env.get_capabilities().tolist() == [0, 1, 0, 1, 0, 0]
    env.min_attack_range = 6
    assert env.get_avail_agent_actions(1)[6] == 1
    env.use_unit_ranges, env.env.obs_own_pos = False, False
    assert env.get_obs()[0][6] == pytest.approx(right / 9)
    assert env.get_obs_size() == len(marine) - 2


def test_a_turn_moves_the_cone_and_no_unit():
    env = staged(
        [("marine", 16, 16)], [("marine", 16.5, 20)], conic_fov=True, num_fov_actions=4, step_mul=1
    )
    assert env.get_avail_agent_actions(0) == [0] + [1] * 9 + [0]
    assert not enemy_rows(env).any()
    env.step([7])  # A quarter turn, to the north.
    assert env.get_avail_agent_actions(0)[10] == enemy_rows(env)[0, 0, 0] == 1
    np.testing.assert_allclose(env.get_obs()[0][-7:-3], [0.5, 0.5, 0, 1], atol=1e-6)
    np.testing.assert_allclose(env.get_state()[4:6], [0, 1], atol=1e-6)


def test_one_spotter_sees_an_enemy_and_the_others_by_chance():
    agents = [("marine", 8, 10 + y) for y in range(11)]
    told = []
    for chance, seed in [(0, 0), (1, 0), *((0.3, seed) for seed in range(20))]:
        env = staged(agents, [("marine", 14, 15)], prob_obs_enemy=chance, seed=seed, step_mul=1)
        knowing = enemy_rows(env).any(axis=(1, 2))
        env.step([STOP] * 11)
        assert (enemy_rows(env).any(axis=(1, 2)) == knowing).all()
        told.append(knowing.sum() - 1)
    assert told[:2] == [0, 10]
    assert np.mean(told[2:]) == pytest.approx(3, abs=0.8)


def test_an_unspotted_enemy_blanks_those_before_it_unless_that_is_turned_off():
    enemies = [("marine", 14, 14), ("marine", 29, 3), ("marine", 14, 18), ("marine", 14, 16)]
    blanked = 0
    for seed in range(4):
        env = staged([("marine", 8, 16)], enemies, seed=seed)
        far = next(number for number, unit in env.enemies.items() if unit.pos.x > 20)
        assert enemy_rows(env)[0].any(axis=1).tolist() == [number > far for number in range(4)]
        env.blank_earlier_enemies, blanked = False, blanked + far
        assert enemy_rows(env)[0].any(axis=1).tolist() == [number != far for number in range(4)]
    assert blanked


def test_without_the_mask_an_attack_out_of_range_is_on_offer_and_does_nothing():
    env = staged([("marine", 8, 16)], [("marine", 16, 16)], action_mask=False)
    assert (env.get_avail_agent_actions(0)[6], enemy_rows(env)[0, 0, 0]) == (1, 0)
    env.step([6])
    assert (env.agents[0].pos.x, env.last_action[0, 6]) == (8, 1)
    capabilities = {"n_units": 1, "team_gen": TERRANS}
    batch = BatchedEnv("10gen_terran", 2, capability_config=capabilities, action_mask=False)
    places = batch.reset().state[:, 2:4]
    np.testing.assert_array_equal(batch.step([[6], [6]]).state[:, 2:4], places)


def test_masks_withhold_an_enemys_looks_and_observe_the_allies_types():
    hidden = {
        "team_gen": TERRANS | {"observe": False},
        "start_positions": {"dist_type": "surrounded", "map_x": 8, "map_y": 8},
        "enemy_mask": {"dist_type": "mask", "mask_probability": 0.0},
    }
    env = Wrapper("10gen_terran", capability_config=config(2, 1, **hidden), seed=0)
    obs, _ = env.reset()
    enemy, ally, own = np.split(obs[0][4:], [8, 16])
    assert (enemy[1] > 0, enemy[4:].sum(), ally[4], ally[5:].sum(), own.sum()) == (True, 0, 1, 0, 2)


def test_idle_enemies_come_for_the_nearest_agent_and_a_lone_medivac_has_lost():
    env = staged(
        [("marine", 4, 28), ("medivac", 4, 3)], [("marauder", 28, 22), ("medivac", 28, 24)]
    )
    ended = False
    while not ended:
        reward, ended, info = env.step([STOP] * 2)
    assert (reward, info) == (0, {"battle_won": False, "dead_allies": 1, "dead_enemies": 0})
    assert all(unit.pos.x < 16 and unit.pos.y > 22 for unit in env.enemies.values())


def test_an_enemys_recovery_pays_nothing():
    env = staged([("marine", 10, 16)], [("marauder", 14, 16), ("medivac", 17, 16)])
    marauder = next(number for number, unit in env.enemies.items() if unit.health_max == 125)
    gains = []
    for action in (6 + marauder, 6 + marauder, STOP, STOP, STOP):
        before = env.enemies[marauder].health
        reward, *_ = env.step([action])
        gains.append(env.enemies[marauder].health - before)
        assert reward == pytest.approx(max(-gains[-1], 0) * 20 / (125 + 150 + 20 + 200))
    assert min(gains) < 0 < max(gains)


def test_an_overridden_sight_decides_who_spots_in_every_episode():
    class Blind(Wrapper):
        def unit_sight_range(self, agent_id):
            return 20 * (agent_id == 1)

    for seed in range(4):
        env = staged(
            [("marine", 8, 15), ("marine", 8, 17)],
            [("marine", 14, 16)],
            Blind,
            prob_obs_enemy=0,
            seed=seed,
        )
        assert enemy_rows(env).any(axis=(1, 2)).tolist() == [False, True]
