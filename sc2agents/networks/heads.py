"""Action heads: from an encoding to a distribution over actions, and a choice from it."""

import math
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from sc2agents.networks.choosing import Chooser
from sc2agents.networks.inputs import available_functions
from sc2agents.networks.layers import OUTPUT_GAIN, Encoding, Layers, Tensor
from sc2agents.spec.actions import Argument
from sc2agents.spec.coordinates import Size
from sc2agents.spec.gym_interface import GymInterface
from sc2agents.spec.interface import Interface

# A point has hundreds of choices to a function's few. At full weight, a bonus strong enough to
# keep every function in use would keep the clicks random.
POINT_ENTROPY = 0.1


class Decision(NamedTuple):
    actions: Tensor
    log_prob: Tensor  # [batch]
    entropy: Tensor  # [batch]. Of each head given the choices before it, summed over those in use.
    head_entropies: dict[str, Tensor] | None = None  # Each head's mean, over the rows that use it.


def masked(logits: Tensor, available: Tensor) -> Tensor:
    """Minus infinity, so that what is not available has a probability of exactly zero."""
    return tf.where(available, logits, -np.inf)


def with_exploration(logits: Tensor, epsilon: float) -> Tensor:
    """Mixing chance into the policy itself, rather than overriding it, keeps learning on-policy."""
    available = tf.math.is_finite(logits)
    count = tf.reduce_sum(tf.cast(available, tf.float32), axis=1, keepdims=True)
    return masked(tf.math.log((1 - epsilon) * tf.nn.softmax(logits) + epsilon / count), available)


def chosen_entries(table: Tensor, chosen: Tensor) -> Tensor:
    """One entry of each row. XLA differentiates this faster than a gather."""
    is_chosen = tf.equal(tf.range(table.shape[1]), chosen[:, None])
    return tf.reduce_sum(tf.where(is_chosen, table, 0.0), axis=1)


def categorical(logits: Tensor, head: Argument, choose: Chooser) -> Decision:
    if choose.epsilon:
        logits = with_exploration(logits, choose.epsilon)
    chosen, log_probs = choose.index(logits, head), tf.nn.log_softmax(logits)
    finite = tf.where(tf.math.is_inf(log_probs), 0.0, log_probs)
    entropy = -tf.reduce_sum(tf.exp(log_probs) * finite, axis=1)
    return Decision(chosen, chosen_entries(log_probs, chosen), entropy)


def gaussian(means: Tensor, log_deviations: Tensor, choose: Chooser) -> Decision:
    deviations = tf.exp(log_deviations)
    numbers = choose.numbers(means, deviations)
    log_norms = log_deviations + math.log(2 * math.pi) / 2
    log_probs = -tf.square((numbers - means) / deviations) / 2 - log_norms
    return Decision(numbers, tf.reduce_sum(log_probs, 1), tf.reduce_sum(log_norms + 0.5, 1))


class GymHeads:
    """Independent choices, or independent Gaussians whose deviations don't depend on the state."""

    def __init__(self, interface: GymInterface) -> None:
        self._interface = interface

    def decide(
        self, layers: Layers, encoding: Encoding, inputs: dict[str, Tensor], choose: Chooser
    ) -> Decision:
        state, controls = encoding.state, self._interface.controls
        if controls:
            means = layers.dense("means", state, controls, OUTPUT_GAIN)
            # Just a layer's bias. As a layer, checkpoints and K-FAC need no special case for it.
            log_deviations = layers.dense("log_deviations", tf.zeros_like(state[:, :1]), controls)
            return gaussian(means, log_deviations, choose)
        decisions = []
        for column, size in enumerate(self._interface.choices):
            logits = layers.dense(f"logits_{column}", state, size, OUTPUT_GAIN)
            decisions.append(categorical(logits, Argument("choice", column, (size,)), choose))
        actions, log_probs, entropies, _ = zip(*decisions, strict=True)
        return Decision(tf.stack(actions, axis=1), tf.add_n(log_probs), tf.add_n(entropies))


class FunctionHeads:
    """A PySC2 function, then its arguments. Those that it doesn't take add nothing, and are 0."""

    def __init__(self, interface: Interface, autoregressive: bool) -> None:
        self._interface, self._autoregressive = interface, autoregressive

    def decide(
        self, layers: Layers, encoding: Encoding, inputs: dict[str, Tensor], choose: Chooser
    ) -> Decision:
        layout, context = self._interface.actions, encoding.state
        head = Argument("function", 0, (len(layout.functions),))
        available = available_functions(inputs, self._interface)
        logits = masked(self._logits(layers, encoding, head, context), available)
        function, log_prob, entropy, _ = categorical(logits, head, choose)
        context += self._embedding(layers, head, [function], context)
        columns, means = [function], {"function": tf.reduce_mean(entropy)}
        for index, head in enumerate(layout.arguments.values()):
            used, is_point = tf.gather(layout.uses[:, index], function), len(head.sizes) == 2
            decision = self._argument(layers, encoding, head, tf.nn.relu(context), choose)
            log_prob += tf.where(used, decision.log_prob, 0.0)
            entropy += tf.where(used, decision.entropy, 0.0) * (POINT_ENTROPY if is_point else 1)
            users = tf.cast(used, tf.float32)
            means[head.name] = tf.math.divide_no_nan(
                tf.reduce_sum(users * decision.entropy), tf.reduce_sum(users)
            )
            value = tf.where(used, decision.actions, 0)
            values = list(Size(*head.sizes).unflatten(value)) if is_point else [value]
            columns += values
            if layout.uses[layout.uses[:, index], index + 1 :].any():  # Some later head needs it.
                embedding = self._embedding(layers, head, values, context)
                context += tf.where(used[:, None], embedding, 0.0)
        return Decision(tf.stack(columns, axis=1), log_prob, entropy, means)

    def _argument(
        self, layers: Layers, encoding: Encoding, head: Argument, context: Tensor, choose: Chooser
    ) -> Decision:
        if len(head.sizes) == 1 or not encoding.point_mixture or choose.epsilon:
            return categorical(self._logits(layers, encoding, head, context), head, choose)
        mixture = encoding.point_mixture(head.name, context)
        pixel = choose.point(mixture, head)
        return Decision(
            pixel, mixture.log_prob(*Size(*head.sizes).unflatten(pixel)), mixture.entropy()
        )

    def _logits(
        self, layers: Layers, encoding: Encoding, head: Argument, context: Tensor
    ) -> Tensor:
        if len(head.sizes) == 1:
            return layers.dense(f"{head.name}_logits", context, head.sizes[0], OUTPUT_GAIN)
        assert encoding.point_logits
        return encoding.point_logits(head.name, context)

    def _embedding(
        self, layers: Layers, head: Argument, values: list[Tensor], context: Tensor
    ) -> Tensor:
        if not self._autoregressive:
            return tf.zeros_like(context)
        coded = tf.concat(list(map(tf.one_hot, values, head.sizes)), axis=1)
        return layers.dense(f"{head.name}_embedding", coded, context.shape[1], gain=1.0)
