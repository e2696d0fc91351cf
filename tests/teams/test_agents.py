"""What an agent may know, and how the networks read it."""

import numpy as np
import pytest
import tensorflow as tf

import sc2agents
from sc2agents.networks.marl import run_agents
from sc2agents.scripted.teams import random_actions
from sc2agents.spec.batches import map_arrays, stack, take


def eager(kind, network, map_name="MMM", games=2):
    algorithm = kind(sc2agents.make_env(map_name, games), network, kind.config_class(eager=True))
    random = np.random.default_rng(0)
    for weight in algorithm.weights:  # Heads start near 0, where nothing would show.
        weight.assign(weight + random.normal(0, 0.1, weight.shape))
    return algorithm


def battle(env, steps=14):
    """Observations as [time, game], of a team that walks into the fight."""
    random, seen = np.random.default_rng(0), [env.reset()]
    while len(seen) < steps:
        available = seen[-1]["available"]
        actions = np.where(
            available[..., 4] & (len(seen) < 5), 4, random_actions(available, random)
        )
        seen.append(env.step(actions).observation)
    return stack(seen)


def action_values(network, observation, first=None):
    first = np.ones(len(observation["state"]), bool) if first is None else first
    inputs = map_arrays(tf.constant, network.with_hidden_state(observation, first))
    return run_agents(network, inputs).action_values.numpy()


@pytest.mark.parametrize(
    ("kind", "network"),
    [("QMIX", "rnn"), ("VDN", "sets-gru"), ("IQL", "mlp"), ("MAPPO", "sets"), ("IPPO", "sets")],
)
def test_an_agent_acts_on_its_own_observation_alone(kind, network):
    algorithm = eager(getattr(sc2agents, kind), network)
    seen = battle(algorithm.env)
    real, other = take(seen, -1), map_arrays(np.copy, take(seen, 6))
    for key in ("observation", "available", "recent_actions"):
        other[key][:, 3] = real[key][:, 3]
    before, after = (action_values(algorithm.network, each) for each in (real, other))
    np.testing.assert_array_equal(before[:, 3], after[:, 3])
    assert (before[:, 2] != after[:, 2]).any()
    del other["state"]
    actions = [algorithm.agent().act(each, np.ones(2, bool)) for each in (real, other)]
    assert (actions[0][:, 3] == actions[1][:, 3]).all()
    assert np.take_along_axis(real["available"], actions[0][..., None], 2).all()


def test_sets_scores_each_target_from_its_own_row():
    algorithm = eager(sc2agents.MAPPO, "sets")
    interface, seen = algorithm.env.interface, take(battle(algorithm.env), 8)
    seen["available"][:], seen["recent_actions"][:] = 1, 1
    moves, enemy, ally, _ = interface.observation_blocks

    def with_rows_swapped(start, size):
        swapped = map_arrays(np.copy, seen)
        rows = swapped["observation"][..., start : start + 2 * size]
        rows[:] = np.roll(rows, size, axis=2)
        return action_values(algorithm.network, swapped)

    plain, (healer,) = action_values(algorithm.network, seen), interface.healers
    expected, fighters = plain.copy(), np.arange(10) != healer
    expected[:, fighters, 6:8] = plain[:, fighters, 6:8][..., ::-1]
    np.testing.assert_allclose(with_rows_swapped(moves, enemy), expected, atol=1e-4)
    # A healer's actions aim at allies, here the two that come just before it.
    expected = plain.copy()
    expected[:, healer, 13:15] = plain[:, healer, 13:15][..., ::-1]
    assert not np.allclose(expected, plain, atol=1e-3)
    swapped = with_rows_swapped(moves + 10 * enemy + 7 * ally, ally)
    np.testing.assert_allclose(swapped, expected, atol=1e-4)


def test_where_teams_are_drawn_sets_tells_a_healer_by_its_type():
    algorithm = eager(sc2agents.MAPPO, "sets", "terran_5_vs_5")
    seen, random = algorithm.env.reset(), np.random.default_rng(0)
    seen["available"][:], seen["observation"][:] = 1, random.random(seen["observation"].shape)
    seen["observation"][..., -3:] = np.eye(3)[[0, 1, 0, 0, 2]]  # The last is a Medivac.
    swapped = map_arrays(np.copy, seen)
    allies = swapped["observation"][..., 44:60]  # The first two.
    allies[:] = np.roll(allies, 8, axis=2)
    before, after = (action_values(algorithm.network, each) for each in (seen, swapped))
    np.testing.assert_allclose(after[:, :4], before[:, :4], atol=1e-4)
    np.testing.assert_allclose(after[:, 4, 6:8], before[:, 4, 7:5:-1], atol=1e-4)
    assert not np.allclose(after[:, 4], before[:, 4], atol=1e-3)


def test_a_long_sequence_gives_what_single_steps_do_and_forgets_at_each_first():
    algorithm = eager(sc2agents.QMIX, "rnn", "3m", games=1)
    network, seen, first = algorithm.network, battle(algorithm.env, 34), np.arange(34) % 20 == 0
    memory, single = None, []
    for time in range(34):
        inputs = network.with_hidden_state(take(seen, time), first[time, None], memory)
        output = run_agents(network, map_arrays(tf.constant, inputs))
        memory = output.hidden_state
        single.append(output.action_values[0])
    inputs = take(seen, (slice(None), 0)) | {"first": first, "hidden_state": memory + 1}
    whole = run_agents(network, map_arrays(tf.constant, inputs))
    np.testing.assert_allclose(whole.action_values, single, atol=1e-4)
    np.testing.assert_allclose(whole.hidden_state, memory, atol=1e-4)


def test_the_env_plays_smacs_episodes_and_remembers_only_this_episodes_actions():
    from sc2agents.smac import BatchedEnv

    env, batched, random = (
        sc2agents.make_env("3m", 1),
        BatchedEnv("3m", 1),
        np.random.default_rng(0),
    )
    observation, played, episodes = env.reset(), [], 0
    batched.reset()
    batched._battles.start(env.seeds)
    step = batched._battles.teams[0].last_step()
    while episodes < 2:
        assert (observation["observation"] == step.obs).all()
        assert observation["recent_actions"][0, 0].tolist() == [*played[::-1], -1, -1, -1, -1][:4]
        actions = random_actions(step.avail_actions, random)
        (observation, reward, done, info), step = env.step(actions), batched.step(actions)
        played.append(actions[0, 0])
        assert (reward[0], info.wins[0]) == (np.float32(step.reward[0]), step.won[0])
        if done[0]:
            assert (info.final_observation["state"] == step.state).all()
            assert info.lengths[0] == len(played)
            step, played, episodes = batched.step(actions), [], episodes + 1
