"""Adam and RMSProp, with gradient clipping. K-FAC is in `kfac`."""

from collections.abc import Sequence
from typing import Protocol

import keras
import tensorflow as tf


class Optimizer(Protocol):
    """What an algorithm needs of its optimiser."""

    variables: dict[str, tf.Variable]  # Its state, by the names that a checkpoint stores.

    def apply(
        self, gradients: Sequence[tf.Tensor], learning_rate: tf.Tensor
    ) -> dict[str, tf.Tensor]:
        """Takes one step, and returns metrics. A gradient that is not finite moves no weight."""
        ...


class KerasOptimizer:
    """Keras' "adam" or "rmsprop". Clips the gradient's norm to `max_norm`, unless that is 0."""

    def __init__(self, weights: list[keras.Variable], kind: str, max_norm: float) -> None:
        self._weights = weights
        self._max_norm = max_norm
        if kind == "adam":
            self._keras = keras.optimizers.Adam(epsilon=1e-6)
        else:
            self._keras = keras.optimizers.RMSprop(rho=0.99, epsilon=1e-8)
        self._keras.build(weights)
        self.variables = {f"optimizer/{n}": each for n, each in enumerate(self._keras.variables)}
        self._is_plain_adam = kind == "adam" and not any(each.constraint for each in weights)

    def apply(
        self, gradients: Sequence[tf.Tensor], learning_rate: tf.Tensor
    ) -> dict[str, tf.Tensor]:
        """Takes one step, and returns the gradient's norm before clipping."""
        norm = tf.linalg.global_norm(gradients)
        is_finite = tf.math.is_finite(norm)
        scale = self._max_norm / tf.maximum(norm, self._max_norm) if self._max_norm else 1.0
        scale = tf.where(is_finite, scale, 0.0)
        gradients = [tf.math.multiply_no_nan(each, scale) for each in gradients]
        rate = tf.where(is_finite, learning_rate, 0.0)
        self._keras.learning_rate.assign(rate)
        if self._is_plain_adam:
            self._fused_adam(gradients, rate)
        else:
            self._keras.apply(gradients, self._weights)
        return {"gradient_norm": norm}

    def _fused_adam(self, gradients: Sequence[tf.Tensor], rate: tf.Tensor) -> None:
        """Keras' own step on its own variables, in one operation a weight where it takes thirty."""
        adam = self._keras
        iterations, _, *moments = adam.variables
        step = tf.cast(iterations.value.assign_add(1), tf.float32)
        powers = {"beta1_power": adam.beta_1**step, "beta2_power": adam.beta_2**step}
        for gradient, weight, mean, square in zip(
            gradients, self._weights, moments[::2], moments[1::2], strict=True
        ):
            tf.raw_ops.ResourceApplyAdam(
                var=weight.value.handle,
                m=mean.value.handle,
                v=square.value.handle,
                grad=gradient,
                lr=rate,
                beta1=adam.beta_1,
                beta2=adam.beta_2,
                epsilon=adam.epsilon,
                **powers,
            )
