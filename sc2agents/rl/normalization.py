"""Running means and deviations, kept as sums so that those of several workers simply add."""

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from sc2agents.rl.returns import Flags, Floats

Sums = NDArray[np.float64]  # [(count, sum, sum of squares), ...]

_CLIP = 10.0  # Deviations.
_MIN_VARIANCE = 1e-8


def sums_of(samples: Floats) -> Sums:
    """Returns the `Sums` of `samples`, [time, env, ...]."""
    return np.stack([(samples.astype(np.float64) ** power).sum((0, 1)) for power in range(3)])


def empty_sums(*shape: int) -> tf.Variable:
    """Returns a variable for the `Sums` of samples of this shape."""
    return tf.Variable(np.zeros((3, *shape)), trainable=False)


def mean_and_deviation(sums: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns the samples' mean and standard deviation. That is 1 until there are two samples."""
    count, total, squares = tf.unstack(sums)
    mean = tf.math.divide_no_nan(total, count)
    variance = tf.maximum(tf.math.divide_no_nan(squares, count) - mean**2, _MIN_VARIANCE)
    deviation = tf.where(count > 1, tf.sqrt(variance), tf.ones_like(variance))
    return tf.cast(mean, tf.float32), tf.cast(deviation, tf.float32)


def normalized(values: tf.Tensor, sums: tf.Tensor) -> tf.Tensor:
    """Returns `values`, [batch, ...], standardised and with outliers clipped."""
    mean, deviation = mean_and_deviation(sums)
    return tf.clip_by_value((values - mean) / deviation, -_CLIP, _CLIP)


def running_returns(
    rewards: Floats, first: Flags, carried: Floats, gamma: float | Floats
) -> NDArray[np.float64]:
    """Returns the discounted sum of each episode's rewards so far, [time, env].

    Those sums spread much as returns do, and need no future. `carried`, [env], is their last row
    from the rollout before.
    """
    sums = np.empty(rewards.shape)
    discounts = np.broadcast_to(gamma, rewards.shape)
    for time, reward in enumerate(rewards):
        carried = sums[time] = np.where(first[time], 0, discounts[time] * carried) + reward
    return sums


def scaled_rewards(rewards: tf.Tensor, return_sums: tf.Tensor, shaping: tf.Tensor) -> tf.Tensor:
    """Returns `rewards + shaping` over the deviation of returns. A shift would change the task.

    Outliers among `rewards` are clipped. `shaping` is not, or its terms would no longer cancel.
    """
    _, deviation = mean_and_deviation(return_sums)
    return tf.clip_by_value(rewards / deviation, -_CLIP, _CLIP) + shaping / deviation
