"""Advantage actor-critic: one gradient step per rollout (arXiv 1602.01783, synchronous)."""

import numpy as np
import tensorflow as tf

from sc2agents.algorithms.actor_critic import ActorCritic, Batch, flattened
from sc2agents.algorithms.learner import Metrics, as_metrics
from sc2agents.algorithms.optimizers import Optimizer, gradients_of
from sc2agents.algorithms.rollout import Rollout
from sc2agents.algorithms.settings import A2CSettings
from sc2agents.networks.layers import Tensor
from sc2agents.networks.model import Model


class A2C(ActorCritic):
    def __init__(self, model: Model, settings: A2CSettings, random: np.random.Generator) -> None:
        super().__init__(model, settings, random)
        self.optimizer = Optimizer(model.weights, settings)
        self.gradient_step = model.compile(self._gradient_step)

    @property
    def training_variables(self) -> dict[str, tf.Variable]:
        return self.optimizer.variables

    def update(self, rollout: Rollout, progress: float) -> Metrics:
        schedule = self.settings.schedule(progress)
        return as_metrics(
            self.gradient_step(flattened(self.batch_of(rollout)), schedule) | schedule
        )

    def loss_gradients(
        self, batch: Batch, imitation_weight: Tensor
    ) -> tuple[list[Tensor], dict[str, Tensor]]:
        with tf.GradientTape() as tape:
            loss, parts = self.loss(batch, self.appraise(batch), imitation_weight)
        return gradients_of(tape, loss, self.model.weights), parts

    def _gradient_step(self, batch: Batch, schedule: dict[str, Tensor]) -> dict[str, Tensor]:
        gradients, parts = self.loss_gradients(batch, schedule["imitation_weight"])
        return parts | self.optimizer.apply(gradients, schedule["learning_rate"])
