"""Proximal policy optimisation: several clipped steps on each rollout (arXiv 1707.06347)."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from sc2agents.algorithms import losses
from sc2agents.algorithms.a2c import A2C
from sc2agents.algorithms.actor_critic import Batch, flattened
from sc2agents.algorithms.learner import Metrics, as_metrics, mean_metrics
from sc2agents.algorithms.rollout import Rollout
from sc2agents.algorithms.settings import PPOSettings
from sc2agents.networks.layers import Tensor
from sc2agents.spec.batches import take


class PPO(A2C):
    metric_names = (*A2C.metric_names, "approximate_kl", "clipped_share")
    settings: PPOSettings

    def policy_terms(self, log_probs: Tensor, batch: Batch, weights: Tensor) -> dict[str, Tensor]:
        clip_range = self.settings.clip_range
        # The notes of a script's game are of actions that were not played.
        log_ratios = tf.where(batch["on_policy"], log_probs - batch["log_probs"], 0.0)
        ratios = tf.exp(log_ratios)
        clipped = tf.cast(tf.abs(ratios - 1) > clip_range, tf.float32)
        return {
            "policy_loss": losses.clipped_loss(ratios, batch["advantages"], clip_range, weights),
            "approximate_kl": losses.weighted_sum(ratios - 1 - log_ratios, weights),
            "clipped_share": losses.weighted_sum(clipped, weights),
        }

    def update(self, rollout: Rollout, progress: float) -> Metrics:
        schedule = self.settings.schedule(progress)
        minibatches = self._minibatches(self.batch_of(rollout))
        steps = [self.gradient_step(minibatch, schedule) for minibatch in minibatches]
        return mean_metrics(steps) | as_metrics(schedule)

    def _minibatches(self, batch: Batch) -> Iterator[Batch]:
        steps, games = batch["returns"].shape
        if self.model.is_recurrent:  # Whole games, whose steps stay in order.
            return (flattened(take(batch, (slice(None), part))) for part in self._parts(games))
        samples = flattened(batch)
        return (take(samples, part) for part in self._parts(steps * games))

    def _parts(self, count: int) -> Iterator[NDArray[np.integer[Any]]]:
        """Equal parts, which compile once. Each epoch leaves out a different remainder."""
        minibatches = self.settings.minibatches
        for _ in range(self.settings.epochs):
            order = self.random.permutation(count)[count % minibatches :]
            yield from order.reshape(minibatches, -1)
