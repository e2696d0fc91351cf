"""The distributions of a policy's heads, and the ways to choose from them.

A head's code is the same for acting and for learning. It is handed a `Chooser`, which samples,
takes the mode, or gives back the action that was played, and it returns a `Decision`.
"""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from sc2agents.networks.graphs import Tensors
from sc2agents.networks.inputs import flatten
from sc2agents.spec.actions import Argument
from sc2agents.spec.coordinates import Size

_TINY = 1e-12  # Keeps the logarithm of a pixel that no component reaches finite.
_BEYOND_EDGE = 1e3  # Pixels.


class Axis(NamedTuple):
    """A `Mixture` along x or y."""

    centres: tf.Tensor  # [batch, component], in pixels.
    free: tf.Tensor  # [batch, pixel]: the last component's probabilities.


class Mixture(NamedTuple):
    """A distribution over pixels that costs time by the component, not by the pixel.

    A component is a logistic distribution along each axis, rounded to pixels, with its tails
    gathered on the image's edge (as in arXiv 1701.05517). The last has a free one along each axis.
    """

    weights: tf.Tensor  # [batch, component + 1]: probabilities, the free one's last.
    scales: tf.Tensor  # [batch, component], in pixels.
    x: Axis
    y: Axis

    def log_prob(self, x: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
        """Returns the log-probability of one pixel in each row. All are [batch]."""
        logistic, free = self.weights[:, :-1], self.weights[:, -1]
        for axis, pixel in ((self.x, x), (self.y, y)):
            pixels = axis.free.shape[1]
            place = tf.cast(pixel[:, None], tf.float32)
            logistic *= _logistic_mass(axis.centres, self.scales, place, pixels)
            free *= tf.reduce_sum(axis.free * tf.one_hot(pixel, pixels), axis=1)
        return tf.math.log(tf.reduce_sum(logistic, axis=1) + free + _TINY)

    def logits(self) -> tf.Tensor:
        """Returns `log_prob` of every pixel, [batch, pixel]."""
        x, y = self._probabilities(self.x), self._probabilities(self.y)
        image = tf.matmul(y * self.weights[:, :, None], x, transpose_a=True)
        return flatten(tf.math.log(image + _TINY))

    def entropy(self) -> tf.Tensor:
        """Returns the joint entropy of the component and the pixel, [batch]."""
        logistic = 2 * tf.nn.relu(tf.math.log(self.scales) + 2)
        return (
            _entropy(self.weights)
            + tf.reduce_sum(self.weights[:, :-1] * logistic, axis=1)
            + self.weights[:, -1] * (_entropy(self.x.free) + _entropy(self.y.free))
        )

    def sample(self, uniforms: tf.Tensor) -> tf.Tensor:
        """Returns a flattened pixel, [batch], from [batch, 3] numbers that are uniform in 0..1."""
        component = _quantile(self.weights, uniforms[:, 0])
        chosen = tf.one_hot(component, self.scales.shape[1])
        scale = tf.reduce_sum(chosen * self.scales, axis=1)
        point = []
        for axis, uniform in ((self.x, uniforms[:, 1]), (self.y, uniforms[:, 2])):
            place = tf.reduce_sum(chosen * axis.centres, axis=1)
            place += scale * tf.math.log((uniform + _TINY) / (1 - uniform))
            pixel = tf.cast(tf.clip_by_value(tf.round(place), 0, axis.free.shape[1] - 1), tf.int32)
            is_logistic = component < self.scales.shape[1]
            point.append(tf.where(is_logistic, pixel, _quantile(axis.free, uniform)))
        return Size(self.x.free.shape[1], self.y.free.shape[1]).flatten(*point)

    def _probabilities(self, axis: Axis) -> tf.Tensor:
        """[batch, component + 1, pixel] along one axis."""
        pixels = axis.free.shape[1]
        places = np.arange(pixels, dtype=np.float32)
        logistic = _logistic_mass(axis.centres[:, :, None], self.scales[:, :, None], places, pixels)
        return tf.concat([logistic, axis.free[:, None]], axis=1)


def dense_logits(head: tf.Tensor | Mixture) -> tf.Tensor:
    """Returns [batch, pixel] logits for either kind of click."""
    return head.logits() if isinstance(head, Mixture) else head


def _logistic_mass(
    centres: tf.Tensor, scales: tf.Tensor, pixel: tf.Tensor, pixels: int
) -> tf.Tensor:
    low = tf.where(pixel > 0, pixel - 0.5, -_BEYOND_EDGE) - centres
    high = tf.where(pixel < pixels - 1, pixel + 0.5, _BEYOND_EDGE) - centres
    side = tf.where(low > 0, -1.0, 1.0)  # Mirrored, so as to subtract small numbers, not ones.
    return side * (tf.sigmoid(side * high / scales) - tf.sigmoid(side * low / scales))


def _entropy(probabilities: tf.Tensor) -> tf.Tensor:
    return -tf.reduce_sum(probabilities * tf.math.log(probabilities + _TINY), axis=1)


def _quantile(probabilities: tf.Tensor, uniform: tf.Tensor) -> tf.Tensor:
    count = probabilities.shape[1]
    sums = probabilities @ np.triu(np.ones((count, count - 1), np.float32))
    return tf.reduce_sum(tf.cast(sums <= uniform[:, None], tf.int32), axis=1)


class Chooser(ABC):
    """Picks one action for each row of a batch. `head` says which columns of the action it is."""

    epsilon = 0.0  # The share of each head's probability that is spread evenly.

    @abstractmethod
    def index(self, logits: tf.Tensor, head: Argument) -> tf.Tensor:
        """Returns [batch] from `logits`, [batch, choice]. For a click, a flattened pixel."""

    def point(self, mixture: Mixture, head: Argument) -> tf.Tensor:
        """Returns a flattened pixel, [batch]."""
        return self.index(mixture.logits(), head)

    @abstractmethod
    def continuous(self, means: tf.Tensor, deviations: tf.Tensor) -> tf.Tensor:
        """Returns [batch, control] from a Gaussian of that shape."""


class Sampling(Chooser):
    """Samples, from a stateless `seed` of two integers."""

    def __init__(self, seed: tf.Tensor, epsilon: float = 0.0) -> None:
        self._seed = seed
        self.epsilon = epsilon

    def index(self, logits: tf.Tensor, head: Argument) -> tf.Tensor:
        if len(head.sizes) == 1:
            return self._draw(logits, head.column)
        # A row, then a pixel in it: the same distribution for a fraction of the random numbers.
        size = Size(*head.sizes)
        rows = tf.reshape(logits, [-1, *size.shape])
        y = self._draw(tf.reduce_logsumexp(rows, axis=2), head.column + 1)
        return size.flatten(self._draw(tf.gather(rows, y, batch_dims=1), head.column), y)

    def point(self, mixture: Mixture, head: Argument) -> tf.Tensor:
        shape = tf.shape(mixture.weights)[0], 3
        seed = tf.add(self._seed, [0, head.column])
        return mixture.sample(tf.random.stateless_uniform(shape, seed))

    def continuous(self, means: tf.Tensor, deviations: tf.Tensor) -> tf.Tensor:
        return means + deviations * tf.random.stateless_normal(means.shape, self._seed)

    def _draw(self, logits: tf.Tensor, column: int) -> tf.Tensor:
        seed = tf.add(self._seed, [0, column])
        return tf.random.stateless_categorical(logits, 1, seed, tf.int32)[:, 0]


class Greedy(Chooser):
    """Takes each head's most likely choice."""

    def index(self, logits: tf.Tensor, head: Argument) -> tf.Tensor:
        return tf.argmax(logits, axis=1, output_type=tf.int32)

    def continuous(self, means: tf.Tensor, deviations: tf.Tensor) -> tf.Tensor:
        return means


class Given(Chooser):
    """Takes the given `actions`, [batch, column], so as to get their log-probabilities."""

    def __init__(self, actions: tf.Tensor, epsilon: float = 0.0) -> None:
        self._actions = actions
        self.epsilon = epsilon

    def index(self, logits: tf.Tensor, head: Argument) -> tf.Tensor:
        values = tf.unstack(self._actions[:, head.columns], axis=1)
        return Size(*head.sizes).flatten(*values) if len(values) == 2 else values[0]

    def point(self, mixture: Mixture, head: Argument) -> tf.Tensor:
        return self.index(None, head)

    def continuous(self, means: tf.Tensor, deviations: tf.Tensor) -> tf.Tensor:
        return self._actions


class KeepingLogits(Chooser):
    """Chooses as another does, and keeps each head's `logits` by its name."""

    def __init__(self, chooser: Chooser) -> None:
        self._chooser = chooser
        self.logits: Tensors = {}

    def index(self, logits: tf.Tensor, head: Argument) -> tf.Tensor:
        self.logits[head.name] = logits
        return self._chooser.index(logits, head)

    def continuous(self, means: tf.Tensor, deviations: tf.Tensor) -> tf.Tensor:
        return self._chooser.continuous(means, deviations)


class Decision(NamedTuple):
    """What one head chose, or all of a policy's heads together."""

    actions: tf.Tensor  # [batch] of one discrete head, and otherwise [batch, column].
    log_prob: tf.Tensor  # [batch]
    entropy: tf.Tensor  # [batch]. Of each head given the choices before it, summed.
    barrier: tf.Tensor = 0.0  # [batch]. Minus a head's mean log-probability, summed likewise.
    head_entropies: Tensors | None = None  # Each head's mean over the rows that use it, to log.


def joint(decisions: list[Decision]) -> Decision:
    """Joins discrete heads into one decision, with a column for each."""
    return Decision(
        tf.stack([each.actions for each in decisions], axis=1),
        tf.add_n([each.log_prob for each in decisions]),
        tf.add_n([each.entropy for each in decisions]),
        tf.add_n([each.barrier for each in decisions]),
    )


def masked(logits: tf.Tensor, available: tf.Tensor) -> tf.Tensor:
    """Puts minus infinity where a choice is not available, for a probability of exactly zero."""
    return tf.where(available, logits, -np.inf)


def with_exploration(logits: tf.Tensor, epsilon: float) -> tf.Tensor:
    """Returns logits, [batch, choice], that spread `epsilon` evenly over what is available.

    Mixing chance into the policy itself, rather than overriding it, keeps learning on-policy.
    """
    available = tf.math.is_finite(logits)
    count = tf.reduce_sum(tf.cast(available, tf.float32), axis=1, keepdims=True)
    return masked(tf.math.log((1 - epsilon) * tf.nn.softmax(logits) + epsilon / count), available)


def gather_chosen(table: tf.Tensor, chosen: tf.Tensor) -> tf.Tensor:
    """Returns `table[row, chosen[row]]`, [batch]. XLA differentiates this faster than a gather."""
    is_chosen = tf.equal(tf.range(table.shape[1]), chosen[:, None])
    return tf.reduce_sum(tf.where(is_chosen, table, 0.0), axis=1)


def categorical(logits: tf.Tensor, head: Argument, choose: Chooser) -> Decision:
    """Chooses from `logits`, [batch, choice]."""
    if choose.epsilon:
        logits = with_exploration(logits, choose.epsilon)
    chosen = choose.index(logits, head)
    log_probs = tf.nn.log_softmax(logits)
    finite = tf.where(tf.math.is_inf(log_probs), 0.0, log_probs)
    entropy = -tf.reduce_sum(tf.exp(log_probs) * finite, axis=1)
    choices = tf.reduce_sum(tf.cast(tf.math.is_finite(log_probs), tf.float32), axis=1)
    barrier = -tf.reduce_sum(finite, axis=1) / choices
    return Decision(chosen, gather_chosen(log_probs, chosen), entropy, barrier)


def gaussian(means: tf.Tensor, log_deviations: tf.Tensor, choose: Chooser) -> Decision:
    """Chooses from a diagonal Gaussian of [batch, control]."""
    deviations = tf.exp(log_deviations)
    actions = choose.continuous(means, deviations)
    log_norms = log_deviations + math.log(2 * math.pi) / 2
    log_probs = -tf.square((actions - means) / deviations) / 2 - log_norms
    return Decision(actions, tf.reduce_sum(log_probs, 1), tf.reduce_sum(log_norms + 0.5, 1))


def point(logits: tf.Tensor | Mixture, head: Argument, choose: Chooser) -> Decision:
    """Chooses a flattened pixel, from [batch, pixel] logits or a mixture."""
    if not isinstance(logits, Mixture) or choose.epsilon:
        return categorical(dense_logits(logits), head, choose)
    pixel = choose.point(logits, head)
    return Decision(pixel, logits.log_prob(*Size(*head.sizes).unflatten(pixel)), logits.entropy())
