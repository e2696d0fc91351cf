"""Actor-critic with a Kronecker-factored trust region (arXiv 1708.05144)."""

import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from sc2agents.algorithms.actor_critic import ActorCritic, PolicyOutput, flattened
from sc2agents.algorithms.algorithm import Batch, Metrics
from sc2agents.algorithms.configs import ACKTRConfig
from sc2agents.errors import UsageError
from sc2agents.networks.graphs import Compiled, Tensor
from sc2agents.networks.heads.policy import draw_seed
from sc2agents.networks.network import Network
from sc2agents.rl import kfac
from sc2agents.rl.rollouts import Rollout

_MOMENTUM = 0.9
_FACTOR_MEMORY = 50  # Updates. The factors are a plain mean at first, and then a moving one.
_UPDATES_BETWEEN_INVERSES = 10


class ACKTR(ActorCritic):
    """A2C with a natural gradient, for networks of `Dense` and `Conv2D` layers."""

    config_class = ACKTRConfig

    def make_optimizer(self) -> "KFAC":
        optimizer = KFAC(self.network, self.config)
        if self.network.memory_shape:
            raise UsageError("acktr cannot train a recurrent network. Use a2c, ppo or a3c.")
        self.network.trace(partial(_call_once, optimizer, self.build))
        return optimizer

    def update(self, rollout: Rollout) -> Metrics:
        batch = flattened(self.make_batch(rollout))
        metrics: Metrics = self.gradient_step(batch | {"seed": draw_seed(self.random)})
        self.optimizer.refresh_inverses()
        return metrics

    def gradients(self, batch: Batch) -> tuple[list[Tensor], dict[str, Tensor]]:
        """Measures the curvature on the way."""
        with tf.GradientTape(persistent=True) as tape:
            with self.optimizer.recording() as (inputs, outputs):
                output = self.forward(batch)
            loss, metrics = self.loss(batch, output)
            loss += sum(self.network.losses)
            likelihood = _sampled_log_likelihood(output, batch["on_policy"], batch["seed"])
        at_outputs = tape.gradient(likelihood, outputs, unconnected_gradients="zero")
        samples = tf.reduce_sum(tf.cast(batch["on_policy"], tf.float32))
        self.optimizer.measure(inputs, at_outputs, samples)
        return self.gradients_of(loss, tape), metrics


def _call_once(optimizer: "KFAC", build: Any, inputs: dict[str, Tensor]) -> None:
    with optimizer.recording():
        build(inputs)


def _sampled_log_likelihood(output: PolicyOutput, on_policy: Tensor, seed: Tensor) -> Tensor:
    """Of the network's own samples: the actions played, and values with unit Gaussian noise."""
    noise = tf.random.stateless_normal(output.values.shape, seed)
    # `noise * values` has the gradient of the log-likelihood of a target drawn at `values + noise`.
    return tf.reduce_sum(tf.where(on_policy, output.log_probs + noise * output.values, 0.0))


class _Block(NamedTuple):
    """One layer's curvature. The inverses are zero at first, so the first update only measures."""

    inputs: tf.Variable
    outputs: tf.Variable
    inverse_inputs: tf.Variable
    inverse_outputs: tf.Variable

    @classmethod
    def of(cls, kernel: tf.Variable) -> "_Block":
        widths = math.prod(kernel.shape[:-1]) + 1, kernel.shape[-1]
        return cls(*(tf.Variable(tf.zeros(kfac.factor_shape(width))) for width in 2 * widths))


def _plain_layers(model: Any) -> Iterator[Any]:
    """Those that K-FAC can precondition. A layer with no weights to train needs none."""
    for layer in model.layers:
        is_convolution = type(layer) is keras.layers.Conv2D and (
            (layer.groups, layer.dilation_rate, layer.data_format) == (1, (1, 1), "channels_last")
        )
        if isinstance(layer, keras.Model):
            yield from _plain_layers(layer)
        elif (type(layer) is keras.layers.Dense or is_convolution) and layer.use_bias:
            yield from [layer] if layer.trainable_weights else []
        elif layer.trainable_weights:
            raise _refusal(f"the {type(layer).__name__} layer {layer.name}")


def _refusal(what: str) -> UsageError:
    return UsageError(
        f"acktr cannot precondition {what}. It takes plain Dense and Conv2D layers that have a "
        "bias and are called once. Use a2c or ppo."
    )


