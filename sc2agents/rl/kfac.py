"""Kronecker-factored curvature for dense (arXiv 1503.05671) and convolutional (1602.01407) layers.

A layer's block of the Fisher matrix is taken to be A (x) G, where A is the second moment of its
inputs, with a 1 appended for the bias, and G that of the gradients at its outputs. The natural
gradient of its weights W, as [input, output], is then inverse(A) dW inverse(G).
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from sc2agents.errors import UsageError

LARGEST_FULL_FACTOR = 2048  # A wider one is kept as its diagonal: a vector.
_MOMENTUM = 0.9
_FACTOR_HORIZON = 50  # Updates. The factors are a plain mean at first, and then a moving one.


def factor_shape(width: int) -> tuple[int, ...]:
    """Returns the shape in which a factor of this width is kept."""
    return (width, width) if width <= LARGEST_FULL_FACTOR else (width,)


def _rows(values: tf.Tensor) -> tf.Tensor:
    return tf.reshape(values, [-1, values.shape[-1]])


def _outer_sum(rows: tf.Tensor) -> tf.Tensor:
    if len(factor_shape(rows.shape[1])) == 1:
        return tf.reduce_sum(tf.square(rows), axis=0)
    return tf.matmul(rows, rows, transpose_a=True)


def input_factor(layer: keras.layers.Layer, inputs: tf.Tensor) -> tf.Tensor:
    """Returns A: the mean over samples and over the places where the layer is applied."""
    if isinstance(layer, keras.layers.Conv2D):
        size, strides = [1, *layer.kernel_size, 1], [1, *layer.strides, 1]
        inputs = tf.image.extract_patches(inputs, size, strides, [1] * 4, layer.padding.upper())
    rows = tf.pad(_rows(inputs), [[0, 0], [0, 1]], constant_values=1.0)
    return _outer_sum(rows) / tf.maximum(tf.cast(tf.shape(rows)[0], tf.float32), 1.0)


def output_factor(gradients: tf.Tensor, samples: tf.Tensor) -> tf.Tensor:
    """Returns G: the mean over `samples` of the sum over places.

    `gradients`, [batch, ..., output], are those of the summed log-likelihoods.
    """
    return _outer_sum(_rows(gradients)) / samples


def _mean_eigenvalue(factor: tf.Tensor) -> tf.Tensor:
    return tf.reduce_mean(tf.linalg.diag_part(factor) if factor.shape.rank == 2 else factor)


def _inverse(factor: tf.Tensor, damping: tf.Tensor) -> tf.Tensor:
    if factor.shape.rank == 1:
        return 1 / (factor + damping)
    return tf.linalg.inv(factor + damping * tf.eye(factor.shape[0]))


def damped_inverses(
    inputs: tf.Tensor, outputs: tf.Tensor, damping: float
) -> tuple[tf.Tensor, tf.Tensor]:
    """Inverts A and G, with the damping shared by their sizes (1503.05671, section 6.3)."""
    balance = tf.sqrt(_mean_eigenvalue(inputs) / tf.maximum(_mean_eigenvalue(outputs), 1e-12))
    balance = tf.clip_by_value(balance, 1e-2, 1e2)  # Keeps both well within single precision.
    root = math.sqrt(damping)
    return _inverse(inputs, root * balance), _inverse(outputs, root / balance)


def preconditioned(
    kernel: tf.Tensor, bias: tf.Tensor, inverse_inputs: tf.Tensor, inverse_outputs: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns the natural gradients for the gradients of a layer's `kernel` and `bias`."""
    both = tf.concat([_rows(kernel), bias[None]], axis=0)
    left, right = inverse_inputs, inverse_outputs
    both = left @ both if left.shape.rank == 2 else left[:, None] * both
    both = both @ right if right.shape.rank == 2 else both * right
    return tf.reshape(both[:-1], kernel.shape), both[-1]


def trusted_step_size(
    gradients: Sequence[tf.Tensor],
    directions: Sequence[tf.Tensor],
    largest: tf.Tensor,
    max_kl: float,
) -> tf.Tensor:
    """Returns the step size, up to `largest`, at which the policy moves by `max_kl`.

    A step of size s along the natural gradient d has a KL of s^2 d'Fd / 2 = s^2 d'g / 2.
    """
    curvature = tf.add_n([tf.reduce_sum(g * d) for g, d in zip(gradients, directions, strict=True)])
    return tf.minimum(largest, tf.sqrt(2 * max_kl / tf.maximum(curvature, 1e-20)))


class _Block(NamedTuple):
    """One layer's factors. The inverses are zero at first, so the first update only measures."""

    inputs: tf.Variable
    outputs: tf.Variable
    inverse_inputs: tf.Variable
    inverse_outputs: tf.Variable

    @classmethod
    def of(cls, kernel: keras.Variable) -> "_Block":
        widths = math.prod(kernel.shape[:-1]) + 1, kernel.shape[-1]
        return cls(*(tf.Variable(tf.zeros(factor_shape(width))) for width in 2 * widths))


