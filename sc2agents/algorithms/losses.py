"""Losses over flat batches. `weights` say how much each sample counts, and sum to 1."""

import tensorflow as tf

from sc2agents.networks.layers import Tensor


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