class KFAC:
    def __init__(self, network: Network, config: ACKTRConfig) -> None:
        owners = {id(layer.kernel): layer for layer in _plain_layers(network)}
        self._weights = {n: each for n, each in network.named_variables.items() if each.trainable}
        self._config, self._layers = config, dict[str, Any]()
        for name, weight in list(self._weights.items())[::2]:  # Each kernel is before its bias.
            if id(weight) not in owners:
                raise _refusal(f"the weight {weight.path}")
            self._layers[name.removesuffix("/kernel")] = owners[id(weight)]
        self._blocks = {name: _Block.of(layer.kernel) for name, layer in self._layers.items()}
        self._velocities = [tf.Variable(tf.zeros(each.shape)) for each in self._weights.values()]
        self._updates = tf.Variable(0, dtype=tf.int64)
        self._invert = Compiled(self._assign_inverses)
        self.variables = {"updates": self._updates}
        for name, velocity in zip(self._weights, self._velocities, strict=True):
            self.variables[f"velocity/{name}"] = velocity
        for name, block in self._blocks.items():
            self.variables |= {f"{part}/{name}": each for part, each in block._asdict().items()}

    @contextmanager
    def recording(self) -> Iterator[tuple[dict[str, Tensor], dict[str, Tensor]]]:
        """Notes what goes into each layer, and what comes out of it before the activation."""
        inputs, outputs, twice = dict[str, Tensor](), dict[str, Tensor](), list[str]()

        def noting(
            store: dict[str, Tensor], name: str, function: Any, values: Tensor, **rest: Any
        ) -> Any:
            twice.extend([self._layers[name].name] * (name in store))
            store[name] = values
            return function(values, **rest)

        with ExitStack() as patches:
            for name, layer in self._layers.items():
                for store, method in ((inputs, "call"), (outputs, "activation")):
                    noted = partial(noting, store, name, getattr(layer, method))
                    patches.callback(setattr, layer, method, getattr(layer, method))
                    setattr(layer, method, noted)
            yield inputs, outputs
        if twice:
            raise _refusal(f"the layer {twice[0]}, which is called twice")

    def measure(
        self, inputs: dict[str, Tensor], at_outputs: dict[str, Tensor], samples: Tensor
    ) -> None:
        share = 1 / tf.cast(tf.minimum(self._updates.assign_add(1), _FACTOR_MEMORY), tf.float32)
        for name, values in inputs.items():
            block = self._blocks[name]
            for factor, measured in (
                (block.inputs, kfac.input_factor(self._layers[name], values)),
                (block.outputs, kfac.output_factor(at_outputs[name], samples)),
            ):
                change = measured - factor
                sound = tf.math.is_finite(tf.reduce_sum(change))
                factor.assign_add(share * tf.where(sound, change, 0.0))

    def refresh_inverses(self) -> None:
        if int(self._updates) % _UPDATES_BETWEEN_INVERSES == 1:
            self._invert()

    def _assign_inverses(self) -> None:
        for block in self._blocks.values():
            inputs, outputs = kfac.damped_inverses(
                block.inputs, block.outputs, self._config.damping
            )
            block.inverse_inputs.assign(inputs)
            block.inverse_outputs.assign(outputs)

    def apply(self, gradients: list[Tensor], learning_rate: Tensor) -> dict[str, Tensor]:
        directions = list[Tensor]()
        for block, kernel, bias in zip(
            self._blocks.values(), gradients[::2], gradients[1::2], strict=True
        ):
            directions += kfac.preconditioned(
                kernel, bias, block.inverse_inputs, block.inverse_outputs
            )
        size = kfac.trusted_step_size(gradients, directions, learning_rate, self._config.max_kl)
        norm = tf.linalg.global_norm(gradients)
        sound = tf.math.is_finite(norm + size + tf.linalg.global_norm(directions))
        for weight, velocity, direction in zip(
            self._weights.values(), self._velocities, directions, strict=True
        ):
            step = _MOMENTUM * velocity + (1 - _MOMENTUM) * size * direction
            weight.assign_sub(velocity.assign(tf.where(sound, step, 0.0)))
        return {"gradient_norm": tf.where(sound, norm, np.nan), "step_size": size}
