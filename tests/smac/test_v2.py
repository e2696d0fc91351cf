"""SMACv2: what is drawn, its values worked by hand, and the ways to play it."""

import copy
import multiprocessing
import pickle
from collections import Counter
from contextlib import closing
from importlib import resources

import numpy as np
import pytest
from pettingzoo.test import parallel_api_test

import sc2agents
from sc2agents import UsageError
from sc2agents.envs.teams.battles import SimulatedBattles
from sc2agents.envs.teams.options import team_options
from sc2agents.envs.teams.vec_env import TeamVecEnv
from sc2agents.evaluation.recordings import Recording
from sc2agents.run.checkpoint import pretrained_path
from sc2agents.scripted.teams import random_actions
from sc2agents.sim.scenarios import load_team_scenario
from sc2agents.smac import (
    V2_MAP_NAMES,
    BatchedEnv,
    Distribution,
    StarCraft2Env,
    get_distribution,
    parallel_env,
    register_distribution,
)
from sc2agents.smac import StarCraftCapabilityEnvWrapper as Wrapper
from tests.smac.test_values import STOP
from tests.smac.test_ways_to_play import episode

TERRANS = {
    "dist_type": "weighted_teams",
    "unit_types": ["marine", "marauder", "medivac"],
    "weights": [0.45, 0.45, 0.1],
    "exception_unit_types": ["medivac"],
    "observe": True,
}
PLACES = {"dist_type": "surrounded_and_reflect", "p": 0.5, "map_x": 32, "map_y": 32}
KEYS = np.arange(20_000, dtype=np.uint64)


def config(n_units=5, n_enemies=5, **entries):
    sizes = {"n_units": n_units, "n_enemies": n_enemies}
    return sizes | {"team_gen": TERRANS, "start_positions": PLACES} | entries


def staged(agents, enemies, kind=Wrapper, capabilities=None, **arguments):
    """Each side is [(type, x, y)]."""
    capabilities = config(len(agents), len(enemies), **capabilities or {})
    env = kind("terran_5_vs_5", capability_config=capabilities, **{"seed": 0} | arguments)
    names, places = (
        [[u[part] for u in side] for side in (agents, enemies)] for part in (0, slice(1, 3))
    )
    env.reset({
        "team_gen": {"ally_team": names[0], "enemy_team": names[1]},
        "ally_start_positions": {"item": places[0]},
        "enemy_start_positions": {"item": places[1]},
    })  # fmt: skip
    return env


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


def test_a_replay_shows_a_turn_as_no_action_and_the_attacks_after_it(tmp_path):
    env = staged([("marine", 16, 16)], [("marine", 16.5, 20)], conic_fov=True, replay_dir=tmp_path)
    env.step([9])
    env.step([18])
    arrays = Recording.load(env.save_replay()).arrays
    assert arrays["agent_actions"][:, 0].tolist() == [-1, 6, -1]
    assert arrays["agent_available"][:2, 0, 6].tolist() == [0, 1]
    np.testing.assert_allclose(arrays["agent_observations"][-1], env.get_obs(), atol=1e-3)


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


def test_a_subclass_can_call_the_inner_env_and_is_refused_what_is_never_called():
    class Doubled(Wrapper):
        def get_obs(self):
            return [2 * each for each in self.env.get_obs()]

    doubled, plain = (kind("zerg_5_vs_5", seed=0).reset()[0] for kind in (Doubled, Wrapper))
    assert np.array_equal(doubled, 2 * np.array(plain))
    for name in ("get_can_shoot", "get_agent_action"):
        with pytest.raises(UsageError, match="Override step"):
            type("Mine", (Doubled,), {name: lambda self: None})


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


def test_a_unit_that_dies_in_an_episodes_first_loop_keeps_its_own_row():
    env, blown_up = Wrapper(map_name="zerg_5_vs_5", seed=0), 0
    enemies = ["baneling", "hydralisk", "hydralisk", "hydralisk", "zergling"]
    for number in range(150):
        x = 8 + number % 2 * 12  # So that a row of the episode before would be far off.
        env.reset(
            {
                "team_gen": {"ally_team": ["hydralisk"] * 5, "enemy_team": enemies},
                "ally_start_positions": {"item": [(x, 10 + 2 * row) for row in range(5)]},
                "enemy_start_positions": {
                    "item": [(x + 0.9, 10), *((x + 3, 12 + 2 * row) for row in range(4))]
                },
            }
        )
        units = env.enemies.values()
        blown_up += any(unit.health == 0 for unit in units)
        assert sorted(unit.health_max for unit in units) == [30, 35, 90, 90, 90]
        assert all(abs(unit.pos.x - x) < 4 for unit in units)
    assert blown_up
