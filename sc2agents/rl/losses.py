"""Losses over flat batches. `weights` say how much each sample counts, and sum to 1."""

from typing import Any

import tensorflow as tf

Tensor = Any


def mean_weights(counted: Tensor) -> Tensor:
    weights = tf.cast(counted, tf.float32)
    return tf.math.divide_no_nan(weights, tf.reduce_sum(weights))


def weighted_sum(values: Tensor, weights: Tensor) -> Tensor:
    """A sample of weight 0 adds nothing, even if its value is not finite."""
    values.shape.assert_is_compatible_with(weights.shape)
    return tf.reduce_sum(tf.where(weights > 0, values, 0.0) * weights)


def policy_gradient_loss(log_probs: Tensor, advantages: Tensor, weights: Tensor) -> Tensor:
    log_probs.shape.assert_is_compatible_with(advantages.shape)
    return -weighted_sum(log_probs * advantages, weights)


def value_loss(values: Tensor, returns: Tensor, weights: Tensor) -> Tensor:
    values.shape.assert_is_compatible_with(returns.shape)
    return weighted_sum(tf.square(values - returns), weights) / 2


def huber_loss(errors: Tensor, weights: Tensor) -> Tensor:
    """Squared up to an error of 1, and linear beyond."""
    within = tf.minimum(tf.abs(errors), 1.0)
    return weighted_sum(within * (tf.abs(errors) - within / 2), weights)


def soft_margin_loss(
    q_values: Tensor, labelled_values: Tensor, temperature: float, weights: Tensor
) -> Tensor:
    """How far the soft maximum lies above the label's Q-value: a cross-entropy in units of Q."""
    soft_maximum = temperature * tf.reduce_logsumexp(q_values / temperature, axis=1)
    return weighted_sum(soft_maximum - labelled_values, weights)
