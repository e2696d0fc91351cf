"""Ways to pick from a head's distribution: by chance, the most likely, or as was done before."""

from abc import ABC, abstractmethod

import tensorflow as tf

from sc2agents.networks.graphs import Tensor
from sc2agents.networks.heads.mixtures import Mixture
from sc2agents.spec.actions import Argument
from sc2agents.spec.coordinates import Size


class Chooser(ABC):
    epsilon = 0.0  # The share of each head's probability that is spread evenly.

    @abstractmethod
    def index(self, logits: Tensor, head: Argument) -> Tensor:
        """One per row. For a point, that is its flattened pixel."""

    def point(self, mixture: Mixture, head: Argument) -> Tensor:
        return self.index(mixture.logits(), head)

    @abstractmethod
    def numbers(self, means: Tensor, deviations: Tensor) -> Tensor: ...


class Sampling(Chooser):
    def __init__(self, seed: Tensor, epsilon: float = 0.0) -> None:
        self._seed, self.epsilon = seed, epsilon

    def index(self, logits: Tensor, head: Argument) -> Tensor:
        if len(head.sizes) == 1:
            return self._draw(logits, head.column)
        # A row, then a pixel in it: the same distribution for a fraction of the random numbers.
        size = Size(*head.sizes)
        rows = tf.reshape(logits, [-1, *size.shape])
        y = self._draw(tf.reduce_logsumexp(rows, axis=2), head.column + 1)
        return size.flatten(self._draw(tf.gather(rows, y, batch_dims=1), head.column), y)

    def point(self, mixture: Mixture, head: Argument) -> Tensor:
        shape = tf.shape(mixture.weights)[0], 3
        return mixture.drawn(
            tf.random.stateless_uniform(shape, tf.add(self._seed, [0, head.column]))
        )

    def _draw(self, logits: Tensor, column: int) -> Tensor:
        seed = tf.add(self._seed, [0, column])
        return tf.random.stateless_categorical(logits, 1, seed, tf.int32)[:, 0]

    def numbers(self, means: Tensor, deviations: Tensor) -> Tensor:
        return means + deviations * tf.random.stateless_normal(means.shape, self._seed)


class Greedy(Chooser):
    def index(self, logits: Tensor, head: Argument) -> Tensor:
        return tf.argmax(logits, axis=1, output_type=tf.int32)

    def numbers(self, means: Tensor, deviations: Tensor) -> Tensor:
        return means


class Following(Chooser):
    def __init__(self, actions: Tensor, epsilon: float = 0.0) -> None:
        self._actions, self.epsilon = actions, epsilon

    def index(self, logits: Tensor, head: Argument) -> Tensor:
        values = tf.unstack(self._actions[:, head.columns], axis=1)
        return Size(*head.sizes).flatten(*values) if len(values) == 2 else values[0]

    def point(self, mixture: Mixture, head: Argument) -> Tensor:
        return self.index(None, head)

    def numbers(self, means: Tensor, deviations: Tensor) -> Tensor:
        return self._actions


class Noting(Chooser):
    """Chooses as another does, and keeps the logits that it chose from."""

    def __init__(self, chooser: Chooser) -> None:
        self._chooser, self.logits = chooser, dict[str, Tensor]()

    def index(self, logits: Tensor, head: Argument) -> Tensor:
        self.logits[head.name] = logits
        return self._chooser.index(logits, head)

    def numbers(self, means: Tensor, deviations: Tensor) -> Tensor:
        return self._chooser.numbers(means, deviations)
