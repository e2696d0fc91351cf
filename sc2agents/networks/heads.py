"""Action heads: from an encoding to a distribution over actions."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from sc2agents.networks.inputs import available_functions
from sc2agents.networks.layers import OUTPUT_GAIN, Encoding, Layers, Tensor
from sc2agents.spec.actions import Argument
from sc2agents.spec.coordinates import Size
from sc2agents.spec.interface import Interface

# A point has hundreds of choices to a function's few. At full weight, a bonus strong enough to
# keep every function in use would keep the clicks random.
POINT_ENTROPY = 0.1


class Decision(NamedTuple):
    actions: Tensor
    log_prob: Tensor  # [batch]
    entropy: Tensor  # [batch]. Of each head given the choices before it, summed over those in use.


# Picks one index per row from logits. It is also told which columns of the action that fills.
Chooser = Callable[[Tensor, Argument], Tensor]


def sampling(seed: Tensor) -> Chooser:
    def draw(logits: Tensor, column: int) -> Tensor:
        return tf.random.stateless_categorical(logits, 1, tf.add(seed, [0, column]), tf.int32)[:, 0]

    def choose(logits: Tensor, head: Argument) -> Tensor:
        if len(head.sizes) == 1:
            return draw(logits, head.column)
        # A row, then a pixel in it: the same distribution for a fraction of the random numbers.
        size = Size(*head.sizes)
        rows = tf.reshape(logits, [-1, *size.shape])
        y = draw(tf.reduce_logsumexp(rows, axis=2), head.column + 1)
        return size.flatten(draw(tf.gather(rows, y, batch_dims=1), head.column), y)

    return choose


def greedy(logits: Tensor, head: Argument) -> Tensor:
    return tf.argmax(logits, axis=1, output_type=tf.int32)


def following(actions: Tensor) -> Chooser:
    def choose(logits: Tensor, head: Argument) -> Tensor:
        values = tf.unstack(actions[:, head.columns], axis=1)
        return Size(*head.sizes).flatten(*values) if len(values) == 2 else values[0]

    return choose


def masked(logits: Tensor, available: Tensor) -> Tensor:
    """Minus infinity, so that what is not available has a probability of exactly zero."""
    return tf.where(available, logits, -np.inf)


def log_prob_and_entropy(logits: Tensor, chosen: Tensor) -> tuple[Tensor, Tensor]:
    log_probs = tf.nn.log_softmax(logits)
    finite = tf.where(tf.math.is_inf(log_probs), 0.0, log_probs)
    is_chosen = tf.equal(tf.range(logits.shape[1]), chosen[:, None])
    log_prob = tf.reduce_sum(tf.where(is_chosen, log_probs, 0.0), axis=1)
    return log_prob, -tf.reduce_sum(tf.exp(log_probs) * finite, axis=1)


class FunctionHeads:
    """A PySC2 function, then its arguments. Those that it doesn't take add nothing, and are 0."""

    def __init__(self, interface: Interface, autoregressive: bool) -> None:
        self._interface, self._autoregressive = interface, autoregressive

    def decide(
        self, layers: Layers, encoding: Encoding, inputs: dict[str, Tensor], choose: Chooser
    ) -> Decision:
        layout, context = self._interface.actions, encoding.state
        head = Argument("function", 0, (len(layout.functions),))
        logits = masked(
            layers.dense("function_logits", context, head.sizes[0], OUTPUT_GAIN),
            available_functions(inputs, self._interface),
        )
        function = choose(logits, head)
        log_prob, entropy = log_prob_and_entropy(logits, function)
        context += self._embedding(layers, head, function, context)
        columns = [function]
        for index, head in enumerate(layout.arguments.values()):
            used = tf.gather(layout.uses[:, index], function)
            logits = self._logits(layers, encoding, head, tf.nn.relu(context))
            value = tf.where(used, choose(logits, head), 0)
            head_log_prob, head_entropy = log_prob_and_entropy(logits, value)
            log_prob += tf.where(used, head_log_prob, 0.0)
            entropy += tf.where(used, head_entropy, 0.0) * (
                POINT_ENTROPY if len(head.sizes) == 2 else 1
            )
            columns += Size(*head.sizes).unflatten(value) if len(head.sizes) == 2 else [value]
            if layout.uses[layout.uses[:, index], index + 1 :].any():  # Some later head needs it.
                context += tf.where(
                    used[:, None], self._embedding(layers, head, value, context), 0.0
                )
        return Decision(tf.stack(columns, axis=1), log_prob, entropy)

    def _logits(
        self, layers: Layers, encoding: Encoding, head: Argument, context: Tensor
    ) -> Tensor:
        if len(head.sizes) == 1:
            return layers.dense(f"{head.name}_logits", context, head.sizes[0], OUTPUT_GAIN)
        assert encoding.point_logits
        return encoding.point_logits(head.name, context)

    def _embedding(self, layers: Layers, head: Argument, value: Tensor, context: Tensor) -> Tensor:
        if not self._autoregressive:
            return tf.zeros_like(context)
        parts = Size(*head.sizes).unflatten(value) if len(head.sizes) == 2 else [value]
        coded = tf.concat(
            [tf.one_hot(part, size) for part, size in zip(parts, head.sizes, strict=True)], 1
        )
        return layers.dense(f"{head.name}_embedding", coded, context.shape[1], gain=1.0)
