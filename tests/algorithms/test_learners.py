"""Single updates, looked at closely."""

from dataclasses import replace

import numpy as np
import pytest
import tensorflow as tf

from sc2agents.algorithms.actor_critic import flattened
from sc2agents.networks.variables import assign, values_of
from sc2agents.training.drivers import open_driver
from sc2agents.training.resolving import new_config
from sc2agents.training.task import make_learner, task_of
from tests.helpers import assert_same, learning, probe

pytestmark = pytest.mark.usefixtures("without_xla")
BEACON = {
    "map": "MoveToBeacon",
    "network": "fullyconv-fast",
    "resolution": 8,
    "num_agents": 2,
    "num_scripts": 1,
    "nsteps": 4,
}


@pytest.mark.parametrize(
    "options",
    [
        BEACON | {"epsilon": 0.3},
        BEACON | {"network": "entity"},
        BEACON | {"network": "fullyconv-lstm", "layers": "map", "step_mul": 320},
        {"env": probe("Aim"), "nsteps": 4},
    ],
)
def test_ppos_first_ratio_is_1(options):
    with learning(algorithm="ppo", epochs=1, minibatches=1, **options) as (learner, pool):
        for _ in range(2):  # The second starts mid-episode, with memory and statistics.
            rollout, activity = pool.collect(0)
            batch = flattened(learner.batch_of(rollout))
            now, own = learner.appraise(batch).taken.log_prob.numpy(), batch["on_policy"]
            np.testing.assert_allclose(now[own], batch["log_probs"][own], atol=1e-4)
            assert learner.update(rollout, 0)["approximate_kl"] == pytest.approx(0, abs=1e-6)
            learner.model.absorb(activity.sums)


def test_a_scripts_game_reaches_the_loss_only_through_imitation():
    with learning(**BEACON) as (learner, pool):
        rollout, _ = pool.collect(0)
    np.testing.assert_array_equal(rollout.actions[:, 2], rollout.labels[:, 2])
    assert (rollout.actions[:, :2] != rollout.labels[:, :2]).any()

    def losses(rollout):
        batch = flattened(learner.batch_of(rollout))
        parts = learner.loss(batch, learner.appraise(batch), 1.0)[1]
        return {name: float(value) for name, value in parts.items()}

    def paying(game):
        return replace(rollout, rewards=rollout.rewards + 5 * np.eye(3, dtype=np.float32)[game])

    assert losses(paying(2)) == losses(rollout) != losses(paying(0))
    assert losses(rollout)["imitation_loss"] > 0


def test_a_scripts_steps_enter_the_replay_memory_as_they_were_played():
    with learning(algorithm="deepq", **BEACON) as (learner, pool):
        rollout, _ = pool.collect(0)
        learner.update(rollout, 0)
    rows = np.flatnonzero(learner.replay.priorities.values)
    choices = learner.replay.transitions(rows, 1, 0.9)["choices"]
    played = learner.online.action_set.actions(choices, None).reshape(3, 4, -1)
    np.testing.assert_array_equal(played, rollout.actions.swapaxes(0, 1))


def test_the_target_network_follows_only_at_its_period_and_appraises_the_online_choice():
    options = {"learning_starts": 0, "target_network_update_freq": 100, "lr": 0.05}
    with learning(algorithm="deepq", env=probe("Match"), **options) as (learner, pool):
        start = values_of(learner.target.model.weights)
        assert_same(start, values_of(learner.model.weights))
        for _ in range(3):  # 96 steps.
            learner.update(pool.collect(0)[0], 0)
        assert_same(start, values_of(learner.target.model.weights))
        inputs = {"observation": np.random.default_rng(0).normal(size=(50, 3)).astype("float32")}
        online, target = (net.q_values(inputs).numpy() for net in (learner.online, learner.target))
        assert (online.argmax(1) != target.argmax(1)).any()
        np.testing.assert_array_equal(
            learner.next_values(inputs), target[range(50), online.argmax(1)]
        )
        moved = values_of(learner.model.weights)
        learner.update(pool.collect(0)[0], 0)
    assert_same(moved, values_of(learner.target.model.weights))


