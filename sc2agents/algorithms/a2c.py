"""Advantage actor-critic: one gradient step per rollout (arXiv 1602.01783, synchronous)."""

import numpy as np
import tensorflow as tf

from sc2agents.algorithms import losses
from sc2agents.algorithms.actor_critic import ActorCritic, Batch
from sc2agents.algorithms.learner import Metrics
from sc2agents.algorithms.optimizers import Optimizer
from sc2agents.algorithms.rollout import Rollout
from sc2agents.algorithms.settings import ActorCriticSettings
from sc2agents.networks.layers import Tensor
from sc2agents.networks.model import Model


class A2C(ActorCritic):
    def __init__(
        self, model: Model, settings: ActorCriticSettings, random: np.random.Generator
    ) -> None:
        super().__init__(model, settings, random)
        self._optimizer = Optimizer(model.variables, settings)
        self._step = model.compile(self._gradient_step)

    @property
    def training_variables(self) -> dict[str, tf.Variable]:
        return self._optimizer.variables

    def policy_loss(self, log_probs: Tensor, batch: Batch, weights: Tensor) -> Tensor:
        return losses.policy_gradient_loss(log_probs, batch["advantages"], weights)

    def update(self, rollout: Rollout, progress: float) -> Metrics:
        schedule = self.settings.schedule(progress)
        return {
            name: float(value)
            for name, value in (self._step(self.batch_of(rollout), schedule) | schedule).items()
        }

    def _gradient_step(self, batch: Batch, schedule: dict[str, Tensor]) -> dict[str, Tensor]:
        with tf.GradientTape() as tape:
            loss, parts = self.loss(batch, schedule["imitation_weight"])
        gradients = self._optimizer.gradients(tape, loss)
        return parts | {
            "gradient_norm": self._optimizer.apply(gradients, schedule["learning_rate"])
        }
