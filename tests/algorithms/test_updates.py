"""Single updates, looked at closely."""

from dataclasses import replace

import numpy as np
import pytest
import tensorflow as tf

from sc2agents.networks.graphs import values_of
from sc2agents.networks.q_heads import NO_CHOICE
from sc2agents.rl.rollouts import flatten_batch
from tests.helpers import assert_same, learning, probe, slow_but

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
        pytest.param(BEACON | {"network": "entity"}, marks=pytest.mark.slow),
        pytest.param(
            BEACON | {"network": "fullyconv-lstm", "step_mul": 320}, marks=pytest.mark.slow
        ),
        {"env": probe("Aim"), "nsteps": 4},
    ],
)
def test_ppos_first_ratio_is_1(options):
    with learning(algorithm="ppo", epochs=1, minibatches=1, **options) as ppo:
        for _ in range(2):  # The second starts mid-episode, with memory and statistics.
            metrics = ppo.iterate()
            assert metrics["approximate_kl"] == pytest.approx(0, abs=1e-6)
            assert metrics["clipped_share"] == 0


@pytest.mark.parametrize(("entropy", "coefficient"), [(0.9, 0.02), (0.5, 0.02), (0.25, 0.02 * 11)])
def test_the_entropys_weight_grows_below_its_floor(entropy, coefficient):
    with learning(env=probe("Match"), ent_coef=0.02, ent_floor=0.5) as a2c:
        batch = tf.nest.map_structure(tf.constant, flatten_batch(a2c.make_batch(a2c.collect()[0])))
    output = a2c.forward(batch)
    entropies = tf.fill(output.entropy.shape, entropy)
    with tf.GradientTape() as tape:
        tape.watch(entropies)
        loss, _ = a2c.loss(batch, output._replace(entropy=entropies))
    assert -tape.gradient(loss, entropies).numpy().sum() == pytest.approx(coefficient, abs=1e-5)


def test_a_scripts_game_reaches_the_loss_only_through_imitation():
    with learning(**BEACON) as a2c:
        rollout, _ = a2c.collect()
    np.testing.assert_array_equal(rollout.actions[:, 2], rollout.labels[:, 2])
    assert (rollout.actions[:, :2] != rollout.labels[:, :2]).any()

    def losses(rollout):
        batch = tf.nest.map_structure(tf.constant, flatten_batch(a2c.make_batch(rollout)))
        parts = a2c.loss(batch, a2c.forward(batch))[1]
        return {name: float(value) for name, value in parts.items()}

    def paying(game):
        return replace(rollout, rewards=rollout.rewards + 5 * np.eye(3, dtype=np.float32)[game])

    assert losses(paying(2)) == losses(rollout) != losses(paying(0))
    assert losses(rollout)["imitation_loss"] > 0


def stored_steps(deepq):
    return deepq.replay.transitions(np.flatnonzero(deepq.replay.priorities.values), 1, 0.9)


def test_the_replay_memory_holds_only_choices_that_were_played():
    """This script selects all Barracks at once and queues orders, which no Q-value stands for."""
    options = {"map": "BuildMarines", "network": "mlp", "num_agents": 1, "num_scripts": 1}
    with learning(algorithm="deepq", learning_starts=10**6, **options) as deepq:
        rollouts = [deepq.collect()[0] for _ in range(150)]
        for rollout in rollouts:
            deepq.update(rollout)
    played = np.concatenate([rollout.actions for rollout in rollouts]).swapaxes(0, 1)
    played, choices = played.reshape(1200, -1), stored_steps(deepq)["choices"]
    known, used = choices != NO_CHOICE, deepq.env.interface.actions.used_columns[played[:, 0]]
    stored = deepq.online.action_set.actions(choices, None)
    np.testing.assert_array_equal((stored * used)[known], (played * used)[known])
    assert known[:600].all()
    assert 0 < (~known[600:]).sum() < 300


def test_a_step_that_has_no_label_does_not_inherit_an_older_steps():
    options = BEACON | {"num_scripts": 0, "imitation_weight": 1.0, "imitation_fraction": 0.5}
    with learning(algorithm="deepq", buffer_size=100, learning_starts=10**6, **options) as deepq:
        for deepq.progress, labelled in ((0.0, True), (0.6, False)):
            for _ in range(15):  # More than the memory holds.
                deepq.iterate()
            assert set(stored_steps(deepq)["labels"] != NO_CHOICE) == {labelled}


