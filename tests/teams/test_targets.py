"""The maths of team learning, worked by hand."""

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

import sc2agents
from sc2agents.rl.replay import EpisodeBuffer
from sc2agents.rl.returns import fill_dead_agent_values, td_lambda_targets
from sc2agents.rl.rollouts import Rollout
from sc2agents.spec.batches import map_arrays, take
from tests.teams.toys import TwoStepGame


class Table(sc2agents.Network):
    """An observation is the Q-values themselves, times a weight."""

    def call(self, inputs):
        return inputs["observation"]

    def action_values(self, encoding, inputs):
        return self.named_dense("table", encoding.state, 3)


def with_tables(kind, **config):
    """The network's Q-values are its observation, and its target's are those reversed, times 10."""
    algorithm = kind(TwoStepGame(), Table, sc2agents.TeamQConfig(gamma=0.5, eager=True, **config))
    algorithm.network.named_layers["table"].kernel.assign(np.eye(3))
    algorithm.target.named_layers["table"].kernel.assign(10 * np.eye(3)[::-1])
    return algorithm


def one_lane(padding=0.0):
    """An episode that is won, one that is cut short after a step, and a row of padding."""
    both, only_a, dead, none = [0, 1, 1], [0, 1, 0], [1, 0, 0], [0, 0, 0]
    rows = [  # Each agent's Q-values, what it may do and what it did; reward, played, terminated.
        ([[0, 1, 2], [0, 3, 4]], [both, both], [1, 2], 1, True, False),
        ([[1, 2, 9], [5, 5, 5]], [only_a, dead], [1, 0], 2, True, True),
        ([[0, 1, 1], [0, 2, 2]], [both, both], [2, 1], 3, True, False),
        ([[4, 1, 2], [1, 3, 2]], [both, both], [0, 0], 0, False, False),
        ([[padding] * 3] * 2, [none, none], [0, 0], padding, False, False),
    ]
    names = "observation", "available", "actions", "rewards", "played", "terminated"
    kinds = np.float32, np.int8, np.int32, np.float32, bool, bool
    batch = {
        name: np.array(column, kind)[:, None]
        for name, kind, column in zip(names, kinds, zip(*rows, strict=True), strict=True)
    }
    batch |= {"state": np.zeros((5, 1, 3), np.float32), "first": np.zeros((5, 1), bool)}
    return map_arrays(tf.constant, batch | {"recent_actions": np.zeros((5, 1, 2, 4), np.int32)})


@pytest.mark.parametrize("padding", [0.0, 99.0])
def test_vdns_targets_and_loss_leave_out_padding_the_dead_and_what_is_masked(padding):
    vdn, batch = with_tables(sc2agents.VDN, td_lambda=0.0), one_lane(padding)
    output = vdn.forward(batch)
    # Next, the first agent may not take its 9, so the target values action 1, at 20. The other is
    # dead. At the time limit the network picks 2 and 1, which the target values at 40 and 30.
    targets = [1 + 0.5 * 20, 2, 3 + 0.5 * (40 + 30)]
    assert vdn.targets(batch, output).numpy()[:3, 0].tolist() == targets
    errors = np.subtract([1 + 4, 2, 1 + 2], targets)
    assert vdn.loss(batch, output)[0].numpy() == pytest.approx(np.mean(errors**2))


def test_in_iql_an_agent_that_dies_goes_on_earning_what_its_team_does():
    iql, batch = with_tables(sc2agents.IQL, td_lambda=0.5), one_lane()
    output = iql.forward(batch)
    before_the_death = 1 + 0.5 * (0.5 * 2 + 0.5 * 20)
    targets = [[before_the_death] * 2, [2, 2], [3 + 0.5 * 40, 3 + 0.5 * 30]]
    assert iql.targets(batch, output).numpy()[:3].tolist() == targets
    errors = np.array([1 - 6.5, 4 - 6.5, 2 - 2, 1 - 23, 2 - 18])  # The dead agent has none.
    assert iql.loss(batch, output)[0].numpy() == pytest.approx(np.mean(errors**2))


@pytest.mark.parametrize("trace", [0, 0.5, 1])
def test_lambda_returns_end_with_their_own_episode(trace):
    rewards, values = tf.constant([1.0, 2, 8, 0, 50]), tf.constant([0.0, 10, 20, 4, 70])
    played, ended = tf.constant([True, True, True, False, True]), tf.constant([False] * 4 + [True])
    targets = td_lambda_targets(rewards, values, played, ended, 0.5, trace).numpy()
    second = 2 + 0.5 * (trace * 10 + (1 - trace) * 20)
    assert targets[[1, 2, 4]].tolist() == [second, 8 + 0.5 * 4, 50]
    assert targets[0] == 1 + 0.5 * (trace * second + (1 - trace) * 10)


