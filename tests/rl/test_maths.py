import math
from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from sc2agents import PPO, PPOConfig
from sc2agents.rl import losses, normalization
from sc2agents.rl.returns import (
    generalized_advantages,
    n_step_returns,
    standardized,
    standardized_under_weights,
    v_trace,
)


def column(*values, dtype=np.float32):
    return np.array(values, dtype)[:, None]


def flags(*values):
    return column(*values, dtype=bool)


def test_returns_stop_at_an_ending_and_bootstrap_at_a_cut():
    returns = n_step_returns(
        rewards=column(1, 2, 3, 4, 5),
        next_values=column(99, 99, 10, 99, 20),
        terminated=flags(0, 1, 0, 0, 0),
        truncated=flags(0, 0, 1, 0, 0),
        gamma=0.5,
    )
    assert returns[:, 0].tolist() == [1 + 2 / 2, 2, 3 + 10 / 2, 4 + 5 / 2 + 20 / 4, 5 + 20 / 2]


def test_advantages_by_hand():
    rewards, values, next_values = column(1, 0, 2), column(1, 2, 3), column(2, 9, 4)
    advantages = generalized_advantages(
        rewards, values, next_values, flags(0, 1, 0), flags(0, 0, 0), gamma=0.5, gae_lambda=0.5
    )
    errors = 1 + 2 / 2 - 1, 0 - 2, 2 + 4 / 2 - 3
    assert advantages[:, 0].tolist() == [errors[0] + errors[1] / 4, errors[1], errors[2]]


@given(st.integers(0, 2**32 - 1), st.integers(1, 12), st.floats(0, 1))
def test_lambda_0_gives_one_step_errors_and_1_gives_returns(seed, steps, gamma):
    random = np.random.default_rng(seed)
    rewards, values, at_cuts = random.normal(size=(3, steps, 4))
    terminated, truncated = np.equal.outer([0, 1], random.integers(6, size=(steps, 4)))
    next_values = np.where(truncated, at_cuts, np.roll(values, -1, axis=0))
    steps = rewards, values, next_values, terminated, truncated, gamma
    errors = rewards + gamma * next_values * ~terminated - values
    np.testing.assert_allclose(generalized_advantages(*steps, 0), errors, atol=1e-5)
    returns = n_step_returns(rewards, next_values, terminated, truncated, gamma)
    np.testing.assert_allclose(generalized_advantages(*steps, 1) + values, returns, atol=1e-4)


def test_only_the_learners_steps_set_the_scale_of_advantages():
    scaled = standardized(column(1, 3, 100), flags(1, 1, 0))
    assert scaled[:2, 0] == pytest.approx([-1, 1], abs=1e-5)


def test_losses_by_hand_with_junk_in_a_step_that_does_not_count():
    weights = losses.mean_weights([True, True, False])
    first, second = tf.constant([-1.0, -2, -np.inf]), tf.constant([3.0, -1, np.nan])
    assert float(losses.policy_gradient_loss(first, second, weights)) == -(-3 + 2) / 2
    assert float(losses.value_loss(first, second, weights)) == (4**2 / 2 + 1**2 / 2) / 2
    errors = tf.constant([0.5, -3, np.nan])
    assert float(losses.huber_loss(errors, weights)) == (0.5**2 / 2 + (3 - 0.5)) / 2


@pytest.mark.parametrize(
    ("ratio", "advantage", "objective"),
    [(1.1, 2, 2.2), (1.5, 2, 2.4), (0.5, 2, 1), (1.5, -2, -3), (0.5, -2, -1.6)],
)
def test_clipping_caps_gains_but_not_losses(ratio, advantage, objective):
    one = tf.ones(1)
    batch = {"on_policy": [True], "log_probs": 0 * one, "advantages": advantage * one}
    ppo = SimpleNamespace(config=PPOConfig(clip_range=0.2))
    loss, metrics = PPO.policy_loss(ppo, batch, math.log(ratio) * one, one)
    assert float(metrics["clipped_share"]) == (ratio != 1.1)
    assert float(loss) == pytest.approx(-objective)


def test_the_soft_margin_is_a_cross_entropy_that_ignores_masked_choices():
    q_values = tf.constant([[0.5 * math.log(3), 0, -np.inf]])  # Odds of 3 to 1.
    loss = losses.soft_margin_loss(q_values, q_values[:, 1], 0.5, tf.ones(1))
    assert float(loss) == pytest.approx(0.5 * math.log(4))


def test_a_column_is_not_broadcast_against_a_row():
    with pytest.raises(ValueError, match="incompatible"):
        losses.value_loss(tf.ones((3, 1)), tf.ones(3), tf.ones(3))


def test_the_rate_and_the_imitation_weight_decay():
    config = PPOConfig(lr=0.5, imitation_weight=4, imitation_fraction=0.5)
    assert (config.learning_rate(0.25, True), config.imitation(0.25)) == (0.375, 2)
    assert (config.learning_rate(0.75, True), config.imitation(0.75)) == (0.125, 0)
    assert PPOConfig(lr=0.5, lr_decay="none").learning_rate(0.75, True) == 0.5


def test_sums_from_two_workers_give_the_moments_of_all_their_samples():
    samples = np.random.default_rng(0).normal(100, 3, (10, 4, 2))
    sums = normalization.sums_of(samples[:, :1]) + normalization.sums_of(samples[:, 1:])
    mean, deviation = normalization.mean_and_deviation(sums)
    np.testing.assert_allclose(mean, samples.mean((0, 1)), rtol=1e-6)
    np.testing.assert_allclose(deviation, samples.std((0, 1)), rtol=1e-5)


def test_v_trace_by_hand():
    """Two steps, then an ending. The ratio of 2 is clipped to 1."""
    column = lambda *values: np.array(values)[:, None]  # noqa: E731
    rewards, values, ends = column(1.0, 0, 4), column(2.0, 4, 1), column(False, False, True)
    advantages, targets = v_trace(
        rewards, values, column(4.0, 1, 99), ends, ends & False, column(0.5, 2, 0.25), gamma=0.5
    )
    # The errors are 1, -3.5 and 3. Backwards: 0.75; -3.5 + 0.375; 0.5 * (1 - 1.5625).
    assert targets.ravel().tolist() == [2 - 0.28125, 4 - 3.125, 1.75]
    # The paper's: the clipped ratio times (reward + discount * the next target - value).
    assert advantages.ravel().tolist() == [0.5 * (1 + 0.4375 - 2), 0.875 - 4, 0.25 * (4 - 1)]


def test_a_baseline_under_importance_weights_removes_any_offset_of_the_critic():
    weights, errors, counted = column(1, 0.5, 0), column(0, 3, 7), flags(1, 1, 1)
    centred = column(-1, 0.5 * 2, 0)  # The weighted mean is 1.
    for offset in (0, -40):
        found = standardized_under_weights(weights * (errors + offset), weights, counted)
        np.testing.assert_allclose(found, centred / centred.std(), atol=1e-3)


def test_v_trace_gives_n_step_returns_on_policy():
    random = np.random.default_rng(0)
    rewards, values = random.normal(size=(9, 30)), random.normal(size=(10, 30))
    ended = random.random((9, 30)) < 0.15
    cut = ~ended & (random.random((9, 30)) < 0.15)
    next_values = np.where(cut, 7.0, values[1:])
    _, targets = v_trace(rewards, values[:-1], next_values, ended, cut, np.ones((9, 30)), 0.9)
    np.testing.assert_allclose(
        targets, n_step_returns(rewards, next_values, ended, cut, 0.9), atol=1e-5
    )
