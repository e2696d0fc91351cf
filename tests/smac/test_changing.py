"""What a researcher sets or overrides, in code or in a file, takes effect."""

import numpy as np
import pytest

from sc2agents import UsageError
from sc2agents.smac import BatchedEnv, StarCraft2Env
from tests.smac.test_values import EAST, STOP, battle, play

DUEL = [("Marine", 10, 10)], [("Marine", 15, 10)]


def started(kind=StarCraft2Env, **arguments):
    env = kind("3m", seed=1, **arguments)
    env.reset()
    return env


def test_early_resets_leave_the_rewards_alone_and_begin_new_episodes():
    env, orders = started(), set()
    for _ in range(6):
        env.step([EAST] * 3)
        env.reset()
        orders.add(tuple(unit.pos.y for unit in env.enemies.values()))
    assert env.max_reward == 3 * 45 + 3 * 10 + 200
    assert len(orders) > 1


def test_a_subclasss_reward_is_scaled_and_can_read_what_smacs_reads():
    class CountsOwnLosses(StarCraft2Env):
        def reward_battle(self):
            living = [agent for agent in self.agents if not self.death_tracker_ally[agent]]
            return sum(self.previous_ally_units[a].health - self.agents[a].health for a in living)

    rewards, _ = play(started(CountsOwnLosses, reward_defeat=-7), [STOP] * 3)
    assert sum(rewards) == pytest.approx((3 * 45 - 7) * 20 / 365)


def test_overriding_the_reward_with_itself_changes_nothing():
    class Same(StarCraft2Env):
        def reward_battle(self):
            return super().reward_battle()

    assert play(started(Same), [6] * 3) == play(started(), [6] * 3)


def test_overridden_ranges_show_in_observations_and_masks():
    class FarSighted(StarCraft2Env):
        def unit_sight_range(self, agent_id):
            return 20 if agent_id == 0 else 9

        def unit_shoot_range(self, agent_id):
            return 20 if agent_id == 1 else 6

    env = started(FarSighted)
    distance = env.enemies[0].pos.x - env.agents[0].pos.x
    assert env.get_obs()[0][6] == pytest.approx(distance / 20)
    assert not env.get_obs()[1][4:19].any()
    assert env.get_visibility_matrix()[:, 3:].sum(axis=1).tolist() == [3, 0, 0]
    assert [sum(mask[6:]) for mask in env.get_avail_actions()] == [0, 3, 0]
    env.step([STOP, 6, STOP])


def test_overridden_getters_reach_those_that_call_them():
    class Changed(StarCraft2Env):
        def get_obs_agent(self, agent_id):
            return super().get_obs_agent(agent_id)[:4]

        def get_avail_agent_actions(self, agent_id):
            return [0, 1, 1, 1, 0, 1, 0, 0, 0]

        def get_state_dict(self):
            return {"allies": np.ones((3, 1)), "enemies": np.zeros((3, 1))}

    assert started(Changed, obs_instead_of_state=True).get_state().tolist() == [1, 1, 0, 1] * 3
    assert started(Changed).get_state().tolist() == [1, 1, 1, 0, 0, 0]
    with pytest.raises(AssertionError, match="Agent 0 cannot perform action 4"):
        started(Changed).step([EAST] * 3)


def test_what_cannot_take_effect_is_refused():
    with pytest.raises(UsageError, match="Override get_avail_agent_actions"):
        type("Walled", (StarCraft2Env,), {"can_move": lambda *_: False})
    with pytest.raises(UsageError, match="map_name cannot change"):
        started().map_name = "8m"


def test_attributes_take_effect_in_mid_episode(tmp_path):
    env = battle(tmp_path, *DUEL)
    env.reward_win, env.reward_death_value, env.max_reward = 1, 2, 40
    assert sum(play(env, [6])[0]) == pytest.approx((45 + 2 + 1) / 2)
    env.reset()
    env.episode_limit, env.obs_timestep_number = 4, True
    assert len(play(env, [STOP])[0]) == env.get_env_info()["episode_limit"] == 4
    assert env.get_obs()[0][env.get_obs_size() - 1] == 1
    batch = BatchedEnv("3m", 2)
    batch.reset()
    batch.episode_limit = 1
    assert batch.step(np.ones((2, 3), int)).truncated.all()


