"""SMACv2's teams and places: their distributions, their seeds, and users' own."""

import copy
import multiprocessing
import pickle
from collections import Counter
from contextlib import closing
from importlib import resources

import numpy as np
import pytest

import sc2agents
from sc2agents.envs.teams.battles import SimulatedBattles
from sc2agents.envs.teams.options import team_options
from sc2agents.envs.teams.vec_env import TeamVecEnv
from sc2agents.scripted.teams import random_actions
from sc2agents.sim.scenarios import load_team_scenario
from sc2agents.smac import (
    BatchedEnv,
    Distribution,
    StarCraft2Env,
    get_distribution,
    register_distribution,
)
from sc2agents.smac import StarCraftCapabilityEnvWrapper as Wrapper
from tests.smac.test_ways_to_play import episode
from tests.smac.v2.staging import PLACES, TERRANS, config

KEYS = np.arange(20_000, dtype=np.uint64)


def test_teams_follow_their_weights_given_that_not_all_are_exceptions():
    made = TERRANS | {"weights": [0.1, 0.2, 0.7], "n_units": 2, "n_enemies": 3}
    drawn = get_distribution("weighted_teams")(made).draw(KEYS)
    expected = np.outer(made["weights"], made["weights"])
    expected[2, 2] = 0
    found = np.histogram2d(drawn[:, 0], drawn[:, 1], 3)[0] / len(KEYS)
    np.testing.assert_allclose(found, expected / expected.sum(), atol=0.01)
    assert found[2, 2] == 0
    assert (drawn[:, :2] == drawn[:, 2:4]).all()
    assert np.bincount(drawn[:, 4]) / len(KEYS) == pytest.approx([1 / 3, 2 / 3], abs=0.01)


def test_places_are_mirrored_or_surround_the_centre():
    made = PLACES | {"p": 0.25, "n_units": 2, "n_enemies": 3}
    drawn = get_distribution("surrounded_and_reflect")(made).draw(KEYS)
    surrounded = (drawn[:, :2] == 16).all(axis=(1, 2))
    assert surrounded.mean() == pytest.approx(0.75, abs=0.01)
    mirrored, away = drawn[~surrounded], drawn[surrounded, 2:] - 16
    np.testing.assert_allclose(mirrored[:, 2:4], mirrored[:, :2] * (-1, 1) + (32, 0))
    np.testing.assert_allclose(mirrored[:, [0, 4]].mean(axis=0), [[7.5, 16], [24, 16]], atol=0.4)
    np.testing.assert_allclose(abs(away[..., 0]), abs(away[..., 1]))
    assert [abs(away).min(), abs(away).max()] == pytest.approx([2, 16], abs=0.01)
    corners = (away > 0) @ (1, 2)
    assert np.bincount(corners.ravel()) / corners.size == pytest.approx([0.25] * 4, abs=0.015)
    together = (away == away[:, :1]).all(axis=(1, 2))  # With g groups, 3 are in one by 1 / g^2.
    assert together.mean() == pytest.approx((1 + 1 / 4 + 1 / 9 + 1 / 16) / 4, abs=0.015)
    assert (together == (corners == corners[:, :1]).all(axis=1)).all()


def test_all_teams_are_equally_likely_and_fixed_ones_come_in_turn():
    made = {"unit_types": ["a", "b"], "exception_unit_types": ["b"], "n_units": 3, "n_enemies": 3}
    mixes = get_distribution("all_teams")(made)
    mixes.rng = np.random.default_rng(0)
    counts = Counter(mixes.generate()["team_gen"]["ally_team"].count("a") for _ in range(900))
    assert counts == pytest.approx({1: 300, 2: 300, 3: 300}, abs=45)
    fixed = {"dist_type": "fixed", "items": [["marauder"], [" Marine"]], "test_mode": True}
    env, lives = Wrapper("10gen_terran", capability_config=config(1, 1, team_gen=fixed)), []
    for _ in range(3):
        env.reset()
        lives.append(env.enemies[0].health)
    assert lives == [125, 45, 125]
    assert env.max_reward == 125 + 10 + 200  # The first episode's.
    batch = BatchedEnv("10gen_terran", 3, capability_config=config(1, 1, team_gen=fixed))
    own_types = batch.reset().obs[:, 0, -3:].argmax(axis=1)
    assert own_types[0] == own_types[2] != own_types[1]


class Swelling(Distribution):
    """It has a state, and draws from the env's generator."""

    gap = 1

    def generate(self):
        self.gap += self.rng.random()
        return {
            "ally_start_positions": {"item": [(16 - self.gap, 16)] * self.n_units},
            "enemy_start_positions": {"item": [(16 + self.gap, 16)] * self.n_enemies},
        }


register_distribution("swelling", Swelling)


