"""Applies gradients to a network's weights."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from sc2agents.rl.losses import Tensor


class Optimizer:
    def __init__(self, weights: list[Any], kind: str, max_norm: float) -> None:
        self._weights, self._max_norm = weights, max_norm
        if kind == "adam":
            self._keras = keras.optimizers.Adam(epsilon=1e-6)
        else:
            self._keras = keras.optimizers.RMSprop(rho=0.99, epsilon=1e-8)
        self._keras.build(weights)
        self.variables = {f"optimizer/{n}": each for n, each in enumerate(self._keras.variables)}

    def apply(self, gradients: Sequence[Tensor], learning_rate: Tensor) -> dict[str, Tensor]:
        """Reports the gradients' norm before clipping. If that is not finite, the weights stay."""
        norm = tf.linalg.global_norm(gradients)
        if self._max_norm:
            gradients, _ = tf.clip_by_global_norm(gradients, self._max_norm, norm)
        sound = tf.math.is_finite(norm)
        self._keras.learning_rate.assign(tf.where(sound, learning_rate, 0.0))
        self._keras.apply([tf.where(sound, each, 0.0) for each in gradients], self._weights)
        return {"gradient_norm": norm}