class KFAC:
    """The K-FAC optimiser, with momentum and a trust region, for `model`'s named `weights`.

    For each update: run the model inside `recording`, give `measure` what that recorded, and
    `apply` the gradients. `invert` brings the preconditioner up to date with the factors.
    """

    def __init__(
        self, model: keras.Model, weights: dict[str, keras.Variable], damping: float, max_kl: float
    ) -> None:
        self._weights = weights
        self._damping = damping
        self._max_kl = max_kl
        owners = {id(layer.kernel): layer for layer in _plain_layers(model)}
        self._layers: dict[str, keras.layers.Layer] = {}
        for name, weight in list(weights.items())[::2]:  # Each kernel is before its bias.
            if id(weight) not in owners:
                raise _unsupported(f"the weight {weight.path}")
            self._layers[name.removesuffix("/kernel")] = owners[id(weight)]
        self._blocks = {name: _Block.of(layer.kernel) for name, layer in self._layers.items()}
        self._velocities = [tf.Variable(tf.zeros(each.shape)) for each in weights.values()]
        self.updates = tf.Variable(0, dtype=tf.int64)
        self.variables = {"updates": self.updates}
        for name, velocity in zip(weights, self._velocities, strict=True):
            self.variables[f"velocity/{name}"] = velocity
        for name, block in self._blocks.items():
            self.variables |= {f"{part}/{name}": each for part, each in block._asdict().items()}

    @contextmanager
    def recording(self) -> Iterator[tuple[dict[str, tf.Tensor], dict[str, tf.Tensor]]]:
        """Records, by layer, what goes in and what comes out before the activation."""
        inputs: dict[str, tf.Tensor] = {}
        outputs: dict[str, tf.Tensor] = {}
        called_twice = []

        def record(
            store: dict[str, tf.Tensor],
            name: str,
            method: Callable[..., tf.Tensor],
            values: tf.Tensor,
            **keywords: Any,
        ) -> tf.Tensor:
            if name in store:
                called_twice.append(self._layers[name].name)
            store[name] = values
            return method(values, **keywords)

        with ExitStack() as patches:
            for name, layer in self._layers.items():
                for store, attribute in ((inputs, "call"), (outputs, "activation")):
                    method = getattr(layer, attribute)
                    patches.callback(setattr, layer, attribute, method)
                    setattr(layer, attribute, partial(record, store, name, method))
            yield inputs, outputs
        if called_twice:  # Out here, since Keras rewords an error from inside a layer.
            raise _unsupported(f"the layer {called_twice[0]}, which is called twice")

    def measure(
        self,
        inputs: dict[str, tf.Tensor],
        output_gradients: dict[str, tf.Tensor],
        samples: tf.Tensor,
    ) -> None:
        """Moves each layer's factors towards those of one batch, of which `samples` rows count."""
        share = 1 / tf.cast(tf.minimum(self.updates.assign_add(1), _FACTOR_HORIZON), tf.float32)
        for name, values in inputs.items():
            block = self._blocks[name]
            for factor, measured in (
                (block.inputs, input_factor(self._layers[name], values)),
                (block.outputs, output_factor(output_gradients[name], samples)),
            ):
                change = measured - factor
                is_finite = tf.math.is_finite(tf.reduce_sum(change))
                factor.assign_add(share * tf.where(is_finite, change, 0.0))

    def invert(self) -> None:
        """Recomputes the inverses of all factors."""
        for block in self._blocks.values():
            inputs, outputs = damped_inverses(block.inputs, block.outputs, self._damping)
            block.inverse_inputs.assign(inputs)
            block.inverse_outputs.assign(outputs)

    def apply(
        self, gradients: Sequence[tf.Tensor], learning_rate: tf.Tensor
    ) -> dict[str, tf.Tensor]:
        """Steps along the natural gradient, by at most `learning_rate`. Returns metrics."""
        directions: list[tf.Tensor] = []
        for block, kernel, bias in zip(
            self._blocks.values(), gradients[::2], gradients[1::2], strict=True
        ):
            directions += preconditioned(kernel, bias, block.inverse_inputs, block.inverse_outputs)
        size = trusted_step_size(gradients, directions, learning_rate, self._max_kl)
        norm = tf.linalg.global_norm(gradients)
        is_finite = tf.math.is_finite(norm + size + tf.linalg.global_norm(directions))
        for weight, velocity, direction in zip(
            self._weights.values(), self._velocities, directions, strict=True
        ):
            step = _MOMENTUM * velocity + (1 - _MOMENTUM) * size * direction
            weight.assign_sub(velocity.assign(tf.where(is_finite, step, 0.0)))
        return {"gradient_norm": tf.where(is_finite, norm, math.nan), "step_size": size}


def _plain_layers(model: keras.Model) -> Iterator[keras.layers.Layer]:
    """Yields the layers that have weights to train, and refuses any that K-FAC cannot handle."""
    for layer in model.layers:
        if isinstance(layer, keras.Model):
            yield from _plain_layers(layer)
        elif layer.trainable_weights:
            if not _is_plain(layer):
                raise _unsupported(f"the {type(layer).__name__} layer {layer.name}")
            yield layer


def _is_plain(layer: keras.layers.Layer) -> bool:
    if type(layer) is keras.layers.Conv2D:
        settings = layer.groups, layer.dilation_rate, layer.data_format
        return bool(layer.use_bias) and settings == (1, (1, 1), "channels_last")
    return type(layer) is keras.layers.Dense and bool(layer.use_bias)


def _unsupported(what: str) -> UsageError:
    return UsageError(
        f"acktr cannot precondition {what}. It takes plain Dense and Conv2D layers that have a "
        "bias and are called once. Use a2c or ppo."
    )
