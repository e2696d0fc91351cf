"""The distribution of one head, and a choice from it."""

import math
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from sc2agents.networks.graphs import Tensor
from sc2agents.networks.heads.choosing import Chooser
from sc2agents.networks.heads.mixtures import Mixture, dense_logits
from sc2agents.spec.actions import Argument
from sc2agents.spec.coordinates import Size


class Decision(NamedTuple):
    actions: Tensor
    log_prob: Tensor  # [batch]
    entropy: Tensor  # [batch]. Of each head given the choices before it, summed over those in use.
    head_entropies: dict[str, Tensor] | None = None  # Each head's mean, over the rows that use it.
    barrier: Tensor = 0.0  # [batch]. Minus a head's mean log-probability, summed likewise.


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
    choices = tf.reduce_sum(tf.cast(tf.math.is_finite(log_probs), tf.float32), axis=1)
    barrier = -tf.reduce_sum(finite, axis=1) / choices
    return Decision(chosen, chosen_entries(log_probs, chosen), entropy, barrier=barrier)


def gaussian(means: Tensor, log_deviations: Tensor, choose: Chooser) -> Decision:
    deviations = tf.exp(log_deviations)
    numbers = choose.numbers(means, deviations)
    log_norms = log_deviations + math.log(2 * math.pi) / 2
    log_probs = -tf.square((numbers - means) / deviations) / 2 - log_norms
    return Decision(numbers, tf.reduce_sum(log_probs, 1), tf.reduce_sum(log_norms + 0.5, 1))


def point(logits: Tensor | Mixture, head: Argument, choose: Chooser) -> Decision:
    if not isinstance(logits, Mixture) or choose.epsilon:
        return categorical(dense_logits(logits), head, choose)
    pixel = choose.point(logits, head)
    return Decision(pixel, logits.log_prob(*Size(*head.sizes).unflatten(pixel)), logits.entropy())
