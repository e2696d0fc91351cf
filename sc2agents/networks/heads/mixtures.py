"""A click as a mixture, which costs time by the component and not by the pixel.

A component is a logistic distribution along each axis, rounded to pixels, with its tails gathered
on the image's edge (as in arXiv 1701.05517). The last one has a free distribution along each axis.
"""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from sc2agents.networks.graphs import Tensor
from sc2agents.networks.inputs import flatten
from sc2agents.spec.coordinates import Size

_LEAST = 1e-12  # Keeps the logarithm of a pixel that no component reaches finite.
_BEYOND = 1e3  # Pixels.


class Axis(NamedTuple):
    centres: Tensor  # [batch, component], in pixels.
    free: Tensor  # [batch, pixel]: probabilities.


class Mixture(NamedTuple):
    weights: Tensor  # [batch, component + 1]: probabilities, the free one's last.
    scales: Tensor  # [batch, component], in pixels.
    x: Axis
    y: Axis

    def log_prob(self, x: Tensor, y: Tensor) -> Tensor:
        logistic, free = self.weights[:, :-1], self.weights[:, -1]
        for axis, pixel in ((self.x, x), (self.y, y)):
            pixels = axis.free.shape[1]
            logistic *= _mass(
                axis.centres, self.scales, tf.cast(pixel[:, None], tf.float32), pixels
            )
            free *= tf.reduce_sum(axis.free * tf.one_hot(pixel, pixels), axis=1)
        return tf.math.log(tf.reduce_sum(logistic, axis=1) + free + _LEAST)

    def logits(self) -> Tensor:
        """`log_prob` of every pixel, as [batch, pixel]."""
        x, y = self._table(self.x), self._table(self.y)
        image = tf.matmul(y * self.weights[:, :, None], x, transpose_a=True)
        return flatten(tf.math.log(image + _LEAST))

    def _table(self, axis: Axis) -> Tensor:
        pixels = axis.free.shape[1]
        places = np.arange(pixels, dtype=np.float32)
        logistic = _mass(axis.centres[:, :, None], self.scales[:, :, None], places, pixels)
        return tf.concat([logistic, axis.free[:, None]], axis=1)

    def entropy(self) -> Tensor:
        """Of the component and the pixel together: overlapping ones count as different."""
        logistic = 2 * tf.nn.relu(tf.math.log(self.scales) + 2)
        return (
            _entropy(self.weights)
            + tf.reduce_sum(self.weights[:, :-1] * logistic, axis=1)
            + self.weights[:, -1] * (_entropy(self.x.free) + _entropy(self.y.free))
        )

    def drawn(self, chances: Tensor) -> Tensor:
        """A flattened pixel, from [batch, 3] numbers that are uniform in 0..1."""
        part = _quantile(self.weights, chances[:, 0])
        chosen = tf.one_hot(part, self.scales.shape[1])
        scale, point = tf.reduce_sum(chosen * self.scales, axis=1), []
        for axis, chance in ((self.x, chances[:, 1]), (self.y, chances[:, 2])):
            place = tf.reduce_sum(chosen * axis.centres, axis=1)
            place += scale * tf.math.log((chance + _LEAST) / (1 - chance))
            pixel = tf.cast(tf.clip_by_value(tf.round(place), 0, axis.free.shape[1] - 1), tf.int32)
            point.append(tf.where(part < self.scales.shape[1], pixel, _quantile(axis.free, chance)))
        return Size(self.x.free.shape[1], self.y.free.shape[1]).flatten(*point)


def dense_logits(head: Tensor | Mixture) -> Tensor:
    return head.logits() if isinstance(head, Mixture) else head


def _mass(centres: Tensor, scales: Tensor, pixel: Tensor, pixels: int) -> Tensor:
    low = tf.where(pixel > 0, pixel - 0.5, -_BEYOND) - centres
    high = tf.where(pixel < pixels - 1, pixel + 0.5, _BEYOND) - centres
    side = tf.where(low > 0, -1.0, 1.0)  # Mirrored, so as to subtract small numbers, not ones.
    return side * (tf.sigmoid(side * high / scales) - tf.sigmoid(side * low / scales))


def _entropy(probabilities: Tensor) -> Tensor:
    return -tf.reduce_sum(probabilities * tf.math.log(probabilities + _LEAST), axis=1)


def _quantile(probabilities: Tensor, chance: Tensor) -> Tensor:
    count = probabilities.shape[1]
    sums = probabilities @ np.triu(np.ones((count, count - 1), np.float32))
    return tf.reduce_sum(tf.cast(sums <= chance[:, None], tf.int32), axis=1)
