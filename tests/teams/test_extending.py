"""A team's researcher can add a mixer, a loss or communication, through public names alone."""

import itertools

import keras
import numpy as np
import pytest
import tensorflow as tf

import sc2agents
from examples.own_communication import CommNet
from examples.own_mixer import QPLEX, QPLEXConfig
from examples.own_team import WeightedVDN
from sc2agents import TeamOutput, UsageError
from sc2agents.evaluation.playing import play_episodes
from tests.helpers import assert_same, slow_but
from tests.teams.test_learning_teams import Small
from tests.teams.test_targets import one_lane, with_tables
from tests.teams.toys import Secret, TwoStepGame

pytestmark = pytest.mark.usefixtures("without_xla")


def test_a_mixer_gets_maxima_actions_and_features_with_nothing_for_the_dead_or_padding():
    output = with_tables(sc2agents.VDN).forward(one_lane(padding=99.0))
    # In the second row, the 9 is not available and the other agent is dead.
    assert output.max_values.numpy().tolist() == [[2, 4], [2, 0], [1, 2], [2, 3], [0, 0]]
    assert output.greedy_actions.numpy()[:2].tolist() == [[2, 2], [1, 0]]
    assert output.features.numpy()[0].tolist() == [[0, 1, 2], [0, 3, 4]]


def test_a_loss_gets_values_targets_and_weights_of_one_shape():
    vdn, batch = with_tables(sc2agents.VDN, td_lambda=0.0), one_lane()
    values, targets, weights = (each.numpy() for each in vdn.td_terms(batch, vdn.forward(batch)))
    assert (values[:3].tolist(), targets[:3].tolist()) == ([[5], [2], [3]], [[11], [2], [38]])
    assert weights == pytest.approx(np.array([[1], [1], [1], [0], [0]]) / 3)


def test_in_qplex_the_agents_own_best_actions_are_the_teams_best():
    qplex, random = QPLEX(TwoStepGame(), Small, QPLEXConfig(eager=True)), np.random.default_rng(0)
    q_values, state = (
        tf.constant(random.normal(size=size), "float32") for size in [(50, 2, 3), (50, 3)]
    )
    output = TeamOutput(None, q_values, tf.ones((50, 2), bool), None)

    def value_of(actions):
        return qplex.joint_values(qplex.network, output, actions, state).numpy()

    every = [value_of(tf.constant([pair] * 50)) for pair in itertools.product(range(3), repeat=2)]
    np.testing.assert_allclose(value_of(output.greedy_actions), np.max(every, axis=0), atol=1e-5)
    assert np.ptp(every, axis=0).min() > 0


@pytest.mark.slow
def test_qplex_solves_the_two_step_game():
    config = QPLEXConfig(
        seed=1, lr=1e-2, td_lambda=0.0, exploration_final_eps=1.0, nsteps=2, batch_episodes=128,
        episodes_per_update=16, target_update_episodes=128,
    )  # fmt: skip
    qplex = QPLEX(TwoStepGame(), Small, config).learn(6000)
    assert play_episodes(qplex.agent(), TwoStepGame(1), 1, "").scores == (8,)


def test_a_mixers_keras_layer_is_trained_saved_and_copied_to_the_target():
    class Attending(sc2agents.VDN):
        def joint_values(self, network, output, actions, state):
            layer = network.named_layer("attention", lambda: keras.layers.MultiHeadAttention(1, 4))
            shares = tf.nn.softplus(layer(output.features, output.features)[..., 0])
            return tf.reduce_sum(shares * output.chosen_values(actions), axis=1, keepdims=True)

    config = sc2agents.TeamQConfig(eager=True, nsteps=2, episodes_per_update=32)
    learner, other = (Attending(TwoStepGame(), Small, config) for _ in range(2))
    before, after = learner.get_weights(), learner.learn(64).get_weights()
    kernels = [name for name in before if name.startswith("attention/kernel")]
    assert [(before[name] != after[name]).any() for name in kernels] == [True] * 4
    other.set_weights(after)
    assert_same(after, {name: each.numpy() for name, each in other.target.named_variables.items()})


def test_a_mixer_of_the_wrong_shape_is_refused_and_a_simple_one_is_not():
    class Flat(sc2agents.VDN):
        def values(self, network, q_values, alive, state):
            return tf.reduce_sum(q_values, axis=1)

    with pytest.raises(UsageError, match=r"must return \[sample, 1\]"):
        Flat(TwoStepGame(), Small)
    assert "shares/kernel" in WeightedVDN(TwoStepGame(), Small).get_weights()


@pytest.mark.parametrize("kind", slow_but(["MAPPO"], ["MAPPO", "VDN"]))
def test_agents_that_talk_pass_on_a_secret(kind):
    """It can be learned only if a team's rows come together in every minibatch and in play."""
    own = {"minibatches": 4} if kind == "MAPPO" else {"episodes_per_update": 32}
    kind = getattr(sc2agents, kind)
    learner = kind(Secret(), CommNet, kind.config_class(seed=1, lr=3e-3, **own)).learn(5000)
    assert play_episodes(learner.agent(), Secret(), 64, "").mean == 1
    assert learner.agent().communicates
    assert "allies send" in learner.network.describe_inputs()


def test_a_network_that_talks_without_saying_so_is_refused():
    class Whispering(CommNet):
        communicates = False

    with pytest.raises(UsageError, match="set communicates = True"):
        sc2agents.IPPO(Secret(), Whispering)


@pytest.mark.slow
@pytest.mark.parametrize("options", [{"algorithm": QPLEX}, {"network": CommNet}])
def test_the_examples_learn_3m(options, tmp_path):
    run = sc2agents.train(map="3m", seed=1, run_dir=tmp_path, save_replay=False, **options)
    assert run.scores.win_rate > 0.7  # Random play never wins.