def test_a_batch_reads_back_its_settings_and_is_scaled_by_its_max_reward():
    def first_rewards(batch):
        batch.reset()
        steps = (batch.step(np.full((1, 3), EAST)).reward for _ in range(7))
        return sum(steps)

    usual, halved = (BatchedEnv("3m", 1, reward_only_positive=False) for _ in range(2))
    halved.max_reward *= 2
    assert (halved.reward_win, halved.episode_limit) == (200, 60)
    assert 2 * first_rewards(halved) == pytest.approx(before := first_rewards(usual))
    assert before < 0


def test_the_opponent_has_the_new_episode_limit():
    env = started(both_sides=True)
    env.episode_limit = 200
    assert env.opponent.get_env_info()["episode_limit"] == 200


@pytest.mark.parametrize("actions", [None, {0: 1, 1: 1, 2: 1}, [[1, 1], [1], [1]], ["stop"] * 3])
def test_actions_that_are_no_numbers_are_refused(actions):
    with pytest.raises(UsageError, match="each agent's action as a number"):
        started().step(actions)


def test_the_window_size_is_the_pictures():
    assert started(window_size_x=320, window_size_y=200).render("rgb_array").shape == (200, 320, 3)


def test_a_files_rewards_replace_smacs_for_both_sides(tmp_path):
    rates = "damage_dealt = 1, damage_taken = -2, enemy_killed = 100, unit_lost = -300"
    table = f"rewards = {{ {rates}, victory = 1000, defeat = -4000 }}"
    env, totals, ended = battle(tmp_path, *DUEL, table, both_sides=True), np.zeros(2), False
    while not ended:
        reward, ended, _ = env.step([6], [STOP])
        totals += reward, env.opponent.reward
    assert totals.tolist() == [45 + 100 + 1000, -90 - 300 - 4000]


def test_a_triggers_score_is_added_to_smacs_reward(tmp_path):
    env = battle(tmp_path, *DUEL, 'triggers = [{ on = "kill", who = "enemy", do = { score = 3 } }]')
    assert sum(play(env, [6])[0]) == pytest.approx(20 + 3)


def test_a_files_endings_hold(tmp_path):
    rewards, info = play(battle(tmp_path, *DUEL, 'time_up = "victory"'), [STOP])
    assert (len(rewards), sum(rewards), info["battle_won"]) == (20, 200 / (255 / 20), True)
    rewards, info = play(battle(tmp_path, *DUEL, 'end_when_gone = ["agent"]'), [6])
    assert (len(rewards), info["dead_enemies"], info["battle_won"]) == (20, 1, False)


def test_a_files_sight_and_range_hold(tmp_path):
    extra = '[units.Sniper]\nlike = "Marine"\nsight = 16\nrange = 12'
    env = battle(tmp_path, [("Sniper", 10, 10), ("Stalker", 12.5, 10)], [("Marine", 22, 10)], extra)
    assert env.get_obs()[0][4:7].tolist() == [1, 12 / 16, 12 / 16]
    assert not env.get_obs()[1][4:7].any()  # A Stalker's own sight of 10 is not SMAC's.


@pytest.mark.parametrize("fog", [False, True])
def test_fog_hides_high_ground_from_agents_but_not_from_the_state(tmp_path, fog):
    env = battle(tmp_path, *DUEL, f"fog = {str(fog).lower()}\ncliffs = [[13, 0, 32, 32]]")
    assert env.get_obs()[0][4:9].any() == env.get_avail_actions()[0][6] == (not fog)
    assert env.get_state_dict()["enemies"][0, 0] == 1
