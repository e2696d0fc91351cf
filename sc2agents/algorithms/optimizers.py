"""Applies gradients to a network's weights."""

from collections.abc import Sequence

import keras
import tensorflow as tf

from sc2agents.algorithms.settings import OptimizerSettings
from sc2agents.networks.layers import Tensor


def gradients_of(
    tape: tf.GradientTape, loss: Tensor, weights: dict[str, tf.Variable]
) -> list[Tensor]:
    sources = [weight.value for weight in weights.values()]
    return list(tape.gradient(loss, sources, unconnected_gradients=tf.UnconnectedGradients.ZERO))


class Optimizer:
    def __init__(self, weights: dict[str, tf.Variable], settings: OptimizerSettings) -> None:
        self._weights, self._max_norm = list(weights.values()), settings.max_grad_norm
        if settings.optimizer == "adam":
            self._keras = keras.optimizers.Adam(settings.lr, epsilon=1e-6)
        else:
            self._keras = keras.optimizers.RMSprop(settings.lr, rho=0.99, epsilon=1e-8)
        self._keras.build(self._weights)

    @property
    def variables(self) -> dict[str, tf.Variable]:
        return {
            f"optimizer/{index}": variable for index, variable in enumerate(self._keras.variables)
        }

    def apply(self, gradients: Sequence[Tensor], learning_rate: Tensor) -> dict[str, Tensor]:
        """Reports the gradients' norm before clipping. If that is not finite, the weights stay."""
        norm = tf.linalg.global_norm(gradients)
        if self._max_norm:
            gradients, _ = tf.clip_by_global_norm(gradients, self._max_norm, norm)
        sound = tf.math.is_finite(norm)
        self._keras.learning_rate.assign(tf.where(sound, learning_rate, 0.0))
        self._keras.apply([tf.where(sound, each, 0.0) for each in gradients], self._weights)
        return {"gradient_norm": norm}