def test_the_dead_have_the_mean_of_the_living():
    alive = tf.constant([[True, False, True], [False] * 3])
    filled = fill_dead_agent_values(tf.constant([[1.0, 50, 3], [1, 2, 3]]), alive)
    assert filled.numpy().tolist() == [[1, 2, 3], [0, 0, 0]]


def test_mappos_advantages_bootstrap_a_time_limit_and_not_a_defeat_and_count_the_living():
    config = sc2agents.TeamPPOConfig(gamma=0.5, gae_lambda=1, normalize_advantage=False, eager=True)
    mappo = sc2agents.MAPPO(env := TwoStepGame(2), "mlp", config)
    mappo.network.named_layers["value"].kernel.assign(np.zeros((64, 1)))
    mappo.network.named_layers["value"].bias.assign([4.0])
    inputs = map_arrays(lambda each: np.stack([each, each]), env.reset())
    inputs["available"][0, 1, 1] = 1, 0, 0
    lost, zeros = np.array([[True, False]]), np.zeros((1, 2, 2), np.float32)
    rollout = Rollout(
        inputs, np.zeros((2, 2), bool), np.ones((1, 2, 2), np.int32), np.float32([[1, 1]]), lost,
        ~lost, np.ones((1, 2), bool), {"values": zeros + 4, "log_probs": zeros},
        take(env.reset(), [1]),
    )  # fmt: skip
    rollout.extras["next_values"] = mappo.next_values(rollout, zeros + 4)
    batch = mappo.make_batch(rollout)
    assert batch["advantages"].tolist() == [[[1 - 4] * 2, [1 + 2 - 4] * 2]]
    assert batch["on_policy"].tolist() == [[[True, True], [True, False]]]


@settings(max_examples=10)
@given(st.integers(0, 2**31))
def test_the_mixer_never_falls_as_an_agents_value_rises(seed):
    network, random = Table(None), np.random.default_rng(seed)
    network.layer_seed = seed
    q_values, state = (tf.constant(random.normal(0, 5, (64, n)), tf.float32) for n in (4, 9))
    with tf.GradientTape() as tape:
        tape.watch(q_values)
        mixed = sc2agents.QMIX.values(None, network, q_values, None, state)
    slopes = tape.gradient(mixed, q_values).numpy()
    assert slopes.min() >= 0
    assert slopes.std(axis=0).min() > 0


def numbered_play(ends, cuts):
    """An observation is 100 times its game plus the time, and 0.5 more before a restart."""
    times, games = np.indices((len(ends) + 1, ends.shape[1]))
    seen = np.float32(100 * games + times)
    steps = np.zeros(ends.shape, np.int32), seen[:-1], ends & ~cuts, ends & cuts

    def part(start, stop):
        cut = {"observation": seen[start:stop][(ends & cuts)[start:stop]] + 0.5}
        own = (each[start:stop] for each in steps)
        first = np.vstack([np.ones_like(ends[:1]), ends])[start : stop + 1]
        return Rollout({"observation": seen[start : stop + 1]}, first, *own, None, {}, cut)

    return part


@settings(max_examples=25)
@given(st.integers(0, 2**31), st.integers(1, 11))
def test_replay_gives_back_each_episode_whole_even_across_a_resume(seed, split):
    random = np.random.default_rng(seed)
    ends, cuts = random.random((2, 12, 3)) < 0.4
    ends[-1] = True
    part, replay = numbered_play(ends, cuts), EpisodeBuffer(100, 10**6, episode_limit=12)
    count, resumed = replay.add(part(0, split)), EpisodeBuffer(100, 10**6, episode_limit=12)
    resumed.restore(replay.state())
    assert count + resumed.add(part(split, 12)) == len(resumed) == ends.sum()
    batch = resumed.sample(len(resumed), random)
    seen, played, first = batch["observation"], batch["played"], batch["first"]
    assert sorted(seen[played]) == [100 * game + time for game in range(3) for time in range(12)]
    assert (first.sum(), batch["terminated"].sum()) == (ends.sum(), (ends & ~cuts).sum())
    goes_on = (played & ~batch["terminated"])[:-1]
    assert not first[1:][goes_on].any()
    assert ((seen[1:] - seen[:-1])[goes_on] == np.where(played[1:], 1, 0.5)[goes_on]).all()


@pytest.mark.parametrize("limits", [(2, 10**6), (100, 24)])
def test_replay_keeps_the_latest_within_both_limits(limits):
    replay = EpisodeBuffer(*limits, episode_limit=1)
    replay.add(numbered_play(np.ones((5, 1), bool), np.zeros((5, 1), bool))(0, 5))
    batch = replay.sample(9, np.random.default_rng(0))
    rewards = batch["rewards"][batch["played"]]
    assert (set(rewards), len(rewards)) == ({3, 4}, 9)
