"""Advantage actor-critic: one gradient step per rollout (arXiv 1602.01783, synchronous)."""

from sc2agents.algorithms.actor_critic import ActorCritic, flattened
from sc2agents.algorithms.algorithm import Metrics
from sc2agents.algorithms.configs import A2CConfig
from sc2agents.rl.rollouts import Rollout


class A2C(ActorCritic):
    """Advantage actor-critic."""

    config_class = A2CConfig

    def update(self, rollout: Rollout) -> Metrics:
        return dict(self.gradient_step(flattened(self.make_batch(rollout))))