def test_exploration_dies_down_to_a_rate_of_each_workers_own():
    options = {"exploration_fraction": 0.5, "exploration_final_eps": 0.02}
    for index, final in enumerate([0.02, 0.1, 0.5]):
        with learning(algorithm="async-q", env=probe("Match"), **options) as (learner, _):
            learner.become_worker(index, 3)
        rates = [learner.epsilon(progress) for progress in (0, 0.25, 0.5, 1)]
        assert rates == pytest.approx([1, (1 + final) / 2, final, final])


@pytest.mark.parametrize("algorithm", ["a2c", "ppo", "acktr", "a3c", "deepq", "async-q"])
def test_a_restored_learner_makes_the_same_next_update(algorithm):
    options = {"env": probe("Match"), "algorithm": algorithm, "nsteps": 8}
    options |= {"learning_starts": 0} if algorithm == "deepq" else {}
    with learning(**options) as (first, pool), learning(**options | {"seed": 2}) as (second, _):
        for _ in range(12):
            rollout, activity = pool.collect(0.5)
            first.update(rollout, 0.5)
            first.model.absorb(activity.sums)
        rollout, _ = pool.collect(0.5)
    before = values_of(first.model.variables)
    assign(second.model.variables, before)
    second.random.bit_generator.state = first.random.bit_generator.state
    state = first.state()
    second.restore({name: array.copy() for name, array in state.items()})
    if algorithm == "deepq":  # Play breaks off at a resume, so it must for both.
        first.replay.restore({name: array.copy() for name, array in first.replay.state().items()})
    assert first.update(rollout, 0.5) == second.update(rollout, 0.5)
    after = values_of(first.model.variables)
    assert_same(after, values_of(second.model.variables))
    assert any((after[name] != before[name]).any() for name in after)


@pytest.mark.parametrize("algorithm", ["a2c", "deepq", "async-q"])
@pytest.mark.parametrize(("env", "low", "high"), [("Forever", 4.5, 5.5), ("Ending", 1.5, 3)])
def test_a_time_limit_is_bootstrapped_and_an_ending_is_not(algorithm, env, low, high):
    """At 1 a step and a discount of 0.8, going on for ever is worth 5."""
    options = {"gamma": 0.8, "nsteps": 4, "lr": 0.01, "reward_scale": 1.0}
    options |= {"normalize_obs": False, "normalize_reward": False}
    options |= {} if algorithm == "a2c" else {"target_network_update_freq": 200}
    options |= {"learning_starts": 0, "train_freq": 32} if algorithm == "deepq" else {}
    with learning(env=probe(env), algorithm=algorithm, **options) as (learner, pool):
        for update in range(150):
            learner.update(pool.collect(update / 150)[0], update / 150)
    inputs = {"observation": np.ones((1, 3), np.float32)}
    if algorithm == "a2c":
        value = learner.policy.value(learner.model.encode(inputs))
    else:
        value = learner.online.q_values(inputs)
    assert low < float(tf.reduce_max(value)) < high


@pytest.mark.parametrize("max_lag", [0, 2])
def test_impala_never_learns_from_a_policy_older_than_its_cap(max_lag):
    config = new_config(
        {"env": probe("Match"), "algorithm": "impala", "num_workers": 3, "max_lag": max_lag}
    )
    task = task_of(config)
    learner = make_learner(config, task.interface, np.random.default_rng(0))
    learner.contributions_per_update = 1  # Which lets the other workers fall behind.
    with open_driver(config, task, learner, 0) as driver:
        history = [driver.advance(0)[1] for _ in range(40)]
    assert max(metrics["policy_lag"] for metrics in history) == max_lag
    assert history[-1]["dropped_rollouts"] > 0
