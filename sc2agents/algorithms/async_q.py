"""Asynchronous n-step Q-learning: many workers in place of a replay memory (arXiv 1602.01783)."""

from typing import Any

import numpy as np

from sc2agents.algorithms.algorithm import Batch, Metrics
from sc2agents.algorithms.asynchronous import Asynchronous
from sc2agents.algorithms.configs import AsyncQConfig
from sc2agents.algorithms.q_learning import QLearning
from sc2agents.rl.returns import n_step_returns
from sc2agents.rl.rollouts import Rollout, merge_time
from sc2agents.spec.batches import take

_BOLDEST_EPSILON = 0.5


class AsyncQ(Asynchronous, QLearning):
    """Workers compute the gradients of n-step Q-learning, each exploring at its own rate."""

    config_class = AsyncQConfig

    def make_heads(self) -> None:
        super().make_heads()
        self._next_values = self.network.as_graph(self.next_values)

    @property
    def shared_variables(self) -> list[Any]:
        return [*super().shared_variables, *self.target.network.named_variables.values()]

    def become_worker(self, index: int, count: int) -> None:
        """The workers' final rates rise geometrically from `exploration_final_eps`."""
        boldness = index / max(count - 1, 1)
        boldest = max(_BOLDEST_EPSILON, self.final_epsilon)
        self.final_epsilon = self.final_epsilon ** (1 - boldness) * boldest**boldness

    def samples(self, rollout: Rollout) -> Batch:
        rewards = rollout.rewards
        next_values = rollout.bootstrapped(
            np.zeros_like(rewards), lambda _step, inputs: self._next_values(inputs)
        )
        returns = n_step_returns(
            rewards, next_values, rollout.terminated, rollout.truncated, self.config.gamma
        )
        batch = {"inputs": take(rollout.inputs, slice(-1)), "returns": returns}
        batch["weights"] = np.full_like(rewards, 1 / rewards.size)
        return dict(merge_time(batch | self.choices_of(rollout)))

    def learn_from(self, contributions: list[Any], steps: int) -> Metrics:
        metrics = super().learn_from(contributions, steps)
        self.follow_with_target(steps)
        del metrics["errors"]
        return metrics | {"epsilon": self.epsilon}