def test_the_target_network_follows_only_at_its_period_and_evaluates_the_online_choice():
    def weights(q_network):
        return values_of(q_network.network.named_variables)

    options = {"learning_starts": 0, "target_network_update_freq": 100, "lr": 0.05}
    with learning(algorithm="deepq", env=probe("Match"), **options) as deepq:
        start = weights(deepq.target)
        assert_same(start, weights(deepq.online))
        for _ in range(3):  # 96 steps.
            deepq.iterate()
        assert_same(start, weights(deepq.target))
        inputs = {"observation": np.random.default_rng(0).normal(size=(50, 3)).astype("float32")}
        online, target = (net.q_values(inputs).numpy() for net in (deepq.online, deepq.target))
        assert (online.argmax(1) != target.argmax(1)).any()
        np.testing.assert_array_equal(
            deepq.next_values(inputs), target[range(50), online.argmax(1)]
        )
        moved = weights(deepq.online)
        deepq.iterate()
    assert_same(moved, weights(deepq.target))


@pytest.mark.parametrize(("index", "final"), list(enumerate([0.02, 0.1, 0.5])))
def test_exploration_dies_down_to_a_rate_of_each_workers_own(index, final):
    options = {"exploration_fraction": 0.5, "exploration_final_eps": 0.02}
    worker = learning(algorithm="async-q", env=probe("Match"), **options)
    worker.become_worker(index, 3)
    for worker.progress, rate in ((0, 1), (0.25, (1 + final) / 2), (0.5, final), (1, final)):
        assert worker.epsilon == pytest.approx(rate)


@pytest.mark.parametrize("algorithm", slow_but(["acktr"], ["ppo", "acktr", "deepq", "async-q"]))
def test_a_restored_algorithm_makes_the_same_next_update(algorithm, tmp_path):
    options = {"env": probe("Match"), "algorithm": algorithm, "nsteps": 8}
    options |= {"learning_starts": 0} if algorithm == "deepq" else {}
    with learning(**options) as first, learning(**options | {"seed": 2}) as second:
        for _ in range(12):
            first.update(first.collect()[0])
        rollout, _ = first.collect()
        first.save(tmp_path / "state.npz")
    before = first.get_weights()
    second.load(tmp_path / "state.npz")
    if algorithm == "deepq":  # Play breaks off at a resume, so it must for both.
        first.replay.restore({name: array.copy() for name, array in first.replay.state().items()})
    assert first.update(rollout) == second.update(rollout)
    after = first.get_weights()
    assert_same(after, second.get_weights())
    assert any((after[name] != before[name]).any() for name in after)


@pytest.mark.parametrize("algorithm", slow_but(["a2c"], ["a2c", "deepq", "async-q"]))
@pytest.mark.parametrize(("env", "low", "high"), [("Forever", 4.5, 5.5), ("Ending", 1.5, 3)])
def test_a_time_limit_is_bootstrapped_and_an_ending_is_not(algorithm, env, low, high):
    """At 1 a step and a discount of 0.8, going on for ever is worth 5."""
    options = {"gamma": 0.8, "nsteps": 4, "lr": 0.01, "reward_scale": 1.0}
    options |= {"normalize_obs": False, "normalize_reward": False}
    options |= {} if algorithm == "a2c" else {"target_network_update_freq": 200}
    options |= {"learning_starts": 0, "train_freq": 32} if algorithm == "deepq" else {}
    options |= {"num_workers": 1} if algorithm == "async-q" else {}
    with learning(env=probe(env), algorithm=algorithm, **options) as learner:
        learner.learn(4800)
    inputs = {"observation": np.ones((1, 3), np.float32)}
    if algorithm == "a2c":
        value = learner.policy.value(learner.network.encode(inputs))
    else:
        value = learner.online.q_values(inputs)
    assert low < float(tf.reduce_max(value)) < high


@pytest.mark.slow
@pytest.mark.parametrize("max_lag", [0, 2])
def test_impala_never_learns_from_a_policy_older_than_its_cap(max_lag):
    with learning(env=probe("Match"), algorithm="impala", num_workers=3, max_lag=max_lag) as impala:
        impala.contributions_per_update = 1  # Which lets the other workers fall behind.
        history = [impala.iterate() for _ in range(40)]
    assert max(metrics["policy_lag"] for metrics in history) == max_lag
    assert history[-1]["dropped_rollouts"] > 0
