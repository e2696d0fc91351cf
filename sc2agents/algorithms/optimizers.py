"""Applies gradients to a network's weights."""

from collections.abc import Sequence

import keras
import tensorflow as tf

from sc2agents.algorithms.settings import Settings
from sc2agents.networks.layers import Tensor


class Optimizer:
    def __init__(self, weights: dict[str, tf.Variable], settings: Settings) -> None:
        self.weights, self._max_norm = list(weights.values()), settings.max_grad_norm
        if settings.optimizer == "adam":
            self._keras = keras.optimizers.Adam(settings.lr, epsilon=1e-6)
        else:
            self._keras = keras.optimizers.RMSprop(settings.lr, rho=0.99, epsilon=1e-8)
        self._keras.build(self.weights)

    @property
    def variables(self) -> dict[str, tf.Variable]:
        return {str(index): variable for index, variable in enumerate(self._keras.variables)}

    def gradients(self, tape: tf.GradientTape, loss: Tensor) -> list[Tensor]:
        zero = tf.UnconnectedGradients.ZERO
        return list(
            tape.gradient(
                loss, [weight.value for weight in self.weights], unconnected_gradients=zero
            )
        )

    def apply(self, gradients: Sequence[Tensor], learning_rate: Tensor) -> Tensor:
        """Returns the gradients' norm before clipping."""
        norm = tf.linalg.global_norm(gradients)
        if self._max_norm:
            gradients, _ = tf.clip_by_global_norm(gradients, self._max_norm, norm)
        self._keras.learning_rate.assign(learning_rate)
        self._keras.apply(gradients, self.weights)
        return norm
