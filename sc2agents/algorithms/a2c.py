"""Advantage actor-critic (arXiv 1602.01783, synchronous): PPO with one step and no clipping."""

import tensorflow as tf

from sc2agents.algorithms.base import Metrics
from sc2agents.algorithms.configs import A2CConfig, PolicyConfig
from sc2agents.algorithms.ppo import ActorCritic
from sc2agents.networks.graphs import Tensors
from sc2agents.rl.losses import policy_gradient_loss
from sc2agents.rl.rollouts import Batch, Rollout, flatten_batch


class A2C(ActorCritic):
    """Advantage actor-critic: one step along the policy gradient for each rollout."""

    config_class: type[PolicyConfig] = A2CConfig

    def update(self, rollout: Rollout) -> Metrics:
        return self.gradient_step(flatten_batch(self.make_batch(rollout)))

    def policy_loss(
        self, batch: Batch, log_probs: tf.Tensor, weights: tf.Tensor
    ) -> tuple[tf.Tensor, Tensors]:
        return policy_gradient_loss(log_probs, batch["advantages"], weights), {}
