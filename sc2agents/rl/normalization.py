"""Running means and deviations, kept as sums so that those of several workers simply add."""

from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from sc2agents.rl.losses import Tensor

Sums = NDArray[np.float64]  # [(count, sum, sum of squares), ...]

_MOST_DEVIATIONS = 10.0
_LEAST_VARIANCE = 1e-8


def sums_of(samples: NDArray[Any]) -> Sums:
    """`samples` are [time, game, ...]."""
    return np.stack([(samples.astype(np.float64) ** power).sum((0, 1)) for power in range(3)])


def empty_sums(*shape: int) -> tf.Variable:
    return tf.Variable(np.zeros((3, *shape)), trainable=False)


def mean_and_deviation(sums: Tensor) -> tuple[Tensor, Tensor]:
    """0 and 1 until there are two samples."""
    count, total, squares = tf.unstack(sums)
    mean = tf.math.divide_no_nan(total, count)
    variance = tf.maximum(tf.math.divide_no_nan(squares, count) - mean**2, _LEAST_VARIANCE)
    deviation = tf.where(count > 1, tf.sqrt(variance), tf.ones_like(variance))
    return tf.cast(mean, tf.float32), tf.cast(deviation, tf.float32)


def normalized(values: Tensor, sums: Tensor) -> Tensor:
    mean, deviation = mean_and_deviation(sums)
    return tf.clip_by_value((values - mean) / deviation, -_MOST_DEVIATIONS, _MOST_DEVIATIONS)


def running_returns(rewards: Any, first: Any, carried: Any, gamma: Any) -> NDArray[np.float64]:
    """Discounted backwards to each episode's start, which spreads much as returns do."""
    sums, discounts = np.empty(rewards.shape), np.broadcast_to(gamma, rewards.shape)
    for time, reward in enumerate(rewards):
        carried = sums[time] = np.where(first[time], 0, discounts[time] * carried) + reward
    return sums


def scaled_rewards(rewards: Tensor, return_sums: Tensor, shaping: Tensor = 0.0) -> Tensor:
    """Divides by the deviation of discounted returns. A shift would change the task.

    Outliers among `rewards` are clipped. `shaping` is not, or its terms would no longer cancel.
    """
    deviation = mean_and_deviation(return_sums)[1]
    clipped = tf.clip_by_value(rewards / deviation, -_MOST_DEVIATIONS, _MOST_DEVIATIONS)
    return clipped + shaping / deviation