@pytest.mark.parametrize("places", [PLACES, {"dist_type": "swelling"}])
def test_an_envs_course_follows_from_its_own_seed_alone_even_in_a_copy(places):
    scenario = load_team_scenario("10gen_terran", config(2, 3, start_positions=places))
    options = team_options(scenario, prob_obs_enemy=0.5)
    whole, part = (
        TeamVecEnv(SimulatedBattles(scenario, options, len(seeds), 1), seeds)
        for seeds in (range(5), range(3, 5))
    )
    seen, random, endings = whole.reset(), np.random.default_rng(0), 0
    part.reset()
    for number in range(120):
        part = pickle.loads(pickle.dumps(part)) if number == 10 else part
        actions = random_actions(seen["available"], random)
        (seen, reward, done, _), few = whole.step(actions), part.step(actions[3:])
        assert all(np.array_equal(seen[key][3:], few[0][key]) for key in seen)
        assert (reward[3:] == few[1]).all()
        endings += done[3:].sum()
    assert endings > 2
    assert len({state.tobytes() for state in seen["state"]}) == 5


def test_a_seed_repeats_and_a_copy_plays_on_alike():
    env = Wrapper("zerg_5_vs_5", seed=1, prob_obs_enemy=0.5)
    first = episode(env, np.random.default_rng(0))
    twin = copy.deepcopy(env)
    second = episode(env, np.random.default_rng(0))
    assert np.array_equal(second, episode(twin, np.random.default_rng(0)))
    assert not np.array_equal(first[:400], second[:400])
    env.seed(1)
    assert np.array_equal(first, episode(env, np.random.default_rng(0)))


def test_a_curriculum_can_set_the_weights_and_max_reward_holds():
    env = Wrapper("protoss_5_vs_5", seed=0)
    env.env_key_to_distribution_map["team_gen"].weights, env.max_reward = [0, 0, 1], 1000
    env.reset()
    assert ({unit.health for unit in env.agents.values()}, env.max_reward) == ({200}, 1000)


def test_a_file_draws_its_teams_and_sets_arguments(tmp_path):
    field = resources.files("sc2agents.sim.scenarios").joinpath("smac/32x32_flat.toml").read_text()
    (path := tmp_path / "mine.toml").write_text(f"""{field}
        [team]
        unit_types = ["hydralisk", "Zealot"]
        arguments = {{ conic_fov = true, num_fov_actions = 2, action_mask = false }}
        [team.capability_config]
        n_units = 6
        n_enemies = 1
        team_gen = {{ dist_type = "weighted_teams", unit_types = ["Hydralisk"], weights = [1] }}
    """)
    env = StarCraft2Env(path)
    env.reset()
    assert (env.n_actions, env.agents[5].health, env.enemies[0].health) == (9, 80, 90)
    assert sc2agents.evaluate(map=path, agent="scripted", episodes=4).win_rate == 1


def _send_first_state(results):
    env = Wrapper("terran_5_vs_5")
    env.seed(1)
    results.put(env.reset()[1].tobytes())


@pytest.mark.slow
def test_worker_processes_draw_different_teams_from_one_seed():
    context = multiprocessing.get_context("spawn")
    results = context.Queue()
    workers = [context.Process(target=_send_first_state, args=(results,)) for _ in range(2)]
    for worker in workers:
        worker.start()
    assert results.get(timeout=120) != results.get(timeout=120)
    for worker in workers:
        worker.join()


def baneling_beside_its_target(x):
    """An episode's config. About one time in 16, that Baneling explodes in the first loop."""
    enemies = ["baneling", "hydralisk", "hydralisk", "hydralisk", "zergling"]
    return {
        "team_gen": {"ally_team": ["hydralisk"] * 5, "enemy_team": enemies},
        "ally_start_positions": {"item": [(x, 10 + 2 * row) for row in range(5)]},
        "enemy_start_positions": {
            "item": [(x + 0.9, 10), *((x + 3, 12 + 2 * row) for row in range(4))]
        },
    }


def test_a_unit_that_dies_in_an_episodes_first_loop_keeps_its_own_row():
    env, blown_up = Wrapper(map_name="zerg_5_vs_5", seed=0), 0
    for number in range(150):
        x = 8 + number % 2 * 12  # So that a row of the episode before would be far off.
        env.reset(baneling_beside_its_target(x))
        units = env.enemies.values()
        blown_up += any(unit.health == 0 for unit in units)
        assert sorted(unit.health_max for unit in units) == [30, 35, 90, 90, 90]
        assert all(abs(unit.pos.x - x) < 4 for unit in units)
    assert blown_up


def test_over_the_protocol_teams_are_made_again_if_a_unit_dies_unseen(protocol_server):
    with closing(Wrapper(map_name="zerg_5_vs_5", seed=0, backend="sc2")) as env:
        loops = []
        for _ in range(60):
            env.reset(baneling_beside_its_target(8))
            assert sorted(unit.health for unit in env.enemies.values()) == [30, 35, 90, 90, 90]
            loops.append(env._battles.controller.observe().observation.game_loop)
    assert np.diff(loops).max() > 100  # It waited in vain at least once.
