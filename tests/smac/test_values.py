"""Observations, state, masks and rewards, worked by hand from SMAC's definitions."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sc2agents.scripted.teams import random_actions
from sc2agents.smac import MAP_NAMES, BatchedEnv, StarCraft2Env

# Observation, state and step limit, as SMAC has them.
SIZES = {
    "3m": (30, 48, 60), "8m": (80, 168, 120), "25m": (250, 950, 150), "5m_vs_6m": (55, 98, 70),
    "8m_vs_9m": (85, 179, 120), "10m_vs_11m": (105, 243, 150), "27m_vs_30m": (285, 1170, 180),
    "MMM": (160, 290, 150), "MMM2": (176, 322, 180), "2s3z": (80, 120, 120),
    "3s5z": (128, 216, 150), "3s5z_vs_3s6z": (136, 230, 170), "1c3s5z": (162, 270, 180),
    "3s_vs_3z": (36, 54, 150), "3s_vs_4z": (42, 61, 200), "3s_vs_5z": (48, 68, 250),
    "2m_vs_1z": (16, 26, 150), "bane_vs_bane": (336, 984, 200), "2s_vs_1sc": (17, 27, 300),
    "6h_vs_8z": (78, 140, 150), "corridor": (156, 282, 400), "so_many_baneling": (202, 397, 100),
    "2c_vs_64zg": (332, 342, 400),
}  # fmt: skip
STOP, NORTH, EAST = 1, 2, 4


def battle(folder, agents, enemies, extra="", **arguments):
    """Each side is [(type, x, y)]. The enemies stand still and never fire."""
    lines = ["format = 2", "size = [32, 32]", "time_limit = 10", 'balance = "smac"', extra]
    for owner, units in ("agent", agents), ("enemy", enemies):
        for name, x, y in units:
            lines += ["[[groups]]", f'type = "{name}"', f'owner = "{owner}"', f"at = [{x}, {y}]"]
    lines += [f"[units.{name}]\npassive = true" for name in {name for name, _, _ in enemies}]
    path = folder / "battle.toml"
    path.write_text("\n".join(lines))
    env = StarCraft2Env(path, seed=0, **arguments)
    env.reset()
    return env


def play(env, actions):
    rewards, ended = [], False
    while not ended:
        masks = env.get_avail_actions()
        reward, ended, info = env.step(
            [a if masks[i][a] else masks[i].index(1) for i, a in enumerate(actions)]
        )
        rewards.append(reward)
    return rewards, info


@pytest.mark.parametrize("name", MAP_NAMES)
def test_each_map_has_smacs_sizes_and_all_of_its_units(name):
    env = StarCraft2Env(name.upper(), seed=0)
    obs, state = env.reset()
    assert (env.get_obs_size(), env.get_state_size(), env.episode_limit) == SIZES[name]
    assert (len(obs[0]), len(state)) == SIZES[name][:2]
    assert all(unit.health > 0 for unit in [*env.agents.values(), *env.enemies.values()])


def test_3m_begins_as_the_real_game_does():
    obs, state = StarCraft2Env("3m").reset()
    step = 0.6885 / 9
    allies = [1, step, 0, step, 1, 1, step * 2**0.5, step, step, 1]
    assert obs[0] == pytest.approx([1] * 4 + [0] * 15 + allies + [1], abs=1e-5)
    assert state[:4] == pytest.approx([1, 0, -0.25, -0.6885 / 28], abs=1e-5)


def test_a_mixed_battle_worked_by_hand(tmp_path):
    agents, enemies = [("Zealot", 10, 0.5), ("Stalker", 13, 4.5)], [("Marine", 19, 4.5)]
    env = battle(tmp_path, agents, enemies)
    stalker, zealot = env.get_obs()  # Agents are in the order of their types' names.
    enemy, ally = [1, 6 / 9, 6 / 9, 0, 1, 1, 0], [1, 5 / 9, -3 / 9, -4 / 9, 1, 1, 0, 1]
    assert stalker == pytest.approx([1, 1, 1, 1, *enemy, *ally, 1, 1, 1, 0])
    assert not zealot[4:11].any()  # 9.85 away.
    assert env.get_avail_actions()[0] == [0, 1, 1, 1, 1, 1, 1]
    assert env.get_visibility_matrix().tolist() == [[False, True, True], [True, False, False]]
    env.step([STOP, NORTH])
    own = [1, 0, -3 / 32, -11.5 / 32, 1, 1, 0], [1, 0, -6 / 32, (1.625 - 16) / 32, 1, 0, 1]
    last = np.eye(7)[[STOP, NORTH]].ravel()
    assert env.get_state() == pytest.approx([*own[0], *own[1], 1, 3 / 32, -11.5 / 32, 1, 0, *last])


def test_enemy_stalkers_and_zealots_have_each_others_bits():
    env = StarCraft2Env("2s3z", seed=0)
    env.reset()
    bits = env.get_state_dict()["enemies"][:, -2:].argmax(axis=1)
    assert bits.tolist() == [unit.unit_type - 73 for unit in env.enemies.values()]


def test_walls_close_moves_and_show_around_a_unit(tmp_path):
    extra = "walls = [[11, 0, 15, 32]]"
    env = battle(
        tmp_path, [("Marine", 10.5, 2)], [("Marine", 30, 30)], extra, obs_pathing_grid=True
    )
    assert env.get_obs()[0][:12].tolist() == [1, 1, 0, 1, 1, 1, 0, 1, 0, 1, 0, 1]  # Off the map: 1.


@pytest.mark.parametrize(
    ("arguments", "first", "total"),
    [
        ({}, 6 * 20 / 255, 20),
        ({"reward_scale": False, "reward_win": 1}, 6, 45 + 10 + 1),
        ({"reward_sparse": True}, 0, 20 / 255),
    ],
)
def test_the_reward_of_a_duel(tmp_path, arguments, first, total):
    env = battle(tmp_path, [("Marine", 10, 10)], [("Marine", 15, 10)], **arguments)
    rewards, info = play(env, [6])
    assert (rewards[0], sum(rewards)) == pytest.approx((first, total))
    assert info == {"battle_won": True, "dead_allies": 0, "dead_enemies": 1}


def test_a_defeat_costs_what_was_asked():
    env = StarCraft2Env("3m", reward_only_positive=False, reward_defeat=-7, reward_scale=False)
    env.reset()
    rewards, info = play(env, [STOP] * 3)  # Agents never fire unasked.
    assert sum(rewards) == -0.5 * 3 * (45 + 10) - 7
    assert info == {"battle_won": False, "dead_allies": 3, "dead_enemies": 0}
    assert env.get_avail_actions()[0] == [1] + [0] * 8
    assert not np.any(env.get_obs())


def test_an_enemys_recovery_pays_and_the_limit_ends_an_episode(tmp_path):
    env = battle(tmp_path, [("Marine", 10, 10)], [("Roach", 15, 10)], continuing_episode=True)
    env.step([6])
    rewards, info = play(env, [STOP])
    assert rewards == pytest.approx([0.2734 / 2 * 20 / 355] * 19, rel=1e-3)
    assert info["episode_limit"]
    assert env.get_stats()["timeouts"] == 1


def test_a_healer_aims_at_allies_and_alone_counts_as_gone(tmp_path):
    sides = ([("Marine", x, 10), ("Medivac", x, 12)] for x in (10, 15))
    env = battle(tmp_path, *sides)
    assert env.get_avail_agent_actions(1)[6:] == [1, 0]
    assert env.get_state_dict()["allies"][1, 1] == pytest.approx((50 + 0.5625 / 16) / 200)
    marine = next(index for index, unit in env.enemies.items() if unit.unit_type == 48)
    assert play(env, [6 + marine, STOP])[1] == {
        "battle_won": True,
        "dead_allies": 0,
        "dead_enemies": 1,
    }


def test_the_step_number_is_counted_in_the_observations_size():
    env = StarCraft2Env("3m", obs_timestep_number=True, obs_last_action=True)
    env.reset()
    env.step([STOP, STOP, EAST])
    obs = env.get_obs_agent(0)
    assert len(obs) == env.get_obs_size() == 30 + 18 + 2
    assert obs[-12:].tolist() == [*np.eye(9)[EAST], 1, 0, 1 / 60]


@settings(max_examples=10)
@given(st.sampled_from(MAP_NAMES), st.integers(0, 2**32 - 1))
def test_any_play_keeps_values_in_range(name, seed):
    env, random = BatchedEnv(name, 2, seed), np.random.default_rng(seed)
    step = env.reset()
    for _ in range(60):
        step = env.step(random_actions(step.avail_actions, random))
        assert np.abs(step.obs).max() <= 1
        assert (step.reward >= 0).all()
        assert (step.avail_actions[..., 0] != step.avail_actions[..., 1]).all()
        assert not step.obs[step.avail_actions[..., 0] == 1].any()
