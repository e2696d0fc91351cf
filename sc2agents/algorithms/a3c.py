"""Asynchronous advantage actor-critic: A2C's update, split over workers (arXiv 1602.01783)."""

import numpy as np

from sc2agents.algorithms.a2c import A2C
from sc2agents.algorithms.actor_critic import flattened
from sc2agents.algorithms.learner import AsynchronousLearner, Gradients, Metrics, as_metrics
from sc2agents.algorithms.rollout import Rollout
from sc2agents.algorithms.settings import A3CSettings
from sc2agents.networks.model import Model


class A3C(AsynchronousLearner, A2C):
    def __init__(self, model: Model, settings: A3CSettings, random: np.random.Generator) -> None:
        super().__init__(model, settings, random)
        self._gradients = model.compile(self.loss_gradients)
        self._apply = model.compile(self.optimizer.apply)

    def gradients(self, rollout: Rollout, progress: float) -> tuple[Gradients, Metrics]:
        imitation_weight = self.settings.schedule(progress)["imitation_weight"]
        gradients, parts = self._gradients(flattened(self.batch_of(rollout)), imitation_weight)
        return gradients, as_metrics(parts)

    def apply(self, gradients: Gradients, steps: int, progress: float) -> Metrics:
        schedule = self.settings.schedule(progress)
        return as_metrics(self._apply(gradients, schedule["learning_rate"]) | schedule)
