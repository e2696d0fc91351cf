"""Actor-critic with a Kronecker-factored trust region (arXiv 1708.05144)."""

import math
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from sc2agents.algorithms import kfac
from sc2agents.algorithms.actor_critic import ActorCritic, Appraisal, Batch, flattened
from sc2agents.algorithms.learner import Metrics, as_metrics
from sc2agents.algorithms.optimizers import gradients_of
from sc2agents.algorithms.rollout import Rollout
from sc2agents.algorithms.settings import ACKTRSettings
from sc2agents.networks.compiling import Compiled
from sc2agents.networks.layers import Call, Tensor
from sc2agents.networks.model import Model
from sc2agents.networks.policy import draw_seed

_MOMENTUM = 0.9
_FACTOR_MEMORY = 50  # Updates. The factors are a plain mean at first, and then a moving one.
_UPDATES_BETWEEN_INVERSES = 10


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


class ACKTR(ActorCritic):
    metric_names = (*ActorCritic.metric_names, "step_size")
    settings: ACKTRSettings

    def __init__(self, model: Model, settings: ACKTRSettings, random: np.random.Generator) -> None:
        super().__init__(model, settings, random)
        layers = model.layers.by_name
        self._blocks = {name: _Block.of(layer.kernel) for name, layer in layers.items()}
        self._velocities = {
            name: tf.Variable(tf.zeros(weight.shape)) for name, weight in model.weights.items()
        }
        self._updates = tf.Variable(0, dtype=tf.int64)
        self._step = model.compile(self._natural_step)
        self._invert = Compiled(self._refresh_inverses, use_xla=False)

    @property
    def training_variables(self) -> dict[str, tf.Variable]:
        variables = {f"velocity/{name}": each for name, each in self._velocities.items()}
        for name, block in self._blocks.items():
            variables |= {f"{part}/{name}": each for part, each in block._asdict().items()}
        return variables | {"updates": self._updates}

    def update(self, rollout: Rollout, progress: float) -> Metrics:
        schedule = self.settings.schedule(progress)
        parts = self._step(flattened(self.batch_of(rollout)), schedule, draw_seed(self.random))
        if int(self._updates) % _UPDATES_BETWEEN_INVERSES == 1:
            self._invert()
        return as_metrics(parts | schedule)

    def _natural_step(
        self, batch: Batch, schedule: dict[str, Tensor], seed: Tensor
    ) -> dict[str, Tensor]:
        with tf.GradientTape(persistent=True) as tape:
            with self.model.layers.recording() as calls:
                appraisal = self.appraise(batch)
            loss, parts = self.loss(batch, appraisal, schedule["imitation_weight"])
            likelihood = _sampled_log_likelihood(appraisal, batch["on_policy"], seed)
        outputs = {name: call.outputs for name, call in calls.items()}
        at_outputs = tape.gradient(likelihood, outputs, unconnected_gradients="zero")
        self._measure(calls, at_outputs, tf.reduce_sum(tf.cast(batch["on_policy"], tf.float32)))
        gradients = gradients_of(tape, loss, self.model.weights)
        return parts | self._descend(gradients, schedule["learning_rate"])

    def _measure(
        self, calls: dict[str, Call], at_outputs: dict[str, Tensor], samples: Tensor
    ) -> None:
        share = 1 / tf.cast(tf.minimum(self._updates.assign_add(1), _FACTOR_MEMORY), tf.float32)
        for name, (inputs, outputs, *_) in self._blocks.items():
            inputs.assign_add(share * _finite(kfac.input_factor(calls[name]) - inputs))
            outputs.assign_add(
                share * _finite(kfac.output_factor(at_outputs[name], samples) - outputs)
            )

    def _refresh_inverses(self) -> None:
        for block in self._blocks.values():
            inputs, outputs = kfac.damped_inverses(
                block.inputs, block.outputs, self.settings.damping
            )
            block.inverse_inputs.assign(inputs)
            block.inverse_outputs.assign(outputs)

    def _descend(self, gradients: list[Tensor], learning_rate: Tensor) -> dict[str, Tensor]:
        weights, directions = self.model.weights, list[Tensor]()
        for block, kernel, bias in zip(
            self._blocks.values(), gradients[::2], gradients[1::2], strict=True
        ):
            directions += kfac.preconditioned(
                kernel, bias, block.inverse_inputs, block.inverse_outputs
            )
        size = kfac.trusted_step_size(gradients, directions, learning_rate, self.settings.max_kl)
        norm = tf.linalg.global_norm(gradients)
        sound = tf.math.is_finite(norm + size + tf.linalg.global_norm(directions))
        for (name, weight), direction in zip(weights.items(), directions, strict=True):
            velocity = self._velocities[name]
            step = _MOMENTUM * velocity + (1 - _MOMENTUM) * size * direction
            weight.assign_sub(velocity.assign(tf.where(sound, step, 0.0)))
        return {"gradient_norm": tf.where(sound, norm, np.nan), "step_size": size}


def _finite(change: Tensor) -> Tensor:
    return tf.where(tf.math.is_finite(tf.reduce_sum(change)), change, 0.0)


def _sampled_log_likelihood(appraisal: Appraisal, on_policy: Tensor, seed: Tensor) -> Tensor:
    """Of the network's own samples: the actions played, and values with unit Gaussian noise."""
    noise = tf.random.stateless_normal(appraisal.values.shape, seed)
    # `noise * values` has the gradient of the log-likelihood of a target drawn at `values + noise`.
    each = appraisal.taken.log_prob + noise * appraisal.values
    return tf.reduce_sum(tf.where(on_policy, each, 0.0))
