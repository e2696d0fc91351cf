"""Asynchronous n-step Q-learning: many workers in place of a replay memory (arXiv 1602.01783)."""

import numpy as np
import tensorflow as tf

from sc2agents.algorithms.learner import AsynchronousLearner, Gradients, Metrics, as_metrics
from sc2agents.algorithms.q_learning import QLearner
from sc2agents.algorithms.returns import n_step_returns
from sc2agents.algorithms.rollout import Rollout, merge_time
from sc2agents.algorithms.settings import AsyncQSettings
from sc2agents.networks.model import Model
from sc2agents.spec.batches import take

_BOLDEST_EPSILON = 0.5


class AsyncQ(AsynchronousLearner, QLearner):
    def __init__(self, model: Model, settings: AsyncQSettings, random: np.random.Generator) -> None:
        super().__init__(model, settings, random)
        self.rollout_steps = settings.nsteps
        self._next_values = model.compile(self.next_values)
        self._gradients = model.compile(self.loss_gradients)
        self._apply = model.compile(self.optimizer.apply)

    @property
    def shared_variables(self) -> list[tf.Variable]:
        return [*super().shared_variables, *self.target.model.weights.values()]

    def become_worker(self, index: int, count: int) -> None:
        """The workers' final rates rise geometrically from `exploration_final_eps`."""
        boldness = index / max(count - 1, 1)
        boldest = max(_BOLDEST_EPSILON, self.final_epsilon)
        self.final_epsilon = self.final_epsilon ** (1 - boldness) * boldest**boldness

    def gradients(self, rollout: Rollout, progress: float) -> tuple[Gradients, Metrics]:
        rewards, settings = rollout.rewards, self.settings
        next_values = rollout.bootstrapped(
            np.zeros_like(rewards), lambda _step, inputs: self._next_values(inputs)
        )
        batch = self.choices_of(rollout) | {
            "inputs": take(rollout.inputs, slice(-1)),
            "returns": n_step_returns(
                rewards, next_values, rollout.terminated, rollout.truncated, settings.gamma
            ),
            "weights": np.full_like(rewards, 1 / rewards.size),
        }
        imitation_weight = settings.schedule(progress)["imitation_weight"]
        gradients, parts, _ = self._gradients(merge_time(batch), imitation_weight)
        return gradients, as_metrics(parts | {"epsilon": self.epsilon(progress)})

    def apply(self, gradients: Gradients, steps: int, progress: float) -> Metrics:
        schedule = self.settings.schedule(progress)
        parts = self._apply(gradients, schedule["learning_rate"])
        self.count_steps(steps)
        return as_metrics(parts | schedule)
