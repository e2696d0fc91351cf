"""Losses. Their arguments have one shape, usually [batch], and each returns a scalar.

`weights` say how much each sample counts, and sum to 1.
"""

import tensorflow as tf


def mean_weights(mask: tf.Tensor) -> tf.Tensor:
    """Returns the weights with which `weighted_sum` is the mean over the true entries of `mask`."""
    weights = tf.cast(mask, tf.float32)
    return tf.math.divide_no_nan(weights, tf.reduce_sum(weights))


def weighted_sum(values: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
    """Sums `values * weights`. A sample of weight 0 adds nothing, even if it is not finite."""
    values.shape.assert_is_compatible_with(weights.shape)
    return tf.reduce_sum(tf.where(weights > 0, values, 0.0) * weights)


def policy_gradient_loss(
    log_probs: tf.Tensor, advantages: tf.Tensor, weights: tf.Tensor
) -> tf.Tensor:
    """Returns the loss whose gradient is minus the policy gradient."""
    log_probs.shape.assert_is_compatible_with(advantages.shape)
    return -weighted_sum(log_probs * advantages, weights)


def value_loss(values: tf.Tensor, returns: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
    """Returns half the mean squared error."""
    values.shape.assert_is_compatible_with(returns.shape)
    return weighted_sum(tf.square(values - returns), weights) / 2


def huber_loss(errors: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
    """Returns a loss that is quadratic up to an error of 1, and linear beyond."""
    within = tf.minimum(tf.abs(errors), 1.0)
    return weighted_sum(within * (tf.abs(errors) - within / 2), weights)


def soft_margin_loss(
    q_values: tf.Tensor, labelled_values: tf.Tensor, temperature: float, weights: tf.Tensor
) -> tf.Tensor:
    """Returns how far the soft maximum of `q_values`, [batch, action], lies above the label's.

    That is a cross-entropy in units of Q.
    """
    soft_maximum = temperature * tf.reduce_logsumexp(q_values / temperature, axis=1)
    return weighted_sum(soft_maximum - labelled_values, weights)
