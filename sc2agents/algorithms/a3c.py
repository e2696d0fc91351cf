"""Asynchronous advantage actor-critic: A2C's update, split over workers (arXiv 1602.01783)."""

from sc2agents.algorithms.actor_critic import ActorCritic, flattened
from sc2agents.algorithms.algorithm import Batch
from sc2agents.algorithms.asynchronous import Asynchronous
from sc2agents.algorithms.configs import A3CConfig
from sc2agents.rl.rollouts import Rollout


class A3C(Asynchronous, ActorCritic):
    """Workers compute A2C's gradients, and a parameter server applies them as they come."""

    config_class = A3CConfig

    def samples(self, rollout: Rollout) -> Batch:
        return flattened(self.make_batch(rollout))
