"""IMPALA (arXiv 1802.01561): workers play with slightly old weights, and V-trace corrects that."""

import math

import numpy as np
import tensorflow as tf

from sc2agents.algorithms.asynchronous import A3C
from sc2agents.algorithms.base import Algorithm, Metrics
from sc2agents.algorithms.collector import Activity, Collector
from sc2agents.algorithms.configs import IMPALAConfig
from sc2agents.rl.returns import Floats, standardized_under_weights, v_trace
from sc2agents.rl.rollouts import Batch, Rollout, flatten_batch
from sc2agents.spec.batches import concatenate


class IMPALA(A3C):
    """Workers send their rollouts, and one learner computes the gradients."""

    config_class = IMPALAConfig
    config: IMPALAConfig

    def make_heads(self) -> None:
        super().make_heads()
        self.max_lag = self.config.max_lag
        self.streams = self.config.max_lag > 0
        # A worker's lag is about the number of updates that one round of the workers makes.
        updates_per_round = max(self.config.max_lag // 2, 1)
        self.contributions_per_update = math.ceil(self.config.num_workers / updates_per_round)
        self._evaluate = self.network.as_graph(self._values_and_log_probs)

    def play(self, collector: Collector) -> tuple[Rollout, Activity]:
        return Algorithm.play(self, collector)  # It bootstraps by the learner's newer weights.

    def contribute(self, rollout: Rollout) -> Rollout:
        return rollout

    def learn_from(self, contributions: list[Rollout], steps: int) -> Metrics:
        batches = list(map(self.make_batch, contributions))
        # Around the end of imitation, some rollouts still have labels.
        shared = [key for key in batches[0] if all(key in batch for batch in batches)]
        joined = concatenate([{key: batch[key] for key in shared} for batch in batches], axis=1)
        return self.gradient_step(flatten_batch(joined))

    def advantages_and_returns(self, rollout: Rollout) -> tuple[Floats, Floats]:
        """Returns V-trace's advantages and targets, [time, env], under the learner's weights."""
        batch = flatten_batch({"inputs": self.inputs_of(rollout), "actions": rollout.actions})
        values, log_probs = (each.reshape(rollout.rewards.shape) for each in self._evaluate(batch))
        # In a teacher's env, the stored probability is of an action that was not played.
        log_ratios = np.where(rollout.on_policy, log_probs - rollout.extras["log_probs"], 0)
        weights = np.exp(np.minimum(log_ratios, 0))
        advantages, returns = v_trace(
            rollout.rewards,
            values,
            self.next_values(rollout, values),
            rollout.terminated,
            rollout.truncated,
            weights,
            rollout.discounts(self.config.gamma),
            self.config.gae_lambda,
        )
        if self.config.normalize_advantage:
            advantages = standardized_under_weights(advantages, weights, rollout.on_policy)
        return advantages, returns

    def _values_and_log_probs(self, batch: Batch) -> tuple[tf.Tensor, tf.Tensor]:
        output = self.forward(batch, training=False)
        return output.values, output.log_probs
